from typing import TYPE_CHECKING, Annotated

import typer

from ccutool.cli import terminal
from ccutool.cli.guard import guard_outputs
from ccutool.cli.options import (
    Json,
    Limit,
    SharedCount,
    SharedRanks,
    TeamKnowledge,
    number_option,
    pairs,
)
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Verdict, note

if TYPE_CHECKING:
    from ccutool.report.record import Diagnosis
    from ccutool.report.redaction import Redactor

EXAMPLES = """
ccutool diagnose ~/ascend/log
ccutool diagnose node-a.tar.gz node-b.zip rank0.bin
ccutool diagnose ~/ascend/log --run 2
ccutool diagnose - < pasted.txt
ccutool diagnose nohup.out --why
ccutool diagnose nohup.out --fail-on failure
ccutool diagnose logs/ --replay hang.toml
ccutool diagnose logs/ --report hang.html --redact --hide acme
"""
_FAIL_ON = ("doubt", "failure")


def _write_report(
    diagnosis: "Diagnosis",
    inputs: list[str],
    path: str,
    report_format: str,
    redactor: "Redactor | None",
) -> None:
    from ccutool.files.output import write_file
    from ccutool.report.document import report_text

    write_file(
        path, [report_text(diagnosis, inputs, report_format, redactor).encode(errors="replace")]
    )


def _start_redacting(paths: list[str | None], hidden: list[str]) -> "Redactor":
    """From here on, errors are redacted too."""
    from ccutool.report.redaction import Redactor

    redactor = Redactor(filter(None, paths), hidden)
    terminal.redact_with(redactor.text)
    return redactor


def _write_replay(diagnosis: "Diagnosis", path: str, redactor: "Redactor | None") -> None:
    from ccutool.files.documents import document_bytes
    from ccutool.files.output import write_file
    from ccutool.replays.queues import checked_replay

    try:
        scenario, doubt = checked_replay(diagnosis)
    except CcuToolError as error:
        terminal.complain(f"{path} is not written: {error}", "warning")
        return
    scenario = redactor.value(scenario) if redactor else scenario
    write_file(path, [document_bytes(scenario, path, toml_by_default=False)])
    if doubt:
        terminal.complain(f"{path}: {doubt.message}", "warning")


def command(
    paths: Annotated[
        list[str],
        typer.Argument(
            metavar="PATH...",
            help="Logs and dumps: files, folders, tar and zip archives, or - for stdin.",
        ),
    ],
    ranks: Annotated[
        int | None,
        number_option("--ranks", "The rank count, so that absent ranks are noticed."),
    ] = None,
    given: Annotated[
        list[str] | None,
        typer.Option("--rank", metavar="PATH=N", help="The rank of a file or folder. Repeatable."),
    ] = None,
    group: Annotated[
        str | None, typer.Option("--group", metavar="NAME", help="Diagnose only this group.")
    ] = None,
    run: Annotated[
        str | None,
        typer.Option(
            "--run",
            metavar="N|all",
            help="The run to diagnose, from 1 for the oldest. Default: the latest.",
        ),
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(
            "--since", metavar="TIME", help="Ignore errors before this, such as '2026-03-14 09:30'."
        ),
    ] = None,
    until: Annotated[
        str | None,
        typer.Option("--until", metavar="TIME", help="Ignore what was logged after this."),
    ] = None,
    replay: Annotated[
        str | None,
        typer.Option(
            "--replay",
            metavar="FILE",
            help="Write a scenario (.toml or JSON) that hangs the same way.",
        ),
    ] = None,
    report: Annotated[
        str | None,
        typer.Option("--report", metavar="FILE", help="Write a report to share: .md or .html."),
    ] = None,
    redact: Annotated[
        bool,
        typer.Option(
            "--redact", help="Put stand-ins for addresses, hosts, users and paths in every output."
        ),
    ] = False,
    hide: Annotated[
        list[str] | None,
        typer.Option(
            "--hide", metavar="TEXT", help="Hide this text too. It implies --redact. Repeatable."
        ),
    ] = None,
    why: Annotated[
        bool,
        typer.Option(
            "--why", help="Show each rank's state, the candidates, and what was set aside."
        ),
    ] = False,
    fail_on: Annotated[
        str,
        typer.Option(
            "--fail-on",
            metavar="doubt|failure",
            help="With failure, logs in which nothing failed give exit status 0.",
        ),
    ] = "doubt",
    knowledge: TeamKnowledge = None,
    shared: SharedCount = 0,
    shared_ranks: SharedRanks = 0,
    limit: Limit = 6,
    as_json: Json = False,
) -> int:
    """Name the rank and the call that hung a job.

    Reads consoles, CANN logs, stacks, flight recorders, message areas and MoE dumps
    (extra-info/data-dump) from every rank, in any mixture, and the archives of `collect`.
    Of several runs in the input, the latest incident of the latest run is diagnosed.
    The exit status is 0 for the verdict ok; fault and unknown give 1, but see --fail-on.
    """
    from ccutool.core.codes import Code
    from ccutool.core.spelling import choose
    from ccutool.diagnosis.diagnose import diagnose
    from ccutool.diagnosis.identify.choosing import Choice
    from ccutool.formats.dumps.window import shared_experts
    from ccutool.logs.knowledge import with_team_lines
    from ccutool.report.record import Diagnosis

    named = [*paths, *(knowledge or ()), report, replay]
    redactor = _start_redacting(named, hide or []) if redact or hide else None
    passing = [Code.NO_FAILURE] if choose(fail_on, "--fail-on", _FAIL_ON) == "failure" else []
    report_format = None
    if report is not None:
        from ccutool.report.rendering import format_of

        report_format = format_of(report)
    guard_outputs({"--report": report, "--replay": replay}, [*paths, *(knowledge or ())])
    rank_of = dict(pairs(given, "--rank", "PATH=N", str.rpartition))
    choice, experts = Choice(run, since, until), shared_experts(shared, shared_ranks)
    with with_team_lines(knowledge or ()):
        progress = terminal.progress_for(paths)
        judgement = diagnose(paths, ranks, rank_of, group, choice, experts, progress)
    diagnosis = Diagnosis.of(judgement)
    if redactor:
        from ccutool.report.redaction import LIMITS

        diagnosis.findings.append(note(Code.REDACTED, LIMITS))
        redactor.learn(diagnosis)
    for error in diagnosis.errors:
        terminal.complain(error)
    # Files come first: a reader that closes the pipe must not cost them.
    if report is not None and report_format:
        _write_report(diagnosis, paths, report, report_format, redactor)
    if replay is not None:
        _write_replay(diagnosis, replay, redactor)
    if as_json:
        record = diagnosis.record(why)
        terminal.write_records([redactor.value(record) if redactor else record])
    elif (
        diagnosis.groups or diagnosis.processes or diagnosis.results[0].moe or not diagnosis.errors
    ):
        from ccutool.cli.views.diagnosis import show_diagnosis

        show_diagnosis(diagnosis, limit or None, why)
    if diagnosis.errors:
        return 2
    results = diagnosis.results
    return int(any(r.verdict != Verdict.OK and r.findings[0].code not in passing for r in results))
