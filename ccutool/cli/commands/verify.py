from collections import Counter
from dataclasses import replace

from ccutool.cli import terminal
from ccutool.cli.checking import Checks, Junit, Sarif, Strict
from ccutool.cli.guard import guard_outputs
from ccutool.cli.options import ExtRanks, Files, Json, Limit, Offset
from ccutool.cli.reading import As, Start
from ccutool.codec.registry import checked_reading
from ccutool.codec.verify import Verifier
from ccutool.core.codes import Code
from ccutool.core.findings import Finding, Severity

_MOST_KEPT = 100  # of each input, for the result files

EXAMPLES = """
ccutool verify msg.bin
ccutool verify rank*.bin --strict --json
"""


def command(
    files: Files,
    kind: As = None,
    offset: Offset = 0,
    ranks: ExtRanks = None,
    start: Start = None,
    strict: Strict = False,
    junit: Junit = None,
    sarif: Sarif = None,
    limit: Limit = 1000,
    as_json: Json = False,
) -> int:
    """Check checksums, masks and field values.

    Takes the same inputs as `decode`. The exit status is 1 if a message is torn or corrupt, or
    if a file has no message at all. A sealed message with a doubtful field gets a warning.
    A CCU kernel is checked for all that needs no run: opcodes, ids, loops, jumps and resources.
    """
    guard_outputs({"--junit": junit, "--sarif": sarif}, files)
    checks = Checks("verify", strict, junit, files, sarif)

    most = None if as_json else limit or None
    verifier = Verifier(
        checked_reading(kind, offset, ranks, start), terminal.progress_for(files), most
    )

    def check(file: str) -> list[Finding]:
        before, kept = verifier.flagged.copy(), list[Finding]()
        for finding in verifier.findings(file):
            if len(kept) < _MOST_KEPT:
                kept.append(replace(finding, file_line=finding.file_line or finding.line))
            if as_json:
                terminal.write_records([finding.record()])
            else:
                from ccutool.cli.views.findings import show_located

                show_located(finding)

        # Past the limit, findings are only counted; they must still fail the check.
        unlisted = verifier.flagged - before - Counter(finding.severity for finding in kept)
        return kept + [
            Finding(Code.NOT_LISTED, severity, "There are more than are listed")
            for severity in unlisted
        ]

    checks.each(files, check)
    readable = not any(outcome.unreadable for outcome in checks.outcomes)
    bad, doubtful = verifier.flagged[Severity.ERROR], verifier.flagged[Severity.WARNING]
    failed = bad or (strict and doubtful)
    if not as_json and (readable or verifier.checked):
        word = "FAILED" if failed or not readable else "OK"
        terminal.write(
            f"{word}: {verifier.checked:,} checked, {bad:,} bad, {doubtful:,} with warnings\n"
        )
        if most and max(bad, doubtful) > most:
            terminal.write("Not all are shown; --limit 0 or --json gives the rest.\n")
    return checks.finish()
