"""The ranks of one group meeting for each turn."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, error
from ccutool.rules.compare import Counts, alltoallv_mismatch, camps, field_mismatch
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.ordering import Clock, acquire, merged, release
from ccutool.sim.engine.run import Run
from ccutool.sim.engine.scheduler import Body, Reason, Signal, Wait
from ccutool.sim.hccl import footprint
from ccutool.sim.hccl.moves import Members
from ccutool.sim.hccl.port import Port, Position, Work

# Moves the data of a turn that is complete. The actor is the stream that arrived last.
Mover = Callable[[Actor, Members, Position], None]


@dataclass
class Meeting:
    """The ranks that have reached one turn of a collective."""

    arrivals: dict[int, Work] = field(default_factory=dict)  # by rank within the group
    clocks: dict[int, Clock] = field(default_factory=dict)
    changed: Signal = field(default_factory=Signal)
    done: bool = False
    mismatch: Finding | None = None

    @cached_property
    def everyones_clock(self) -> Clock:
        return merged(self.clocks.values())


def _mismatch(works: dict[int, Work], slot: int) -> Finding | None:
    if finding := field_mismatch({own: work.message for own, work in works.items()}, slot):
        return finding
    if len({work.stepped for work in works.values()}) > 1:
        ways = camps({own: "steps" if work.stepped else "no steps" for own, work in works.items()})
        return error(
            Code.STEP_MISMATCH,
            f"The alltoallv in slot {slot} runs with {ways}",
            slot=slot,
            ranks=sorted(works),
        )
    counts = {
        own: Counts(work.ext.send_counts, work.ext.recv_counts)
        for own, work in works.items()
        if work.ext
    }
    return alltoallv_mismatch(counts, slot) if counts else None


class Communicator:
    """Completes each turn of a group's collectives once all of its ranks have reached it."""

    def __init__(
        self, run: Run, name: str | None, ports: list[Port], mover: Mover | None, orders_ranks: bool
    ) -> None:
        """`orders_ranks` is for windows, where the ranks share one set of clocks."""
        self._orders_ranks = orders_ranks
        self.name, self.ports = name, ports
        self.meetings: dict[Position, Meeting] = {}
        self._run, self._mover = run, mover

    def meet(self, stream: Actor, port: Port, work: Work, turn: int) -> Body:
        """Wait until every rank has reached this turn with an equal call."""
        position = Position(work.launch, work.slot, turn)
        meeting = self.meetings.get(position) or self.meetings.setdefault(position, Meeting())
        meeting.arrivals[port.own] = work
        if self._orders_ranks:
            meeting.clocks[port.own] = release(stream)
        meeting.changed.time = max(meeting.changed.time, stream.time)
        if len(meeting.arrivals) == len(self.ports):
            meeting.mismatch = _mismatch(meeting.arrivals, work.slot) if turn == 1 else None
            stalls = port.faults_at("stall-link", work.launch, work.slot)
            if not meeting.mismatch and not any(fault.turn == turn for fault in stalls):
                self._complete(stream, position, meeting)
        yield Wait(meeting.changed, lambda: meeting.done, lambda: self._why(position, meeting))
        if self._orders_ranks and work.stepped:  # a step hears from one rank only
            acquire(stream, meeting.clocks[footprint.peers(port, work, "recv", turn)[1][0]])
        elif self._orders_ranks:
            acquire(stream, meeting.everyones_clock)

    def _complete(self, stream: Actor, position: Position, meeting: Meeting) -> None:
        if self._mover:
            self._mover(
                stream, [(port, meeting.arrivals[port.own]) for port in self.ports], position
            )
        meeting.done = True
        del self.meetings[position]
        self._run.scheduler.fire(meeting.changed)

    def absent(self, meeting: Meeting) -> list[str]:
        return [f"rank{port.rank}" for port in self.ports if port.own not in meeting.arrivals]

    def _why(self, position: Position, meeting: Meeting) -> Reason:
        what = f"turn {position.turn} of slot {position.slot}"
        if absent := self.absent(meeting):
            return Reason(f"every rank to reach {what}", absent)
        if meeting.mismatch:
            odd = [f"rank{self.ports[own].rank}" for own in meeting.mismatch.ranks]
            return Reason(f"an equal call for {what}", odd)
        return Reason(f"the transfer of {what}", ["the links"])
