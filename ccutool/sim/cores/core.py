"""A core as an actor, the pipes on which it can leave work behind, and what its calls share."""

from collections import deque
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Annotated, Any

from ccutool.core.codes import Code
from ccutool.core.spelling import choose
from ccutool.sim.cores.pipe_writes import PipeWrites
from ccutool.sim.cores.topology import PIPES, CoreId
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.calls import Call
from ccutool.sim.engine.ordering import Clock
from ccutool.sim.engine.program import Line
from ccutool.sim.engine.scheduler import Signal

if TYPE_CHECKING:
    from ccutool.sim.cores.kernel import Kernel

Programs = dict[CoreId, list[Line]]


def _pipe_name(text: str, key: str, scope: object) -> str:
    return choose(text.lower().removeprefix("pipe_"), "pipe", PIPES)


PipeName = Annotated[str, _pipe_name]


class Core(Actor):
    def __init__(self, kernel: "Kernel", id_: CoreId, name: str, rank: int | None) -> None:
        super().__init__(name, rank)
        self.kernel, self.run, self.topology = kernel, kernel.run, kernel.topology
        self.id = id_
        self.pipes: dict[str, Pipe] = {}
        self.writes = PipeWrites(self)
        self.launches = 0  # how many it has finished

    def heard(self, clock: Clock) -> None:
        self.writes.confirm(clock)

    def error(self, code: Code, text: str, **details: Any) -> None:
        self.run.error(code, self, text, **details)

    def warn(self, code: Code, text: str, **details: Any) -> None:
        self.run.warn(code, self, text, **details)


class Pipe(Core):
    """On 3510 a wait stalls one pipe, so each pipe in use runs its lines as its own actor."""

    def __init__(self, core: Core, pipe: str) -> None:
        super().__init__(core.kernel, core.id, f"{core.name or core.id}:{pipe.upper()}", core.rank)
        self.owner = core.owner
        self.queue: deque[tuple[Line, Clock]] = deque()
        self.changed = Signal()


class Piped(Call):
    """A call that belongs to a pipe."""

    def pipe_name(self) -> str | None:
        raise NotImplementedError


class OnPipe(Piped):
    """A call that can name the pipe that it is issued on."""

    _: KW_ONLY
    pipe: PipeName | None = None

    def pipe_name(self) -> str | None:
        return self.pipe


class Synchronising(Call):
    """A call that waits for other cores, or releases them."""


class Draining(Call):
    """A call that starts only when all of the core's pipes are idle."""
