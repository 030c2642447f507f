"""What hosts and copies do to memory while launches are queued, for the checker to compare."""

from collections import defaultdict
from dataclasses import dataclass

from ccutool.sim.ccu.lanes import LaneClock
from ccutool.sim.ccu.stores import RangeAccess
from ccutool.source.cores import messages
from ccutool.source.cores.messages import OutsideAccess
from ccutool.source.host.buffers import DeviceBuffer
from ccutool.source.host.calls import Answer, Caller, answers
from ccutool.source.host.queues import QueuedTask, StreamActor


@dataclass
class LoggedAccess:
    """An access that no core makes."""

    buffer: DeviceBuffer
    access: RangeAccess
    row: OutsideAccess

    @property
    def frees(self) -> bool:
        return self.access.touch is self.buffer.freed_by


class OutsideLog:
    """The outside accesses of the present batch, each placed among its rank's launches."""

    def __init__(self) -> None:
        self.touches: dict[int, LoggedAccess] = {}  # by number
        self._count = 0
        self._launches: dict[int, list[QueuedTask]] = defaultdict(list)
        self._unplaced: dict[int, list[LoggedAccess]] = defaultdict(list)  # by rank
        self.untold: dict[int, LoggedAccess] = {}

    def _latest_ended(self, rank: int, clock: LaneClock) -> int:
        launches = self._launches[rank]
        for number in range(len(launches), 0, -1):
            if (end := launches[number - 1].tick) and clock.knows(end):
                return number
        return 0

    def add(self, buffer: DeviceBuffer, access: RangeAccess) -> None:
        rank, self._count = access.touch.actor.rank or 0, self._count + 1
        start, end = buffer.address + access.start, buffer.address + access.end
        after = self._latest_ended(rank, access.touch.lane_clock)
        is_host = not isinstance(access.touch.actor, StreamActor)
        row = OutsideAccess(self._count, rank, start, end, access.writes, is_host, after, 0)
        touch = self.touches[row.number] = self.untold[row.number] = LoggedAccess(
            buffer, access, row
        )
        if not touch.frees:  # no launch may use a buffer after that
            self._unplaced[rank].append(touch)

    def add_launch(self, task: QueuedTask, host_clock: LaneClock) -> None:
        rank = task.stream.device
        self._launches[rank].append(task)
        self.place_before(rank, len(self._launches[rank]), host_clock)

    def place_before(self, rank: int, launch: int, clock: LaneClock) -> None:
        """Note that a launch follows the accesses that `clock` knows."""
        unplaced = []
        for touch in self._unplaced[rank]:
            if clock.knows(touch.access.touch.tick):
                touch.row = touch.row._replace(before_launch=launch)
                self.untold[touch.row.number] = touch
            else:
                unplaced.append(touch)
        self._unplaced[rank] = unplaced

    def forget(self) -> None:
        for kept in (self.touches, self._unplaced, self.untold):
            kept.clear()

    @answers(messages.OutsideAccesses)
    def _tell(self, call: messages.OutsideAccesses, caller: Caller) -> Answer:
        return [self.untold.pop(number).row for number in sorted(self.untold)]
