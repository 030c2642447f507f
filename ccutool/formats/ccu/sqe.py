"""The submission queue entry (SQE) that starts a CCU task, in its three forms."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from construct import (
    BitsInteger,
    BitStruct,
    ByteSwapped,
    Int16ul,
    Int32ul,
    Int64ul,
    Padding,
    Struct,
)

from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Record
from ccutool.core.spelling import choose
from ccutool.core.tables import table
from ccutool.core.values import U32, integer
from ccutool.formats.queue.ext import number_list

FORMS = ("launch", "fusion128", "fusion32")
ARG_WORDS = 13
LAUNCH_TYPE, FUSION_TYPE = 16, 2
NEVER = 255
LONG, SHORT = 128, 32
DIE_PARTS = 8 | 16
SUB_TYPES = {1: "HCOM CPU", 2: "AICPU", 4: "AI core", 8: "die 0", 16: "die 1"}


def _word(*parts: tuple[str | None, int]) -> Any:
    """A 32-bit word from (name, bits) pairs, lowest bits first."""
    members = [name / BitsInteger(bits) if name else Padding(bits) for name, bits in parts]
    return ByteSwapped(BitStruct(*reversed(members)))


HEADER = Struct(
    "word0" / _word(("type", 6), (None, 26)),
    "taskId" / Int32ul,
    "word2"
    / _word(
        ("missionId", 4),
        ("dieId", 2),
        ("size", 1),
        (None, 3),
        ("aic", 1),
        ("subType", 5),
        ("taskCnt", 3),
        (None, 13),
    ),
    "word3" / _word(("timeout", 16), ("credit", 8), (None, 5), ("sqeLength", 3)),
    "instStartId" / Int16ul,
    "instCnt" / Int16ul,
    "key" / Int32ul,
)
_BIT_WORDS = ("word0", "word2", "word3")
_FORM_LAYOUT = {
    size: Struct(*HEADER.subcons, "args" / Int64ul[(size - HEADER.sizeof()) // 8])
    for size in (LONG, SHORT)
}
# The widths in rtCcuTaskInfo; the SQE keeps only the low bits of the first two.
INFO_LIMITS = {
    "dieId": 255,
    "missionId": 255,
    "timeout": 65535,
    "instStartId": 65535,
    "instCnt": 65535,
    "key": U32,
    "argSize": U32,
}
FUSION_LIMITS = {"subType": 31, "aic": 1, "taskCnt": 7, "sqeLength": 7}


def credit_for(timeout: int) -> int:
    """The timeout in the default tick of 2^32 ns; 255 never expires."""
    return NEVER if timeout == 0 or timeout > 1090 else -(-timeout * 10**9 // 2**32) - 1


def _flat(parsed: Any) -> dict[str, Any]:
    values = dict(parsed)
    for word in _BIT_WORDS:
        values |= values.pop(word)
    return values


def form_of(head: bytes) -> str | None:
    """The form of the SQE that starts with these 32 bytes; None if it is another kind of task."""
    header = _flat(HEADER.parse(head))
    if header["type"] == FUSION_TYPE:
        return "fusion32" if header["size"] else "fusion128"
    return "launch" if header["type"] == LAUNCH_TYPE else None


def size_of(form: str) -> int:
    return SHORT if form == "fusion32" else LONG


@dataclass
class Sqe:
    """A submission queue entry that starts a CCU task."""

    form: str
    task_id: int
    info: dict[str, int]  # rtCcuTaskInfo, under its own names
    args: tuple[int, ...]
    fusion: dict[str, int] = field(default_factory=dict)
    credit: int | None = None  # as stored; None takes the default

    @classmethod
    def parse(cls, raw: bytes) -> "Sqe":
        form = form_of(raw)
        if form is None:
            type_ = HEADER.parse(raw).word0.type
            raise CcuToolError(
                f"SQE type {type_} is not a CCU task ({LAUNCH_TYPE} or {FUSION_TYPE})"
            )
        if len(raw) < size_of(form):
            raise CcuToolError(f"cut off: a {form} SQE has {size_of(form)} bytes, not {len(raw)}")
        values = _flat(_FORM_LAYOUT[size_of(form)].parse(raw))
        values["argSize"] = 1 if values["size"] else ARG_WORDS
        return cls(
            form,
            values["taskId"],
            {key: values[key] for key in INFO_LIMITS},
            _padded(tuple(values["args"])),
            {} if form == "launch" else {key: values[key] for key in FUSION_LIMITS},
            values["credit"],
        )

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> "Sqe":
        """Build an SQE from a record. Keys of `info` and `fusion` may be at the top level."""
        flat = dict(values)
        flat |= table(flat.pop("info", {}), "info", [*INFO_LIMITS, "args"])
        flat |= table(flat.pop("fusion", None) or {}, "fusion", FUSION_LIMITS)
        form = choose(flat.get("form", "launch"), "form", FORMS)
        short = form == "fusion32"
        defaults = {"timeout": 1836, "instCnt": 1, "argSize": 1 if short else ARG_WORDS}
        flat = defaults | {"taskCnt": int(short), "subType": 8} | flat
        args = number_list(flat.get("args", ()), "args")
        if len(args) > ARG_WORDS or (short and any(args[1:])):
            raise CcuToolError(f"a {form} SQE holds {1 if short else ARG_WORDS} of the args")
        info, fusion = (
            {key: integer(flat.get(key, 0), key, 0, high) for key, high in widths.items()}
            for widths in (INFO_LIMITS, {} if form == "launch" else FUSION_LIMITS)
        )
        if fusion and short != bool(fusion["taskCnt"]):
            raise CcuToolError("taskCnt is 0 in a fusion128 SQE, and above 0 in a fusion32 one")
        credit = None if flat.get("credit") is None else integer(flat["credit"], "credit", 0, 255)
        task_id = integer(flat.get("taskId", 0), "taskId", 0, U32)
        return cls(form, task_id, info, _padded(args), fusion, credit)

    @property
    def default_credit(self) -> int:
        return credit_for(self.info["timeout"]) if self.form == "launch" else NEVER

    def pack(self) -> bytes:
        launch, size = self.form == "launch", size_of(self.form)
        values: dict[str, Any] = {"subType": 0, "aic": 0, "taskCnt": 0, "sqeLength": 1}
        values |= self.info | self.fusion
        values |= {
            "type": LAUNCH_TYPE if launch else FUSION_TYPE,
            "taskId": self.task_id,
            "missionId": self.info["missionId"] % 16,
            "dieId": self.info["dieId"] % 4,
            "size": int(self.info["argSize"] != ARG_WORDS if launch else size == SHORT),
            "credit": self.default_credit if self.credit is None else self.credit,
            "args": self.args[: 1 if size == SHORT else ARG_WORDS],
        }
        return bytes(_FORM_LAYOUT[size].build(values | dict.fromkeys(_BIT_WORDS, values)))

    def record(self) -> Record:
        return {
            "form": self.form,
            "taskId": self.task_id,
            "info": self.info | {"args": [hex(word) for word in self.args]},
            **({"fusion": self.fusion} if self.fusion else {}),
            "credit": self.default_credit if self.credit is None else self.credit,
        }


def _padded(args: tuple[int, ...]) -> tuple[int, ...]:
    return args + (0,) * (ARG_WORDS - len(args))


def resembles_sqe(head: bytes) -> bool:
    """Whether an input that has no message in it starts with a CCU task."""
    if len(head) < SHORT or (form := form_of(head)) is None:
        return False
    header = _flat(HEADER.parse(head))
    if form == "launch":
        return bool(header["sqeLength"] == 1 and not header["subType"])
    return bool(header["credit"] == NEVER and header["subType"] & DIE_PARTS)
