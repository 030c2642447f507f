"""A core, its pipes, and the base classes of its calls."""

from collections import deque
from dataclasses import KW_ONLY
from typing import Annotated

from ccutool.core.spelling import choose
from ccutool.sim.cores.actor import CoreActor
from ccutool.sim.cores.device import DeviceState
from ccutool.sim.cores.topology import PIPES, CoreId
from ccutool.sim.engine.calls import Call
from ccutool.sim.engine.ordering import Clock
from ccutool.sim.engine.program import Line
from ccutool.sim.engine.scheduler import Signal


def _pipe_name(text: str, key: str, scope: object) -> str:
    return choose(text.lower().removeprefix("pipe_"), "pipe", PIPES)


PipeName = Annotated[str, _pipe_name]


class Core(CoreActor):
    """A core of a device. The handler of each core call is given one."""

    def __init__(self, device: DeviceState, id_: CoreId, name: str, rank: int | None) -> None:
        super().__init__(device.run, id_, name, rank)
        self.device, self.topology = device, device.topology
        self.pipes: dict[str, Pipe] = {}
        self.launches = 0  # how many it has finished


class Pipe(Core):
    """One pipe of a core, as an actor of its own: on 3510 a wait stalls only its pipe."""

    def __init__(self, core: Core, pipe: str) -> None:
        super().__init__(core.device, core.id, f"{core.name or core.id}:{pipe.upper()}", core.rank)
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
