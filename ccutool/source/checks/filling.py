"""The test data with which a driver's `send` is filled."""

import numpy as np

from ccutool.formats.enums import DTYPE
from ccutool.sim.memory.data import Array, initial_values, numpy_type
from ccutool.sim.memory.guarded import Buffer

_LARGEST_FLOAT = 7  # sums of such whole numbers are exact, in any order


def _values_to_reduce(rank: int, size: int, dtype: int) -> Array:
    """Return values whose reduction in any other type gives another result."""
    chance, type_ = np.random.default_rng(rank), numpy_type(dtype)
    if type_.kind in "iu":  # random bits, so that signs and carries matter
        return np.frombuffer(chance.bytes(size), np.uint8)
    count = size // type_.itemsize
    signs = chance.integers(0, 2, count, np.int8) * 2 - 1
    signs[::3] = -1  # a maximum taken as integers differs only where all ranks are negative
    values: Array = (signs * chance.integers(1, _LARGEST_FLOAT + 1, count, np.int8)).astype(type_)
    return values


def fill_with_test_data(data: Array, rank: int, dtype: int, is_reduced: bool) -> None:
    if is_reduced:
        values = _values_to_reduce(rank, len(data), dtype)
    else:
        pattern = "index" if dtype == DTYPE["int32"] else "random"
        values = initial_values(Buffer("send", len(data), 0, dtype, pattern), rank)
    data[: values.nbytes] = values.view(np.uint8)
