"""Many messages as numpy columns, at the offsets that their layouts declare."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ccutool.formats.layout import Field
from ccutool.formats.queue import message
from ccutool.formats.queue.message import MASK, READ, V0, State, state_of

Column = NDArray[Any]
_WORD = 4
_VALIDS = (MASK, READ, 0, 1)  # the last stands for any other value
STATES = np.array(
    [state_of(valid, good, False).value for valid in _VALIDS for good in (False, True)]
    + [State.EMPTY.value],
    dtype=object,
)


class Columns:
    """Each 32-bit word of the messages as one contiguous row, which numpy works on fastest."""

    def __init__(self, data: memoryview) -> None:
        self._data = data
        self.words = np.frombuffer(data, "<u4").reshape(-1, message.SIZE // _WORD).T.copy()

    def __getitem__(self, field: Field) -> Column:
        row, within = divmod(field.offset, _WORD)
        type_ = f"<{'i' if field.code.islower() else 'u'}{field.size}"
        if field.size > _WORD:
            return np.frombuffer(self._data, type_)[
                field.offset // field.size :: message.SIZE // field.size
            ]
        column: Column = self.words[row] >> np.uint32(8 * within) if within else self.words[row]
        return column.astype(type_, copy=False)

    def nonzero(self, field: Field) -> Column:
        """Return which messages have a non-zero value in a 64-bit field."""
        row = field.offset // _WORD
        nonzero: Column = self.words[row] | self.words[row + 1] != 0
        return nonzero

    def checksum_good(self, valid: Column) -> Column:
        """Return which messages have a good checksum: their 16 words XOR to `valid` ^ MASK."""
        good: Column = np.bitwise_xor.reduce(self.words, axis=0) ^ valid == MASK
        return good

    def empty(self) -> Column:
        empty: Column = np.bitwise_or.reduce(self.words, axis=0) == 0
        return empty

    def state_indices(self) -> Column:
        """Each message's state, as an index into STATES."""
        valid, known = self[V0["valid"]], _VALIDS[:-1]
        kind = np.select([valid == value for value in known], range(len(known)), len(known))
        return np.where(self.empty(), len(STATES) - 1, 2 * kind + self.checksum_good(valid))
