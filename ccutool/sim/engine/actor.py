"""Anything that takes part in a run: a core, a server, a thread."""

from collections.abc import Sequence

from ccutool.sim.engine.calls import Call
from ccutool.sim.engine.program import Line
from ccutool.sim.engine.scheduler import Schedulable


class Actor(Schedulable):
    """A participant in a run, with its present line and its vector clock."""

    in_timeline = True  # whether the short timeline shows it while it is not blocked

    def __init__(self, name: str, rank: int | None = None) -> None:
        super().__init__()
        self.name = name
        self.rank = rank
        self.owner = name if rank is None else f"rank{rank}"  # what `blocked` calls it
        self.line: Line | None = None
        self.began = 0  # when its present step did
        self.index = 0  # its entry in the vector clocks
        self.clock: Sequence[int] = ()

    def heard(self, clock: Sequence[int]) -> None:
        """Called with each clock that it acquires."""

    @property
    def call(self) -> Call | None:
        return self.line.call if self.line else None

    @property
    def label(self) -> str:
        if self.rank is None:
            return self.name
        return f"rank{self.rank}.{self.name}" if self.name else self.owner
