"""Answers ACL's calls on streams and events."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from ccutool.sim.ccu.steps import CcuFault
from ccutool.source.host import messages
from ccutool.source.host.batches import HostWait
from ccutool.source.host.calls import LATER, Answer, Caller, answers
from ccutool.source.host.complaints import Misuse
from ccutool.source.host.handles import Held
from ccutool.source.host.memory import require_room
from ccutool.source.host.queues import QueuedTask, StreamHandle
from ccutool.source.host.tasks import CopyTask, DeviceSide, EventRecordTask, EventWaitTask, HostSide
from ccutool.source.host.world import HostWorld


@dataclass(eq=False)
class EventHandle(Held):
    """An event, which stands for its latest record."""

    noun = "an event"

    record: EventRecordTask | None = None


class Streams:
    """Every device's streams and events."""

    def __init__(self, world: HostWorld) -> None:
        self._world, self._handles = world, world.handles
        self._streams: dict[int, list[StreamHandle]] = defaultdict(list)
        self._defaults: dict[int, StreamHandle] = {}
        self._downloads: list[CopyTask] = []  # into the program's own memory, and unfinished

    def create(self, device: int, kind: str = "stream") -> StreamHandle:
        own = self._streams[device]
        name = f"{kind}{len(own)}" if own else ""
        own.append(self._handles.add(StreamHandle(device, len(own), name)))
        return own[-1]

    def get(self, handle: int, caller: Caller) -> StreamHandle:
        return self._handles.get(StreamHandle, handle, caller)

    def _get_or_default(self, handle: int, caller: Caller) -> StreamHandle:
        """Return a stream. To ACL, null is the device's default one."""
        if handle:
            return self.get(handle, caller)
        if caller.device not in self._defaults:
            self._defaults[caller.device] = self.create(caller.device)
        return self._defaults[caller.device]

    def submit(self, stream: StreamHandle, task: QueuedTask) -> None:
        task.stream = stream
        self._world.batches.submit(task)

    def _wait(self, device: int, tasks: Sequence[QueuedTask | None], caller: Caller) -> Answer:
        release = partial(self._world.threads.release, caller.thread)
        caller.thread.is_waiting = True
        self._world.batches.synchronize(HostWait(device, [t for t in tasks if t], release))
        return LATER

    def synchronize(self, stream: StreamHandle, caller: Caller) -> Answer:
        return self._wait(stream.device, [stream.last], caller)

    @answers(messages.AclrtCreateStream)
    def _create_stream(self, call: messages.AclrtCreateStream, caller: Caller) -> Answer:
        return self.create(caller.device).handle

    @answers(messages.AclrtDestroyStream)
    def _destroy_stream(self, call: messages.AclrtDestroyStream, caller: Caller) -> Answer:
        stream = self.get(call.stream, caller)
        stream.end(caller.step())
        return self.synchronize(stream, caller)

    @answers(messages.AclrtSynchronizeStream)
    def _synchronize_stream(self, call: messages.AclrtSynchronizeStream, caller: Caller) -> Answer:
        return self.synchronize(self._get_or_default(call.stream, caller), caller)

    @answers(messages.AclrtSynchronizeDevice)
    def _synchronize_device(self, call: messages.AclrtSynchronizeDevice, caller: Caller) -> Answer:
        lasts = [stream.last for stream in self._streams[caller.device]]
        return self._wait(caller.device, lasts, caller)

    @answers(messages.AclrtCreateEvent)
    def _create_event(self, call: messages.AclrtCreateEvent, caller: Caller) -> Answer:
        return self._handles.add(EventHandle(caller.device)).handle

    @answers(messages.AclrtDestroyEvent)
    def _destroy_event(self, call: messages.AclrtDestroyEvent, caller: Caller) -> Answer:
        self._handles.get(EventHandle, call.event, caller).end(caller.step())
        return None

    @answers(messages.AclrtRecordEvent)
    def _record_event(self, call: messages.AclrtRecordEvent, caller: Caller) -> Answer:
        stream = self._get_or_default(call.stream, caller)
        event = self._handles.get(EventHandle, call.event, caller)
        event.require_on(stream.device)
        event.record = EventRecordTask(caller.step())
        self.submit(stream, event.record)
        return None

    @answers(messages.AclrtStreamWaitEvent)
    def _wait_for_event(self, call: messages.AclrtStreamWaitEvent, caller: Caller) -> Answer:
        stream = self._get_or_default(call.stream, caller)
        event = self._handles.get(EventHandle, call.event, caller)
        event.require_on(stream.device)
        if event.record:
            self.submit(stream, EventWaitTask(caller.step(), event.record))
        return None

    @answers(messages.AclrtSynchronizeEvent)
    def _synchronize_event(self, call: messages.AclrtSynchronizeEvent, caller: Caller) -> Answer:
        event = self._handles.get(EventHandle, call.event, caller)
        return self._wait(event.device, [event.record], caller)

    def _side(self, address: int, size: int) -> DeviceSide | HostSide:
        device = self._world.memory.owner(address)
        if device is None:
            return HostSide(self._world.process, address)
        self._world.memory.holder(device, address, size)
        return DeviceSide(device, address)

    def _read_now_if_ready(self, source: HostSide, size: int) -> None:
        """Read a source now, as it may be on the stack, unless a task has yet to fill it."""
        queues = self._world.batches.queues
        self._downloads = [task for task in self._downloads if not queues.has_ended(task)]
        distances = ((task.to.address - source.address, task.size) for task in self._downloads)
        if not any(-their_size < distance < size for distance, their_size in distances):
            try:
                source.read(size)
            except CcuFault as fault:
                raise Misuse(fault.code, fault.text) from None

    def copy(self, stream: StreamHandle, task: CopyTask) -> None:
        self._world.has_work = True
        if isinstance(task.source, HostSide):
            self._read_now_if_ready(task.source, task.size)
        if isinstance(task.to, HostSide):
            self._downloads.append(task)
        self.submit(stream, task)

    @answers(messages.AclrtMemcpyAsync)
    def _memcpy_async(self, call: messages.AclrtMemcpyAsync, caller: Caller) -> Answer:
        stream = self._get_or_default(call.stream, caller)
        require_room(call.size, call.room)
        if call.size:
            to, source = self._side(call.to, call.size), self._side(call.source, call.size)
            self.copy(stream, CopyTask(caller.step(), to, source, call.size))
        return None

    @answers(messages.AclrtMemsetAsync)
    def _memset_async(self, call: messages.AclrtMemsetAsync, caller: Caller) -> Answer:
        stream = self._get_or_default(call.stream, caller)
        require_room(call.size, call.room)
        if call.size:
            to = self._side(call.to, call.size)
            self.copy(stream, CopyTask(caller.step(), to, call.value, call.size))
        return None
