"""The global memory that soft SyncAll, IBSet and IBWait synchronise through."""

import struct
from collections import defaultdict

from ccutool.formats.enums import DTYPE, ELEMENT_BYTES
from ccutool.sim.cores.actor import CoreActor
from ccutool.sim.engine.ordering import Clock, Moment, merged, release
from ccutool.sim.engine.scheduler import Signal
from ccutool.sim.memory.guarded import Buffer

SLOT = 32
_FLOATS = {DTYPE["fp16"]: "<e", DTYPE["fp32"]: "<f", DTYPE["fp64"]: "<d"}


def _as_int32(value: float, dtype: int) -> int:
    """The int32 that a range filled with `value` starts with."""
    size = ELEMENT_BYTES[dtype]
    try:
        raw = (
            struct.pack(_FLOATS[dtype], value)
            if dtype in _FLOATS
            else (int(value) % (1 << 8 * size)).to_bytes(size, "little")
        )
    except (OverflowError, ValueError):
        raw = b"\xff" * size
    return int.from_bytes((raw * 4)[:4], "little", signed=True)


class Workspace:
    """32-byte slots that each hold an int32, with the clock that each store released."""

    def __init__(self, buffer: Buffer | None = None, slot_bytes: int = SLOT) -> None:
        self.buffer, self._slot_bytes = buffer, slot_bytes
        self.last_calls: dict[tuple[int, str], Moment] = {}  # by slot and line's word
        self.changed = Signal()
        self.published: dict[int, list[Clock]] = defaultdict(list)
        self._rounds: dict[tuple[int, int], Clock] = {}
        self._values: dict[int, int] = {}
        self._totals: dict[int, int] = {}
        self._fills: list[tuple[int, int, int]] = []

    def __getitem__(self, slot: int) -> int:
        if slot not in self._values:
            fills = (
                value
                for start, end, value in self._fills[::-1]
                if start <= slot * self._slot_bytes < end
            )
            self._values[slot] = next(fills, self._initial(slot))
        return self._values[slot]

    def _initial(self, slot: int) -> int:
        if self.buffer is None or not self.buffer.init:
            return 0
        init = self.buffer.init
        value = (
            init[slot * self._slot_bytes // self.buffer.element] if isinstance(init, list) else init
        )
        return 1 if isinstance(value, str) else _as_int32(value, self.buffer.dtype)

    def total(self, used: int) -> int:
        """Return the sum of the first slots. It is cached: every waiter asks at every store."""
        if used not in self._totals:
            self._totals[used] = sum(self[slot] for slot in range(used))
        return self._totals[used]

    def store(self, core: CoreActor, slot: int, value: int) -> None:
        change = value - self[slot]
        self._totals = {
            used: total + change * (slot < used) for used, total in self._totals.items()
        }
        self._values[slot] = value
        self.published[slot].append(release(core))

    def round_clock(self, count: int, used: int) -> Clock:
        """Return the merged clocks of each slot's `count`th store, ignoring later stores."""
        if (count, used) in self._rounds:
            return self._rounds[count, used]
        stores = [self.published[slot] for slot in range(used)]
        clock = merged(own[min(count, len(own)) - 1] for own in stores if own)
        if all(len(own) >= count for own in stores):
            self._rounds[count, used] = clock
        return clock

    def fill(self, start: int, end: int, value: float, dtype: int) -> None:
        self._fills.append((start, end, _as_int32(value, dtype)))
        for slot in [slot for slot in self._values if start <= slot * self._slot_bytes < end]:
            del self._values[slot]
            self.published.pop(slot, None)
        self._rounds.clear()
        self._totals.clear()
