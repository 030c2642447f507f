"""Real values in buffers. Imported only on request, since it needs numpy."""

import io
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ccutool.core.errors import CcuToolError, located, os_cause
from ccutool.formats.enums import DTYPE, OP
from ccutool.sim.memory.guarded import Buffer, Memory

Array = NDArray[Any]

_NARROW_FLOATS = {
    DTYPE["bfp16"]: "bfloat16",
    DTYPE["fp8e4m3"]: "float8_e4m3fn",
    DTYPE["fp8e5m2"]: "float8_e5m2",
    DTYPE["fp8e8m0"]: "float8_e8m0fnu",
}
_NUMPY_TYPES: dict[int, np.dtype[Any]] = {
    DTYPE[name]: np.dtype(name.replace("fp", "float"))
    for name in [
        "int8",
        "int16",
        "int32",
        "int64",
        "uint8",
        "uint16",
        "uint32",
        "uint64",
        "fp16",
        "fp32",
        "fp64",
    ]
}
_OPS = {OP["sum"]: np.add, OP["prod"]: np.multiply, OP["max"]: np.maximum, OP["min"]: np.minimum}


def numpy_type(dtype: int) -> np.dtype[Any]:
    """Return a dtype's numpy type; uint8 if it has none, so it can be moved but not reduced."""
    if dtype in _NARROW_FLOATS:
        import ml_dtypes  # which can take over a second to load

        if not hasattr(ml_dtypes, _NARROW_FLOATS[dtype]):
            raise CcuToolError(f"data in {DTYPE.name(dtype)} needs ml_dtypes 0.5 or later")
        narrow: np.dtype[Any] = np.dtype(getattr(ml_dtypes, _NARROW_FLOATS[dtype]))
        return narrow
    return _NUMPY_TYPES.get(dtype, np.dtype(np.uint8))


def _type_of(buffer: Buffer) -> np.dtype[Any]:
    return numpy_type(buffer.dtype)


def can_reduce(dtype: int, op: int) -> bool:
    return (dtype in _NUMPY_TYPES or dtype in _NARROW_FLOATS) and op in _OPS


def reduced(parts: Sequence[Array], dtype: int, op: int) -> Array:
    """Bytes reduced as `dtype`, in the order given, rounding at each step."""
    total: Array = parts[0].copy().view(numpy_type(dtype))
    with np.errstate(all="ignore"):
        for part in parts[1:]:
            _OPS[op](total, part.copy().view(total.dtype), out=total)
    return total.view(np.uint8)


def _converted(values: Any, target: np.dtype[Any]) -> Array:
    """Convert values to `target`. Floats are rounded; an integer type must hold them exactly."""
    source = np.asarray(values)
    if source.dtype == target:
        return source
    if source.dtype == np.dtype(f"V{target.itemsize}"):  # how numpy saves bfloat16
        return source.view(target)
    try:
        if source.dtype.kind not in "biufV":
            raise TypeError
        with np.errstate(all="ignore"):
            result: Array = source.astype(target)
    except (TypeError, ValueError):
        raise CcuToolError(f"these values ({source.dtype}) cannot be held as {target}") from None
    if target.kind in "iu" and not np.array_equal(result, source):
        raise CcuToolError(f"some values do not fit {target}")
    return result


def store(buffer: Buffer, start: int, length: int, value: float, dtype: int | None) -> None:
    """Fill a range with one value; a part of an element at its end gets that part."""
    type_ = numpy_type(buffer.dtype if dtype is None else dtype)
    element = _converted([value], type_).view(np.uint8)
    buffer.data[start : start + length] = np.tile(element, -(-length // len(element)))[:length]


def initial_values(buffer: Buffer, rank: int) -> Array:
    type_ = _type_of(buffer)
    count = buffer.size // type_.itemsize
    if buffer.init == "index":
        with np.errstate(all="ignore"):
            return np.arange(rank * count, (rank + 1) * count).astype(type_)
    if buffer.init == "random":  # small integers, so that sums are exact in every type
        return (
            np.random.default_rng([rank, *buffer.name.encode()])
            .integers(0, 8, count, np.uint8)
            .astype(type_)
        )
    if buffer.init == "rank":
        return np.array(rank + 1).astype(type_)
    return _converted(buffer.init, type_)


def _rows(item: Any, buffer: Buffer, ranks: int) -> Array:
    """An input as one row a rank. Mapping the file checks its shape before anything is read."""
    if isinstance(item, str | os.PathLike):
        with located(os.fspath(item)):
            try:
                item = np.lib.format.open_memmap(item, mode="r")
            except OSError as error:
                raise CcuToolError(f"cannot open: {os_cause(error)}") from error
            except Exception as error:  # a damaged header fails in many ways
                raise CcuToolError(f"not a whole .npy file of numbers ({error})") from error
    array, count = np.asarray(item), buffer.size // _type_of(buffer).itemsize
    if array.size not in (count, ranks * count):
        raise CcuToolError(
            f"it has {array.size} values, not {count} (for every rank) or {ranks} x {count}"
        )
    rows = _converted(array, _type_of(buffer)).reshape(1 if array.size == count else ranks, count)
    return np.broadcast_to(rows, (ranks, count))


def fill(memories: list[Memory], inputs: Mapping[str, Any]) -> None:
    for name, first in memories[0].buffers.items():
        with located(f"buffer '{name}'"):
            rows = _rows(inputs[name], first, len(memories)) if name in inputs else None
            for rank, memory in enumerate(memories):
                buffer = memory.buffers[name]
                buffer.data = np.zeros(buffer.size, np.uint8)
                if rows is not None or buffer.init:
                    buffer.data.view(_type_of(buffer))[:] = (
                        initial_values(buffer, rank) if rows is None else rows[rank]
                    )


def collect(memories: list[Memory]) -> dict[str, Array]:
    return {
        name: np.stack([memory.buffers[name].data.view(_type_of(first)) for memory in memories])
        for name, first in memories[0].buffers.items()
    }


def npy_bytes(array: Array) -> bytes:
    """Return an array as a .npy file. bfloat16 and fp8, which .npy lacks, become exact float32."""
    if array.dtype.name in _NARROW_FLOATS.values():
        array = array.astype(np.float32)
    stream = io.BytesIO()
    np.save(stream, array, allow_pickle=False)
    return stream.getvalue()
