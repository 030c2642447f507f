"""Screens messages in bulk, so that only the suspect ones go through `checks`.

A property test holds this to `checks.check_message`: it may flag too much, never too little.
"""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from ccutool.analysis.checks import KNOWN_TYPES
from ccutool.analysis.columns import STATES, Column, Columns
from ccutool.formats import enums
from ccutool.formats.message import LAST_HANDLE, LAST_VERSION, MASK, READ, V0, V1


def _among(column: Column, values: Iterable[int]) -> Column:
    """Membership in a set of numbers below 32 as one shift; numpy gives 0 for a wider shift."""
    bits = np.uint32(sum(1 << value for value in values if value < 32))
    member: Column = (bits >> column) & np.uint32(1) != 0
    return member


def _unremarkable(columns: Columns) -> Column:
    type_, version, count = (columns[V0[key]] for key in ("type", "version", "count"))
    modern = version != 0
    dtype, repeat = (
        columns[V1[key]] * modern + columns[V0[key]] * ~modern for key in ("dtype", "repeat")
    )
    stride = columns[V0["stride"]]
    fine: Column = _among(type_, KNOWN_TYPES)
    fine &= _among(dtype, enums.ELEMENT_BYTES) | (type_ == enums.BATCH_WRITE)
    fine &= version <= LAST_VERSION
    fine &= (columns[V0["send"]] != 0) & (columns[V0["recv"]] != 0)
    fine &= (count != 0) | (type_ == enums.ALLTOALLV)
    fine &= repeat != 0
    fine &= (columns[V0["op"]] < enums.NO_OP) | ~_among(type_, enums.REDUCTIONS)
    fine &= columns[V0["handle"]].view(np.uint8) <= LAST_HANDLE
    fine &= (columns[V1["tiling"]] != 0) | ~modern
    fine &= (stride == 0) | (stride >= count)
    fine |= type_ - np.uint32(min(enums.CONTROLS)) < len(enums.CONTROLS)
    return fine


def screen(data: memoryview) -> tuple[int, list[int]]:
    """How many messages are surely fine, and the indices of the others that are not empty."""
    columns = Columns(data)
    valid = columns[V0["valid"]]
    good = ((valid == MASK) | (valid == READ)) & columns.checksum_good(valid)
    good &= _unremarkable(columns)
    count = int(np.count_nonzero(good))
    if count == len(good):
        return count, []
    return count, np.flatnonzero(~(good | columns.empty())).tolist()


def tally(data: memoryview) -> Counter[tuple[str, str]]:
    """How many messages there are of each type and state."""
    columns, counts = Columns(data), Counter[tuple[str, str]]()
    types = np.minimum(columns[V0["type"]], max(enums.TYPE.names) + 1)
    bins = np.bincount(types * len(STATES) + columns.state_indices())
    for index in np.flatnonzero(bins).tolist():
        type_, state = divmod(index, len(STATES))
        counts[enums.TYPE.names.get(type_, "unknown"), STATES[state]] += int(bins[index])
    return counts
