"""A message area as one model, whether it was read from memory or rebuilt from a queue dump."""

from dataclasses import dataclass, field
from typing import Any

from ccutool.core.findings import Place, Record
from ccutool.formats.enums import BARRIER, BATCH_WRITE, CONTROLS, TYPE
from ccutool.formats.queue import area_layout as layout
from ccutool.formats.queue import ext, message
from ccutool.formats.queue.ext import Ext
from ccutool.formats.queue.message import Message


@dataclass
class Area:
    """What is known of one rank's area. None stands for a part that the input does not hold."""

    place: Place
    multi_queue: bool = False
    size: int | None = None
    address: int | None = None
    messages: dict[tuple[int, int], tuple[Message, Place]] = field(default_factory=dict)
    exts: dict[int, tuple[Ext, Place]] = field(default_factory=dict)
    commit: list[int] | None = None
    finished: list[int] | None = None
    commit_marked: list[int] | None = None  # slots whose commit counter has its `valid` set
    control: dict[str, int] | None = None
    commit_stats: list[int] | None = None
    wait_stats: list[int] | None = None
    control_stats: list[int] | None = None
    snapshot_total: int | None = None
    snapshots: list[int] | None = None  # oldest first
    counter_lines: dict[str, Place] = field(default_factory=dict)
    unreadable: list[int] = field(default_factory=list)  # slots whose log line was damaged
    cut_exts: dict[int, dict[str, tuple[int, ...]]] = field(default_factory=dict)
    bad_counters: list[int] = field(default_factory=list)  # offsets of cells that are no counter
    complete: bool = True

    def message(self, slot: int) -> Message | None:
        entry = self.messages.get((0, slot))
        return entry[0] if entry else None

    def message_place(self, slot: int) -> Place:
        entry = self.messages.get((0, slot))
        return entry[1] if entry else self.place.plus(layout.message_offset(slot))

    def counter_place(self, name: str, slot: int) -> Place:
        at = layout.SINGLE[name].offset + slot * layout.CELL
        return self.counter_lines.get(name) or self.place.plus(at)

    @property
    def used(self) -> bool:
        counts = (self.commit, self.finished, self.commit_stats, self.control_stats)
        return bool(self.messages or self.unreadable) or any(any(row or ()) for row in counts)

    def slot_record(self, queue: int, slot: int) -> Record:
        """Return the extra keys for a message's record: its slot, queue and counters."""
        record: Record = {"slot": slot, "queue": queue}
        index = queue * layout.SLOTS + slot
        if self.commit is not None:
            record["commit"] = self.commit[index]
        if self.finished is not None:
            finalized = self.finished[index] == layout.FINALIZED
            record |= {"finished": 0 if finalized else self.finished[index], "finalized": finalized}
        return record

    def record(self) -> Record:
        counters: Record = {"commit": self.commit, "finished": self.finished}
        return {
            "layout": "multi" if self.multi_queue else "single",
            "size": self.size,
            "address": None if self.address is None else hex(self.address),
            "complete": self.complete,
            "messages": len(self.messages),
            "control": self.control,
            "commit_stats": _by_type(self.commit_stats),
            "wait_stats": _by_type(self.wait_stats),
            "control_stats": self.control_stats
            and {TYPE.names[t]: n for t, n in zip(CONTROLS, self.control_stats, strict=True)},
            "snapshot_total": self.snapshot_total,
            "snapshots": self.snapshots and [TYPE.name(type_) for type_ in self.snapshots],
            "counters": {
                name: values and {str(index): n for index, n in enumerate(values) if n}
                for name, values in counters.items()
            },
            "commit_marked": self.commit_marked,
        }


def _by_type(counts: list[int] | None) -> dict[str, int] | None:
    if counts is None:
        return None
    return {str(TYPE.name(type_)): count for type_, count in enumerate(counts) if count}


def is_multi_queue(data: Any, start: int = 0) -> bool:
    """True if an area has queue messages beyond the first 64 slots, its only sign of queues."""
    first, end = layout.SINGLE["messages"].end, layout.MULTI["messages"].end
    end = min(end, (len(data) - start) // message.SIZE * message.SIZE)
    if end < message.SIZE:
        return False
    opener = message.V0.read(data, "type", start)
    # A queue that got only its finalize counts too, when queue 0 shows batch writes.
    telling = {BATCH_WRITE, BARRIER, *(CONTROLS[:1] if opener in (BATCH_WRITE, BARRIER) else ())}
    low_bytes = bytes(data[start + first : start + end : message.SIZE])
    return bool(low_bytes.strip(b"\0")) and any(
        low in telling and message.resembles_message(data, start + first + index * message.SIZE)
        for index, low in enumerate(low_bytes)
    )


def parse_area(data: bytes, place: Place, ranks: int | None = None) -> Area:
    """Parse an area. A 2024 area ends before the statistics, and a cut one may end anywhere."""
    area = Area(place, is_multi_queue(data), len(data))
    area.complete = len(data) in (layout.SIZE, layout.SIZE_2024)
    queues = layout.MULTI if area.multi_queue else layout.SINGLE
    end = min(queues["messages"].end, len(data))
    for at in range(0, end - message.SIZE + 1, message.SIZE):
        if data[at : at + message.SIZE] != _EMPTY:
            queue, slot = divmod(at // message.SIZE, layout.SLOTS)
            area.messages[queue, slot] = Message.parse(data, at), place.plus(at)
    if len(data) >= queues["finished"].end:
        commits = layout.counters(data, queues["commit"].offset, queues["commit"].end)
        area.commit = [count for _, count, _ in commits]
        area.commit_marked = [slot for slot, (valid, _, _) in enumerate(commits) if valid]
        area.finished = _counts(data, queues["finished"])
        area.bad_counters = layout.bad_counters(
            data, queues["commit"].offset, queues["finished"].end
        )
    for slot in range(0 if area.multi_queue else layout.SLOTS):
        at = layout.ext_offset(slot)
        if at + ext.SIZE <= len(data) and data[at : at + ext.SIZE] != _EMPTY_EXT:
            area.exts[slot] = Ext.parse(data, at, ranks), place.plus(at)
    if len(data) >= layout.SIZE_2024:
        area.control = layout.CONTROL.unpack(data, layout.AREA["control"].offset)
    if len(data) >= layout.SIZE:
        area.commit_stats = _counts(data, layout.AREA["commit_stats"])
        area.wait_stats = _counts(data, layout.AREA["wait_stats"])
        area.control_stats = _counts(data, layout.AREA["control_stats"])
        total, *ring = _counts(data, layout.AREA["snapshots"])
        area.bad_counters += layout.bad_counters(data, layout.SIZE_2024, layout.SIZE)
        area.snapshot_total = total
        area.snapshots = [ring[n % len(ring)] for n in range(max(0, total - len(ring)), total)]
    return area


def _counts(data: bytes, part: Any) -> list[int]:
    return [count for _, count, _ in layout.counters(data, part.offset, part.end)]


_EMPTY, _EMPTY_EXT = bytes(message.SIZE), bytes(ext.SIZE)
