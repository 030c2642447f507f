"""Faults that one slot shows by itself: a damaged message, or one that was never read."""

from collections.abc import Iterator
from typing import NamedTuple

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, Place, error
from ccutool.core.wording import sentence
from ccutool.diagnosis.queues.claims import ServerLog
from ccutool.diagnosis.queues.groups import Group
from ccutool.formats.enums import ALLTOALLV, BARRIER, FINALIZE
from ccutool.formats.queue.area import Area
from ccutool.formats.queue.area_layout import SLOTS
from ccutool.formats.queue.message import DAMAGED, State
from ccutool.rules import causes
from ccutool.rules.damage import damage

_EVIDENCE_LINES = 4


class _Damage(NamedTuple):
    slot: int
    rank: int
    what: str
    finding: Finding


def gaps(area: Area) -> list[int]:
    """Return the slots that are unreadable, or missing from a queue dump that should list them."""
    if area.size is not None or area.multi_queue:
        return area.unreadable
    counted = [
        slot for row in (area.commit, area.finished) for slot, n in enumerate(row or ()) if n
    ]
    last = max([*counted, *area.exts, *(slot for _, slot in area.messages)], default=-1)
    # Before any launch has ended, each type that was ever committed must still be in a slot.
    held = {msg.type for msg, _ in area.messages.values()}
    committed = {kind for kind, turns in enumerate(area.commit_stats or ()) if turns}
    if area.control_stats and not area.control_stats[0] and committed - held:
        last = min(last + 1, SLOTS - 1)
    return sorted({*area.unreadable, *(slot for slot in range(last + 1) if not area.message(slot))})


def _skipped_damaged_slot(area: Area, server: ServerLog | None) -> tuple[int, Finding] | None:
    """Return the slot and finding for a damaged message that the dump skips but the server logs."""
    if server is None or area.size is not None or area.multi_queue or len(server.dumps) > 1:
        return None
    slot = next((slot for slot in range(SLOTS) if not area.message(slot)), None)
    if slot is None or slot in area.unreadable:
        return None
    if server.rejected and not 1 <= server.rejected[0].type <= BARRIER:
        found = damage("The message", server.rejected[0])
        return (slot, found.at(server.rejected[1])) if found else None
    if server.checksum_retry and slot in gaps(area):
        text = "The dump skips this slot, and the server reports a bad checksum"
        return slot, error(Code.CORRUPT_MESSAGE, text).at(server.checksum_retry)
    return None


def _damages(group: Group) -> Iterator[_Damage]:
    for rank, area in group.areas.items():
        for (queue, slot), (msg, place) in area.messages.items():
            if found := damage(
                f"The message of queue {queue}" if area.multi_queue else "The message", msg
            ):
                yield _Damage(slot, rank, "message", found.at(place))
            elif msg.type == ALLTOALLV and slot in area.exts:
                extension, place = area.exts[slot]
                if extension.state in DAMAGED and (
                    found := damage("The HcclMsgExt", extension.cut(group.size or len(group.areas)))
                ):
                    yield _Damage(slot, rank, "HcclMsgExt", found.at(place))
        if unlisted := _skipped_damaged_slot(area, group.servers.get(rank)):
            yield _Damage(unlisted[0], rank, "message", unlisted[1])


def damaged_slot(group: Group) -> Finding | None:
    damages = list(_damages(group))
    if not damages:
        return None
    slot = min(item.slot for item in damages)
    here = [item for item in damages if item.slot == slot]
    first = here[0].finding
    torn = first.code == Code.TORN_MESSAGE
    finding = causes.corrupt_message(
        {item.rank for item in here},
        slot,
        "torn" if torn else "corrupt",
        here[0].what,
        names=group.names,
    )
    finding.message += ". A live dump may have caught it in mid-write" if torn else ""
    finding.expected, finding.found = first.expected, first.found
    finding.evidence = [
        f"{group.names([item.rank])}: {item.finding.message}" for item in here[:_EVIDENCE_LINES]
    ]
    return finding.at(first.place)


def unread_slot(group: Group) -> Finding | None:
    pending: list[tuple[int, int, str, Place]] = [
        (slot, rank, msg.name, place)
        for rank, area in group.areas.items()
        for (_, slot), (msg, place) in area.messages.items()
        if msg.state == State.PENDING
    ]
    if not pending:
        return None
    slot, _, call, place = min(pending, key=lambda item: item[:2])
    ranks = {rank for at, rank, _, _ in pending if at == slot}
    return (
        _relaunched(group, ranks, slot)
        or causes.server_stalled(ranks, slot, call, names=group.names)
    ).at(place)


def _relaunched(group: Group, ranks: set[int], slot: int) -> Finding | None:
    """Return a missing-finalize finding if an unread slot has an earlier launch's counts."""
    launches = {rank: (area.control_stats or [0])[0] for rank, area in group.areas.items()}
    rows = [group.areas[rank].finished or [0] * SLOTS for rank in ranks]
    if not all(row[slot] for row in rows) or any(
        launches[rank] == max(launches.values()) for rank in ranks
    ):
        return None
    finding = causes.missing_finalize(ranks, sum(map(bool, rows[0])), names=group.names)
    finding.message += f". The next launch then began, and its slot {slot} is never read"
    return finding


def unfinished_queues(group: Group) -> Finding | None:
    """Return a missing-finalize finding if a queue was never closed. For areas with no counters."""
    open_ends: dict[int, int] = {}
    for rank, area in group.areas.items():
        closed = {queue for (queue, _), (msg, _) in area.messages.items() if msg.type == FINALIZE}
        if ends := [slot + 1 for queue, slot in area.messages if queue not in closed]:
            open_ends[rank] = max(ends)
    if not open_ends:
        return None
    rank = min(open_ends)
    return causes.missing_finalize(open_ends, open_ends[rank], names=group.names).at(
        group.areas[rank].place
    )


def damaged_counters(group: Group) -> Finding | None:
    bad = {rank: area for rank, area in group.areas.items() if area.bad_counters}
    if not bad:
        return None
    area = bad[min(bad)]
    text = f"{sentence(group.names(bad))}: something other than a counter lies among the counters"
    return error(Code.DAMAGED_COUNTER, text, ranks=sorted(bad)).at(
        area.place.plus(area.bad_counters[0])
    )
