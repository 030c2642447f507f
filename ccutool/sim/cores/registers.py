"""The registers and pipe events that each core has for one launch."""

from collections import Counter
from dataclasses import dataclass, field

from ccutool.sim.cores.pipe_writes import Seen
from ccutool.sim.engine.calls import Call
from ccutool.sim.engine.ordering import Moment
from ccutool.sim.engine.scheduler import Signal

CTRL_DEFAULTS = {2201: 0, 3510: 0x1000000000000008}


class CoreState:
    """One core's registers, for one launch."""

    def __init__(self, arch: int) -> None:
        self.calls: Counter[type[Call]] = Counter()
        self.ctrl = CTRL_DEFAULTS[arch]
        self.atomic = 0
        self.hard_flags: Counter[tuple[str, int]] = Counter()  # HSetFlags not yet awaited
        self.watches: dict[int, tuple[int, int, list[str]]] = {}


@dataclass
class PipeEvent:
    """The one-bit event that SetFlag sets and WaitFlag clears."""

    changed: Signal = field(default_factory=Signal)
    held: tuple[Moment, Seen] | None = None
    last_wait: Moment | None = None
