"""The CCU's 29 instructions (v1), each declared once: header, fields and the vendor's text."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from construct import BitsInteger, BitStruct, Padding

from ccutool.core.values import integer
from ccutool.core.word import Word

SIZE = 32
INSTRUCTIONS = 32768
MISSIONS = 16
MS_BYTES = 4096
MS_DIE_BIT = 15
MS_INDEX = (1 << MS_DIE_BIT) - 1
MOST_BUFFERS = 8


class Space(Word):
    """The kind of resource that an id refers to."""

    X = "x"
    G = "g"
    CKE = "cke"
    MS = "ms"
    CHANNEL = "ch"
    ARG = "arg"


COUNTS = {
    Space.X: 3072,
    Space.G: 3072,
    Space.CKE: 1024,
    Space.MS: 1536,
    Space.CHANNEL: 128,
    Space.ARG: 13,
}

# Transfers and reductions number their types differently.
TRANSFER_TYPES = dict(
    enumerate(["int8", "int16", "int32", "uint8", "uint16", "uint32", "fp16", "fp32", "bf16"])
)
TRANSFER_OPS = {8: "max", 9: "min", 10: "sum"}
CAST_TYPES = {0: "fp32", 1: "fp16", 2: "bf16"}
EXTREME_TYPES = CAST_TYPES | {6: "int8", 7: "uint8", 8: "int16", 9: "int32"}
ADD_TYPES = EXTREME_TYPES | {3: "hif8", 4: "fp8e4m3", 5: "fp8e5m2"}


def _width(fields: str) -> int:
    return sum(int(part.partition(":")[2] or 16) for part in fields.split())


def _unused(bits: int) -> str:
    return f"-:{bits}" if bits else ""


class Bits:
    """Bit fields, lowest first, from `name` (16 bits), `name:bits`, and `-` for unused ones."""

    def __init__(self, fields: str) -> None:
        self._parts = [part.partition(":") for part in fields.split()]

    @cached_property
    def declaration(self) -> Any:
        """The construct BitStruct of the fields, which parses bytes in big-endian order."""
        members = [
            Padding(int(bits or 16)) if name == "-" else name / BitsInteger(int(bits or 16))
            for name, _, bits in self._parts
        ]
        return BitStruct(*reversed(members))

    @cached_property
    def fields(self) -> dict[str, tuple[int, int]]:
        """Each field's shift and mask, lowest first."""
        fields, shift = {}, 0
        for member in reversed(self.declaration.subcon.subcons):
            if member.name:
                fields[member.name] = shift, (1 << member.sizeof()) - 1
            shift += member.sizeof()
        return fields

    def unpack(self, word: int) -> dict[str, int]:
        return {name: word >> shift & mask for name, (shift, mask) in self.fields.items()}

    def pack(self, values: Mapping[str, object]) -> int:
        return sum(
            integer(values.get(name, 0), name, 0, mask) << shift
            for name, (shift, mask) in self.fields.items()
        )


# The three kinds of word that a LoopGroup reads from registers.
GROUP_WORD = Bits("-:41 loops:7 first:7 clones:7 -:2")
OFFSETS_WORD = Bits("cke:10 ms:11 addr:32 -:11")
LOOP_WORD = Bits("iterations:13 step:32 engine:8 -:11")


class TransferEnd(NamedTuple):
    """The fields that name one end of a transfer: an MS, or else an address and a token."""

    remote: bool
    ms: str | None = None
    address: str = ""
    token: str = ""


@dataclass(eq=False)
class Op:
    """One kind of instruction: its header, name, fields, and the vendor's text template."""

    header: int
    name: str
    words: str  # from word 1 on
    text: str

    @cached_property
    def layout(self) -> Bits:
        """The bit layout of all 32 bytes, with the header left unnamed."""
        return Bits(f"- {self.words} {_unused(8 * SIZE - 16 - _width(self.words))}")

    @property
    def is_reduction(self) -> bool:
        return self.name in ("Add", "Max", "Min")

    @cached_property
    def ends(self) -> list[TransferEnd]:
        """A transfer's destination and source; none for any other instruction."""
        if not (match := re.fullmatch("Trans(...)(Mem|MS)To(...)(Mem|MS)", self.name)):
            return []
        names = iter(self.layout.fields)
        return [
            TransferEnd(side == "Rmt", next(names))
            if medium == "MS"
            else TransferEnd(side == "Rmt", None, next(names), next(names))
            for side, medium in (match.group(3, 4), match.group(1, 2))
        ]


