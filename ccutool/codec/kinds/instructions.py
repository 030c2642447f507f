"""CCU instructions: bare bytes, or the file in which the vendor's simulator saves them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from construct import Const, Int8ul, Int16ul, Int32ul, Padding, Struct

from ccutool.codec.format import Building, Format, Reading, cut_off
from ccutool.codec.items import Found
from ccutool.core import limits
from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Finding, Place, Record, note, warning
from ccutool.core.spelling import choose
from ccutool.core.tables import required, table
from ccutool.core.wording import numbered
from ccutool.files.source import Source
from ccutool.formats.ccu import isa
from ccutool.formats.ccu.instruction import Instruction
from ccutool.formats.ccu.kernel import CcuKernel, consecutive
from ccutool.formats.ccu.readable import parse_instruction
from ccutool.formats.ccu.vendor_text import vendor_text
from ccutool.rules.kernels import check_kernel

_MAGIC = b"ICMC"
_FILE_HEADER = Struct(Const(_MAGIC), Padding(8), "records" / Int32ul, Padding(4))
_RECORD_HEADER = Struct("rank" / Int32ul, "die" / Int8ul, Padding(1), "count" / Int16ul)


@dataclass
class KernelEntry:
    """One instruction, with the kernel that it belongs to."""

    kernel: CcuKernel
    id: int
    findings: Callable[[], dict[int, list[Finding]]]  # of the whole kernel, worked out once

    @property
    def is_first(self) -> bool:
        return self.id == next(iter(self.kernel.places))

    def record(self) -> Record:
        instruction = self.kernel.code[self.id]
        return {
            "id": self.id,
            "op": instruction.name,
            "fields": instruction.fields,
            "text": vendor_text(instruction),
            "hex": instruction.data.hex(),
        }


def kernel_items(kernel: CcuKernel) -> Iterator[Found | Finding]:
    if not kernel.code:
        return
    first = kernel.places[min(kernel.code)]
    if missing := kernel.missing:
        text = (
            f"The listing of the kernel at {kernel.start} lacks {numbered('instruction', missing)}"
        )
        yield warning(Code.INCOMPLETE_LISTING, text).at(first)
    if not kernel.ids_stated and (likely := kernel.likely_start()) != kernel.start:
        text = f"These instructions state no ids, and their jumps suggest --start {likely}"
        yield note(Code.ASSUMED_START, text, found=likely).at(first)
    findings = cache(lambda: check_kernel(kernel))
    for at, place in kernel.places.items():
        yield Found("instr", place, KernelEntry(kernel, at, findings))


def _kernel(source: Source, count: int | None, start: int | None) -> Iterator[Found | Finding]:
    """Read a kernel of `count` instructions, or of all that are left, and yield its items."""
    offset, wanted = source.position, limits.KERNEL_INSTRUCTIONS + 1 if count is None else count
    data = source.take(wanted * isa.SIZE)
    whole, left = divmod(len(data), isa.SIZE)
    if whole > limits.KERNEL_INSTRUCTIONS:
        raise CcuToolError(f"more than the limit of {limits.KERNEL_INSTRUCTIONS:,} instructions")
    starts = range(0, whole * isa.SIZE, isa.SIZE)
    instructions = [Instruction(data[at : at + isa.SIZE]) for at in starts]
    places = [Place(source.name, offset + at) for at in starts]
    yield from kernel_items(consecutive(instructions, places, start or 0, start is not None))
    if left or whole < (count or 0):
        raise cut_off(source.position - left, left, "an instruction", isa.SIZE)


def _header(source: Source, layout: Any) -> Any:
    if len(data := source.take(layout.sizeof())) < layout.sizeof():
        raise cut_off(source.position - len(data), len(data), "a header", layout.sizeof())
    return layout.parse(data)


def _read(source: Source, reading: Reading) -> Iterator[Found | Finding]:
    if source.peek(len(_MAGIC)) != _MAGIC:
        yield from _kernel(source, None, reading.start)
        return
    for _ in range(_header(source, _FILE_HEADER).records):
        record = _header(source, _RECORD_HEADER)
        for item in _kernel(source, record["count"], 0):
            if isinstance(item, Found) and isinstance(item.value, KernelEntry):
                item.extra = {"rank": record.rank, "die": record.die}
                item.value.kernel.source = f"rank {record.rank}, die {record.die}"
            yield item


def _build(values: Record, building: Building) -> bytes:
    """Encode from `op` and `fields`, so that edits take effect; else from `hex` or `text`."""
    stored = parse_instruction(str(values["hex"])) if "hex" in values else None
    if "op" not in values:
        return (stored or parse_instruction(str(required(values, "text")))).data
    op = isa.OPS[choose(values["op"], "op", isa.OPS)]
    if stored and stored.op is op and values.get("fields", stored.fields) == stored.fields:
        return stored.data  # with any bits that no field covers
    return Instruction.of(op, table(values.get("fields", {}), "fields", op.layout.fields)).data


def _check(entry: KernelEntry) -> list[Finding]:
    return entry.findings().get(entry.id, [])


_KEYS = ("id", "op", "fields", "text", "hex", "rank", "die")
INSTR = Format("instr", _read, _check, _KEYS, _build, lambda head: head.startswith(_MAGIC))
