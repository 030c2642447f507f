"""What the reductions compute."""

from collections.abc import Sequence

import numpy as np

from ccutool.core.codes import Code
from ccutool.formats.ccu import isa
from ccutool.formats.ccu.instruction import Instruction
from ccutool.formats.enums import DTYPE, ELEMENT_BYTES, OP
from ccutool.sim.ccu.steps import CcuFault
from ccutool.sim.memory.data import Array, numpy_type, reduced

_WIDENED = ("fp8e4m3", "fp8e5m2", "int8")


def folded_bytes(parts: Sequence[Array], dtype: str, op: str) -> Array:
    """Reduce the parts in `dtype` itself: integers wrap, and floats round at each step."""
    size = ELEMENT_BYTES[DTYPE.parse(dtype)]
    if len(parts[0]) % size:
        raise CcuFault(
            Code.BAD_OPERAND, f"{len(parts[0])} bytes are not a whole number of {dtype} elements"
        )
    return reduced(parts, DTYPE.parse(dtype), OP[op])


def added_bytes(parts: Sequence[Array], dtype: str, cast: str) -> Array:
    """Sum the parts. Floats and int8 add in fp32 and round once, to `cast`, which may be wider."""
    if dtype == "hif8":
        raise CcuFault(Code.BAD_OPERAND, "hif8 is valid, but ccutool cannot compute in it")
    source = numpy_type(DTYPE.parse(dtype))
    if (source.kind in "iu" and dtype not in _WIDENED) or len(parts[0]) % source.itemsize:
        return folded_bytes(parts, dtype, "sum")
    with np.errstate(all="ignore"):
        total = parts[0].view(source).astype(np.float32)
        for part in parts[1:]:
            total += part.view(source).astype(np.float32)
        result: Array = total.astype(numpy_type(DTYPE.parse(cast))).view(np.uint8)
    return result


def reduction_result(instruction: Instruction, parts: Sequence[Array]) -> Array:
    """Return the result of an `add`, `max` or `min` on its buffers' bytes."""
    dtype = isa.ADD_TYPES[instruction.fields["dataType"]]
    if instruction.name == "Add":
        return added_bytes(parts, dtype, isa.CAST_TYPES[instruction.fields["castEn"]])
    return folded_bytes(parts, dtype, (instruction.name or "").lower())


def transfer_fold(instruction: Instruction) -> tuple[str, str] | None:
    """Return the dtype and op of a reducing transfer, or None for any other instruction."""
    fields = instruction.fields
    if not fields.get("reduceEn"):
        return None
    return isa.TRANSFER_TYPES[fields["reduceDataType"]], isa.TRANSFER_OPS[fields["reduceOpCode"]]
