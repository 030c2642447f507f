"""Decides whether a message lies in an area, and where that area starts.

An area has no signature. What gives it away is well-formed counters at the right distance;
which slot the message is in follows from handles, which count up from slot 0.
"""

from typing import NamedTuple

from ccutool.formats.enums import BATCH_WRITE, GROUP_SYNC
from ccutool.formats.queue import area_layout as layout
from ccutool.formats.queue import ext, message
from ccutool.formats.queue.area import is_multi_queue
from ccutool.formats.queue.message import Message, resembles_message
from ccutool.formats.queue.structs import CONTEXT, parse_struct

CELL = layout.CELL
# The sizes of the context that an exception dump puts before the workspace, on A2 and A3.
_CONTEXT_SIZES = (8928, 2_122_640)
_WORKSPACE_BYTES = 16 << 20
LOOK_BEHIND = max(_CONTEXT_SIZES) + 64 * 1024
LOOK_AHEAD = layout.SIZE + CELL

_DAMAGE_ALLOWED = 4
_EMPTY = bytes(CELL)


class Context(NamedTuple):
    """The rank, rank count and group that a context struct states."""

    rank: int
    ranks: int
    group: str | None


def may_be_in_area(data: memoryview, anchor: int) -> bool:
    """True if a plausible counter lies where the slot at `anchor` would have one."""
    distances = (layout.SINGLE["commit"], layout.SINGLE["finished"], layout.MULTI["finished"])
    return any(
        (at := anchor + part.offset) + CELL <= len(data)
        and not layout.bad_counters(data, at, at + CELL)
        for part in distances
    )


def area_size(data: memoryview | bytes, start: int = 0) -> int:
    """How much of the input the area takes: less if cut off, or of the 2024 layout."""
    left = len(data) - start
    if left < layout.SIZE:
        return layout.SIZE_2024 if left >= layout.SIZE_2024 else left
    first, last = start + layout.SIZE_2024, start + layout.SIZE
    if len(layout.bad_counters(data, first, last)) > _DAMAGE_ALLOWED:
        return layout.SIZE_2024
    # Every commit is counted, so commits without statistics mean a release that keeps none.
    uncounted = _marks(data, start) and _is_zero(data, first, last)
    return layout.SIZE_2024 if uncounted and left != layout.SIZE else layout.SIZE


def _is_zero(data: memoryview | bytes, start: int, end: int) -> bool:
    part = bytes(data[start:end])
    return part == bytes(len(part))


def _marks(data: memoryview | bytes, start: int) -> int:
    part = layout.SINGLE["commit"]
    commits = layout.counters(data, start + part.offset, start + part.end)
    return sum(valid == layout.COMMIT_VALID for valid, _, _ in commits)


def _slots_score(data: memoryview, start: int) -> float:
    score, handle = 0.0, 0
    for at in range(start, start + layout.SLOTS * CELL, CELL):
        if data[at : at + CELL] == _EMPTY:
            score -= 0.5 if at == start else 0
        elif resembles_message(data, at):
            msg = Message.parse(data, at)
            score += 1 + 2 * (msg.type < BATCH_WRITE and msg.handle == handle)
            handle -= msg.type == GROUP_SYNC
        else:
            score -= 0.5
        handle += 1
    return score


def _score(data: memoryview, start: int) -> float | None:
    """How well an area fits at `start`; None if it cannot be one."""
    if start < 0 or start + layout.SINGLE["finished"].end > len(data):
        return None
    multi = is_multi_queue(data, start)
    queues = layout.MULTI if multi else layout.SINGLE
    first, last = start + queues["commit"].offset, start + queues["finished"].end
    if last > len(data) or len(bad := layout.bad_counters(data, first, last)) > _DAMAGE_ALLOWED:
        return None
    marks, size = 0 if multi else _marks(data, start), area_size(data, start)
    counted = size == layout.SIZE and not _is_zero(data, start + layout.SIZE_2024, start + size)
    if not marks:
        rest = start + (last - start if multi else layout.SINGLE["received"].end)
        if size < layout.SIZE_2024 or not _is_zero(data, rest, start + layout.ext_offset(0)):
            return None
        if not (counted or multi or _bare_area(data, start, size)):
            return None
    return _slots_score(data, start) + marks - len(bad)


def _bare_area(data: memoryview, start: int, size: int) -> bool:
    """True if bytes with no counter written are still an area, not a message among zeros."""
    first = Message.parse(data, start)
    opens = resembles_message(data, start) and (first.handle, first.seq) == (0, 0)
    for slot in range(layout.SLOTS):
        at = start + layout.ext_offset(slot)
        trailer = bytes(data[at + ext.TRAILER_AT : at + ext.SIZE])
        if not (ext.is_trailer(trailer) or _is_zero(data, at, at + ext.SIZE)):
            return False
    bounded = start < layout.ALIGNMENT or data[start + size : start + size + CELL] != _EMPTY
    return (opens or first.state in message.DAMAGED) and (bounded or first.valid == message.READ)


def find_area(data: memoryview, anchor: int, floor: int = 0) -> int | None:
    """The start, at `floor` or later, of the area that has a slot at `anchor`."""
    msg = Message.parse(data, anchor)
    back = 0
    while back < layout.SLOTS - 1 and (at := anchor - (back + 1) * CELL) >= floor:
        if not resembles_message(data, at):
            break
        back += 1
    slots = {0, 1, back, back + 1, max(msg.handle, 0) % layout.SLOTS}
    # A batch write says which queue it is in; as a last resort it is taken for queue 0's.
    for queue in dict.fromkeys([msg.op % layout.QUEUES if msg.type == BATCH_WRITE else 0, 0]):
        starts = (anchor - layout.message_offset(slot, queue) for slot in slots)
        scores = ((_score(data, start), start) for start in starts if start >= floor)
        if fitting := [(score, start) for score, start in scores if score is not None]:
            return max(fitting)[1]
    return None


def find_context(data: memoryview, start: int, floor: int = 0) -> Context | None:
    """The rank and group that a context before the area states, if there is one."""
    low = max(floor, start - LOOK_BEHIND)
    before = bytes(data[low:start])
    size_field = CONTEXT["workspaceSize"]
    candidates = [len(before) - size for size in _CONTEXT_SIZES] + [0]
    needle, position = _WORKSPACE_BYTES.to_bytes(size_field.size, "little"), len(before)
    while len(candidates) < 64 and (position := before.rfind(needle, 0, position)) >= 0:
        candidates.append(position - size_field.offset)
    for at in candidates:
        if 0 <= at <= len(before) - CONTEXT.size:
            context = parse_struct("context", before[at : at + CONTEXT.size])
            sized = layout.SIZE_2024 <= context["workspaceSize"] <= 1 << 32
            placed = 1 << 24 <= int(context["workspace"], 16) < 1 << 56
            if sized and placed and context["rank"] < context["ranks"] <= 65536:
                name = context["hcomId"]
                named = name.isascii() and name.isprintable() and "\\" not in name
                return Context(context["rank"], context["ranks"], name if named and name else None)
    return None
