"""Bytes from the records that `decode` writes."""

from ccutool.codec.format import Building
from ccutool.codec.kinds.dumps import DESCRIPTIONS
from ccutool.codec.kinds.queue import EXT, build_message
from ccutool.codec.registry import FORMATS
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Finding, Record
from ccutool.core.spelling import choose
from ccutool.core.tables import any_case, mapping, table
from ccutool.core.values import integer
from ccutool.formats.queue import area_layout

_PLACE_KEYS = ("kind", "file", "offset", "line")


class Encoder:
    """Turns records into bytes. What follows an `area` record and has a slot goes into it."""

    def __init__(self, raw: bool = False, kind: str = "msg") -> None:
        """`kind` is that of a record which states none."""
        self._default_kind = kind
        self.warnings: list[Finding] = []
        self._building = Building(raw, self.warnings)
        self._kinds: set[str] = set()
        self._data = bytearray()
        self._area_start: int | None = None

    def add(self, record: object) -> None:
        keys = mapping(record, "a record")
        if any_case(keys, "kind") in DESCRIPTIONS:
            return
        kind = choose(any_case(keys, "kind", self._default_kind), "kind", FORMATS)
        self._kinds.add(kind)
        given = table(record, "a record", (*FORMATS[kind].keys, *_PLACE_KEYS))
        values = {key: value for key, value in given.items() if value is not None}
        if self._area_start is not None and kind in ("msg", "ext") and "slot" in values:
            offset, data = self._in_slot(kind, values)
            start = self._area_start + offset
            self._data[start : start + len(data)] = data
        else:
            self._area_start = len(self._data) if kind == "area" else None
            self._data += FORMATS[kind].build(values, self._building)

    def _in_slot(self, kind: str, values: Record) -> tuple[int, bytes]:
        """A record's offset within its area, and its bytes."""
        slot = integer(values["slot"], "slot", 0, area_layout.SLOTS - 1)
        if kind == "ext":
            return area_layout.ext_offset(slot), EXT.build(values, self._building)
        queue = integer(values.get("queue", 0), "queue", 0, area_layout.QUEUES - 1)
        return area_layout.message_offset(slot, queue), build_message(values, self._building)

    @property
    def only_kind(self) -> str | None:
        """The kind of all the records, to read them back as; None if mixed or `msg`."""
        return min(self._kinds) if len(self._kinds) == 1 and "msg" not in self._kinds else None

    def result(self) -> bytes:
        if not self._data:
            raise CcuToolError("there is nothing to encode")
        return bytes(self._data)