def _handshake_op(header: int, name: str, words: str, flags: str, text: str, after: str = "") -> Op:
    """An instruction that waits, acts, and sets flags. `flags` are word 11's, from bit 1."""
    gaps = [_unused(10 * 16 - _width(words)), _unused(15 - _width(flags))]
    return Op(
        header,
        name,
        f"{words} {gaps[0]} clearType:1 {flags} {gaps[1]} setCKEId setCKEMask waitCKEId "
        f"waitCKEMask",
        f"{_WAIT}, {text}, {_SET}, clearType[{{clearType}}]{after}",
    )


def _transfer(
    header: int, source: str, target: str, words: str, text: str, reduces: bool = False
) -> Op:
    """`words` names the two ends, and `text` shows them."""
    words += " lengthXnId channelId"
    text = f"Trans {text} With LengthXn[{{lengthXnId}}] Use Channel[{{channelId}}]"
    flags, after = "lengthEn:1", ", lengthEn[{lengthEn}]"
    if target == "RmtMS":
        words += " setRmtCKEId setRmtCKEMask"
        text += ", Set RmtCKE[{setRmtCKEId}:{setRmtCKEMask:x}]"
    if reduces:
        words += " udfType:8 reduceDataType:4 reduceOpCode:4"
        flags += " reduceEn:1"
        after += ", DataType[{reduceDataType}], ReduceType[{reduceOpCode}] reduceEn[{reduceEn}]"
    return _handshake_op(header, f"Trans{source}To{target}", words, flags, text, after)


def _transfer_between(
    header: int, source: str, target: str, prefixes: str = "", reduces: bool = False
) -> Op:
    """Declare a transfer. Its fields are named after its ends, or after `prefixes` if given."""
    words, shown = [], []
    for end, prefix in zip(
        (target, source), prefixes.split() or (target[:3], source[:3]), strict=True
    ):
        names = [
            f"{prefix.lower()}{kind}Id"
            for kind in (["MS"] if end.endswith("MS") else ["GSA", "Xn"])
        ]
        words += names
        shown.append(
            f"{end}[{{{names[0]}:m}}]"
            if len(names) == 1
            else f"{end}[{{{names[0]}}}:{{{names[1]}}}]"
        )
    return _transfer(header, source, target, " ".join(words), f"{shown[1]} To {shown[0]}", reduces)


def _sync(header: int, kind: str) -> Op:
    words = f"rmt{kind}Id loc{kind}Id - channelId setRmtCKEId setRmtCKEMask"
    text = (
        f"Sync loc{kind}Id[{{loc{kind}Id}}] To rmt{kind}Id[{{rmt{kind}Id}}] "
        "Use Channel[{channelId}], Set rmtCKE[{setRmtCKEId}:{setRmtCKEMask:x}]"
    )
    return _handshake_op(header, f"Sync{kind}", words, "", text)


def _reduction(header: int, name: str) -> Op:
    words = " ".join([*BUFFER_FIELDS, "XnIdLength"])
    text = name + " MS[{buffers:list}] with Count[{count}], DataType[{dataType}]"
    if name == "Add":
        return _handshake_op(
            header, name, words, "count:3 castEn:2 -:5 dataType:5", text + " and CastEn[{castEn}]"
        )
    return _handshake_op(header, name, words, "count:3 -:7 dataType:5", text)


_WAIT, _SET = "Wait CKE[{waitCKEId}:{waitCKEMask:x}]", "Set CKE[{setCKEId}:{setCKEMask:x}]"
BUFFER_FIELDS = [f"msId{number}" for number in range(MOST_BUFFERS)]

