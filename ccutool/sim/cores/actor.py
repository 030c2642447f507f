"""The part of a core that flags, workspaces and signal words need."""

from typing import Any

from ccutool.core.codes import Code
from ccutool.sim.cores.pipe_writes import PipeWrites
from ccutool.sim.cores.topology import CoreId
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.ordering import Clock
from ccutool.sim.engine.run import Run


class CoreActor(Actor):
    """A core's identity, clock and pending writes, without the device that it runs on."""

    def __init__(self, run: Run, id_: CoreId, name: str, rank: int | None) -> None:
        super().__init__(name, rank)
        self.run, self.id = run, id_
        self.writes = PipeWrites(self)

    def heard(self, clock: Clock) -> None:
        self.writes.confirm(clock)

    def error(self, code: Code, text: str, **details: Any) -> None:
        self.run.error(code, self, text, **details)

    def warn(self, code: Code, text: str, **details: Any) -> None:
        self.run.warn(code, self, text, **details)
