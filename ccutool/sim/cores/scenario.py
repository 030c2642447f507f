"""`kind: "cores"`: one launch on one device."""

from collections.abc import Mapping
from typing import Any

from ccutool.core.codes import Code
from ccutool.core.tables import required
from ccutool.sim.cores import language, topology
from ccutool.sim.cores.kernel import Kernel
from ccutool.sim.cores.topology import Topology
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.ordering import track
from ccutool.sim.engine.program import Language, check_size
from ccutool.sim.engine.result import Simulation, conclude
from ccutool.sim.engine.run import Run
from ccutool.sim.memory.buffers import Buffers, Options, Scope

KEYS = (*topology.KEYS, "programs", "buffers")


class CoresScenario:
    """A parsed `cores` scenario, which can be run with any seed."""

    def __init__(self, values: Mapping[str, Any], options: Options) -> None:
        self.options = options
        required(values, "mode"), required(values, "blocks")
        self.topology = Topology.from_values(values)
        self.buffers = Buffers(values.get("buffers", {}), options)
        calls = Language(language.CORE_CALLS, Scope(self.buffers))
        self.programs = language.read_core_programs(
            required(values, "programs"), self.topology, calls
        )
        check_size(sum(map(len, self.programs.values())))

    def run(self, seed: int | None) -> Simulation:
        run, memories = Run(self.options.file, seed, self.options.trace), self.buffers.memories()
        if refusal := self.topology.refusal:
            run.error(Code.LAUNCH_LIMIT, Actor(""), refusal)
        kernel = Kernel(run, self.topology, self.programs, memories[0])
        if kernel.needs_order:
            track(kernel.actors)
        kernel.start()
        result = conclude(run, run.scheduler.run())
        result.blocked.sort(key=lambda name: (name[:3], int(name[3:])))
        result.read_arrays = lambda: self.buffers.arrays(memories, by_rank=False)
        return result