_ALL = (
    Op(0x0000, "LoadSqeArgsToGSA", "gsaId sqeArgsId", "Load SqeArg[{sqeArgsId}] to GSA[{gsaId}]"),
    Op(0x0001, "LoadSqeArgsToXn", "xnId sqeArgsId", "Load SqeArg[{sqeArgsId}] to Xn[{xnId}]"),
    Op(0x0002, "LoadImdToGSA", "gsaId immediate:64", "Load immediate[{immediate}] to GSA[{gsaId}]"),
    Op(
        0x0003,
        "LoadImdToXn",
        "xnId immediate:64 secFlag",
        "Load immediate[{immediate:secret}] to Xn[{xnId}]",
    ),
    Op(
        0x0004,
        "LoadGSAXn",
        "gsAdId gsAmId xnId",
        "Load GSA[{gsAmId}] + Xn[{xnId}] to GSA[{gsAdId}]",
    ),
    Op(
        0x0005,
        "LoadGSAGSA",
        "gsAdId gsAmId gsAnId",
        "Load GSA[{gsAmId}] + GSA[{gsAnId}] to GSA[{gsAdId}]",
    ),
    Op(0x0006, "LoadXX", "xdId xmId xnId", "Load Xn[{xmId}] + Xn[{xnId}] to Xn[{xdId}]"),
    Op(
        0x0800,
        "Loop",
        "startInstrId endInstrId xnId",
        "Loop From startInstrId[{startInstrId}] to endInstrId[{endInstrId}] with loopXn[{xnId}]",
    ),
    Op(
        0x0801,
        "LoopGroup",
        "startLoopInstrId xnId xmId highPerfModeEn:1",
        "LoopGroup From startLoopInstrId[{startLoopInstrId}] with loopGroupXn[{xnId}], "
        "offsetXn[{xmId}] and highPerfModeEn[{highPerfModeEn}]",
    ),
    Op(
        0x0802,
        "SetCKE",
        "clearType:1 -:15 setCKEId setCKEMask waitCKEId waitCKEMask",
        f"{_WAIT}, {_SET}, clearType[{{clearType}}]",
    ),
    Op(
        0x0804,
        "ClearCKE",
        "clearType:1 -:15 clearCKEId clearMask waitCKEId waitCKEMask",
        _WAIT + ", Clear CKE[{clearCKEId}:{clearMask:x}], clearType[{clearType}]",
    ),
    Op(
        0x0805,
        "Jmp",
        "dstInstrXnId conditionXnId expectData:64",
        "When conditionXn[{conditionXnId}] not equal to expectData[{expectData}], Jump To "
        "InstrIdXn[{dstInstrXnId}]",
    ),
    _transfer_between(0x1000, "LocMem", "LocMS"),
    _transfer_between(0x1001, "RmtMem", "LocMS"),
    _transfer_between(0x1002, "LocMS", "LocMem"),
    _transfer_between(0x1003, "LocMS", "RmtMem"),
    _transfer_between(0x1004, "RmtMS", "LocMem"),
    _transfer_between(0x1005, "LocMS", "LocMS", "dst src"),
    _transfer_between(0x1006, "RmtMS", "LocMS"),
    _transfer_between(0x1007, "LocMS", "RmtMS"),
    _transfer_between(0x1008, "RmtMem", "LocMem", reduces=True),
    _transfer_between(0x1009, "LocMem", "RmtMem", reduces=True),
    _transfer_between(0x100A, "LocMem", "LocMem", "dst src"),
    _handshake_op(
        0x100B,
        "SyncCKE",
        "rmtCKEId locCKEId locCKEMask channelId",
        "",
        "Sync LocCKE[{locCKEId}:{locCKEMask:x}] To rmtCKE[{rmtCKEId}:{locCKEMask:x}] Use "
        "Channel[{channelId}]",
    ),
    _sync(0x100C, "GSA"),
    _sync(0x100D, "Xn"),
    _reduction(0x1800, "Add"),
    _reduction(0x1801, "Max"),
    _reduction(0x1802, "Min"),
)
OPS = {op.name: op for op in _ALL}
BY_HEADER = {op.header: op for op in _ALL}
