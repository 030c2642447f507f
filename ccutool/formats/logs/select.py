"""Picks the lines worth reading out of a log, at search speed and in constant memory.

Nearly every line of a big log starts with [INFO] or [DEBUG]. Those are passed over unread
unless they hold a marker; every other line is handed on.
"""

import re
from collections.abc import Iterator, Sequence

import stringzilla

from ccutool import limits
from ccutool.files import text
from ccutool.files.source import BLOCK, Source, chunk_source

_QUIET = b"\n[INFO]"
_LOUD = re.compile(rb"\n(?!\[INFO\]|\[DEBUG\])")
_STRETCH = 16 * 1024

# Each marker costs a pass over the input, so the rest of a dump is sought only near these.
DUMP_OPENERS = ("msgArea", "Msg[")
DUMP_BODY = ("MsgExt[", "TurnCnt:", "Stats:", "apiSnapshots", "commName[")


def _loud_starts(buffer: bytearray, end: int) -> list[int]:
    starts: list[int] = []
    for low in range(0, end, _STRETCH):
        high = min(low + _STRETCH, end)
        quiet = stringzilla.count(buffer, _QUIET, low, min(high + len(_QUIET) - 1, end))
        if quiet != stringzilla.count(buffer, b"\n", low, high):
            found = _LOUD.finditer(buffer, low, min(high + 8, end))
            starts += [match.end() for match in found if match.start() < high]
    return starts


def _marked_starts(buffer: bytearray, end: int, markers: Sequence[str]) -> list[int]:
    starts = []
    for marker in markers:
        position = 0
        while (position := stringzilla.find(buffer, marker, position, end)) >= 0:
            starts.append(buffer.rfind(b"\n", 0, position) + 1)
            if (position := buffer.find(b"\n", position, end)) < 0:
                break
    return starts


def _with_line_feeds(source: Source) -> Source:
    head = source.peek(8192)
    if b"\r" in head and b"\n" not in head:
        chunks = (chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n") for chunk in source.chunks())
        return chunk_source(source.name, chunks)
    return source


def select_lines(source: Source, markers: Sequence[str]) -> Iterator[tuple[int, str]]:
    """The number and cleaned text of each line that is not routine, or that holds a marker."""
    source = _with_line_feeds(text.narrowed(source))
    # The buffer always starts with a line feed, so that every line follows one.
    buffer, held, number, near_dump = bytearray(b"\n"), 1, 0, False
    while True:
        if len(buffer) < held + BLOCK:
            buffer = buffer + bytes(BLOCK + 4096)
        count = source.readinto(memoryview(buffer)[held : held + BLOCK])
        filled = held + count
        first_end = buffer.find(b"\n", 1, filled)
        if (first_end if first_end > 0 else filled) > limits.LINE_BYTES:
            # A progress bar redraws itself for hours without a line feed.
            if (first_end := buffer.rfind(b"\r", 1, filled)) < 0:
                raise text.too_long(number + 1)
            buffer[first_end] = ord("\n")
        end = buffer.rfind(b"\n", 0, filled) if count else filled
        openers = _marked_starts(buffer, end, DUMP_OPENERS)
        wanted = [*markers, *(DUMP_BODY if openers or near_dump else ())]
        near_dump = bool(openers) or (near_dump and end < _STRETCH)
        counted = 0
        for start in sorted(
            {*openers, *_loud_starts(buffer, end), *_marked_starts(buffer, end, wanted)}
        ):
            number += stringzilla.count(buffer, b"\n", counted, start)
            counted, stop = start, buffer.find(b"\n", start, end)
            for piece in buffer[start : end if stop < 0 else stop].split(b"\r"):
                if piece:
                    yield number, text.clean(piece.decode(errors="replace"))
        if not count:
            return
        if counted < end:
            number += stringzilla.count(buffer, b"\n", counted, end)
        held = filled - end
        buffer[:held] = buffer[end:filled]
