"""Happens-before order between missions and their transfers.

A transfer finishes at some later time, so it is an event apart from the mission that began it.
Vector clocks with an entry for each would grow for ever. Instead events go on *lanes*: a lane is
used again once its last event is known to be done, so the events of one lane are in order, and
one number says how many of them are known.
"""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

_NOTHING = np.zeros(0, np.uint32)
_LANES_TRIED = 2


class Tick(NamedTuple):
    """An event: its lane, and its position in that lane."""

    lane: int
    number: int


class ClockSnapshot(NamedTuple):
    """The clock that a flag bit carries: some events, and all that happened before them."""

    ticks: tuple[Tick, ...]  # the latest first
    known: Any  # never changed in place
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
        self.now = Tick(lanes.new(), 1)
        self._known: Any = _NOTHING
        self._begun: deque[Tick] = deque()

    def knows(self, tick: Tick) -> bool:
        lane, number = tick
        return lane == self.now.lane or (
            lane < len(self._known) and self._known.item(lane) >= number
        )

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
        ticks = (transfer, self.now) if transfer else (self.now,)
        snapshot = ClockSnapshot(ticks, self._known, self.chain + is_remote)
        self.now = Tick(self.now.lane, self.now.number + 1)
        return snapshot

    def learn(self, heard: list[ClockSnapshot]) -> None:
        """Merge the snapshots into this clock."""
        fresh = [snapshot for snapshot in heard if not self.knows(snapshot.ticks[0])]
        if not fresh:
            return
        sizes = (max(len(snapshot.known), max(snapshot.ticks).lane + 1) for snapshot in fresh)
        known = np.zeros(max(len(self._known), *sizes), np.uint32)
        known[: len(self._known)] = self._known
        for snapshot in fresh:
            self.chain = max(self.chain, snapshot.chain)
            if snapshot.known is not self._known:
                head = known[: len(snapshot.known)]
                np.maximum(head, snapshot.known, out=head)
            for lane, number in snapshot.ticks:
                known[lane] = max(known.item(lane), number)
        self._known = known

    def successor(self, lanes: Lanes | None = None) -> "LaneClock":
        """Return the clock of a new actor, ordered after all that this one has done."""
        successor = LaneClock(lanes or self._lanes)
        successor.learn([self.release()])
        return successor
