"""Messages to the CCU: one turn of a collective in 64 registers (Xn), with no checksum."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from construct import BitsInteger, BitStruct, Int64ub, Int64ul, Padding

from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Record
from ccutool.core.values import U64
from ccutool.formats import enums
from ccutool.formats.enums import DTYPE, OP, TYPE
from ccutool.formats.queue.ext import Ext
from ccutool.formats.queue.message import Message

REGISTERS = 64
XN = Int64ul[REGISTERS]
SIZE: int = XN.sizeof()
FINALIZE = U64
MAX_BYTES = 256 << 20
TABLE_AT, TABLE_BYTES = 0x11BC0, 8192
_UNUSED = U64 - 1

# The client's own table is wrong for three types; its messages follow it.
CLIENT_BYTES = enums.ELEMENT_BYTES | {DTYPE["uint16"]: 8, DTYPE["int128"]: 0, DTYPE["mxfp8"]: 0}

CORRECTED = (DTYPE["uint16"], DTYPE["mxfp8"])  # in a later revision

_HEADER_KEYS = ("algorithm", "output_dtype", "op", "dtype", "type")
_HEADER = BitStruct(
    Padding(24), *(part for key in _HEADER_KEYS for part in (Padding(1), key / BitsInteger(7)))
)
_PARALLEL = BitStruct(
    Padding(2),
    "slices" / BitsInteger(7),
    "tail" / BitsInteger(7),
    "parts" / BitsInteger(7),
    Padding(41),
)

_GO = ("go_bytes", "go_loops", "go_parallel", "go_tail")
WORD_NAMES = {
    type_: ("header", "send", "recv", *names.replace("GO", " ".join(_GO)).split())
    for type_, names in {
        enums.ALLGATHER: "rank_offset bytes GO",
        enums.REDUCE_SCATTER: "scratch rank_offset unwritten unwritten bytes unused GO",
        enums.ALLTOALL: "bytes stride_bytes zero rank_offset GO",
        enums.ALLTOALLV: "zero zero GO table",
        enums.ALLREDUCE: "scratch own_offset own_offset normal last mine rank_offset zero GO",
    }.items()
}
# The MoE kernels' own command, which has no receive buffer.
WORD_NAMES[TYPE["half_alltoallv"]] = ("header", "send", "sizes", "offsets", *_GO, "window_offset")
_LOADED = 32  # the server loads no more of a slot's words


@dataclass(frozen=True)
class Target:
    """The rank that sends, and the memory that the CCU may use."""

    rank: int
    ranks: int
    workspace: int
    scratch: int


def _loop_shape(type_: int) -> tuple[int, int]:
    return (16, 4096) if type_ in enums.REDUCTIONS else (8, 32768)


def go(size: int, type_: int) -> list[int]:
    """The four words that split `size` into whole loops, whole slices and a tail."""
    loops, slice_ = _loop_shape(type_)
    rounds, rest = divmod(size, loops * slice_)
    slices, tail = divmod(rest, slice_)
    both = bool(slices and tail)
    parallel = {"slices": max(slices - 1, 0), "tail": both, "parts": bool(slices) + bool(tail)}
    last = tail or (slice_ if slices else 0)
    return [size - rest, rounds, Int64ub.parse(_PARALLEL.build(parallel)), last]


def go_size(words: Sequence[int], type_: int) -> int:
    """The size that four go words stand for."""
    whole, _, parallel, last = words
    parts = _PARALLEL.parse(Int64ub.build(parallel))
    # A lone part is a tail, unless it fills whole slices: then `last` is one slice of them.
    slices: int = parts.slices + 1 if parts.parts == 2 else parts.slices
    return whole + slices * _loop_shape(type_)[1] + last


def _allreduce(size: int, count: int, element: int, target: Target) -> list[int]:
    rank, ranks = target.rank, target.ranks
    per_rank = -(-count // ranks)
    normal = per_rank * element
    full = count // per_rank if per_rank else 0
    last = size - (full - 1 if full == ranks else full) * normal
    mine = normal if rank < full else last
    is_last = rank == ranks - 1
    own = size - (ranks - 1) * normal if is_last else normal
    split = go(last if is_last else normal, enums.ALLREDUCE)
    return [target.scratch, rank * own, rank * own, normal, last, mine, rank * normal, 0, *split]


def turn_words(msg: Message, ext: Ext | None, turn: int, table: int, target: Target) -> list[int]:
    """Return one turn's register values. `table` counts the launch's earlier alltoallv turns."""
    if msg.type not in enums.COLLECTIVES:
        raise CcuToolError(f"the CCU takes the five collectives and finalize, not {msg.name}")
    if msg.dtype not in CLIENT_BYTES or msg.op > enums.NO_OP:
        raise CcuToolError(f"the CCU has no dtype {msg.shown('dtype')} with op {msg.shown('op')}")
    element = CLIENT_BYTES[msg.dtype]
    size = msg.count * element
    if size > MAX_BYTES:
        raise CcuToolError(f"one CCU call moves at most 256 MiB, and this one {size} bytes")
    stride = msg.stride * element if msg.stride else size
    offset, split = target.rank * stride, go(size, msg.type)
    if msg.type == enums.ALLGATHER:
        body = [offset, size, *split]
    elif msg.type == enums.REDUCE_SCATTER:
        body = [target.scratch, offset, 0, 0, size, _UNUSED, *split]
    elif msg.type == enums.ALLTOALL:
        body = [size, stride, 0, offset, *split]
    elif msg.type == enums.ALLREDUCE:
        body = _allreduce(size, msg.count, element, target)
    else:
        if ext is None or ext.ranks != target.ranks:
            raise CcuToolError(f"alltoallv needs {target.ranks} numbers in each list, one a rank")
        to_self = ext.send_counts[target.rank] * element % MAX_BYTES
        body = [0, 0, *go(to_self, msg.type), target.workspace + TABLE_AT + TABLE_BYTES * table]
    op = msg.op if msg.type in enums.REDUCTIONS else 0
    header = dict(zip(_HEADER_KEYS, (0, msg.dtype, op, msg.dtype, msg.type), strict=True))
    moved = size * turn
    words = [Int64ub.parse(_HEADER.build(header)), msg.send + moved, msg.recv + moved, *body]
    return [word & U64 for word in words]


def table_rows(ext: Ext, dtype: int, turn: int) -> list[list[int]]:
    """An alltoallv turn's table: for each rank the bytes to send, a filler and two offsets."""
    size = CLIENT_BYTES[dtype]
    return [
        [
            word & U64
            for word in (sent * size, _UNUSED, (at + turn * sent) * size, (to + turn * got) * size)
        ]
        for sent, at, got, to in zip(*ext.arrays, strict=True)
    ]


