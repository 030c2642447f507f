"""Tiling structs and the context. They carry no signature, so they are read only by name."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from construct import Bytes, Int8ul, Int16ul, Int32ul, Int64ul, Padding, Struct

from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Record
from ccutool.core.tables import sequence, table
from ccutool.core.wording import quote
from ccutool.formats.enums import DTYPE, OP, TYPE
from ccutool.formats.layout import Field, Layout
from ccutool.formats.queue.ext import number_list

INIT_TILING_VERSION = 100
# Room for the largest known context (2,122,640 bytes on A3).
CONTEXT_BYTES = 4 << 20

LAYOUTS = {
    "init-tiling": Layout(
        Struct(
            "version" / Int32ul,
            "groupCount" / Int32ul,
            "offsets" / Int32ul[8],
            "debugMode" / Int8ul,
            "preparePosition" / Int8ul,
            "queueNum" / Int16ul,
            "commBlockNum" / Int16ul,
            "devType" / Int8ul,
            Padding(17),
        )
    ),
    "cc-tiling": Layout(
        Struct(
            "skipLocalRankCopy" / Int8ul,
            "skipBufferWindowCopy" / Int8ul,
            "stepSize" / Int8ul,
            "version" / Int8ul,
            Padding(9),
            "commEngine" / Int8ul,
            "srcDataType" / Int8ul,
            "dstDataType" / Int8ul,
            "groupName" / Bytes(128),
            "algConfig" / Bytes(128),
            "opType" / Int32ul,
            "reduceType" / Int32ul,
            Padding(232),
        )
    ),
    "context": Layout(
        Struct(
            "workspace" / Int64ul,
            "workspaceSize" / Int64ul,
            "rank" / Int32ul,
            "ranks" / Int32ul,
            "winSize" / Int64ul,
            "localWindowsIn" / Int64ul,
            "localWindowsOut" / Int64ul,
            "hcomId" / Bytes(128),
            "winExpSize" / Int64ul,
            "localWindowsExp" / Int64ul,
            "rWinStart" / Int32ul,
        )
    ),
}
CONTEXT = LAYOUTS["context"]
REMOTE = Layout(Struct("host" / Int64ul, "device" / Int64ul))
# What a remote entry's device pointer leads to.
RELATION = Layout(
    Struct(
        "userRank" / Int32ul,
        "worldRank" / Int32ul,
        "windowsIn" / Int64ul,
        "windowsOut" / Int64ul,
        "windowsExp" / Int64ul,
    )
)
_ENUMS = {"srcDataType": DTYPE, "dstDataType": DTYPE, "opType": TYPE, "reduceType": OP}
_ADDRESSES = {"workspace", "localWindowsIn", "localWindowsOut", "localWindowsExp"}


class PlainStruct(NamedTuple):
    """A decoded tiling struct or context."""

    kind: str
    values: Record

    def record(self) -> Record:
        return self.values


def keys_of(kind: str) -> list[str]:
    return [*LAYOUTS[kind].fields, *(["remote"] if kind == "context" else [])]


def parse_struct(kind: str, data: bytes) -> Record:
    layout = LAYOUTS[kind]
    if len(data) < layout.size:
        raise CcuToolError(f"cut off: {kind} takes {layout.size} bytes, and {len(data)} are left")
    parsed = layout.declaration.parse(data)
    record = {name: _shown(name, parsed[name]) for name in layout.fields}
    if kind == "context":
        start, end = parsed.rWinStart, parsed.rWinStart + parsed.ranks * REMOTE.size
        held = layout.size <= start and end <= len(data)
        record["remote"] = [
            {key: hex(value) for key, value in REMOTE.unpack(data, at).items()}
            for at in (range(start, end, REMOTE.size) if held else ())
        ]
    return record


def _shown(name: str, value: Any) -> Any:
    if isinstance(value, bytes):
        return value.partition(b"\0")[0].decode(errors="backslashreplace")
    if isinstance(value, list):
        return list(value)
    if name in _ENUMS:
        return _ENUMS[name].name(value)
    return hex(value) if name in _ADDRESSES else value


def build_struct(kind: str, values: Mapping[str, Any]) -> bytes:
    layout = LAYOUTS[kind]
    if kind == "init-tiling":
        values = {"version": INIT_TILING_VERSION, **values}
    stored = {name: _stored(field, values.get(name)) for name, field in layout.fields.items()}
    data = bytes(layout.declaration.build(stored))
    if remote := sequence(values.get("remote", []), "remote"):
        if not layout.size <= stored["rWinStart"] <= CONTEXT_BYTES:
            raise CcuToolError(f"with remote, rWinStart must be {layout.size} to {CONTEXT_BYTES}")
        data = data.ljust(stored["rWinStart"], b"\0")
        for entry in remote:
            given = table(entry, "an entry of remote", REMOTE.fields)
            data += REMOTE.pack({k: f.checked(given.get(k, 0)) for k, f in REMOTE.fields.items()})
    return data


def _stored(field: Field, value: object) -> Any:
    if field.items:
        items = [field.checked(item) for item in number_list(value or (), field.name)]
        if len(items) > field.items:
            raise CcuToolError(f"{field.name} holds {field.items} numbers, not {len(items)}")
        return items + [0] * (field.items - len(items))
    if field.code == "s":
        text = "" if value is None else value
        if not isinstance(text, str) or len(raw := text.encode(errors="replace")) > field.size:
            raise CcuToolError(f"{field.name} is text of at most {field.size} bytes: {quote(text)}")
        return raw.ljust(field.size, b"\0")
    if value is not None and field.name in _ENUMS:
        value = _ENUMS[field.name].parse(value)
    return field.checked(0 if value is None else value)
