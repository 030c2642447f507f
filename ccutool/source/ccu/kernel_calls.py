"""Answers the calls that record, register and launch kernels."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from ccutool.core.catalog import code_tables
from ccutool.core.codes import Code
from ccutool.core.wording import counted, quote
from ccutool.formats.ccu import isa
from ccutool.formats.ccu.isa import Space
from ccutool.sim.ccu.steps import RankProgram, default_xn_base
from ccutool.source.build.sites import Site
from ccutool.source.ccu import messages
from ccutool.source.ccu.instances import require_die
from ccutool.source.ccu.launching import KernelHandle, KernelTask, SharedRegisters
from ccutool.source.ccu.lowering import Lowering
from ccutool.source.ccu.pools import InstanceHandle, Resource, Round, Sizes, TagUse
from ccutool.source.ccu.registers import FIELD_IDS, DeviceRegisters
from ccutool.source.ccu.resources import KernelResources, die_of_channels
from ccutool.source.ccu.statements import CcuNewObjects, CcuNewPair, KernelMessage
from ccutool.source.host.calls import (
    E_PARA,
    E_UNAVAIL,
    Answer,
    Caller,
    CallFailed,
    answers,
    refusal,
    text_of,
)
from ccutool.source.host.comm_threads import CommThreads
from ccutool.source.host.complaints import Misuse, Stop
from ccutool.source.host.queues import StreamHandle
from ccutool.source.host.steps import CppStatement
from ccutool.source.host.streams import Streams
from ccutool.source.host.world import HostWorld

_MOST_STATEMENTS = 200_000


@dataclass
class Recording:
    """A kernel whose body is running, and where it is to go."""

    device: int
    function: int
    round: Round
    instance: InstanceHandle | None
    die: int | None  # None for that of its channels
    statements: list[KernelMessage] = field(default_factory=list)


def _result_name(number: int) -> str:
    names = (name for name, entry in code_tables()["ccu"].items() if entry["number"] == number)
    return next(names, str(number))


class KernelCalls:
    """Every device's kernels."""

    def __init__(
        self, world: HostWorld, streams: Streams, threads: CommThreads, default_sizes: Sizes
    ) -> None:
        self._world, self._handles = world, world.handles
        self._streams, self._threads = streams, threads
        self._default_sizes = default_sizes
        self.registers = [
            DeviceRegisters(device, world.devices, naming)
            for device, naming in enumerate(world.namings)
        ]
        for device in range(world.devices):
            world.machine.open_window(device, 0, default_xn_base(0))
        self.kernels: list[KernelHandle] = []
        self.launched: dict[KernelHandle, None] = {}
        self.recordings: dict[int, Recording] = {}  # by thread
        self._lone_tags: dict[int, dict[bytes, TagUse]] = defaultdict(dict)  # by device
        self._shared: dict[tuple[InstanceHandle, int], SharedRegisters] = defaultdict(
            SharedRegisters
        )
        self._device_tasks: Counter[int] = Counter()
        self._statements: dict[tuple[type, bytes, bytes], CppStatement] = {}

    def statement(self, message: KernelMessage) -> None:
        recording = self.recordings.get(message.sender)
        if recording is None:
            is_new = isinstance(message, CcuNewObjects | CcuNewPair)
            what = "object is made" if is_new else "statement runs"
            raise Misuse(Code.OUTSIDE_KERNEL, f"this {what} while no kernel is being recorded")
        recording.statements.append(message)
        if len(recording.statements) > _MOST_STATEMENTS:
            text = (
                f"the kernel has passed {_MOST_STATEMENTS:,} statements, far more than a die holds"
            )
            raise Stop(Code.TOO_MANY_RESOURCES, text)

    def _begin(self, recording: Recording, caller: Caller) -> None:
        if caller.thread.id in self.recordings:
            raise Stop(Code.BAD_HOST_CALL, "another kernel is being recorded")
        self.recordings[caller.thread.id] = recording

    def begin_alone(
        self,
        device: int,
        function: int,
        caller: Caller,
        instance: InstanceHandle | None = None,
        die: int | None = None,
    ) -> None:
        """Begin to record a kernel that has a default pool to itself, and its device's tags."""
        sizes = (self._default_sizes, self._default_sizes)
        round_ = Round(sizes, caller.site, self._lone_tags[device], is_open=False)
        self._begin(Recording(device, function, round_, instance, die), caller)

    def start_of(self, function: int) -> CppStatement:
        site = self._world.sites.at(function)
        return CppStatement(site.lines[0].function if site.lines else f"{function:#x}", site)

    def _statement_of(self, message: KernelMessage, registration: bytes) -> CppStatement:
        """Return a message's statement. Its site leaves out the frames of the registration."""
        key = (type(message), message.stack, registration)
        if key not in self._statements:
            lines, outside = (self._world.sites.of(each).lines for each in key[1:])
            callers = tuple(line for line in lines[1:] if line not in outside)
            self._statements[key] = CppStatement(message.title(), Site(lines[:1] + callers))
        return self._statements[key]

    def _resources(self, recording: Recording) -> KernelResources:
        die = recording.die
        if die is None:
            used = (getattr(each, "channel", 0) for each in recording.statements)
            die = die_of_channels(self._handles, filter(None, used))
        return KernelResources(
            self.registers, recording.device, die, recording.round, self._handles
        )

    def _keep(self, recording: Recording, lowering: Lowering, caller: Caller) -> KernelHandle:
        resources, device, instance = lowering.resources, recording.device, recording.instance
        lowered = lowering.finish(caller.site)
        if lowered is None:
            raise CallFailed(E_UNAVAIL if Code.TOO_MANY_RESOURCES in lowering.faults else E_PARA)
        shared = SharedRegisters()
        if instance:
            instance.instructions[resources.die] += len(lowered.steps)
            if (total := instance.instructions[resources.die]) > isa.INSTRUCTIONS:
                text = f"this makes {total:,} instructions, and a die holds {isa.INSTRUCTIONS:,}"
                raise Misuse(Code.TOO_MANY_RESOURCES, text)
            if recording.round is instance.round:
                shared = self._shared[instance, resources.die]
        counts = {
            Space.X: FIELD_IDS,
            Space.CKE: FIELD_IDS,
            Space.MS: resources.registers.next[Space.MS],
        }
        self._world.machine.die(device, 0).grow(counts)
        program = RankProgram(
            device, 0, lowered.steps, [], default_xn_base(0), resources.registers.routes
        )
        program.most_loops = lowering.most_loops
        kernel = KernelHandle(device, lowered, program, recording.round, resources.channels, shared)
        self.kernels.append(kernel)
        return self._handles.add(kernel, *filter(None, [instance]))

    @answers(messages.KernelRecorded)
    def _lower(self, call: messages.KernelRecorded, caller: Caller) -> Answer:
        recording = self.recordings.pop(call.sender)
        resources, start = self._resources(recording), self.start_of(recording.function)
        resources.charge(Resource.CCU_THREAD, 1)
        lowering = Lowering(resources, start, self._world.complaints)
        for each in recording.statements:
            lowering.add(each, self._statement_of(each, call.stack))
        if call.result:
            text = f"{start.name} returned {_result_name(call.result)} while it was recorded"
            raise Misuse(Code.KERNEL_RETURNED, text, start.site)
        return self._keep(recording, lowering, caller).handle

    @answers(messages.IndexOutsideArray)
    def _refuse_index(self, call: messages.IndexOutsideArray, caller: Caller) -> Answer:
        raise Stop(Code.BAD_ARGUMENT, f"index {call.index} is outside an Array of {call.size}")

    def _open_round(self, instance: InstanceHandle) -> Round:
        if instance.round is None or not instance.round.is_open:
            raise refusal(
                "no round is open on its instance: call HcommCcuKernelRegisterStart first"
            )
        return instance.round

    @answers(messages.HcommCcuKernelRegisterStart)
    def _start_round(self, call: messages.HcommCcuKernelRegisterStart, caller: Caller) -> Answer:
        instance = self._handles.get(InstanceHandle, call.instance, caller)
        if instance.round and instance.round.is_open:
            start = instance.round.start
            raise refusal(f"the round that was started at {start} has not been ended", start)
        instance.round = Round(instance.sizes, caller.site)
        return None

    @answers(messages.HcommCcuKernelRegister)
    def _register(self, call: messages.HcommCcuKernelRegister, caller: Caller) -> Answer:
        instance = self._handles.get(InstanceHandle, call.instance, caller)
        round_ = self._open_round(instance)
        if call.pointers > 1:
            raise refusal(f"a kernel takes one pointer or none, not {call.pointers}")
        if not instance.is_default:
            require_die(call.die)
        die = None if instance.is_default else call.die
        self._begin(Recording(instance.device, call.function, round_, instance, die), caller)
        return None

    @answers(messages.HcommCcuKernelRegisterEnd)
    def _end_round(self, call: messages.HcommCcuKernelRegisterEnd, caller: Caller) -> Answer:
        instance = self._handles.get(InstanceHandle, call.instance, caller)
        round_ = self._open_round(instance)
        round_.is_open = False
        if instance.device in self._world.complaints.failed_ranks:  # a kernel may be missing
            return None
        for tag, use in round_.tags.items():
            if use.recorded_at is not None and use.waiters != 1:
                text = (
                    f"the tag {quote(text_of(tag))} is recorded at {use.recorded_at}, so one "
                    f"kernel of the round must wait for it, and {use.waiters} do"
                )
                raise refusal(text, use.recorded_at)
        return None

    @answers(messages.HcommCcuGetTaskArgsNum)
    def _argument_count(self, call: messages.HcommCcuGetTaskArgsNum, caller: Caller) -> Answer:
        return self._handles.get(KernelHandle, call.kernel, caller).lowered.arg_count

    def launch(
        self, stream: StreamHandle, handle: int, words: Sequence[int], caller: Caller
    ) -> None:
        kernel = self._handles.get(KernelHandle, handle, caller)
        kernel.require_on(stream.device)
        name, arg_count = kernel.lowered.name, kernel.lowered.arg_count
        if kernel.round.is_open:
            text = f"the round of {name} has not been ended: call HcommCcuKernelRegisterEnd first"
            raise refusal(text, kernel.round.start)
        for channel in kernel.channels:
            channel.require_alive()
        if len(words) != arg_count:
            text = f"{name} loads {counted(arg_count, 'argument')}, and {len(words)} are given"
            raise Misuse(Code.ARGUMENT_COUNT, text)
        if not self._world.batches.has_begun(stream.device):
            self._device_tasks[stream.device] = 0
        task = KernelTask(caller.step(), kernel, words, self._device_tasks[stream.device])
        self._device_tasks[stream.device] += len(task.parts)
        self.launched[kernel], self._world.has_work = None, True
        self._world.reduced_dtypes |= kernel.lowered.reduced_dtypes
        self._streams.submit(stream, task)

    @answers(messages.HcommCcuKernelLaunch)
    def _launch(self, call: messages.HcommCcuKernelLaunch, caller: Caller) -> Answer:
        self.launch(self._threads.get(call.thread, caller).stream, call.kernel, call.words, caller)
        return None
