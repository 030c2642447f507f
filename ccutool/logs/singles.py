"""Lines outside a queue dump that hold a message, an HcclMsgExt, an SQE or a CCU message."""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Finding, Place
from ccutool.formats.ccu import sqe, xn
from ccutool.formats.ccu.sqe import Sqe
from ccutool.formats.ccu.xn import XnMessage
from ccutool.formats.queue.ext import Ext
from ccutool.formats.queue.message import Message
from ccutool.logs import bodies
from ccutool.logs.dumps import skipped
from ccutool.logs.line import LogLine

MARKERS = ("is modified", "ext msg", "xtended message", "xnMsg", "CcuLaunchTask", "Task-Ccu")

SQE_LABELS = {
    "launch": ("CcuLaunchTask Part0", "CcuLaunchTask Part1"),
    "fusion128": ("128B FusionKernelTask-Ccu-1part", "128B FusionKernelTask-Ccu-2part"),
    "fusion32": ("32B FusionKernelTask-Ccu",),
}
_SQE_PARTS = {
    label.lower(): (form, part)
    for form, labels in SQE_LABELS.items()
    for part, label in enumerate(labels)
}
_SQE_WORDS = struct.Struct("<8I")
_SQE = re.compile(rf"({'|'.join(_SQE_PARTS)}):((?: +[0-9a-f]{{8}}\b){{8}})?")


_EXT = re.compile(r"read extended message|rcv (?:src|dst) ext msg")
_XN = re.compile(r"(?:msgid\[(\d{1,4})\], ?)?xnmsg ?= ?\[((?: ?[0-9a-f]{1,16}[,\]])*)")


class Single(NamedTuple):
    """One structure decoded from log lines outside a queue dump, with its place."""

    place: Place
    value: Message | Ext | Sqe | bodies.Modified | XnMessage
    slot: int | None = None


def sqe_lines(entry: Sqe) -> list[str]:
    """Return the DEBUG lines that the runtime prints for an SQE."""
    labels = SQE_LABELS[entry.form]
    return [
        f"{labels[row // 2]}: {' '.join(f'{word:08x}' for word in words)}"
        for row, words in enumerate(_SQE_WORDS.iter_unpack(entry.pack()))
    ]


class SingleReader:
    """Decodes structures from lines outside queue dumps. Only SQEs span several lines."""

    def __init__(self) -> None:
        self._partial: dict[tuple[object, ...], tuple[Place, str, bytes]] = {}

    def feed(self, line: LogLine, lowered: str) -> Iterator[Single | Finding]:
        try:
            if "ccu" in lowered and (match := _SQE.search(lowered)):
                yield from self._sqe(line, match)
            elif "msg" in lowered or "message" in lowered or "modified" in lowered:
                yield from _whole_line(line.place, lowered)
        except CcuToolError as error:
            yield skipped(line.place, "a line", error)

    def _sqe(self, line: LogLine, match: re.Match[str]) -> Iterator[Single | Finding]:
        form, part = _SQE_PARTS[match[1]]
        place, begun, data = self._partial.pop(line.thread, (line.place, form, b""))
        if data and (begun != form or len(data) // 64 != part):
            yield _unfinished(place)
            place, data = line.place, b""
        if not match[2] or len(data) // 64 != part:
            raise CcuToolError("part of an SQE is cut off or missing")
        data += _SQE_WORDS.pack(*(int(word, 16) for word in match[2].split()))
        if len(data) < sqe.size_of(form):
            self._partial[line.thread] = place, form, data
        else:
            yield Single(place, Sqe.parse(data))

    def unfinished(self) -> list[Finding]:
        return [_unfinished(place) for place, _, _ in self._partial.values()]


def _unfinished(place: Place) -> Finding:
    return skipped(place, "an SQE", CcuToolError("it takes four lines, and some are missing"))


def _whole_line(place: Place, lowered: str) -> Iterator[Single | Finding]:
    if match := _XN.search(lowered):
        words = [int(word, 16) for word in re.findall("[0-9a-f]+", match[2])][: xn.REGISTERS]
        if any(words):
            yield Single(place, XnMessage(words), int(match[1]) if match[1] else None)
        if not match[2].endswith("]"):
            raise CcuToolError(f"xnMsg is cut off after {len(words)} words")
    elif _EXT.search(lowered):
        yield Single(place, bodies.parse_ext(lowered[max(0, lowered.find("ranksize")) :]))
    else:
        yield from (Single(place, value, slot) for value, slot in bodies.parse_lone(lowered))
