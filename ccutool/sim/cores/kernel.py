"""One device's cores running their programs, launch after launch."""

import operator
from functools import partial

from ccutool.core.codes import Code
from ccutool.sim.cores.access_calls import TouchesMemory, Write
from ccutool.sim.cores.core import Core, Draining, OnPipe, Pipe, Piped, Synchronising
from ccutool.sim.cores.device import DeviceState, Programs
from ccutool.sim.cores.event_calls import EventCall
from ccutool.sim.cores.flag_calls import CrossSet, HardwareSync
from ccutool.sim.cores.flags import IDS
from ccutool.sim.cores.state_calls import SetNextTaskStart, WaitPreTaskEnd
from ccutool.sim.cores.topology import PIPES, CoreId, Topology
from ccutool.sim.cores.workspace import Workspace
from ccutool.sim.cores.workspace_calls import IbCall, ThroughWorkspace
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.calls import Call
from ccutool.sim.engine.ordering import Clock, acquire, merged, release
from ccutool.sim.engine.program import Line, calls_of
from ccutool.sim.engine.run import Run
from ccutool.sim.engine.scheduler import Body, Reason, Signal, Wait
from ccutool.sim.memory.guarded import Memory

_DONE = 1 << 62


class Kernel(DeviceState):
    """A device with its cores, which it takes through their programs."""

    def __init__(
        self,
        run: Run,
        topology: Topology,
        programs: Programs,
        memory: Memory,
        rank: int | None = None,
        lone: bool = False,
    ) -> None:
        """`lone` is for a plain list of lines, whose one core goes without a name."""
        calls = {line.call for lines in programs.values() for line in lines}
        super().__init__(run, topology, programs, memory, calls)
        self.launch = 0
        self.cores = {id_: Core(self, id_, "" if lone else str(id_), rank) for id_ in programs}
        names = {call.gm for call in calls if isinstance(call, ThroughWorkspace) and call.gm}
        self.workspaces = {name: Workspace(memory.buffers[name]) for name in names}
        self._arrived, self._boundary = Signal(), merged(())
        self._exits: list[Clock] = []
        if self.uses(CrossSet):
            self._planned_sets = {
                id_: {(call.mode, call.flag % IDS) for call in calls_of(CrossSet, lines)}
                for id_, lines in programs.items()
            }
        if self.uses(Piped):
            self._add_pipes()

    def _add_pipes(self) -> None:
        programs, topology = self.programs, self.topology
        for id_, core in self.cores.items():
            used = {pipe for line in programs[id_] if (pipe := self._own_pipe(id_, line.call))}
            core.pipes = {pipe: Pipe(core, pipe) for pipe in sorted(used)}
            written = {
                call.pipe for call in calls_of(Write, programs[id_]) if topology.arch != 3510
            }
            core.writes.entries = {pipe: Actor(pipe) for pipe in PIPES[1:-1] if pipe in written}

    @property
    def actors(self) -> list[Actor]:
        """The actors that have an entry in the vector clocks."""
        return [
            actor
            for core in self.cores.values()
            for actor in (core, *core.pipes.values(), *core.writes.entries.values())
        ]

    @property
    def needs_order(self) -> bool:
        return any(map(self.uses, (TouchesMemory, CrossSet, IbCall, EventCall)))

    def start(self) -> None:
        self.begin_launch()
        self._check_device()
        for id_, core in self.cores.items():
            self.run.scheduler.spawn(core, self._core_body(core, self.programs[id_]))
            for pipe in core.pipes.values():
                self.run.scheduler.spawn(pipe, self._pipe_body(pipe))

    def _check_device(self) -> None:
        """Report a kernel that runs here, but would hang on the device described."""
        if not self.uses(Synchronising):
            return
        topology, core = self.topology, next(iter(self.cores.values()))
        if topology.core_only and self.uses(HardwareSync):
            core.error(
                Code.DEVICE_HANG, "hardware flags do not work in an AIV_ONLY or AIC_ONLY kernel"
            )
        if topology.blocks > (topology.physical_blocks or topology.blocks):
            core.error(
                Code.DEVICE_HANG,
                f"{topology.blocks} blocks synchronise, and only {topology.physical_blocks} can "
                f"run at once",
            )

    def _own_pipe(self, core: CoreId, call: Call) -> str | None:
        """Return the pipe that runs this call as a separate actor, or None."""
        if self.topology.arch != 3510 or not isinstance(call, Piped):
            return None
        pipe = call.pipe_name()
        return pipe if pipe and pipe != "s" and core.has_pipe(pipe) else None

    def _core_body(self, core: Core, lines: list[Line]) -> Body:
        for line in lines:
            if core.pipes or core.writes.entries:
                call = line.call
                if name := self._own_pipe(core.id, call):
                    core.pipes[name].queue.append((line, release(core)))
                    self.run.scheduler.fire(core.pipes[name].changed)
                    continue
                if isinstance(call, Draining) or (isinstance(call, OnPipe) and call.pipe == "all"):
                    core.line = line
                    yield from self._drain(core)
            yield from self.run.perform(core, line)
        yield from self._drain(core)
        self._end_launch(core, _DONE)
        if all(other.launches == _DONE for other in self.cores.values()):
            self.flags.check_drained()

    def _pipe_body(self, pipe: Pipe) -> Body:
        while True:
            yield Wait(pipe.changed, pipe.queue.__len__, lambda: None)
            line, issued = pipe.queue[0]
            acquire(pipe, issued)
            yield from self.run.perform(pipe, line)
            pipe.queue.popleft()
            self.run.scheduler.fire(pipe.changed)

    def _drain(self, core: Core) -> Body:
        core.writes.drain()
        for pipe in core.pipes.values():
            # The pipe itself says what it is stuck on.
            yield Wait(pipe.changed, partial(operator.not_, pipe.queue), lambda: None)
            acquire(core, release(pipe))

    def _end_launch(self, core: Core, launches: int) -> None:
        if self.topology.super_kernel:
            for call in (SetNextTaskStart, WaitPreTaskEnd):
                if (times := self.states[core.id].calls[call]) != 1:
                    core.error(
                        Code.SYNC_MISUSE,
                        f"in a SuperKernel each core calls {call.word} once, not {times} times",
                        key=call.word,
                    )
        for (source, target, number), bit in self.pipe_events.pop(core.id, {}).items():
            if bit.held:
                core.warn(
                    Code.FLAG_MISUSE,
                    f"at exit, {source.upper()}_{target.upper()} {number} is still set",
                    key="event left",
                )
        core.launches = launches
        self._exits.append(release(core))
        self.run.scheduler.fire(self._arrived)

    def next_launch(self, core: Core) -> Body:
        """End this core's launch, and wait until every other core has ended it too."""
        self._end_launch(core, core.launches + 1)

        def late() -> list[str]:
            return [other.name for other in self.cores.values() if other.launches < core.launches]

        yield Wait(
            self._arrived, lambda: not late(), lambda: Reason("the end of this launch", late())
        )
        if self.launch < core.launches:
            self.flags.check_drained()
            self.launch, self._boundary = core.launches, merged([self._boundary, *self._exits])
            self._exits = []
            self.begin_launch()
        acquire(core, self._boundary)
