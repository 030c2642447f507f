"""Kernel launches as tasks of a stream."""

from collections import defaultdict

from ccutool.core import limits
from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.core.wording import counted
from ccutool.sim.cores.topology import launch_refusal, mode_of
from ccutool.sim.engine.scheduler import Body, Signal, Wait
from ccutool.source.cores import messages
from ccutool.source.cores.hccl.memory import FrameworkMemory
from ccutool.source.cores.messages import HandedLaunch
from ccutool.source.cores.outside import OutsideLog
from ccutool.source.cores.sources import signed
from ccutool.source.host.calls import Answer, Caller, answers, refusal
from ccutool.source.host.complaints import Misuse
from ccutool.source.host.queues import AI_CORES, QueuedTask, StreamActor
from ccutool.source.host.steps import HostStep
from ccutool.source.host.streams import Streams
from ccutool.source.host.tasks import EventRecordTask
from ccutool.source.host.world import HostWorld

_HCCL_GROUPS = 2


def _core_count(launch: messages.CoreLaunch | HandedLaunch) -> int:
    return launch.blocks * (launch.cubes + launch.vectors)


class LaunchTask(QueuedTask):
    """One launch. It holds its stream until the runtime says that its cores have ended."""

    engine = AI_CORES

    def __init__(self, step: HostStep, kernel: str, row: HandedLaunch) -> None:
        super().__init__(step)
        self.kernel, self.row = kernel, row
        self.is_handed = self.has_ended = False
        self.ended = Signal()

    def run(self, actor: StreamActor) -> Body:
        yield Wait(self.ended, lambda: self.has_ended, lambda: None)
        actor.spend("#", f"run {self.kernel} on {counted(_core_count(self.row), 'core')}")


class RankLaunches:
    """Every rank's launches, in order."""

    def __init__(
        self,
        world: HostWorld,
        streams: Streams,
        outside: OutsideLog,
        memory: FrameworkMemory,
        arch: int,
    ) -> None:
        self._world, self._streams, self._outside, self._arch = world, streams, outside, arch
        self._memory = memory
        self._tasks: dict[int, list[LaunchTask]] = defaultdict(list)
        self._contexts: dict[tuple[int, int], int] = {}  # that drivers have set, by rank and group
        self._widest: dict[int, int] = {}  # each rank's most cores
        self.count = 0
        self.running = 0  # handed to the runtime, and not ended

    @property
    def cores(self) -> int:
        """The most that the launches can have at once."""
        return sum(self._widest.values())

    def is_unawaited(self, rank: int) -> bool:
        """Return whether a rank has a launch that its host has not synchronised with."""
        tasks = self._tasks[rank]
        return bool(tasks) and not self._world.batches.is_awaited(tasks[-1])

    def set_context(self, rank: int, group: int, address: int) -> None:
        if group >= _HCCL_GROUPS:
            raise refusal(f"a kernel has the groups 0 and 1, and no group {group}")
        self._contexts[rank, group] = address

    def _require_room(self, rank: int, call: messages.CoreLaunch) -> None:
        mode = mode_of(signed(call.cubes, 64), signed(call.vectors, 64))
        if text := launch_refusal(self._arch, mode, signed(call.blocks, 64)):
            raise Misuse(Code.LAUNCH_LIMIT, text)
        self._widest[rank] = max(_core_count(call), self._widest.get(rank, 0))
        if self.cores > limits.RUN_CORES:
            raise CcuToolError(f"the ranks' launches pass the limit of {limits.RUN_CORES:,} cores")

    def _row(self, rank: int, number: int, call: messages.CoreLaunch) -> HandedLaunch:
        memory = self._memory
        memory.provide(call.groups, bool(call.uses_workspace))
        contexts = [
            self._contexts.get((rank, g), memory.context(rank, g)) for g in range(_HCCL_GROUPS)
        ]
        cube_kernel = self._world.sites.resolver.cube_copy_of(call.kernel) if call.cubes else 0
        return HandedLaunch(
            *(rank, number, call.blocks, call.cubes, call.vectors),
            *(call.body, call.kernel, cube_kernel),
            *(contexts[0], contexts[1], memory.system_workspace(rank)),
        )

    @answers(messages.CoreLaunch)
    def _launch(self, call: messages.CoreLaunch, caller: Caller) -> Answer:
        stream = self._streams.get_or_default(call.stream, caller)
        rank, earlier = stream.device, self._tasks[stream.device]
        self._require_room(rank, call)
        if self.is_unawaited(rank) and earlier[-1].stream is not stream:
            raise CcuToolError(
                "ccutool does not model launches that are pending on two streams of one rank: "
                f"synchronise after {earlier[-1].step}"
            )
        kernel = self._world.sites.at(call.kernel).lines
        row = self._row(rank, len(earlier) + 1, call)
        task = LaunchTask(caller.step(), kernel[0].function if kernel else "a kernel", row)
        self._streams.submit(stream, task)
        earlier.append(task)
        self.count += 1
        self._outside.add_launch(task, self._world.machine.host(rank))
        self._world.has_work = True
        return None

    @answers(messages.LaunchEnded)
    def _ended(self, call: messages.LaunchEnded, caller: Caller) -> Answer:
        task = self._tasks[call.rank][call.number - 1]
        task.has_ended = True
        self.running -= 1
        self._world.machine.run.scheduler.fire(task.ended)
        return None

    def startable(self) -> list[LaunchTask]:
        """Return the launches that wait for nothing but their rank's earlier ones."""
        found = []
        for actor in self._world.batches.queues.actors():
            for task, _ in actor.tasks:
                if not isinstance(task, LaunchTask | EventRecordTask):
                    break
                if isinstance(task, LaunchTask) and not task.is_handed:
                    found.append(task)
        return found

    @answers(messages.CoreLaunches)
    def _hand_over(self, call: messages.CoreLaunches, caller: Caller) -> Answer:
        tasks = self.startable()
        for task in tasks:
            task.is_handed = True
            stream_clock = self._world.batches.queues.actor(task.stream).lane_clock
            self._outside.place_before(task.row.rank, task.row.number, stream_clock)
        self.running += len(tasks)
        return [task.row for task in tasks]
