"""HcclMsgExt: the per-rank counts and offsets that go with an alltoallv message."""

import sys
from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import xor
from typing import Any

from construct import Int64ul, Padding, Struct

from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Record
from ccutool.core.tables import sequence
from ccutool.core.values import integer
from ccutool.formats.layout import Layout
from ccutool.formats.queue.message import MASK, READ, State, state_of

MAX_RANKS = 256
ARRAYS = ("send_counts", "send_offsets", "recv_counts", "recv_offsets")
LAYOUT = Layout(
    Struct(
        *(name / Int64ul[MAX_RANKS] for name in ARRAYS),
        Padding(48),
        "valid" / Int64ul,
        "xor" / Int64ul,
    )
)
SIZE = LAYOUT.size
TRAILER_AT = LAYOUT[ARRAYS[-1]].end
_ENTRY = LAYOUT[ARRAYS[0]].size // MAX_RANKS
_PADDING = LAYOUT["valid"].offset - TRAILER_AT


def is_trailer(cell: bytes) -> bool:
    """Whether 64 bytes can be the end of an HcclMsgExt that was written, even a damaged one."""
    if not any(cell[:_PADDING]):
        return any(cell)
    return not any(cell[:8]) and LAYOUT.read(cell, "valid", -TRAILER_AT) in (MASK, READ)


def number_list(value: object, name: str) -> tuple[int, ...]:
    """A list of numbers, or the comma-separated text of one."""
    if isinstance(value, str):
        value = value.removesuffix(",").split(",") if value else []
    return tuple(
        int(item) if isinstance(item, str) and _is_plain(item) else integer(item, name)
        for item in sequence(value, name)
    )


def _is_plain(item: str) -> bool:
    return len(item) < 20 and item.isascii() and item.isdigit()


@dataclass(frozen=True)
class Ext:
    """An HcclMsgExt: four arrays, cut to the rank count, which its bytes do not store."""

    send_counts: Sequence[int]
    send_offsets: Sequence[int]
    recv_counts: Sequence[int]
    recv_offsets: Sequence[int]
    valid: int | None = None  # a positional log line prints neither of these two
    xor: int | None = None

    @classmethod
    def parse(cls, raw: Any, offset: int = 0, ranks: int | None = None) -> "Ext":
        size = (ranks or MAX_RANKS) * _ENTRY
        starts = {name: offset + LAYOUT[name].offset for name in ARRAYS}
        arrays = {name: _swapped(_row(bytes(raw[at : at + size]))) for name, at in starts.items()}
        valid, stored = (LAYOUT.read(raw, key, offset) for key in ("valid", "xor"))
        return cls(**arrays, valid=valid, xor=stored)

    @classmethod
    def from_values(cls, values: Mapping[str, object]) -> "Ext":
        if missing := [name for name in ARRAYS if name not in values]:
            raise CcuToolError(f"alltoallv needs {', '.join(missing)}: one number a rank")
        arrays = {name: _row(number_list(values[name], name)) for name in ARRAYS}
        lengths = [len(row) for row in arrays.values()]
        if len(set(lengths)) > 1:
            raise CcuToolError(f"the four lists must be equally long, not {lengths}")
        integer(lengths[0], "the length of each list", 1, MAX_RANKS)
        return cls(**arrays, valid=None, xor=None)

    @property
    def arrays(self) -> tuple[Sequence[int], ...]:
        return self.send_counts, self.send_offsets, self.recv_counts, self.recv_offsets

    @property
    def ranks(self) -> int:
        return len(self.send_counts)

    @property
    def used_ranks(self) -> int:
        """The number of entries up to the last non-zero one: a lower bound on the rank count."""
        return max(map(_used_length, self.arrays))

    @cached_property
    def computed_xor(self) -> int:
        return reduce(xor, (reduce(xor, row, 0) for row in self.arrays), MASK)

    @property
    def state(self) -> State | None:
        if self.valid is None:
            return None
        empty = not (self.valid or self.xor or self.used_ranks)
        return state_of(self.valid, self.xor == self.computed_xor, empty)

    def verifying_prefix(self) -> int | None:
        """Return a rank count for which the stored checksum is right, or None.

        Of several, it is the largest whose last entry is not all zeros, or else the smallest.
        """
        running, found = MASK, None
        for length, entries in enumerate(zip(*self.arrays, strict=True), 1):
            running = reduce(xor, entries, running)
            if running == self.xor and (found is None or any(entries)):
                found = length
        return found

    def cut(self, ranks: int) -> "Ext":
        """Return a copy with `ranks` entries in each array, padded with zeros if need be."""
        first, second, third, fourth = (
            _row([*row[:ranks], *[0] * (ranks - len(row))]) for row in self.arrays
        )
        return Ext(first, second, third, fourth, self.valid, self.xor)

    def compact(self) -> "Ext":
        """Return a copy with 32-bit entries, to halve its memory; or itself if they do not fit."""
        try:
            first, second, third, fourth = (array("I", row) for row in self.arrays)
        except OverflowError:
            return self
        return Ext(first, second, third, fourth, self.valid, self.xor)

    def sealed(self, valid: int = MASK) -> "Ext":
        return replace(self, valid=valid, xor=self.computed_xor)

    def write(self, buffer: Any, offset: int = 0) -> None:
        """Store the entries in use, as the client does; later ones stay as they were."""
        for name, row in zip(ARRAYS, self.arrays, strict=True):
            at = offset + LAYOUT[name].offset
            buffer[at : at + len(row) * _ENTRY] = _swapped(_row(row)).tobytes()
        LAYOUT.write(buffer, "xor", self.xor or 0, offset)
        LAYOUT.write(buffer, "valid", self.valid or 0, offset)

    def pack(self) -> bytes:
        buffer = bytearray(SIZE)
        self.write(buffer)
        return bytes(buffer)

    def record(self) -> Record:
        return {
            "state": self.state and self.state.value,
            "ranks": self.ranks,
            **{name: list(row) for name, row in zip(ARRAYS, self.arrays, strict=True)},
            "valid": None if self.valid is None else hex(self.valid),
            "xor": None if self.xor is None else hex(self.xor),
        }


def _row(values: Iterable[int] | bytes) -> "array[int]":
    """Return a packed array of entries. The areas of 256 ranks hold millions of them."""
    return array(LAYOUT[ARRAYS[0]].code, values)


def _swapped(row: "array[int]") -> "array[int]":
    if sys.byteorder == "big":
        row.byteswap()
    return row


def _used_length(row: Sequence[int]) -> int:
    return len(bytes(map(bool, row)).rstrip(b"\0"))
