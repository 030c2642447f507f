"""Answers ACL's calls on streams and events."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from ccutool.source.host import messages
from ccutool.source.host.batches import HostWait
from ccutool.source.host.calls import LATER, Answer, Caller, answers
from ccutool.source.host.handles import HandleObject
from ccutool.source.host.queues import QueuedTask, StreamHandle
from ccutool.source.host.tasks import EventRecordTask, EventWaitTask
from ccutool.source.host.world import HostWorld


@dataclass(eq=False)
class EventHandle(HandleObject):
    """An event, which stands for its latest record."""

    noun = "an event"

    record: EventRecordTask | None = None


class Streams:
    """Every device's streams and events."""

    def __init__(self, world: HostWorld) -> None:
        self._world, self._handles = world, world.handles
        self._streams: dict[int, list[StreamHandle]] = defaultdict(list)
        self._defaults: dict[int, StreamHandle] = {}

    def create(self, device: int, kind: str = "stream") -> StreamHandle:
        own = self._streams[device]
        name = f"{kind}{len(own)}" if own else ""
        own.append(self._handles.add(StreamHandle(device, len(own), name)))
        return own[-1]

    def get(self, handle: int, caller: Caller) -> StreamHandle:
        return self._handles.get(StreamHandle, handle, caller)

    def get_or_default(self, handle: int, caller: Caller) -> StreamHandle:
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
        return self.synchronize(self.get_or_default(call.stream, caller), caller)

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
        stream = self.get_or_default(call.stream, caller)
        event = self._handles.get(EventHandle, call.event, caller)
        event.require_on(stream.device)
        event.record = EventRecordTask(caller.step())
        self.submit(stream, event.record)
        return None

    @answers(messages.AclrtStreamWaitEvent)
    def _wait_for_event(self, call: messages.AclrtStreamWaitEvent, caller: Caller) -> Answer:
        stream = self.get_or_default(call.stream, caller)
        event = self._handles.get(EventHandle, call.event, caller)
        event.require_on(stream.device)
        if event.record:
            self.submit(stream, EventWaitTask(caller.step(), event.record))
        return None

    @answers(messages.AclrtSynchronizeEvent)
    def _synchronize_event(self, call: messages.AclrtSynchronizeEvent, caller: Caller) -> Answer:
        event = self._handles.get(EventHandle, call.event, caller)
        return self._wait(event.device, [event.record], caller)
