"""Finds areas, messages and HcclMsgExts at any byte offset of a stream, in constant memory."""

import mmap
from collections.abc import Iterable, Iterator

from ahocorasick_rs import BytesAhoCorasick, MatchKind

from ccutool.codec import area_finder
from ccutool.codec.area_finder import LOOK_AHEAD, LOOK_BEHIND
from ccutool.codec.items import Found, area_items
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Place
from ccutool.files.source import BLOCK, Source
from ccutool.formats.enums import TYPE
from ccutool.formats.queue import area_layout as layout
from ccutool.formats.queue import ext, message
from ccutool.formats.queue.area import Area, parse_area
from ccutool.formats.queue.ext import Ext
from ccutool.formats.queue.message import Message

_CAPACITY = 24 << 20
_NEEDLE_BYTES = 4
# Each needle, and how far before it the slot that it speaks of begins.
_NEEDLES = {
    message.MASK: message.VALID_AT,
    message.READ: message.VALID_AT,
    layout.COMMIT_VALID: layout.SINGLE["commit"].offset,
}
_DISTANCES = list(_NEEDLES.values())
_SEARCHER = BytesAhoCorasick(
    [needle.to_bytes(_NEEDLE_BYTES, "little") for needle in _NEEDLES], MatchKind.LeftmostFirst
)


class _Window:
    """A stretch of the stream that slides forward. Positions are absolute."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._buffer = mmap.mmap(-1, _CAPACITY, access=mmap.ACCESS_COPY)
        self._view = memoryview(self._buffer)
        self._ended = False
        self.failure: CcuToolError | None = None
        self.start = self.end = source.position

    @property
    def data(self) -> memoryview:
        return self._view[: self.end - self.start]

    def reach(self, position: int) -> None:
        while self.end < position and not self._ended:
            held = self.end - self.start
            try:
                count = self._source.readinto(self._view[held : held + BLOCK])
            except CcuToolError as error:  # what was read before the damage is still searched
                self.failure, count = error, 0
            self.end += count
            self._ended = not count

    def slide(self, cursor: int) -> None:
        """Make room for a block and an area after `cursor`, keeping what lies just before it."""
        if cursor - self.start + LOOK_AHEAD + 4 * BLOCK > _CAPACITY:
            keep = cursor - LOOK_BEHIND - BLOCK
            self._buffer.move(0, keep - self.start, self.end - keep)
            self.start = keep

    def hits(self, low: int, high: int) -> list[tuple[int, int]]:
        """(position, distance back to the slot) for each needle that starts in a range."""
        end = min(high + _NEEDLE_BYTES - 1, self.end)
        found = _SEARCHER.find_matches_as_indexes(self._view[low - self.start : end - self.start])
        return [(low + at, _DISTANCES[needle]) for needle, at, _ in found]


def _loose(data: memoryview, at: int, place: Place, ranks: int | None) -> Found | None:
    """Return the message or HcclMsgExt at a match outside any area, if its checksum is good."""
    cell = bytes(data[at : at + message.SIZE])
    if not any(cell[: message.VALID_AT]):
        start = at - ext.TRAILER_AT
        if start < 0 or not Ext.parse(data, start).verifying_prefix():
            return None
        return Found("ext", place.plus(-ext.TRAILER_AT), Ext.parse(data, start, ranks))
    msg = Message.parse(cell)
    # Memory filled with the mask itself has a good checksum too.
    believable = msg.type in TYPE.names or (
        msg.type < 1 << 16 and msg.version <= message.LAST_VERSION + 1
    )
    return Found("msg", place, msg) if believable and msg.xor == message.checksum(cell) else None


class _Scanner:
    def __init__(self, source: Source, ranks: int | None, loose: bool) -> None:
        self._name, self._ranks, self._loose = source.name, ranks, loose
        self._window = _Window(source)
        self._floor = source.position  # all before this belongs to an area already found

    def __iter__(self) -> Iterator[Found]:
        window = self._window
        cursor = window.start
        while True:
            window.slide(cursor)
            window.reach(cursor + BLOCK)
            if cursor >= window.end:
                break
            # Stop short of the window's end, so that a needle across the seam is not missed.
            is_last = window.end < cursor + BLOCK
            high = window.end if is_last else cursor + BLOCK - message.SIZE
            for position, distance in window.hits(cursor, high):
                slot = position - distance
                is_mask = distance == message.VALID_AT
                if slot >= self._floor and (found := self._examine(slot, is_mask)):
                    yield found
            cursor = max(high, self._floor)
        if window.failure:
            raise window.failure

    def _examine(self, slot: int, is_mask: bool) -> Found | None:
        """Return the area, message or HcclMsgExt at a match. `is_mask` is False for a counter."""
        window = self._window
        window.reach(slot + LOOK_AHEAD)
        data, at = window.data, slot - window.start
        if at + message.SIZE > len(data):
            return None
        ends_an_ext = is_mask and not any(data[at : at + message.VALID_AT])
        if not ends_an_ext and area_finder.may_be_in_area(data, at) and (area := self._area(at)):
            return area
        if self._loose and is_mask:
            return _loose(data, at, Place(self._name, slot), self._ranks)
        return None

    def _area(self, at: int) -> Found | None:
        """The area that has a slot at this position of the window."""
        data, base = self._window.data, self._window.start
        lowest = max(self._floor - base, 0)
        start = area_finder.find_area(data, at, lowest)
        if start is None:
            return None
        end = start + area_finder.area_size(data, start)
        place = Place(self._name, base + start)
        area = parse_area(bytes(data[start:end]), place, self._ranks)
        context = area_finder.find_context(data, start, lowest)
        self._floor = base + end
        return Found("area", place, area, {"context": context._asdict()} if context else {})


def scan(source: Source, ranks: int | None = None, loose: bool = True) -> Iterator[Found]:
    """Areas, and unless `loose` is false what lies outside them, in the order of the stream."""
    return iter(_Scanner(source, ranks, loose))


def expanded(found: Iterable[Found]) -> Iterator[Found]:
    """Each area followed by what it holds."""
    for item in found:
        if isinstance(item.value, Area):
            yield from area_items(item.value, item.extra)
        else:
            yield item
