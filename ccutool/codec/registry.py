"""Every binary format. To add one, write its entry in `kinds/`, list it here, and add its view."""

from collections.abc import Iterator

from ccutool.codec import area_finder
from ccutool.codec.format import Reading
from ccutool.codec.items import Found, Item
from ccutool.codec.kinds.area import AREA_FORMAT, HEAD_BYTES, read_dump
from ccutool.codec.kinds.dumps import EXCEPTION, WINDOW, is_window_file
from ccutool.codec.kinds.instructions import INSTR
from ccutool.codec.kinds.plain_structs import STRUCTS
from ccutool.codec.kinds.queue import EXT, MSG
from ccutool.codec.kinds.sqes import SQE
from ccutool.codec.kinds.xn_messages import CCU
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Finding
from ccutool.core.spelling import choose
from ccutool.core.values import integer
from ccutool.files.packing import archive_kind
from ccutool.files.source import Source
from ccutool.formats.queue import area_layout, ext, message

# In the order in which they are sniffed: the surest signs first.
FORMATS = {
    entry.name: entry
    for entry in (INSTR, EXCEPTION, WINDOW, AREA_FORMAT, MSG, EXT, CCU, SQE, *STRUCTS)
}
TEXT_FORMS = ("hex", "log")
KINDS = (*FORMATS, *TEXT_FORMS)


def checked_reading(
    kind: str | None = None, offset: int = 0, ranks: int | None = None, start: int | None = None
) -> Reading:
    return Reading(
        None if kind is None else choose(kind, "format", KINDS),
        integer(offset, "the offset"),
        None if ranks is None else integer(ranks, "ranks", 1, ext.MAX_RANKS),
        None if start is None else integer(start, "the start", 0, 0xFFFF),
    )


def read_bytes(source: Source, reading: Reading) -> Iterator[Item]:
    """Decode a binary input as the format that `reading` names, or else as the one detected."""
    if reading.kind in FORMATS:
        return FORMATS[reading.kind].read(source, reading)
    if is_window_file(source):
        return WINDOW.read(source, reading)
    head = source.peek(HEAD_BYTES)
    if len(head) < area_finder.LOOK_AHEAD:
        source.raise_if_damaged()
    for entry in FORMATS.values():
        if entry.sniff and entry.sniff(head):
            return entry.read(source, reading)
    if len(head) < message.SIZE and not archive_kind(source):
        raise CcuToolError(
            f"cut off: a message takes {message.SIZE} bytes, and there are {len(head)}"
        )
    empty_slots = len(head) < area_layout.SIZE_2024 and not any(head)
    if len(head) == message.SIZE or empty_slots:
        return MSG.read(source, reading)
    return read_dump(source, reading)


def check(found: Found) -> list[Finding]:
    """What is wrong with one decoded thing, each finding with its place."""
    findings = FORMATS["exception" if found.kind == "item" else found.kind].check(found.value)
    for finding in findings:
        if finding.file is None:
            finding.at(found.place).slot = found.extra.get("slot")
    return findings
