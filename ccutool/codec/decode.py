"""From an input of any format to the items that it holds."""

from collections.abc import Callable, Iterable, Iterator

from ccutool.codec.format import NothingFound, Reading
from ccutool.codec.items import Found, Item, MessageRun
from ccutool.codec.kinds.instructions import kernel_items
from ccutool.codec.registry import TEXT_FORMS, read_bytes
from ccutool.codec.scan import expanded, scan
from ccutool.codec.text_input import from_hex, is_listing, refuse_scenario, text_kind
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Finding, Record
from ccutool.files.packing import archive_kind, open_source
from ccutool.files.source import Input, Progress, Source, require_content
from ccutool.files.text import read_text_lines
from ccutool.formats.ccu.listing import assemble_listing
from ccutool.formats.names import NameTable
from ccutool.formats.queue import message


def _as_bytes(source: Source, reading: Reading) -> Source | None:
    """The bytes to decode, from the offset on; None for a log."""
    require_content(source)
    lone_message = len(source.peek(message.SIZE + 1)) == message.SIZE
    if reading.kind in TEXT_FORMS:
        written_as = reading.kind
    elif lone_message and (reading.kind == "msg" or message.resembles_message(source.peek(64))):
        written_as = None
    else:
        written_as = text_kind(source)
    may_list = written_as is not None and reading.kind in (None, "instr")
    if written_as == "log" or (may_list and is_listing(source, False)):
        if reading.offset:
            raise CcuToolError("an offset applies to bytes, and this is text")
        return None
    if written_as == "hex":
        source = from_hex(source)
    source.skip(reading.offset)
    if not source.peek(1):
        raise CcuToolError(f"nothing is left at offset {reading.offset}")
    return source


def _listing(source: Source, start: int | None) -> Iterator[Item]:
    kernels = assemble_listing(read_text_lines(source), source.name, start)
    if not kernels:
        raise NothingFound("holds no instruction")
    for kernel in kernels:
        yield from kernel_items(kernel)


def _log(source: Source, kind: str | None) -> Iterator[Item]:
    from ccutool.codec.log_items import read_log

    held = False
    for item in read_log(source, kind in (None, "log", "instr")):
        if isinstance(item, Finding) or kind in (None, "log", "area", item.kind):
            held = held or isinstance(item, Found)
            yield item
    if not held and kind == "instr":
        raise NothingFound(
            "no kernel is listed in this log; that takes ASCEND_GLOBAL_LOG_LEVEL=1 or "
            "HCCL_DEBUG_CONFIG=TASK"
        )
    if not held:
        raise NothingFound(
            "this text is not a hex dump, and no queue dump, message or SQE is logged in it; "
            "for other log lines use `ccutool diagnose`"
        )


def _archive_error(source: Source) -> CcuToolError | None:
    """Return the error to raise if nothing is found in an archive; None if plain or tar."""
    kind = archive_kind(source)
    if kind in (None, "tar"):
        return None
    hint = ", or give it to `ccutool diagnose`" if kind == "zip" else ""
    return CcuToolError(f"this is a {kind} archive; unpack it first{hint}")


def items_of(source: Source, reading: Reading) -> Iterator[Item]:
    data = _as_bytes(source, reading)
    if data is None:
        refuse_scenario(source)
        listed = reading.kind in (None, "instr") and is_listing(source, reading.kind == "instr")
        yield from _listing(source, reading.start) if listed else _log(source, reading.kind)
        return
    empty = True
    for found in read_bytes(data, reading):
        empty = False
        yield found
    if empty:
        raise NothingFound("holds only zeros")


def decode(item: Input, reading: Reading, progress: Progress | None = None) -> Iterator[Item]:
    """Yield an input's items in order. An error is raised after all that precedes it."""
    with open_source(item, progress) as source:
        unopened = _archive_error(source)
        try:
            yield from items_of(source, reading)
        except NothingFound as nothing:
            raise (unopened or nothing) from None


def records_of(
    items: Iterable[Item], warn: Callable[[Finding], None], names: NameTable | None = None
) -> Iterator[Record]:
    for item in items:
        if isinstance(item, Finding):
            warn(item)
        else:
            each = item if isinstance(item, MessageRun) else [item]
            yield from (found.record(names) for found in each)


def scan_input(item: Input, reading: Reading, progress: Progress | None = None) -> Iterator[Found]:
    with open_source(item, progress) as source:
        require_content(source)
        unopened = _archive_error(source)
        data = from_hex(source) if text_kind(source) == "hex" else source
        data.skip(reading.offset)
        for found in expanded(scan(data, reading.ranks)):
            unopened = None
            yield found
        if unopened:
            raise unopened
