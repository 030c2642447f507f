"""HcclMsg: the 64 bytes with which a kernel asks its server for a collective."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from operator import xor
from typing import Any

from construct import Int8sl, Int8ul, Int32ul, Int64ul, Struct

from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Record
from ccutool.core.word import Word
from ccutool.formats.enums import CONTROLS, DTYPE, OP, TYPE
from ccutool.formats.layout import Layout

MASK = 0x5CDF123A
READ = MASK ^ 0xFFFFFFFF
LAST_VERSION = 3
LAST_HANDLE = 62

_HEAD = (
    "type" / Int32ul,
    "op" / Int32ul,
    "send" / Int64ul,
    "recv" / Int64ul,
    "count" / Int64ul,
    "stride" / Int64ul,
)
_TAIL = ("handle" / Int8sl, "seq" / Int8ul, "version" / Int8ul, "xor" / Int32ul)
V0 = Layout(
    Struct(
        *_HEAD,
        "dtype" / Int32ul,
        "peer" / Int32ul,
        "valid" / Int32ul,
        "repeat" / Int8ul,
        "every_turn_rsp" / Int8ul,
        "every_turn_wait" / Int8ul,
        "dep_group" / Int8sl,
        "dep_handle" / Int8sl,
        *_TAIL,
    )
)
V1 = Layout(
    Struct(
        *_HEAD, "tiling" / Int64ul, "valid" / Int32ul, "dtype" / Int32ul, "repeat" / Int8ul, *_TAIL
    )
)
SIZE = V0.size
VALID_AT = V0["valid"].offset
KEYS = tuple(V0.fields | V1.fields)
ENUM_KEYS = {"type": TYPE, "op": OP, "dtype": DTYPE}
HEX_KEYS = frozenset({"send", "recv", "tiling", "valid", "xor"})

_WORDS = struct.Struct(f"<{SIZE // 4}I")
_VERSION_AT = V0["version"].offset


class State(Word):
    """The state of a message or an HcclMsgExt, judged by its `valid` word and its checksum."""

    EMPTY = "empty"
    PENDING = "pending"
    CONSUMED = "consumed"
    TORN = "torn"
    CORRUPT = "corrupt"


SEALED = (State.PENDING, State.CONSUMED)
DAMAGED = (State.TORN, State.CORRUPT)


def layout_of(version: int) -> Layout:
    return V1 if version else V0


def checksum(raw: Any, offset: int = 0) -> int:
    """The XOR of words 0-14, with MASK standing in for `valid`."""
    words = _WORDS.unpack_from(raw, offset)
    return int(reduce(xor, words[:-1], MASK ^ words[VALID_AT // 4]))


def state_of(valid: int, checksum_good: bool, empty: bool) -> State:
    """The state of a message or an HcclMsgExt."""
    if empty:
        return State.EMPTY
    if checksum_good and valid in (MASK, READ):
        return State.PENDING if valid == MASK else State.CONSUMED
    return State.TORN if valid in (0, READ) else State.CORRUPT


def resembles_message(raw: Any, offset: int = 0) -> bool:
    """Whether the mask or the checksum is intact: no single fault destroys both."""
    words = _WORDS.unpack_from(raw, offset)
    return words[VALID_AT // 4] in (MASK, READ) or words[-1] == checksum(raw, offset)


@dataclass(slots=True)
class Message:
    """The fields of either layout. Together they cover all 64 bytes, so none is lost."""

    type: int = 0
    op: int = 0
    send: int = 0
    recv: int = 0
    count: int = 0
    stride: int = 0
    dtype: int = 0
    peer: int = 0
    tiling: int = 0
    valid: int = 0
    repeat: int = 0
    every_turn_rsp: int = 0
    every_turn_wait: int = 0
    dep_group: int = 0
    dep_handle: int = 0
    handle: int = 0
    seq: int = 0
    version: int = 0
    xor: int = 0

    @classmethod
    def parse(cls, raw: Any, offset: int = 0) -> "Message":
        return cls(**layout_of(raw[offset + _VERSION_AT]).unpack(raw, offset))

    @classmethod
    def from_values(cls, values: Mapping[str, object]) -> "Message":
        """A message from record keys, each checked against its field."""
        version = V0["version"].checked(values.get("version", 2 if "tiling" in values else 0))
        layout = layout_of(version)
        message = cls(version=version)
        for key, value in values.items():
            if key in ENUM_KEYS:
                setattr(message, key, ENUM_KEYS[key].parse(value))
            elif key in layout.fields:
                setattr(message, key, layout[key].checked(value))
            elif layout_of(not version)[key].checked(value):
                raise CcuToolError(f"a version {version} message has no field '{key}'")
        return message

    @property
    def layout(self) -> Layout:
        return layout_of(self.version)

    def pack(self) -> bytes:
        return self.layout.pack({key: getattr(self, key) for key in self.layout.fields})

    def sealed(self, valid: int = MASK) -> "Message":
        return replace(self, valid=valid, xor=self.computed_xor)

    @property
    def computed_xor(self) -> int:
        return checksum(self.pack())

    @property
    def state(self) -> State:
        raw = self.pack()
        return state_of(self.valid, self.xor == checksum(raw), not any(raw))

    @property
    def name(self) -> str:
        return TYPE.names.get(self.type) or f"type {self.type}"

    @property
    def is_control(self) -> bool:
        return self.type in CONTROLS

    def shown(self, key: str) -> str | int:
        """A field as records give it: a name, a 0x string or a number."""
        value: int = getattr(self, key)
        if key in ENUM_KEYS:
            return ENUM_KEYS[key].name(value)
        return hex(value) if key in HEX_KEYS else value

    def record(self) -> Record:
        return {"state": self.state.value} | {key: self.shown(key) for key in self.layout.fields}
