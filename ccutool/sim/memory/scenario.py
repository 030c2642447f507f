"""`kind: "memory"`: one step after another, on the host."""

from collections.abc import Mapping
from typing import Any

from ccutool.core.codes import Code
from ccutool.core.tables import required
from ccutool.sim.cores.topology import read_arch
from ccutool.sim.engine.calls import calls_in
from ccutool.sim.engine.program import Language
from ccutool.sim.engine.result import Simulation, conclude
from ccutool.sim.engine.run import Run
from ccutool.sim.engine.scheduler import Body
from ccutool.sim.memory import steps
from ccutool.sim.memory.buffers import Options
from ccutool.sim.memory.steps import Host

KEYS = ("steps", "arch")
MEMORY_STEPS = calls_in(steps)


class MemoryScenario:
    """A parsed `memory` scenario."""

    def __init__(self, values: Mapping[str, Any], options: Options) -> None:
        self.options, self.arch = options, read_arch(values)
        self.steps = Language(MEMORY_STEPS).read(required(values, "steps"), "steps")

    def _body(self, host: Host) -> Body:
        for line in self.steps:
            yield from host.run.perform(host, line)
        for buffer, origin in host.origins.items():
            if buffer.live:
                host.line = origin
                host.run.warn(Code.LEAK, host, f"{buffer.name} is never freed")

    def run(self, seed: int | None) -> Simulation:
        run = Run(self.options.file, seed, self.options.trace)
        host = Host(run, self.arch)
        run.scheduler.spawn(host, self._body(host))
        result = conclude(run, run.scheduler.run())
        buffers = [buffer.record() for buffer in host.origins]
        result.extra = {"buffers": buffers, "expressions": host.expressions}
        return result
