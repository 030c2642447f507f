"""The things that an input can hold, each with its place and its record."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

from ccutool.core.findings import Finding, Place, Record
from ccutool.formats.names import NameTable
from ccutool.formats.queue import message
from ccutool.formats.queue.area import Area
from ccutool.formats.queue.message import Message


class Value(Protocol):
    """Anything decoded that can give its JSON record."""

    def record(self) -> Record: ...


@dataclass
class Found:
    """One decoded thing. `extra` has the keys it gains from its surroundings, such as `slot`."""

    kind: str
    place: Place
    value: Value
    extra: Record = field(default_factory=dict)

    def record(self, names: NameTable | None = None) -> Record:
        record = {"kind": self.kind, **self.place.record(), **self.value.record(), **self.extra}
        if names:
            for key in ("send", "recv"):
                if key in record:
                    record[f"{key}_name"] = names.describe(int(record[key], 16))
        return record


@dataclass
class MessageRun:
    """Messages back to back, left as bytes for the bulk paths. Valid until the next item."""

    place: Place
    data: memoryview

    def __len__(self) -> int:
        return len(self.data) // message.SIZE

    def at(self, index: int) -> Found:
        offset = index * message.SIZE
        return Found("msg", self.place.plus(offset), Message.parse(self.data, offset))

    def __iter__(self) -> Iterator[Found]:
        return map(self.at, range(len(self)))


# A finding among the items says what was skipped.
Item = Found | MessageRun | Finding


def area_items(area: Area, extra: Record | None = None) -> Iterator[Found]:
    """An area, then its messages, each followed by its slot's HcclMsgExt."""
    yield Found("area", area.place, area, extra or {})
    for queue, slot in sorted({*area.messages, *((0, slot) for slot in area.exts)}):
        if entry := area.messages.get((queue, slot)):
            yield Found("msg", entry[1], entry[0], area.slot_record(queue, slot))
        if queue == 0 and slot in area.exts:
            extension, place = area.exts[slot]
            yield Found("ext", place, extension, {"slot": slot})
