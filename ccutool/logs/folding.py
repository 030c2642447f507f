"""Passes over the repeats of noisy lines before they are parsed.

A failing job prints the same few lines hundreds of times on every rank. Two lines have the same
*shape* if they differ only in their numbers. Of each shape, one process's first and last in an
hour are read, and any between that name another peer, group, device or code.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from operator import itemgetter
from typing import NamedTuple

from ccutool.core.thresholds import WORK_AFTER_A_DEATH
from ccutool.logs import dumps, listings
from ccutool.logs.entries import ALL
from ccutool.logs.events import Kind
from ccutool.logs.knowledge import knowledge
from ccutool.logs.line import has_prefix
from ccutool.logs.select import RawLine

_NUMBERS = b"0123456789abcdef"
_MOST_SHAPES = 20_000
_MOST_DISTINCT = 16
_HOUR_END = len("):2026-03-14-09")
_NEVER_FOLDED = (*dumps.MARKERS, *listings.MARKERS, *listings.BODY_MARKERS, "dfx]", "*****", "==> ")
_DUMP_MARKERS = re.compile("|".join(re.escape(marker.lower()) for marker in _NEVER_FOLDED))
_SIGNIFICANT_CONSOLE = re.compile(
    r'pid ?:|error|exception|traceback|file "|^\S*  |\be[a-z]?\d{3}'
    r"|thread |process \d|\.py:\d+\)|\.so"
)
_DIGITS = re.compile(rb"\d+")


class _Policy(NamedTuple):
    repeats: int
    distinct: tuple[re.Pattern[bytes], ...]


def shape_of(text: str) -> bytes:
    return text.encode(errors="replace").translate(None, _NUMBERS)


class Policies(dict[bytes, _Policy]):
    """A cache of how each line shape is folded, shared by all files of one diagnosis."""

    def learn(self, shape: bytes, raw: bytes) -> _Policy:
        if len(self) >= _MOST_SHAPES:
            self.clear()
        text = raw.decode(errors="replace")
        lowered = text.lower()
        candidates = [known for known in knowledge().candidates(lowered) if known.markers]
        # A console line belongs to the message around it, so only routine ones can go.
        is_console = b"):" not in raw or not has_prefix(text)
        is_routine = all(known.kind == Kind.WORK for known in candidates)
        if _DUMP_MARKERS.search(lowered):
            repeats = ALL
        elif is_console:
            repeats = 1 if is_routine and not _SIGNIFICANT_CONSOLE.search(lowered) else ALL
        else:
            repeats = max([1, *(known.repeats or 1 for known in candidates)])
        # Any number of the shape may be a code on another line, whatever this line has there.
        with_codes = _DIGITS.sub(b"507014", raw)
        distinct = tuple(
            pattern
            for pattern in knowledge().distinct
            if pattern.search(raw) or pattern.search(with_codes)
        )
        self[shape] = _Policy(repeats, distinct)
        return self[shape]


def _distinct_lines(lines: list[RawLine], patterns: Iterable[re.Pattern[bytes]]) -> list[RawLine]:
    """Return the first line with each value that one of the patterns finds."""
    text, kept = b"\n".join(map(itemgetter(1), lines)), []
    for pattern in patterns:
        starts: dict[bytes, int] = {}
        for match in pattern.finditer(text):
            if match[0] not in starts:
                starts[match[0]] = match.start()
                if len(starts) == _MOST_DISTINCT:
                    break
        kept += [lines[text.count(b"\n", 0, start)] for start in starts.values()]
    return kept


def _writer_and_hour(raw: bytes) -> bytes:
    return raw[: raw.find(b"):") + _HOUR_END]


def _alike(block: list[RawLine]) -> Iterable[tuple[bytes, list[RawLine]]]:
    """Return each shape with its lines, apart for each writer and hour."""
    text = b"\n".join(map(itemgetter(1), block))
    shapes = text.translate(None, _NUMBERS).split(b"\n")
    first = _writer_and_hour(block[0][1])
    if b"):" in first and text.count(b"\n" + first) == len(block) - 1:  # the usual case in a plog
        by_shape: dict[bytes, list[RawLine]] = defaultdict(list)
        for line, shape in zip(block, shapes, strict=False):
            by_shape[shape].append(line)
        return by_shape.items()
    alike: dict[tuple[bytes, bytes], list[RawLine]] = defaultdict(list)
    header = b""  # after one from `tail`, the same pid may be another host's
    for line, shape in zip(block, shapes, strict=False):
        raw = line[1]
        if raw[:4] == b"==> ":
            header = raw
        alike[header + _writer_and_hour(raw), shape].append(line)
    return [(shape, lines) for (_, shape), lines in alike.items()]


def folded(block: list[RawLine], policies: Policies) -> list[RawLine]:
    """Return the lines of one block that are worth parsing, in order."""
    if len(block) <= 2:
        return block
    kept: list[RawLine] = []
    for shape, lines in _alike(block):
        if len(lines) <= 2:
            kept += lines
            continue
        repeats, distinct = policies.get(shape) or policies.learn(shape, lines[0][1])
        kept += lines[:repeats]
        kept += lines[-1:] if b"):" in shape else lines[-WORK_AFTER_A_DEATH:]
        if distinct and len(lines) > repeats:
            kept += _distinct_lines(lines, distinct)
    return sorted(set(kept))
