"""A diagnosis on one screen: the answer, its evidence, and what to do next."""

from itertools import islice

from ccutool.cli.views.findings import add_details, add_others
from ccutool.cli.views.page import BAD, DOUBT, GOOD, Cell, Page, styled
from ccutool.cli.views.why import add_why
from ccutool.core.codes import Code
from ccutool.core.findings import Severity, Verdict
from ccutool.core.wording import ranges, sentence
from ccutool.diagnosis.judge import RunVerdict
from ccutool.report.answer import answer_of, findings_of, heading_of, next_step
from ccutool.report.chains import chain_lines
from ccutool.report.code import code_sections
from ccutool.report.grid import Grid, grid_of
from ccutool.report.processes import PROCESS_HEADERS, process_rows, spans_dates, timeline_rows
from ccutool.report.record import Diagnosis
from ccutool.report.signature import former_signature_of, signature_of
from ccutool.report.stacks import stack_sections

_VERDICTS = {Verdict.OK: GOOD, Verdict.FAULT: BAD, Verdict.UNKNOWN: DOUBT}
_MOST_ROWS = 8
_MOST_GROUPS = 3
_MOST_FRAMES = 8


def _add_grid(page: Page, grid: Grid) -> None:
    rows: list[list[Cell]] = []
    for at_fault, ranks, (*earlier, last) in grid.rows:
        marker, style = ("->", BAD) if at_fault else ("", "")
        rows.append([styled(marker, BAD), ranges(ranks, 6), *earlier, styled(last, style)])
    page.gap()
    if grid.group:
        page.line(f"Group {grid.group}", indent=2)
    page.table(["", "ranks", *(f"slot {slot}" for slot in grid.slots)], rows, indent=2)
    if grid.left_out:
        page.line(f"and {grid.left_out} more rows", indent=2)


def _add_evidence(page: Page, result: RunVerdict, dated: bool) -> None:
    for group in [group for group in result.groups if group.verdict != Verdict.OK][:_MOST_GROUPS]:
        if grid := grid_of(group):
            _add_grid(page, grid)
    if chains := list(islice(chain_lines(result), _MOST_ROWS + 1)):
        page.heading("Who waits for whom")
        for line in chains[:_MOST_ROWS]:
            page.line(line, indent=2, hang=2)
        if len(chains) > _MOST_ROWS:
            page.line("and more: --json gives them all", indent=2)
    if sections := stack_sections(result, _MOST_ROWS, _MOST_FRAMES):
        page.heading("Stacks, the smallest group first")
        for title, frames in sections:
            page.line(sentence(title), indent=2, hang=2)
            for frame in frames:
                page.line(frame, indent=4, hang=2)
    for title, lines in code_sections(result):
        page.heading(title)
        for line in lines:
            page.line(line, indent=2, hang=19)
    if rows := process_rows(result.case, dated):
        page.gap()
        page.table(PROCESS_HEADERS, rows, indent=2)
    if rows := timeline_rows(result, dated):
        page.heading("Timeline")
        page.table(["", ">", ""], rows, indent=2)


def _add_answer(page: Page, diagnosis: Diagnosis, result: RunVerdict, limit: int | None) -> None:
    first, *others = own = findings_of(diagnosis, result)
    if first.code == Code.NO_FAILURE:
        page.line(styled("NO FAILURE: ", GOOD), styled(f"{first.message}.", "bold"))
        page.line(first.next_step)
        add_others(page, [each for each in others if each.severity != Severity.NOTE], limit)
        return
    heading = styled(f"{heading_of(result).upper()}: ", _VERDICTS[result.verdict])
    page.line(heading, styled(f"{answer_of(first)}.", "bold"))
    _add_evidence(page, result, spans_dates(diagnosis))
    if result.verdict != Verdict.OK:
        signatures = {"signature": signature_of(result), "formerly": former_signature_of(result)}
        add_details(page, first, signatures)
    add_others(page, others, limit, lead=first)
    page.heading("Next")
    page.line(next_step(own, result.verdict), indent=2)


def show_diagnosis(diagnosis: Diagnosis, limit: int | None, why: bool) -> None:
    with Page() as page:
        for result in diagnosis.results:
            if len(diagnosis.results) > 1:
                page.heading(sentence(str(result.run)))
            _add_answer(page, diagnosis, result, limit)
            if why:
                add_why(page, result, limit)
