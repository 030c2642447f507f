"""Message areas, alone or anywhere in a dump."""

from collections.abc import Iterator

from ccutool.codec import area_finder
from ccutool.codec.encode_area import area_image
from ccutool.codec.format import Building, Format, NothingFound, Reading, cut_off
from ccutool.codec.items import Item, area_items
from ccutool.codec.scan import expanded, scan
from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Finding, Place, Record, error, warning
from ccutool.files.source import Source
from ccutool.formats.queue import area_layout, message
from ccutool.formats.queue.area import Area, parse_area

_CELL = message.SIZE
# Enough to hold an area that starts within a workspace's alignment.
HEAD_BYTES = area_finder.LOOK_AHEAD + area_layout.ALIGNMENT
_KEYS = (
    "layout size address complete messages control commit_stats wait_stats control_stats "
    "snapshot_total snapshots counters commit_marked context"
)


def _masked_cells(head: bytes) -> list[int]:
    found = []
    for mask in (message.MASK, message.READ):
        at = head.find(mask.to_bytes(4, "little"), message.VALID_AT)
        if 0 <= at - message.VALID_AT <= len(head) - _CELL:
            found.append(at - message.VALID_AT)
    return sorted(found)


def _holds_area(head: bytes) -> bool:
    if len(head) < area_layout.SINGLE["finished"].end:
        return False
    view = memoryview(head)
    return any(
        area_finder.may_be_in_area(view, anchor) and area_finder.find_area(view, anchor) is not None
        for anchor in (0, *_masked_cells(head))
    )


def is_whole_area(head: bytes) -> bool:
    """True if the bytes pass for an area with no message to show it, by length or all zeros."""
    if len(head) not in (area_layout.SIZE, area_layout.SIZE_2024):
        return len(head) > area_layout.SIZE and head == bytes(len(head))
    counters = area_layout.SINGLE["finished"]
    return (
        len(area_layout.bad_counters(head, counters.offset, counters.end)) < area_layout.SLOTS // 2
    )


def _sniff(head: bytes) -> bool:
    return _holds_area(head) or (len(head) <= area_layout.SIZE and is_whole_area(head))


def read_dump(source: Source, reading: Reading) -> Iterator[Item]:
    last = None
    for last in scan(source, reading.ranks, loose=False):
        yield from expanded([last])
    if last is None:
        raise NothingFound(
            "not a format that ccutool recognises; name one with --as, "
            "or search a dump with `ccutool scan`"
        )
    if isinstance(last.value, Area) and not last.value.complete:
        cause = f"cut off: the message area ends after {last.value.size:,} bytes"
        raise CcuToolError(cause, f"offset {last.place.offset}")


def _read(source: Source, reading: Reading) -> Iterator[Item]:
    """Read the areas that can be detected or, if none can, take the input's start as one."""
    if _holds_area(source.peek(HEAD_BYTES)):
        return read_dump(source, reading)
    place, data = Place(source.name, source.position), source.take(area_layout.SIZE + 1)
    if len(data) < area_layout.SIZE_2024:
        raise cut_off(place.offset or 0, len(data), "a message area", area_layout.SIZE)
    return area_items(parse_area(data[: area_finder.area_size(data)], place, reading.ranks))


def check_area(area: Area) -> list[Finding]:
    findings = []
    if area.bad_counters:
        text = f"{len(area.bad_counters)} of the area's counters hold something else"
        findings.append(error(Code.DAMAGED_COUNTER, text).at(area.place.plus(area.bad_counters[0])))
    if not area.complete:
        text = "Part of this area is missing, so not all of it could be checked"
        findings.append(warning(Code.INCOMPLETE_DUMP, text).at(area.place))
    return findings


def _build(values: Record, building: Building) -> bytes:
    image, size = area_image(values)
    return image.data[:size]


AREA_FORMAT = Format("area", _read, check_area, _KEYS.split(), _build, _sniff)
