"""A simulation's verdict, its findings, and a short timeline."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from ccutool.cli.views.findings import add_others, add_places, add_unreached
from ccutool.cli.views.kernel_steps import add_cost, add_steps
from ccutool.cli.views.page import BAD, GOOD, QUIET, Page, styled
from ccutool.cli.views.timeline import add_timeline
from ccutool.core.findings import Finding, Verdict
from ccutool.core.wording import fold_names, numbered
from ccutool.sim.engine.result import Simulation

_MOST_ROWS = 20


def _merged(findings: list[Finding]) -> list[Finding]:
    """Merge findings that differ only in rank into the first, which then names the other ranks."""
    alike: dict[Hashable, list[Finding]] = {}
    for finding in findings:
        alike.setdefault(finding.likeness or id(finding), []).append(finding)
    merged = []
    for first, *others in alike.values():
        ranks = sorted({rank for other in others for rank in other.ranks} - set(first.ranks))
        also = f". It is the same on {numbered('rank', ranks)}" if ranks else ""
        merged.append(replace(first, message=first.message + also))
    return merged


def _add_rows(page: Page, title: str, headers: list[str], rows: list[list[object]]) -> None:
    if rows:
        page.heading(title)
        page.table(headers, rows[:_MOST_ROWS], indent=2)
    if len(rows) > _MOST_ROWS:
        page.line(f"{len(rows) - _MOST_ROWS} more: --json gives them all.", indent=2)


def _add_results(page: Page, result: Simulation) -> None:
    keys, extra = ["name", "size", "mapped", "user_offset", "slack"], result.extra
    _add_rows(
        page,
        "Buffers",
        keys,
        [[buffer[key] for key in keys] for buffer in extra.get("buffers", ())],
    )
    _add_rows(
        page,
        "Expressions",
        [""],
        [[text or "(no name in range)"] for text in extra.get("expressions", ())],
    )
    _add_rows(
        page,
        "Steps",
        ["", ""],
        [[number, name] for number, name in enumerate(extra.get("results", ()), 1)],
    )
    values = [
        [value[key] for key in ("actor", "line", "call")] + [str(value["value"])]
        for value in result.values
    ]
    _add_rows(page, "Values", ["who", ">line", "call", "value"], values)


def outcome_word(result: Simulation) -> str:
    """Return the verdict in capitals. A run that fails on warnings alone is not called OK."""
    fails_on_warnings = result.verdict == Verdict.OK and not result.ok
    return "FAILED (--strict)" if fails_on_warnings else result.verdict.upper()


def show_simulation(
    result: Simulation,
    limit: int | None,
    title: str | None,
    continues: bool,
    steps: bool,
    unreached: Sequence[str] = (),
) -> None:
    good, findings = result.ok, _merged(result.findings)
    with Page(continues) as page:
        if title:
            page.heading(title)
        tried = f" under {result.schedules} schedules" if result.schedules > 1 else ""
        answer = f"ran to the end{tried}" if good else findings[0].message
        page.line(
            styled(f"{outcome_word(result)}: ", GOOD if good else BAD),
            styled(f"{answer}.", "bold"),
        )
        if not good:
            lead = findings[0]
            evidence = [f"in group {lead.group}", *lead.evidence] if lead.group else lead.evidence
            page.line(styled(f"[{lead.code}] ", QUIET), "; ".join(evidence), indent=2, hang=2)
            add_places(page, lead, 2)
        if result.blocked:
            page.line(f"Blocked: {fold_names(result.blocked)}", indent=2, hang=2)
        add_others(page, findings[0 if good else 1 :], limit, lead=None if good else findings[0])
        _add_results(page, result)
        add_unreached(page, unreached, limit)
        if steps:
            add_steps(page, result, shows_all=limit is None)
        if steps and ("cores" not in result.extra or result.extra["instructions_run"]):
            add_cost(page, result.extra["cost"])
        add_timeline(page, result.spans, shows_all=limit is None)
        if findings and not findings[0].allowance and (not good or "cost" in result.extra):
            page.heading("Next")
            page.line(findings[0].next_step, indent=2)
        if findings and findings[0].seed is not None:
            page.gap()
            page.line(f"Replay this schedule with --seed {findings[0].seed}")
