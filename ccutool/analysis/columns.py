"""Many messages as numpy columns, at the offsets that their layouts declare."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ccutool.formats import message
from ccutool.formats.layout import Field
from ccutool.formats.message import MASK, V0

Column = NDArray[Any]
_WORD = 8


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
