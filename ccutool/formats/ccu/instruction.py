"""One instruction: its bytes, its fields, and the ids that it uses."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from ccutool.formats.ccu import isa
from ccutool.formats.ccu.isa import Op, Space

_SPACES = {
    Space.CKE: "CKEId",
    Space.MS: r"MSId|msId\d",
    Space.G: "GSAId|gsaId|gsA.Id",
    Space.X: "XnId|x[ndm]Id",
    Space.CHANNEL: "channelId",
    Space.ARG: "sqeArgsId",
}
# An id counts only if this other field is not 0.
_ENABLED_BY = {
    "setCKEId": "setCKEMask",
    "waitCKEId": "waitCKEMask",
    "clearCKEId": "clearMask",
    "setRmtCKEId": "setRmtCKEMask",
    "lengthXnId": "lengthEn",
}


class Operand(NamedTuple):
    """A register, flag, buffer, channel or argument that an instruction names."""

    space: Space
    id: int
    remote: bool  # it counts on the peer's die


class FlagBits(NamedTuple):
    """The bits of a flag that an instruction sets, on its own die or over a channel."""

    channel: int | None  # None for the die's own
    cke: int
    mask: int


@cache
def _space_of(field: str) -> Space | None:
    return next((space for space, pattern in _SPACES.items() if re.search(pattern, field)), None)


@dataclass(frozen=True)
class Instruction:
    """One 32-byte CCU instruction."""

    data: bytes
    length_known: bool = True  # the vendor's text leaves out a reduction's length

    @classmethod
    def of(cls, op: Op, values: Mapping[str, object], length_known: bool = True) -> "Instruction":
        word = op.header | op.layout.pack(values)
        return cls(word.to_bytes(isa.SIZE, "little"), length_known)

    def changed(self, values: Mapping[str, int]) -> "Instruction":
        """Return the instruction with other values, which must fit, in some of its fields."""
        assert self.op
        word = int.from_bytes(self.data, "little")
        for name, value in values.items():
            shift, mask = self.op.layout.fields[name]
            word = word & ~(mask << shift) | value << shift
        return Instruction(word.to_bytes(isa.SIZE, "little"), self.length_known)

    @property
    def header(self) -> int:
        return int.from_bytes(self.data[:2], "little")

    @cached_property
    def op(self) -> Op | None:
        return isa.BY_HEADER.get(self.header)

    @cached_property
    def name(self) -> str | None:
        return self.op.name if self.op else None

    @cached_property
    def fields(self) -> dict[str, int]:
        return self.op.layout.unpack(int.from_bytes(self.data, "little")) if self.op else {}

    @property
    def buffer_fields(self) -> list[str]:
        """The names of the buffer fields that a reduction uses; none for the invalid count 7."""
        used = self.fields.get("count", -2) + 2
        return isa.BUFFER_FIELDS[:used] if used <= isa.MOST_BUFFERS else []

    @cached_property
    def moves_data(self) -> bool:
        return self.op is not None and bool(self.op.ends or self.op.is_reduction)

    @cached_property
    def is_remote(self) -> bool:
        """True if it uses its channel. Local transfers have a channel field, but ignore it."""
        return any(word in (self.name or "") for word in ("Rmt", "Sync"))

    def operands(self) -> Iterator[Operand]:
        fields, unused = self.fields, set(isa.BUFFER_FIELDS) - set(self.buffer_fields)
        if not self.length_known:
            unused.add("XnIdLength")
        for name, value in fields.items():
            space = _space_of(name)
            if space and name not in unused and fields.get(_ENABLED_BY.get(name, ""), 1):
                # A transfer's "remote" address and token are local registers.
                on_peer = "rmt" in name.lower() and (
                    space in (Space.MS, Space.CKE) or not (self.op and self.op.ends)
                )
                yield Operand(space, value, on_peer)

    def flags_set(self) -> Iterator[FlagBits]:
        fields = self.fields
        if fields.get("setCKEMask"):
            yield FlagBits(None, fields["setCKEId"], fields["setCKEMask"])
        if fields.get("setRmtCKEMask"):
            yield FlagBits(fields["channelId"], fields["setRmtCKEId"], fields["setRmtCKEMask"])
        if fields.get("locCKEMask"):
            yield FlagBits(fields["channelId"], fields["rmtCKEId"], fields["locCKEMask"])
