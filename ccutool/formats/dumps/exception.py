"""`exception_info.*`: a protobuf header, then each argument's bytes."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from construct import Int64ul, Padding, Struct

from ccutool.core import limits
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Record
from ccutool.core.wording import byte_size
from ccutool.files.source import Source
from ccutool.formats.dumps.protobuf import damaged_header, read_message, read_varint
from ccutool.formats.layout import Layout
from ccutool.formats.queue.structs import CONTEXT

_SIGNATURE = re.compile(rb"[\x05-\xff]\0{7}\n\x03\d\.\d|.[^\0].\0{5}\n\x03\d\.\d", re.S)
# In the order of their data: the header's field for each section, and an item's own fields.
_SECTIONS = {
    "input": (4, {"dtype": 1, "format": 2, "size": 5, "arg_index": 10, "input_type": 11}),
    "output": (3, {"dtype": 1, "format": 2, "size": 6, "arg_index": 12}),
    "buffer": (5, {"size": 3}),
    "space": (8, {"size": 3, "arg_index": 4}),
}
_SHAPE_FIELD, _OP_NAME_FIELD = 3, 6
# This is not HCCL's numbering.
DUMP_DTYPES = dict(
    enumerate(
        [
            "undefined",
            "f32",
            "f16",
            "i8",
            "u8",
            "i16",
            "u16",
            "i32",
            "i64",
            "u32",
            "u64",
            "bool",
            "f64",
            "string",
            "dual_sub_i8",
            "dual_sub_u8",
            "complex64",
            "complex128",
            "qint8",
            "qint16",
            "qint32",
            "quint8",
            "quint16",
            "resource",
            "string_ref",
            "dual",
            "variant",
            "bf16",
            "i4",
            "u1",
            "i2",
            "u2",
            "complex32",
            "hifloat8",
            "f8_e5m2",
            "f8_e4m3fn",
            "f8_e8m0",
            "f6_e3m2",
            "f6_e2m3",
            "f4_e2m1",
            "f4_e1m2",
            "hifloat4",
            "hifloat4_scale",
        ]
    )
)
_FORMATS = {0: "NCHW", 1: "NHWC", 2: "ND", 3: "NC1HWC0", 4: "FRACTAL_Z", 29: "FRACTAL_NZ"}
_INPUT_TYPES = {1: "raw", 2: "tensor", 7: "tiling"}

STATUS_WINDOW_BYTES = 1 << 20
_A3_LEAST_STRUCT, _A2_STRUCT = 2 << 20, 8928
_A2_TAIL = Layout(Struct(Padding(8888), "rdma_table_bytes" / Int64ul))
CONTEXT_HEAD_BYTES = _A2_TAIL.size


class Mc2Context(NamedTuple):
    """An MC2 context found in an exception dump. Offsets count from the start of the file."""

    hardware: str
    rank: int
    ranks: int
    group: str | None
    struct_size: int
    workspace_offset: int
    workspace_size: int
    window_offset: int
    window_size: int


@dataclass
class DumpItem:
    """One input, output, buffer or space that an exception dump's header lists."""

    section: str
    index: int
    offset: int
    fields: dict[str, int]
    shape: list[int] | None
    op_name: str
    context: Mc2Context | None = None

    @property
    def size(self) -> int:
        return self.fields["size"]

    @property
    def dtype(self) -> str | int | None:
        number = self.fields.get("dtype")
        return None if number is None else DUMP_DTYPES.get(number, number)

    def record(self) -> Record:
        names = {"format": _FORMATS, "input_type": _INPUT_TYPES}
        values = {key: names.get(key, {}).get(value, value) for key, value in self.fields.items()}
        place = {"section": self.section, "index": self.index, "offset": self.offset}
        return (
            place
            | values
            | {
                "dtype": self.dtype,
                "shape": self.shape,
                "op_name": self.op_name,
                "context": self.context and self.context._asdict(),
            }
        )


def resembles_exception_dump(head: bytes) -> bool:
    """True if the bytes start with a header size and then a version such as 2.0."""
    return _SIGNATURE.match(head) is not None


def _shape(item: dict[int, list[Any]]) -> list[int]:
    dims: list[int] = []
    if item[_SHAPE_FIELD]:
        for value in read_message(item[_SHAPE_FIELD][-1])[1]:
            at = 0
            dims += [] if isinstance(value, bytes) else [value]
            while isinstance(value, bytes) and at < len(value):  # packed
                dim, at = read_varint(value, at)
                dims.append(dim)
    return dims


def _read_header(source: Source) -> bytes:
    prefix = source.take(Int64ul.sizeof())
    size = Int64ul.parse(prefix) if len(prefix) == Int64ul.sizeof() else 0
    if not 0 < size <= limits.DUMP_HEADER_BYTES:
        raise CcuToolError(
            f"not an exception dump: its header would take {size:,} bytes, and the limit is "
            f"{byte_size(limits.DUMP_HEADER_BYTES)}"
        )
    if len(header := source.take(size)) < size:
        raise CcuToolError(
            f"cut off: the header takes {size:,} bytes, and {len(header):,} are left"
        )
    return header


def read_items(source: Source) -> list[DumpItem]:
    """Return the items that the header lists, leaving the source at the first one's data."""
    header = read_message(_read_header(source))
    op_name = b"".join(name for name in header[_OP_NAME_FIELD] if isinstance(name, bytes)).decode(
        errors="replace"
    )
    items, offset = [], source.position
    for section, (number, names) in _SECTIONS.items():
        for index, item in enumerate(map(read_message, header[number])):
            fields = {name: [0, *item[field]][-1] for name, field in names.items()}
            if not all(isinstance(value, int) for value in fields.values()):
                raise damaged_header()
            items.append(
                DumpItem(
                    section,
                    index,
                    offset,
                    fields,
                    _shape(item) if "dtype" in names else None,
                    op_name,
                )
            )
            offset += fields["size"]
    return items


def context_of(item: DumpItem, head: bytes) -> Mc2Context | None:
    """Return the MC2 context that an item holds, or None. It is known by sizes that add up."""
    if item.section != "space" or min(len(head), item.size) < CONTEXT.size:
        return None
    values = CONTEXT.unpack(head)
    workspace, rank, ranks = values["workspaceSize"], values["rank"], values["ranks"]
    if not (rank < ranks <= limits.LOG_RANKS and workspace < item.size):
        return None
    rest = item.size - workspace
    if (
        values["winExpSize"] == STATUS_WINDOW_BYTES
        and rest - STATUS_WINDOW_BYTES > _A3_LEAST_STRUCT
    ):
        name = values["hcomId"].partition(b"\0")[0].decode(errors="replace")
        hardware, group, window = "A3", name if name.isprintable() else "", STATUS_WINDOW_BYTES
        struct = rest - window
    else:
        hardware, group, window = "A2", "", values["winSize"]
        has_table = len(head) >= _A2_TAIL.size and _A2_TAIL.read(head, "rdma_table_bytes")
        struct = _A2_STRUCT if has_table else rest - 2 * window
        if not (window and CONTEXT.size <= struct <= rest - 2 * window):
            return None
    start = item.offset + struct
    return Mc2Context(
        hardware, rank, ranks, group or None, struct, start, workspace, start + workspace, window
    )
