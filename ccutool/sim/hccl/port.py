"""What one rank's client and server share for one group: the area, and its signals."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ccutool.formats.queue.area_layout import AreaImage
from ccutool.formats.queue.ext import Ext
from ccutool.formats.queue.message import Message
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.ordering import Clock, Moment
from ccutool.sim.engine.program import Line
from ccutool.sim.engine.scheduler import Signal
from ccutool.sim.hccl.prepared import Prepared
from ccutool.sim.memory.guarded import Memory


class Fault(NamedTuple):
    """A failure that the scenario injects at one slot of one launch."""

    name: str
    group: int
    launch: int
    slot: int
    rank: int | None
    bit: int
    queue: int | None
    turn: int


@dataclass(eq=False)
class Sent:
    """What the simulator knows of a message beyond its bytes."""

    line: Line | None
    call: Prepared | None = None
    tracked: Sequence[str] = ()  # those of `send` and `recv` that stay inside a named buffer
    commits: list[tuple[int, Moment]] = field(default_factory=list)  # with the total after each
    finishes: list[Clock] = field(default_factory=list)  # one a turn


@dataclass(eq=False)
class Work:
    """A message that the server has read."""

    launch: int
    slot: int
    message: Message
    sent: Sent
    ext: Ext | None = None

    @property
    def stepped(self) -> bool:
        return bool(self.sent.call and self.sent.call.step)


class Position(NamedTuple):
    """Identifies one turn of one message. Positions sort in running order."""

    launch: int
    slot: int
    turn: int  # from 1; each step of a stepped alltoallv is one


class Port:
    """The queue area and signals that one rank's clients and server share for one group."""

    def __init__(
        self, rank: int, members: tuple[int, ...], memory: Memory, faults: list[Fault]
    ) -> None:
        self.rank, self.members, self.memory = rank, members, memory
        self.own = members.index(rank)
        self.image = AreaImage()
        self.slots_changed, self.commit_changed, self.finished_changed = (
            Signal(),
            Signal(),
            Signal(),
        )
        self.sent: dict[tuple[int, int], Sent] = {}  # by queue and slot
        self.finished_handles: dict[int, dict[int, Clock]] = defaultdict(dict)  # by launch
        self.launch = 0  # the client's
        self.waits: dict[Actor, Moment] = {}  # each core's latest, in this launch
        self.zeroed: Moment | None = None  # by this launch's finalize
        self.faults = faults
        self.fired: set[Fault] = set()

    def begin_launch(self, launch: int) -> None:
        self.launch, self.waits, self.zeroed = launch, {}, None

    def faults_at(self, name: str, launch: int, slot: int, queue: int = 0) -> list[Fault]:
        if not self.faults:  # asked for every message and turn
            return []
        hits = [
            fault
            for fault in self.faults
            if (fault.name, fault.launch, fault.slot) == (name, launch, slot)
            and (name == "stall-link" or fault.rank == self.rank)
            and fault.queue in (None, queue)
        ]
        self.fired.update(hits)
        return hits
