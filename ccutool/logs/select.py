"""Picks the lines worth reading out of a log, at search speed and in constant memory.

Nearly every line of a big log starts with [INFO] or [DEBUG]. Those are passed over unread
unless they hold a marker; every other line is handed on.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

import stringzilla
from ahocorasick_rs import BytesAhoCorasick, MatchKind

from ccutool.core import limits
from ccutool.files import text
from ccutool.files.source import BLOCK, Source, chunk_source

_QUIET = b"\n[INFO]"
_NOT_INFO_OR_DEBUG = re.compile(rb"\n(?!\[INFO\]|\[DEBUG\])")
_UPPER_CASE_PREFIX = re.compile(rb"\.(?:CC|CPP|C|H):\d+\]")  # a prefix's source file
_STRETCH = 16 * 1024
_SAMPLES = 8

RawLine = tuple[int, bytes]  # with its number


class Markers(NamedTuple):
    """The strings that make an INFO or DEBUG line worth reading."""

    always: tuple[str, ...]
    # These can fill a log by themselves, so only the first and last few of each block are taken.
    sampled: tuple[str, ...] = ()


def _survey(block: memoryview, number: int) -> tuple[list[int], list[int]]:
    """Return the offsets of lines other than INFO and DEBUG, and each stretch's line number."""
    starts: list[int] = []
    numbers = [number]
    overhang = len(_QUIET) - 1  # a line belongs to the stretch that holds the line feed before it
    for low in range(0, len(block), _STRETCH):
        high = low + _STRETCH
        lines = stringzilla.count(block, b"\n", low, high)
        numbers.append(numbers[-1] + lines)
        others = lines - stringzilla.count(block, _QUIET, low, high + overhang)
        if others:
            found = islice(_NOT_INFO_OR_DEBUG.finditer(block, low, high + len("[DEBUG]")), others)
            starts += [match.end() for match in found if match.start() < high]
    return starts, numbers


@cache
def _searcher(markers: Markers) -> BytesAhoCorasick:
    """Return an automaton that finds all markers in one pass, at about the cost of two searches."""
    needles = [marker.encode() for marker in (*markers.always, *markers.sampled)]
    return BytesAhoCorasick(needles, MatchKind.LeftmostFirst)


def _marked_starts(buffer: bytearray, end: int, markers: Markers) -> Iterator[int]:
    hits = _searcher(markers).find_matches_as_indexes(memoryview(buffer)[:end])
    always = len(markers.always)
    sampled = [position for needle, position, _ in hits if needle >= always]
    positions = [position for needle, position, _ in hits if needle < always]
    line_end = 0
    for position in sorted(positions + sampled[:_SAMPLES] + sampled[-_SAMPLES:]):
        if position >= line_end:
            yield buffer.rfind(b"\n", 0, position) + 1
            line_end = max(buffer.find(b"\n", position, end), 0) or end


def _pick(buffer: bytearray, end: int, number: int, markers: Markers) -> tuple[list[RawLine], int]:
    """Return the wanted lines of a block that follows line `number`, and its last line's number."""
    if all(stringzilla.find(buffer, quiet, 0, end) < 0 for quiet in (_QUIET, b"\n[DEBUG]")):
        every = bytes(memoryview(buffer)[1:end]).split(b"\n") if end else []
        return list(enumerate(every, number + 1)), number + len(every)
    loud, numbers = _survey(memoryview(buffer)[:end], number)
    lines, counted = [], 0
    for start in sorted({*loud, *_marked_starts(buffer, end, markers)}):
        if start // _STRETCH > counted // _STRETCH:
            counted, number = start - start % _STRETCH, numbers[start // _STRETCH]
        number += buffer.count(b"\n", counted, start)
        counted, stop = start, buffer.find(b"\n", start, end)
        lines.append((number, bytes(buffer[start : end if stop < 0 else stop])))
    return lines, numbers[-1]


def _with_line_feeds(source: Source) -> Source:
    head = source.peek(8192)
    if b"\r" in head and b"\n" not in head:
        chunks = (chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n") for chunk in source.chunks())
        return chunk_source(source.name, chunks)
    return source


class Selection:
    """Gives, block by block, the lines that are not routine or that hold a marker."""

    def __init__(self, source: Source, markers: Markers) -> None:
        self._source = _with_line_feeds(text.as_utf8(source))
        self.head = self._source.peek(8192)
        self.tail = b""  # the end of what has been read
        self.cut_line = 0  # the number of the last line, if it has no line feed
        # A log in lower case has no quiet lines, so only upper case can hide markers.
        if _UPPER_CASE_PREFIX.search(self.head):
            markers = Markers(*(tuple(map(str.upper, group)) + group for group in markers))
        self._markers = markers

    def __iter__(self) -> Iterator[list[RawLine]]:
        # The buffer always starts with a line feed, so that every line follows one.
        buffer, number = bytearray(b"\n"), 0
        held = len(buffer)
        while True:
            if len(buffer) < held + BLOCK:
                kept, buffer = buffer[:held], bytearray(held + BLOCK + 4096)
                buffer[:held] = kept
            count = self._source.readinto(memoryview(buffer)[held : held + BLOCK])
            filled = _without_overlong_line(buffer, held + count, number + 1)
            end = buffer.rfind(b"\n", 0, filled) if count else filled
            if end > 1:
                self.tail = bytes(buffer[max(end - 2048, 0) : end])
            lines, number = _pick(buffer, end, number, self._markers)
            yield lines
            if not count:
                self.cut_line = number if end > 1 else 0
                return
            held = filled - end
            buffer[:held] = buffer[end:filled]


def _without_overlong_line(buffer: bytearray, filled: int, number: int) -> int:
    """Strip NULs from an overlong first line or split it, else raise. Return the new length."""
    first_end = buffer.find(b"\n", 1, filled)
    if (first_end if first_end > 0 else filled) <= limits.LINE_BYTES:
        return filled
    if b"\0" * 64 in buffer[:filled]:  # a hole, left by a crash or by rotation
        kept = buffer[:filled].replace(b"\0", b"")
        buffer[: len(kept)] = kept
        return len(kept)
    redraw = buffer.rfind(b"\r", 1, filled)  # a progress bar goes for hours without a line feed
    if redraw < 0:
        raise text.too_long(number)
    buffer[redraw] = ord("\n")
    return filled
