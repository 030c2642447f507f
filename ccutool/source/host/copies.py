"""Answers ACL's asynchronous copies and fills."""

from ccutool.core import limits
from ccutool.core.errors import CcuToolError
from ccutool.core.wording import byte_size
from ccutool.sim.ccu.steps import CcuFault
from ccutool.source.host import messages
from ccutool.source.host.calls import Answer, Caller, answers
from ccutool.source.host.complaints import Misuse
from ccutool.source.host.memory import require_room
from ccutool.source.host.queues import StreamHandle
from ccutool.source.host.streams import Streams
from ccutool.source.host.tasks import CopyTask, DeviceSide, HostSide
from ccutool.source.host.world import HostWorld


class AsyncCopies:
    """Queues copies, whose ends may be on a device or in the program's own memory."""

    def __init__(self, world: HostWorld, streams: Streams) -> None:
        self._world, self._streams = world, streams
        self._downloads: list[CopyTask] = []  # into the program's own memory, and unfinished

    def _side(self, address: int, size: int) -> DeviceSide | HostSide:
        device = self._world.memory.owner(address)
        if device is None and size > limits.DATA_BYTES:
            limit = byte_size(limits.DATA_BYTES)
            raise CcuToolError(f"a task on {size:,} bytes of the host passes the limit of {limit}")
        if device is None:
            return HostSide(self._world.process, address)
        self._world.memory.holder(device, address, size)
        return DeviceSide(device, address)

    def _read_now_if_ready(self, source: HostSide, size: int) -> None:
        """Read a source now, as it may be on the stack, unless a task has yet to fill it."""
        queues = self._world.batches.queues
        self._downloads = [task for task in self._downloads if not queues.has_ended(task)]
        start, end = source.address, source.address + size
        if not any(t.to.address < end and start < t.to.address + t.size for t in self._downloads):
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
        self._streams.submit(stream, task)

    @answers(messages.AclrtMemcpyAsync)
    def _memcpy_async(self, call: messages.AclrtMemcpyAsync, caller: Caller) -> Answer:
        stream = self._streams.get_or_default(call.stream, caller)
        require_room(call.size, call.room)
        if call.size:
            to, source = self._side(call.to, call.size), self._side(call.source, call.size)
            self.copy(stream, CopyTask(caller.step(), to, source, call.size))
        return None

    @answers(messages.AclrtMemsetAsync)
    def _memset_async(self, call: messages.AclrtMemsetAsync, caller: Caller) -> Answer:
        stream = self._streams.get_or_default(call.stream, caller)
        require_room(call.size, call.room)
        if call.size:
            to = self._side(call.to, call.size)
            self.copy(stream, CopyTask(caller.step(), to, call.value, call.size))
        return None
