"""A sweep: one short table, each distinct finding, and the lines that no run reached."""

from itertools import groupby

from ccutool.cli.views.findings import add_places, add_unreached, severity_label
from ccutool.cli.views.kernel_steps import add_steps
from ccutool.cli.views.page import BAD, DOUBT, GOOD, QUIET, Page, styled
from ccutool.core.findings import Severity
from ccutool.core.wording import counted, joined
from ccutool.source.results import DistinctFinding, Sweep, SweepRun

_MOST_ROWS, _MOST_VALUES = 24, 8


def _outcome(run: SweepRun) -> tuple[str, str]:
    """Return a run's result in a word, and the codes of its own faults."""
    if run.refusal:
        return "refused", ""
    faults = [f for f in run.result.findings if f.severity != Severity.NOTE and not f.consequence]
    word = "failed" if run.result.verdict == "ok" and not run.result.ok else str(run.result.verdict)
    return word, joined(dict.fromkeys(finding.code for finding in faults), 3)


def _rows(runs: list[SweepRun]) -> list[list[object]]:
    """Runs in a row that differ only in the last value that varies, and end alike, share a row."""
    columns = list(zip(*((run.ranks, *run.params.values()) for run in runs), strict=True))
    last = max((at for at, column in enumerate(columns) if len(set(column)) > 1), default=0)
    values = [[str(column[number]) for column in columns] for number in range(len(runs))]
    rows: list[list[object]] = []
    for (_, (word, codes)), alike in groupby(
        zip(values, runs, strict=True), lambda pair: (pair[0][:last], _outcome(pair[1]))
    ):
        group = [cells for cells, _ in alike]
        swept = [cells[last] for cells in group]
        if len(swept) > _MOST_VALUES:
            swept = [*swept[:2], "...", f"{swept[-1]} ({len(swept)} values)"]
        style = (DOUBT if codes else GOOD) if word == "ok" else BAD
        rows.append(
            [*group[0][:last], ", ".join(swept), *group[0][last + 1 :], styled(word, style), codes]
        )
    return rows


def _add_table(page: Page, sweep: Sweep, shows_all: bool) -> None:
    rows = _rows(sweep.runs)
    failing_first = sorted(range(len(rows)), key=lambda at: str(rows[at][-2]) == "ok")
    shown = sorted(failing_first[: None if shows_all else _MOST_ROWS])
    page.gap()
    page.table(["ranks", *sweep.runs[0].params, "result", ""], [rows[at] for at in shown], indent=2)
    if len(shown) < len(rows):
        page.line(f"{len(rows) - len(shown)} more rows: --limit 0 shows all.", indent=2)


def _add_finding(page: Page, distinct: DistinctFinding) -> None:
    finding, smallest = distinct.finding, distinct.runs[0]
    page.gap()
    page.line(severity_label(finding), f" {finding.message}", hang=2)
    add_places(page, finding, 2)
    page.line(f"Try: {finding.next_step}", indent=2, hang=2)
    page.line(styled(f"In {counted(len(distinct.runs), 'run')}. The smallest:", QUIET), indent=2)
    page.unbroken(f"    {smallest.command}")


def show_sweep(sweep: Sweep, limit: int | None, steps: bool) -> None:
    failed, total = sum(not run.result.ok for run in sweep.runs), len(sweep.runs)
    findings = [each for each in sweep.findings if not each.finding.consequence]
    with Page() as page:
        if failed:
            page.line(styled("FAILED: ", BAD), styled(f"{failed} of {total} runs.", "bold"))
        else:
            page.line(styled("OK: ", GOOD), styled(f"all {total} runs ran to the end.", "bold"))
        _add_table(page, sweep, shows_all=limit is None)
        for each in findings[:limit]:
            _add_finding(page, each)
        if limit and len(findings) > limit:
            page.gap()
            page.line(f"{len(findings) - limit} more: --limit 0 shows all.")
        add_unreached(page, sweep.coverage, limit)
        for run in sweep.runs if steps else ():
            page.heading(f"With {run.label}")
            add_steps(page, run.result, shows_all=limit is None)
