"""A sweep: one short table, each distinct finding, and the lines that no run reached."""

from ccutool.cli.views.findings import add_places, add_unreached, severity_label
from ccutool.cli.views.kernel_steps import add_steps
from ccutool.cli.views.page import BAD, DOUBT, GOOD, QUIET, Page, styled
from ccutool.core.wording import counted
from ccutool.report.sweep_table import SweepRow, sweep_rows
from ccutool.source.results import DistinctFinding, Sweep

_MOST_ROWS = 24


def _cells(row: SweepRow) -> list[object]:
    style = (DOUBT if row.codes else GOOD) if row.result == "ok" else BAD
    return [*row.values, styled(row.result, style), row.codes]


def _add_table(page: Page, sweep: Sweep, shows_all: bool) -> None:
    rows = sweep_rows(sweep.runs)
    failing_first = sorted(range(len(rows)), key=lambda at: rows[at].result == "ok")
    shown = sorted(failing_first[: None if shows_all else _MOST_ROWS])
    page.gap()
    page.table(
        ["ranks", *sweep.runs[0].params, "result", ""], [_cells(rows[at]) for at in shown], indent=2
    )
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
