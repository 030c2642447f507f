"""Happens-before order between missions and their transfers.

A transfer finishes at some later time, so it is an event apart from the mission that began it.
Vector clocks with an entry for each would grow for ever. Instead events go on *lanes*: a lane is
used again once its last event is known to be done, so the events of one lane are in order, and
one number says how many of them are known.
"""

from collections import deque
from typing import Any

import numpy as np
from msgspec import Struct

_NOTHING = np.zeros(0, np.uint32)
_LANES_TRIED = 2
# Copying this many lanes costs about as much as carrying one more snapshot within a snapshot.
_LANES_FOR_A_SNAPSHOT = 4096


class Tick(Struct, frozen=True, gc=False):
    """An event: its lane, and its position in that lane."""

    lane: int
    number: int


class ClockSnapshot(Struct, frozen=True, gc=False):
    """The clock that a flag bit carries: some events, and all that happened before them."""

    ticks: tuple[Tick, ...]  # the latest first
    base: Any  # an array of what was known at some earlier time
    since: tuple["ClockSnapshot", ...]  # what was learnt after that
    weight: int  # how many snapshots `since` holds, at any depth
    chain: int  # the longest run of dependent remote steps among them


class Lanes:
    """Hands out the lanes of one machine's clocks."""

    def __init__(self, used: int = 0) -> None:
        self.used = used

    def new(self) -> int:
        self.used += 1
        return self.used - 1


class LaneClock:
    """One actor's vector clock: the events that are ordered before its present step."""

    def __init__(self, lanes: Lanes) -> None:
        self._lanes = lanes
        self.chain = 0
        self.lane = lanes.new()
        self.now = Tick(self.lane, 1)
        self._known: Any = _NOTHING  # by lane; no snapshot holds this array
        self._numbers, self._size = _NOTHING.data, 0  # the same, and faster to index
        self._base: Any = _NOTHING  # an earlier copy of it
        self._since: tuple[ClockSnapshot, ...] | None = ()  # None if too much to list
        self._weight = 0
        self._merged_base: Any = _NOTHING
        self._begun: deque[Tick] = deque()

    def knows(self, tick: Tick) -> bool:
        lane = tick.lane
        return lane == self.lane or (lane < self._size and self._numbers[lane] >= tick.number)

    def begin_transfer(self) -> Tick:
        for _ in range(min(_LANES_TRIED, len(self._begun))):
            if self.knows(last := self._begun[0]):
                self._begun.popleft()
                self._begun.append(Tick(last.lane, last.number + 1))
                break
            self._begun.rotate(-1)
        else:
            self._begun.append(Tick(self._lanes.new(), 1))
        return self._begun[-1]

    def release(self, transfer: Tick | None = None, is_remote: bool = False) -> ClockSnapshot:
        """Return a snapshot of this clock, with `transfer` as finished, and advance the clock."""
        if self._since is None:
            self._base, self._since, self._weight = self._known[: self._lanes.used].copy(), (), 0
        ticks = (transfer, self.now) if transfer else (self.now,)
        snapshot = ClockSnapshot(
            ticks, self._base, self._since, self._weight, self.chain + is_remote
        )
        self.now = Tick(self.lane, self.now.number + 1)
        return snapshot

    def _grow(self, size: int) -> None:
        known = np.zeros(size + size // 2, np.uint32)
        known[: self._size] = self._known
        self._known, self._numbers, self._size = known, known.data, len(known)

    def _merge_base(self, base: Any) -> None:
        if len(base) > self._size:
            self._grow(len(base))
        if len(base) and base is not self._merged_base:  # one sender's snapshots often share it
            head = self._known[: len(base)]
            np.maximum(head, base, out=head)
            self._merged_base = base

    def _merge(self, snapshot: ClockSnapshot) -> ClockSnapshot:
        """Learn what a snapshot holds, and return the part of it that may have been news."""
        # To know the step that made a snapshot is to know all that went before it.
        if self.knows(snapshot.ticks[-1]):
            snapshot = ClockSnapshot(snapshot.ticks[:1], _NOTHING, (), 0, 0)
        self._merge_base(snapshot.base)
        for earlier in snapshot.since:
            if not self.knows(earlier.ticks[0]):
                self._merge(earlier)
        for tick in snapshot.ticks:
            if tick.lane >= self._size:
                self._grow(tick.lane + 1)
            if self._numbers[tick.lane] < tick.number:
                self._numbers[tick.lane] = tick.number
        return snapshot

    def learn(self, heard: list[ClockSnapshot]) -> None:
        """Merge the snapshots into this clock."""
        for snapshot in [each for each in heard if not self.knows(each.ticks[0])]:
            self.chain = max(self.chain, snapshot.chain)
            news = self._merge(snapshot)
            self._weight += 1 + news.weight
            if self._since is None or self._weight * _LANES_FOR_A_SNAPSHOT > self._size:
                self._since = None
            else:
                self._since += (news,)

    def successor(self, lanes: Lanes | None = None) -> "LaneClock":
        """Return the clock of a new actor, ordered after all that this one has done."""
        successor = LaneClock(lanes or self._lanes)
        successor.learn([self.release()])
        return successor
