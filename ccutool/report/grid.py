"""A table of ranks by slots, with equal ranks folded into one row."""

from typing import NamedTuple

from ccutool.core.codes import Code, Trait
from ccutool.core.findings import Finding
from ccutool.diagnosis.queues.verdict import GroupVerdict
from ccutool.formats.queue.message import State
from ccutool.rules.compare import MUST_AGREE

_SLOTS_SHOWN = 3
_MOST_ROWS = 10
_DIFFERING_FIELD = {code: key for key, code in MUST_AGREE.items() if key != "type"}


class GridRow(NamedTuple):
    """One row of a `Grid`: the ranks whose cells are equal."""

    at_fault: bool
    ranks: list[int]
    cells: tuple[str, ...]


class Grid(NamedTuple):
    """One group's table of ranks by slots. `left_out` counts the rows that did not fit."""

    group: str | None
    slots: range
    rows: list[GridRow]
    left_out: int


def _cell(verdict: GroupVerdict, cause: Finding, rank: int, slot: int) -> str:
    area, standing = verdict.group.areas.get(rank), verdict.standing
    if area is None:
        return "no input"
    msg = area.message(slot)
    if msg and msg.state != State.CONSUMED:
        return f"{msg.name} {'UNREAD' if msg.state == State.PENDING else msg.state.upper()}"
    if standing is None or rank not in standing.ranks:
        return msg.name if msg else "?"
    state = standing.ranks[rank]
    if rank in standing.ahead:
        return "finalized" if slot >= standing.head else "done"
    blamed = slot == cause.slot and rank in cause.ranks
    if msg is None or (blamed and cause.code.has(Trait.NOTHING_SENT)):
        return "nothing sent"
    if msg.is_control:
        return msg.name
    turns, finished = standing.turns(state, slot), state.finished[slot]
    if finished >= turns:
        return f"{msg.name} done"
    if slot == cause.slot and (key := _DIFFERING_FIELD.get(cause.code)):
        return f"{msg.name} {key} {msg.shown(key)}"
    if blamed and cause.code == Code.ALLTOALLV_MISMATCH:
        return f"{msg.name} counts differ"
    started = (
        standing.has_started(state) if slot == standing.head else state.commit[slot] > finished
    )
    if started:
        progress = "started"
    elif blamed:
        progress = "NOT COMMITTED"
    else:
        progress = "ready"
    return f"{msg.name} {finished + 1}/{turns} {progress}"


def grid_of(verdict: GroupVerdict) -> Grid | None:
    """Return the grid of the stuck slot and those just before it, or None if there is none."""
    group = verdict.group
    cause = next((finding for finding in verdict.findings if finding.slot is not None), None)
    if (
        cause is None
        or cause.slot is None
        or any(area.multi_queue for area in group.areas.values())
    ):
        return None
    slots = range(max(0, cause.slot - _SLOTS_SHOWN + 1), cause.slot + 1)
    blamed = set(verdict.findings[0].ranks)
    alike: dict[tuple[bool, tuple[str, ...]], list[int]] = {}
    for rank in sorted({*group.areas, *group.missing}):
        cells = tuple(_cell(verdict, cause, rank, slot) for slot in slots)
        alike.setdefault((rank in blamed, cells), []).append(verdict.job_ranks.get(rank, rank))
    rows = [GridRow(at_fault, ranks, cells) for (at_fault, cells), ranks in alike.items()]
    if len(rows) > _MOST_ROWS:  # the odd ones out come first only when not every row fits
        rows.sort(key=lambda row: not row.at_fault)
    return Grid(group.name, slots, rows[:_MOST_ROWS], len(rows[_MOST_ROWS:]))
