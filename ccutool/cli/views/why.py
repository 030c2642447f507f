"""`--why`: each rank's state, the candidates, and what was set aside."""

from collections.abc import Iterator

from ccutool.cli.views.page import QUIET, Page, styled
from ccutool.core.findings import Record
from ccutool.core.wording import numbered, sentence
from ccutool.diagnosis.judge import RunVerdict
from ccutool.report.why import reasons_of


def _shown(page: Page, title: str, entries: list[Record], limit: int | None) -> Iterator[Record]:
    if entries:
        page.heading(title)
    yield from entries[:limit]
    if limit is not None and len(entries) > limit:
        page.line(f"{len(entries) - limit} more: --limit 0 shows all.", indent=2)


def add_why(page: Page, result: RunVerdict, limit: int | None) -> None:
    reasons = reasons_of(result)
    limit = limit and 2 * limit  # the reader has asked for detail
    for state in _shown(page, "States", reasons["states"], limit):
        name = styled(state["state"], "bold")
        page.line(f"{sentence(state['who'])}: ", name, f" ({state['detail']})", indent=2, hang=2)
        for line in state["because"]:
            page.line(styled(line, QUIET), indent=4)
    for each in _shown(page, "Candidates", reasons["candidates"], limit):
        waiting = numbered("rank", each["explains"]) if each["explains"] else None
        explains = f" It explains the waiting of {waiting}." if waiting else ""
        label = styled(f"{each['outcome']} [{each['code']}]", "bold")
        page.line(label, f" {each['message']}.{explains}", indent=2, hang=2)
    for each in _shown(page, "Suspects", reasons["suspects"], limit):
        page.line(styled(each["who"], "bold"), f": {each['message']}.", indent=2, hang=2)
    for each in _shown(page, "Set aside", reasons["set_aside"], limit):
        label = styled(each["rule"], "bold")
        page.line(label, f", on {each['who']}: {each['reason']}", indent=2, hang=2)
        page.line(styled(each["line"], QUIET), indent=4)
    for each in _shown(page, "Stacks of other processes", reasons["other_stacks"], limit):
        page.line(sentence(each["who"]), indent=2, hang=2)
        for frame in each["frames"]:
            page.line(styled(frame, QUIET), indent=4, hang=2)
