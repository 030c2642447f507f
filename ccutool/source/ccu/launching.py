"""A registered kernel, and the task that runs it on a stream."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ccutool.core.codes import Code
from ccutool.sim.ccu.accesses import CcuAccess
from ccutool.sim.ccu.lanes import Tick
from ccutool.sim.ccu.mission import Mission
from ccutool.sim.ccu.steps import CcuFault, RankProgram, vendor_tasks
from ccutool.sim.engine.scheduler import Body, Wait
from ccutool.source.ccu.assembling import LoweredKernel
from ccutool.source.ccu.pools import Round
from ccutool.source.host.channels import ChannelHandle
from ccutool.source.host.handles import HandleObject
from ccutool.source.host.queues import CCU, QueuedTask, StreamActor
from ccutool.source.host.steps import HostStep


@dataclass
class KernelRun:
    """One launch of a kernel that has started."""

    start: CcuAccess
    end: Tick | None = None


@dataclass
class SharedRegisters:
    """One die of an instance, whose rounds use the same registers on a device."""

    latest: dict[tuple[Round, StreamActor], KernelRun] = field(default_factory=dict)

    def start(self, round_: Round, actor: StreamActor) -> KernelRun:
        """Note a launch, and warn if one of another round is not ordered before it."""
        run, reporter = KernelRun(actor.touch()), actor.machine.reporter
        for key, other in list(self.latest.items()):
            is_before = other.end is not None and actor.lane_clock.knows(other.end)
            if key[0] is not round_ and not is_before:
                text = (
                    f"{reporter.name(run.start)} and {reporter.name(other.start)} can run at once. "
                    "Their kernels are of two rounds of one instance, which share registers"
                )
                reporter.warn(Code.ROUNDS_OVERLAP, [run.start, other.start], text)
        self.latest[round_, actor] = run
        return run


@dataclass(eq=False)
class KernelHandle(HandleObject):
    """A kernel that has been recorded and lowered."""

    noun = "a kernel"

    lowered: LoweredKernel
    program: RankProgram  # with no tasks
    round: Round
    channels: Sequence[ChannelHandle]
    shared: SharedRegisters


class KernelTask(QueuedTask):
    """One launch of a kernel. A mission runs it, as a part of the stream."""

    engine = CCU

    def __init__(
        self, step: HostStep, kernel: KernelHandle, words: Sequence[int], first: int
    ) -> None:
        """`first` is the index of its first device task among its rank's."""
        super().__init__(step)
        self.kernel = kernel
        self.parts = dict(enumerate(vendor_tasks(kernel.lowered.code, words), first))

    def _require_handles(self) -> None:
        for used in (self.kernel, *self.kernel.channels):
            if step := used.ended_by:
                text = f"{step} destroys {used.noun} of this launch, and has not waited for it"
                raise CcuFault(Code.HOST_RACE, text)

    def run(self, actor: StreamActor) -> Body:
        kernel = self.kernel
        if not actor.queues.is_relaunch:
            self._require_handles()
        if actor.engine is None:
            actor.engine = Mission(actor.machine, kernel.program, actor.lane_clock, actor.name)
        mission = actor.engine
        assert isinstance(mission, Mission)
        shared = SharedRegisters() if actor.queues.is_relaunch else kernel.shared
        run = shared.start(kernel.round, actor)
        mission.time = actor.time
        mission.start(kernel.program, self.parts)
        yield Wait(mission.ended, lambda: mission.finished, lambda: None)
        run.end = actor.lane_clock.now
