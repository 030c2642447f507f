"""Exception dumps and MoE windows."""

import os
import re
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from ccutool.codec.area_finder import Context
from ccutool.codec.format import Building, Format, Reading, cut_off
from ccutool.codec.items import Found, Item
from ccutool.codec.kinds.area import HEAD_BYTES
from ccutool.codec.scan import expanded, scan
from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Finding, Place, Record, warning
from ccutool.files.source import Source
from ccutool.formats.dumps.exception import (
    CONTEXT_HEAD_BYTES,
    STATUS_WINDOW_BYTES,
    DumpItem,
    Mc2Context,
    context_of,
    read_items,
    resembles_exception_dump,
)
from ccutool.formats.dumps.window import ExpertIds, MoeWindow, SharedExperts, parse_window
from ccutool.formats.queue import area_layout

WINDOW_FILE = re.compile(r"mc2_exception_info_(MoeDistribute(?:Dispatch|Combine)V[23])\.")
DESCRIPTIONS = ("item", "window")  # kinds that describe a dump, and hold none of its bytes
_MOST_ID_BYTES = 256 * 1024
_ID_INPUTS = (1, 2)  # where the V2 and the V3 operators have expert_ids


def each_item(source: Source, use: Callable[[DumpItem], None]) -> Iterator[Found | Finding]:
    """Call `use` with the source at each item's data, then yield the item if it was whole."""
    items = read_items(source)
    for number, item in enumerate(items):
        try:
            item.context = context_of(
                item, source.peek(CONTEXT_HEAD_BYTES) if item.section == "space" else b""
            )
            use(item)
            cause = (
                None
                if source.advance(item.offset + item.size - source.position)
                else "it is cut off"
            )
        except CcuToolError as error:
            if error.where:  # an output's, not this input's
                raise
            cause = error.cause
        if cause:
            text = (
                f"Only {number} of the exception dump's {len(items)} items are whole: in "
                f"{item.section} {item.index}, {cause}"
            )
            yield warning(Code.INCOMPLETE_DUMP, text).at(Place(source.name, item.offset))
            return
        yield Found("item", Place(source.name, item.offset), item)


@dataclass
class DumpContents:
    """What an exception dump holds for a diagnosis. With `thorough`, every item is searched."""

    source: Source
    reading: Reading
    thorough: bool
    areas: list[Found] = field(default_factory=list)
    window: Found | None = None
    context: Mc2Context | None = None
    inputs: dict[int, ExpertIds] = field(default_factory=dict)

    def use(self, item: DumpItem) -> None:
        if item.context:
            self._use_context(item.context)
        elif item.section == "input" and item.index in _ID_INPUTS and item.size <= _MOST_ID_BYTES:
            data = self.source.take(item.size)
            shape = item.shape or []
            fits = len(shape) == 2 and 4 * shape[0] * shape[1] == len(data)
            self.inputs[item.index] = ExpertIds(
                array("i", data[: len(data) // 4 * 4]), shape[0] if fits else None
            )
        elif self.thorough or item.section == "space":
            self._search(item.size, {})

    def _search(self, size: int, extra: Record) -> None:
        """Scan the next `size` bytes for areas; only their start, unless `thorough`."""
        if size >= area_layout.SINGLE["finished"].end:
            part = self.source.part(size if self.thorough else min(size, HEAD_BYTES))
            self.areas += (
                replace(found, extra=found.extra | extra)
                for found in scan(part, self.reading.ranks, loose=False)
            )

    def _use_context(self, context: Mc2Context) -> None:
        source, is_first = self.source, self.context is None
        self.context = self.context or context
        if source.advance(context.workspace_offset - source.position):
            self._search(
                context.workspace_size,
                {"context": Context(context.rank, context.ranks, context.group)._asdict()},
            )
        has_window = is_first and context.hardware == "A3"
        reached = has_window and source.advance(context.window_offset - source.position)
        if reached and len(data := source.take(context.window_size)) == context.window_size:
            self.window = Found(
                "window",
                Place(source.name, context.window_offset),
                parse_window(data, self.reading.shared),
            )


def _read_exception(source: Source, reading: Reading) -> Iterator[Item]:
    """Yield a dump's items and, unless `--as exception` was given, its areas and window."""
    if reading.kind == "exception":
        yield from each_item(source, lambda item: None)
        return
    contents = DumpContents(source, reading, thorough=True)
    yield from each_item(source, contents.use)
    yield from expanded(contents.areas)
    if contents.window and isinstance(window := contents.window.value, MoeWindow) and window.layout:
        window.ids = contents.inputs.get(_ID_INPUTS[0])
        yield contents.window


def read_window(source: Source, reading: Reading) -> Iterator[Item]:
    if resembles_exception_dump(source.peek(16)):
        found = _read_exception(source, reading._replace(kind=None))
        yield from (each for each in found if not isinstance(each, Found) or each.kind == "window")
        return
    place, data = Place(source.name, source.position), source.take(STATUS_WINDOW_BYTES)
    if len(data) < STATUS_WINDOW_BYTES:
        raise cut_off(place.offset or 0, len(data), "an MoE window", STATUS_WINDOW_BYTES)
    yield Found("window", place, parse_window(data, reading.shared))


def _sniff_window(head: bytes) -> bool:
    return (
        len(head) == STATUS_WINDOW_BYTES and parse_window(head, SharedExperts()).layout is not None
    )


def is_window_file(source: Source) -> bool:
    return WINDOW_FILE.match(os.path.basename(source.name)) is not None


def _build(values: Record, building: Building) -> bytes:
    raise CcuToolError(
        "a dump's records describe it, and do not hold its bytes; `decode --extract DIR` saves "
        "those"
    )


EXCEPTION = Format(
    "exception", _read_exception, lambda item: [], (), _build, resembles_exception_dump
)
WINDOW = Format("window", read_window, lambda window: [], (), _build, _sniff_window)
