"""Findings as text."""

from collections.abc import Mapping, Sequence

from rich.text import Text

from ccutool.cli.views.page import BAD, DOUBT, QUIET, Page, styled
from ccutool.core.codes import Trait
from ccutool.core.findings import CodePlace, Finding, Severity, worth_showing
from ccutool.core.wording import counted, shortened

_STYLES = {Severity.ERROR: BAD, Severity.WARNING: DOUBT, Severity.NOTE: QUIET}
_LINES_FOR_A_FINDING, _UNREACHED_TEXT = 3, 72


def severity_label(finding: Finding) -> Text:
    style = DOUBT if finding.consequence else _STYLES[finding.severity]
    return styled(f"{finding.label} [{finding.code}]", style)


def show_located(finding: Finding) -> None:
    """One finding of `verify`: where, then what."""
    with Page() as page:
        slot = "" if finding.slot is None else f", slot {finding.slot}"
        page.line(f"{finding.place}{slot}: ", severity_label(finding))
        page.line(finding.message + (f". {finding.advice}" if finding.advice else ""), indent=2)


def add_details(page: Page, finding: Finding, signatures: Mapping[str, str | None]) -> None:
    """The evidence for the finding that leads a report."""
    rows: list[tuple[str, object]] = [
        ("finding", finding.code + (f" in group {finding.group}" if finding.group else ""))
    ]
    if finding.expected is not None and finding.found is not None:
        rows += [("expected", finding.expected), ("found", finding.found)]
    rows += [("where", finding.place)] if finding.file else []
    quoted = [line.removeprefix(f"{finding.place}: ") for line in finding.evidence]
    rows += [("" if number else "evidence", line) for number, line in enumerate(quoted)]
    rows += [(name, signature) for name, signature in signatures.items() if signature]
    page.gap()
    page.table(["", ""], [(styled(key, QUIET), value) for key, value in rows], indent=2)


def add_places(page: Page, finding: Finding, indent: int) -> None:
    """Add a finding's source locations, as FILE:LINE that editors can follow."""
    for line in finding.place_lines():
        page.unbroken(" " * indent + line)


def add_unreached(page: Page, lines: Sequence[str], limit: int | None) -> None:
    """Add the kernel lines that were recorded and never ran."""
    if not lines:
        return
    page.heading(f"No run reached {counted(len(lines), 'kernel line')}")
    shown = lines[: limit and limit * _LINES_FOR_A_FINDING]
    for line in shown:
        text = line.detail if isinstance(line, CodePlace) else ""
        page.unbroken(f"  {line}  {shortened(text, _UNREACHED_TEXT)}".rstrip())
    if len(shown) < len(lines):
        page.line(f"{len(lines) - len(shown)} more: --limit 0 shows all.", indent=2)


def add_others(
    page: Page,
    findings: Sequence[Finding],
    limit: int | None,
    title: str = "Also",
    lead: Finding | None = None,
) -> None:
    if not findings:
        return
    page.heading(title)
    kept = worth_showing(findings, limit)
    for finding in kept:
        group = (
            f" (group {finding.group})"
            if finding.group and finding.group != (lead and lead.group)
            else ""
        )
        group += (
            f" (--seed {finding.seed})" if finding.seed not in (None, lead and lead.seed) else ""
        )
        place = (
            f" ({finding.place})" if finding.file and finding.code.has(Trait.ABOUT_A_FILE) else ""
        )
        page.line(severity_label(finding), f" {finding.message}{group}{place}", indent=2, hang=2)
        if not finding.consequence:
            add_places(page, finding, 4)
    if len(kept) < len(findings):
        page.line(f"{len(findings) - len(kept)} more: --limit 0 shows all.", indent=2)
