"""The other side of the thread in which all cores run: when it runs, and what it is given."""

from typing import NamedTuple

from ccutool.core import limits
from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import note
from ccutool.core.wording import byte_size
from ccutool.sim.ccu.stores import RangeAccess
from ccutool.sim.engine.result import Simulation
from ccutool.source.cores import messages
from ccutool.source.cores.hccl.bridge import areas_of
from ccutool.source.cores.hccl.memory import FrameworkMemory
from ccutool.source.cores.launches import RankLaunches
from ccutool.source.cores.messages import CoreSettings, GlobalBuffer
from ccutool.source.cores.outside import OutsideLog
from ccutool.source.cores.records import CoreRecords
from ccutool.source.cores.traces import CoreTraces
from ccutool.source.host.buffers import DeviceBuffer
from ccutool.source.host.calls import LATER, Answer, Caller, answers
from ccutool.source.host.streams import Streams
from ccutool.source.host.threads import ProgramThread
from ccutool.source.host.world import HostWorld


class CoreOptions(NamedTuple):
    """What the user has chosen about the cores."""

    arch: int
    auto_sync: bool | None  # None if it is not known whether the kernel is built with it
    seconds: int


class CoreDevice:
    """Runs the launches that the queues have reached. Each run ends when no core can move."""

    def __init__(self, world: HostWorld, streams: Streams, options: CoreOptions) -> None:
        self._world, self._options = world, options
        self.outside = OutsideLog()
        self.memory = FrameworkMemory(world)
        self.launches = RankLaunches(world, streams, self.outside, self.memory, options.arch)
        self.records = CoreRecords(world, self.outside, options.arch, options.auto_sync)
        self.traces = CoreTraces(world, self.records.sources)
        self.thread: ProgramThread | None = None
        self.exiting: tuple[ProgramThread, int] | None = None  # a thread, and its exit status
        self._is_settled = True
        self._has_history = False  # the checker holds accesses of launches
        if world.sites.has_kernels:
            world.batches.observer = self._observe

    def _observe(self, buffer: DeviceBuffer, access: RangeAccess) -> None:
        """Keep an access by a copy, or by a host that has work outstanding."""
        rank = access.touch.actor.rank or 0
        if self._world.batches.is_active(rank) or self.launches.is_unawaited(rank):
            self.outside.add(buffer, access)

    @property
    def is_idle(self) -> bool:
        return self.thread is not None and self.thread.is_waiting

    @property
    def is_unsettled(self) -> bool:
        """Whether cores wait that might yet move by themselves."""
        return bool(self.launches.running) and not self._is_settled

    def has_work(self, host_can_move: bool) -> bool:
        """Return whether to run now. Making sure of a deadlock is slow, so hosts go first."""
        is_due = self.is_unsettled and not host_can_move
        has_news = (self._has_history and self.outside.untold) or self.launches.startable()
        return bool(is_due or has_news) and not self.records.has_stopped

    def start(self) -> None:
        assert self.thread is not None
        settings = CoreSettings(
            self._options.arch,
            self._world.devices,
            self._options.auto_sync is not False,
            self._options.seconds,
            limits.RUN_CORES_BYTES,
            self.traces.room,
            not self._has_history,
            bool(self._world.allowances),
        )
        self._has_history = True
        self.records.begin_run(self.thread.id)
        self._world.threads.release(self.thread, 0, *settings)

    def add_to(self, result: Simulation, is_stuck: bool) -> None:
        """Add the cores' findings to a result that has their deadlock, if they have one.

        Unless the run `is_stuck`, an error has kept the hosts from going on.
        """
        launches = self.launches
        if not launches.count:
            return
        records = self.records
        found = [*records.findings(), *records.hccl.findings()]
        # As in a scenario, a hang's cause comes before the calls that were refused on the way.
        refused = [
            each
            for each in found
            if is_stuck and each.code == Code.REFUSED_CALL and each.slot is not None
        ]
        found = [each for each in found if not any(each is other for other in refused)]
        # After an error the data may be wrong, and no host was let go on.
        has_error = any(finding.is_error for finding in found)
        for stall in [finding for _, finding in records.stalls()] if has_error else records.effects:
            stall.consequence = True
        result.findings += refused
        result.areas = areas_of(records.final_queues)
        if self._world.machine.describes and not self.traces.room:
            text = f"The timeline has only the first {limits.RUN_CORE_STEPS:,} instructions"
            found.append(note(Code.NOT_CHECKED, text, advice="Use smaller sizes."))
        result.findings[:0] = found
        result.schedules = 2 if launches.cores > 1 else 1
        result.extra["cores"] = {
            "arch": self._options.arch,
            "launches": launches.count,
            "count": launches.cores,
        }
        if not self._world.machine.describes:
            result.spans = []  # a launch is one step of its stream, which shows nothing

    def end_batch(self) -> None:
        """Forget all accesses, if every host has synchronised with all its launches."""
        if not any(map(self.launches.is_unawaited, range(self._world.devices))):
            self.outside.forget()
            self._has_history = False

    @answers(messages.CoresIdle)
    def _idle(self, call: messages.CoresIdle, caller: Caller) -> Answer:
        self.thread, self._is_settled = caller.thread, bool(call.is_settled)
        self.thread.is_waiting = True
        self.records.end_run(has_ended=not self.launches.running)
        return LATER

    @answers(messages.CoreBuffers)
    def _buffers(self, call: messages.CoreBuffers, caller: Caller) -> Answer:
        # One that was freed under a queued launch stays, so that the race can be named.
        touches = self.outside.touches.values()
        freed = [touch.buffer for touch in touches if touch.frees]
        live = [buffer for own in self._world.memory.buffers for buffer in own.values()]
        self.records.sources.set_buffers({*live, *(touch.buffer for touch in touches)})
        unmapped = {*freed, *self.memory.take_new()}
        return [
            GlobalBuffer(each.address, each.size, each in unmapped, bool(each.watcher))
            for each in (*live, *freed)
        ]

    @answers(messages.ProgramExiting)
    def _exiting(self, call: messages.ProgramExiting, caller: Caller) -> Answer:
        self.exiting = (caller.thread, call.status)
        caller.thread.is_waiting = True
        return LATER

    @answers(messages.OutOfCoreMemory)
    def _out_of_memory(self, call: messages.OutOfCoreMemory, caller: Caller) -> Answer:
        raise CcuToolError(
            f"checking these launches passes the limit of {byte_size(limits.RUN_CORES_BYTES)} of "
            "memory: use smaller sizes, or synchronise more often"
        )

    @answers(messages.NoSecondSchedule)
    def _no_second_schedule(self, call: messages.NoSecondSchedule, caller: Caller) -> Answer:
        raise CcuToolError(
            "the process for the second schedule was lost, perhaps for lack of memory"
        )