def pack(words: Sequence[int]) -> bytes:
    if len(words) > REGISTERS:
        raise CcuToolError(f"a CCU message has {REGISTERS} words, not {len(words)}")
    return bytes(XN.build([*words, *[0] * (REGISTERS - len(words))]))


class XnMessage(NamedTuple):
    """One message to the CCU, as the values of its Xn registers."""

    words: Sequence[int]

    def record(self) -> Record:
        return _describe(self.words)


def _describe(words: Sequence[int]) -> Record:
    """The record of a message. A cut log line gives fewer words than its type uses."""
    written = max(1, len(bytes(map(bool, words)).rstrip(b"\0")))  # slots are never erased
    if words[0] == FINALIZE:
        return {"type": "finalize", "xn": list(map(hex, words[:written])), "consistent": True}
    header = _HEADER.parse(Int64ub.build(words[0]))
    names = WORD_NAMES.get(header.type, ())
    buffers = ("send", None if "sizes" in names else "recv")
    record: Record = {
        "type": TYPE.name(header.type),
        "dtype": DTYPE.name(header.dtype),
        "op": OP.name(header.op) if header.type in enums.REDUCTIONS else None,
        "output_dtype": DTYPE.name(header.output_dtype),
        "algorithm": header.algorithm,
        **{key: hex(word) for key, word in zip(buffers, words[1:], strict=False) if key},
        "bytes": None,
        "rebuilt_bytes": None,
        "consistent": None,
        "xn": [hex(word) for word in words[: max(len(names), written)]],
    }
    if names and len(words) >= len(names):
        record |= _sizes(header.type, dict(zip(names, words, strict=False)))
    return record


def _sizes(type_: int, named: dict[str, int]) -> Record:
    split = [named[key] for key in _GO]
    rebuilt = go_size(split, type_)
    if type_ == enums.ALLREDUCE:  # its go words are of one rank's slice
        stated = named["last"] if rebuilt == named["last"] else named["normal"]
    else:
        stated = named.get("bytes", rebuilt)
    return {"bytes": stated, "rebuilt_bytes": rebuilt, "consistent": go(stated, type_) == split}


def resembles_ccu(head: bytes) -> bool:
    if len(head) < SIZE:
        return False
    words = XN.parse(head)
    if words[0] == FINALIZE:
        return not any(words[_LOADED:]) and FINALIZE not in words[1:3]
    known = words[0] & 0xFF in WORD_NAMES and not words[0] >> 40
    return (
        known
        and bool(_describe(words)["consistent"] or not any(words[_LOADED:]))
        and any(words[1:])
    )
