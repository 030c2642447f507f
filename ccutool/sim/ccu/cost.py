"""Counts a kernel's transfers, signals and resources. It does not estimate time."""

from collections import defaultdict
from collections.abc import Sequence

from ccutool.core.findings import Record
from ccutool.formats.ccu import isa
from ccutool.rules.kernels import (
    DIE_LOOP_ENGINES,
    LOOP_ENGINES,
    POOLS,
    SCHED_LOOP_ENGINES,
    SCHED_POOLS,
)

# What a die has, and the default pools of the CCU_MS and CCU_SCHED instances.
_LIMITS = {str(space): (isa.COUNTS[space], POOLS[space], SCHED_POOLS[space]) for space in POOLS}
_LIMITS["loop"] = (DIE_LOOP_ENGINES, LOOP_ENGINES, SCHED_LOOP_ENGINES)
_COUNTED = ("transfers", "bytes_written", "bytes_read", "signals")


class Traffic:
    """What each rank has moved, by channel. The channel None is for what stays on the rank."""

    def __init__(self) -> None:
        self._counts: dict[tuple[int, int | None, int], dict[str, int]] = defaultdict(
            lambda: dict.fromkeys(_COUNTED, 0)
        )
        self.longest_chain = 0

    def add(self, rank: int, channel: int | None, peer: int, **counts: int) -> None:
        totals = self._counts[rank, channel, peer]
        for name, count in counts.items():
            totals[name] += count

    def record(self, used: Sequence[dict[str, int]]) -> Record:
        """Return the cost record. `used` has each die's counts of resources."""
        keys = sorted(self._counts, key=lambda key: (key[0], -1 if key[1] is None else key[1]))
        channels = [
            dict(zip(("rank", "channel", "peer"), key, strict=True)) | self._counts[key]
            for key in keys
        ]
        resources = [
            {"name": name, "used": max((die[name] for die in used), default=0)}
            | dict(zip(("limit", "ms_pool", "sched_pool"), limits, strict=True))
            for name, limits in _LIMITS.items()
        ]
        return {"channels": channels, "longest_chain": self.longest_chain, "resources": resources}
