"""What each rank of a CCU kernel did, and what that costs."""

from itertools import groupby
from textwrap import wrap

from ccutool.cli.views.page import Page
from ccutool.core.findings import Record
from ccutool.core.wording import counted, numbered
from ccutool.sim.engine.result import Simulation

_MOST_STEPS_OF_A_RANK = 200
_NARROWEST_TEXT = 32
_RESOURCES = {
    "x": "x registers",
    "g": "g registers",
    "cke": "flags",
    "ms": "buffers",
    "loop": "loops",
}


def _step_row(step: Record) -> list[str]:
    actor = step["actor"].partition(".")[2]
    if "waiting_for" in step:
        return [actor, step["at"], f"BLOCKED: {step['call']}, for {step['waiting_for']}"]
    return [actor, step["at"], step["does"]]


def _add_step_rows(page: Page, rows: list[list[str]]) -> None:
    """Add who, where and what. Lines break only at spaces, so no FILE:LINE is ever cut."""
    widths = [max(len(row[column]) for row in rows) for column in (0, 1)]
    for *cells, does in rows:
        lead = "  " + "".join(f"{cell:<{n}}  " for cell, n in zip(cells, widths, strict=True) if n)
        if page.width - len(lead) < _NARROWEST_TEXT:
            page.unbroken(lead.rstrip())
            lead = " " * 6
        lines = wrap(does, page.width - len(lead), break_long_words=False, break_on_hyphens=False)
        for number, line in enumerate(lines or [""]):
            page.unbroken((" " * len(lead) if number else lead) + line)


def _add_state(page: Page, state: Record) -> None:
    for title in ("flags", "registers"):
        if values := state[title]:
            names = state.get("names", {})
            text = ", ".join(f"{names.get(key, key)} = {value}" for key, value in values.items())
            page.line(f"Its {title}: {text}", indent=2, hang=2)


def add_steps(page: Page, result: Simulation, shows_all: bool) -> None:
    states = {state["rank"]: state for state in reversed(result.extra.get("stuck_state", []))}
    for rank, own in groupby(result.steps(), lambda step: step["rank"]):
        rows = list(map(_step_row, own))
        if (hidden := len(rows) - _MOST_STEPS_OF_A_RANK) > 0 and not shows_all:
            half = _MOST_STEPS_OF_A_RANK // 2
            rows[half:-half] = [["", "", f"{hidden} more: --limit 0 shows all"]]
        page.heading(f"Rank {rank}")
        _add_step_rows(page, rows)
        if rank in states:
            _add_state(page, states[rank])


def add_cost(page: Page, cost: Record) -> None:
    """Add the tables of traffic and resources. Ranks with equal traffic share a row."""
    counts = ("transfers", "bytes_written", "bytes_read", "signals")
    alike: dict[tuple[object, ...], list[int]] = {}
    for row in cost["channels"]:
        channel = "local" if row["channel"] is None else f"ch{row['channel']}"
        alike.setdefault((channel, *(f"{row[key]:,}" for key in counts)), []).append(row["rank"])
    page.heading("Cost (counts, not times)")
    page.table(
        ["each of", "channel", ">transfers", ">bytes written", ">bytes read", ">signals"],
        [(numbered("rank", ranks), *row) for row, ranks in alike.items()],
        indent=2,
    )
    page.gap()
    chain = counted(cost["longest_chain"], "remote step")
    page.line(f"Longest chain: {chain}, each waiting for the one before.", indent=2)
    page.gap()
    limits = ("used", "sched_pool", "ms_pool", "limit")
    page.table(
        ["", ">used", ">CCU_SCHED pool", ">CCU_MS pool", ">a die has"],
        [[_RESOURCES[row["name"]], *(row[key] for key in limits)] for row in cost["resources"]],
        indent=2,
    )
