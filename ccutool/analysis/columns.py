"""Many messages as numpy columns, at the offsets that their layouts declare."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ccutool.formats import message
from ccutool.formats.layout import Field
from ccutool.formats.message import MASK, READ, V0, state_of

Column = NDArray[Any]
_WORD = 8
_VALIDS = (MASK, READ, 0, 1)  # the last stands for any other value
STATES = np.array(
    [state_of(valid, good, False) for valid in _VALIDS for good in (False, True)] + ["empty"],
    dtype=object,
)


class Columns:
    """Each 64-bit word of the messages as one contiguous row, which numpy works on fastest."""

    def __init__(self, data: memoryview) -> None:
        self.words = np.frombuffer(data, "<u8").reshape(-1, message.SIZE // _WORD).T.copy()

    def __getitem__(self, field: Field) -> Column:
        row, within = divmod(field.offset, _WORD)
        if field.size == _WORD:
            return self.words[row]  # type: ignore[no-any-return]
        shifted = self.words[row] >> np.uint64(8 * within) if within else self.words[row]
        return shifted.astype(f"<{field.code}")  # type: ignore[no-any-return]

    def checksum_good(self, valid: Column) -> Column:
        """All 16 words, the stored checksum among them, XOR to `valid` ^ MASK when it is right."""
        folded = np.bitwise_xor.reduce(self.words, axis=0)
        folded ^= folded >> np.uint64(32)
        good: Column = folded.astype(f"<{V0['xor'].code}") ^ valid == MASK
        return good

    def empty(self) -> Column:
        empty: Column = np.bitwise_or.reduce(self.words, axis=0) == 0
        return empty

    def state_indices(self) -> Column:
        """Each message's state, as an index into STATES."""
        valid, known = self[V0["valid"]], _VALIDS[:-1]
        kind = np.select([valid == value for value in known], range(len(known)), len(known))
        return np.where(self.empty(), len(STATES) - 1, 2 * kind + self.checksum_good(valid))
