from collections import Counter
from typing import Annotated

import typer

from ccutool.cli import terminal
from ccutool.cli.options import As, ExtRanks, Files, Json, Limit, Offset

EXAMPLES = """
ccutool verify msg.bin
ccutool verify rank*.bin --strict --json
"""


def command(
    files: Files,
    kind: As = None,
    offset: Offset = "0",
    ranks: ExtRanks = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    limit: Limit = "1000",
    as_json: Json = False,
) -> int:
    """Check checksums, masks and field values.

    Takes the same inputs as `decode`. The exit status is 1 if a message is torn or corrupt, or
    if a file has no message at all. A sealed message with a doubtful field gets a warning.
    """
    from ccutool.analysis.decode import Reading
    from ccutool.analysis.verify import Verifier
    from ccutool.cli.reading import for_each, progress_for
    from ccutool.words import counted, integer

    verifier = Verifier(Reading.from_options(kind, offset, ranks), progress_for(files))
    most, counts = integer(limit, "--limit"), Counter[str]()

    def check(file: str) -> None:
        for finding in verifier.findings(file):
            counts[finding.severity] += 1
            if as_json:
                terminal.write_records([finding.record()])
            elif not most or counts[finding.severity] <= most:
                from ccutool.cli.views.findings import show_located

                show_located(finding)

    readable = for_each(files, check)
    failed = counts["error"] or (strict and counts["warning"])
    if not as_json and (readable or verifier.checked):
        tally = f"{counted(counts['error'], 'error')}, {counted(counts['warning'], 'warning')}"
        word = "FAILED" if failed or not readable else "OK"
        terminal.write(f"{word}: {verifier.checked:,} checked, {tally}\n")
        if most and max(counts.values(), default=0) > most:
            terminal.write("Not all are shown; --limit 0 or --json gives the rest.\n")
    return 2 if not readable else 1 if failed else 0
