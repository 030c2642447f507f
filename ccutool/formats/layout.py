"""Offsets and fast codecs, derived from a construct declaration so that it stays the only one."""

import struct
from collections.abc import Mapping
from typing import Any, NamedTuple

from construct import Array, FormatField

from ccutool.core.values import integer


class Field(NamedTuple):
    """A named field of a layout: its offset, size and type."""

    name: str
    offset: int
    size: int
    code: str  # the struct code of an integer or of an array's items; "s" for anything else
    items: int | None  # the length, for an array of integers

    @property
    def end(self) -> int:
        return self.offset + self.size

    def checked(self, value: object) -> int:
        """`value` as an integer that fits this field, or one item of it."""
        bits = 8 * struct.calcsize(f"<{self.code}")
        if self.code.islower():
            return integer(value, self.name, -(1 << bits - 1), (1 << bits - 1) - 1)
        return integer(value, self.name, 0, (1 << bits) - 1)


class Layout:
    """A little-endian construct `Struct`, with what is needed to read it in bulk."""

    def __init__(self, declaration: Any) -> None:
        self.declaration = declaration
        self.fields: dict[str, Field] = {}
        self.size = 0
        codes = "<"
        for member in declaration.subcons:
            size = member.sizeof()
            if member.name is None:
                codes += f"{size}x"
            else:
                field = self.fields[member.name] = _field(member, self.size)
                codes += field.code if field.code != "s" and not field.items else f"{size}s"
            self.size += size
        self._struct = struct.Struct(codes)

    def __getitem__(self, name: str) -> Field:
        return self.fields[name]

    def unpack(self, data: Any, offset: int = 0) -> dict[str, Any]:
        """Integers by name; arrays and nested parts stay bytes."""
        return dict(zip(self.fields, self._struct.unpack_from(data, offset), strict=True))

    def pack(self, values: Mapping[str, Any]) -> bytes:
        return self._struct.pack(*[values[name] for name in self.fields])

    def read(self, data: Any, name: str, base: int = 0) -> int:
        field = self.fields[name]
        value: int = struct.unpack_from(f"<{field.code}", data, base + field.offset)[0]
        return value

    def write(self, data: Any, name: str, value: int, base: int = 0) -> None:
        field = self.fields[name]
        struct.pack_into(f"<{field.code}", data, base + field.offset, value)


def _field(member: Any, offset: int) -> Field:
    inner: Any = member.subcon
    items: Any = None
    if isinstance(inner, Array) and isinstance(inner.subcon, FormatField):
        items, inner = inner.count, inner.subcon
    code = inner.fmtstr[1] if isinstance(inner, FormatField) else "s"
    return Field(member.name, offset, member.sizeof(), code, items)
