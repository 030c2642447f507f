"""Answers ACL's copies and fills, which act at once or as tasks."""

from ccutool.core import limits
from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.core.wording import byte_size
from ccutool.sim.ccu.steps import CcuFault
from ccutool.source.host import messages
from ccutool.source.host.calls import Answer, Caller, answers, refusal
from ccutool.source.host.complaints import Misuse
from ccutool.source.host.queues import StreamHandle
from ccutool.source.host.streams import Streams
from ccutool.source.host.tasks import CopyTask, DeviceSide, HostSide
from ccutool.source.host.world import HostWorld


def _require_room(size: int, room: int) -> None:
    if size > room:
        raise refusal(f"it writes {size} bytes, and says there is room for {room}")


class HostCopies:
    """Checks and queues copies, whose ends may be on a device or in the program's own memory."""

    def __init__(self, world: HostWorld, streams: Streams) -> None:
        self._world, self._streams = world, streams
        self._downloads: list[CopyTask] = []  # into the program's own memory

    def _side(self, address: int, size: int) -> DeviceSide | HostSide:
        device = self._world.memory.owner(address)
        if device is None and size > limits.DATA_BYTES:
            limit = byte_size(limits.DATA_BYTES)
            raise CcuToolError(f"a task on {size:,} bytes of the host passes the limit of {limit}")
        if device is None:
            return HostSide(self._world.process, address)
        self._world.memory.holder(device, address, size)
        return DeviceSide(device, address)

    def _download_into(self, start: int, size: int) -> CopyTask | None:
        """Return a copy into this range of the program's memory that its host has not awaited."""
        self._downloads = [t for t in self._downloads if not self._world.batches.is_awaited(t)]
        for task in self._downloads:
            if task.to.address < start + size and start < task.to.address + task.size:
                return task
        return None

    def _touch(self, address: int, size: int, verb: str, caller: Caller) -> None:
        """Check the host's own access, to a device's memory or to the program's."""
        if size and (task := self._download_into(address, size)):
            text = (
                f"{caller.message.title()} {verb} host memory that {task.step} writes: the host "
                "has not synchronised with that task"
            )
            raise Misuse(Code.HOST_RACE, text, task.step.statement.site)
        self._world.memory.touch(address, size, verb != "reads", caller.step())

    def _read_now_if_ready(self, source: HostSide, size: int) -> None:
        """Read a source now, as it may be on the stack, unless a task has yet to fill it."""
        if not self._download_into(source.address, size):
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
        _require_room(call.size, call.room)
        if call.size:
            to, source = self._side(call.to, call.size), self._side(call.source, call.size)
            self.copy(stream, CopyTask(caller.step(), to, source, call.size))
        return None

    @answers(messages.AclrtMemsetAsync)
    def _memset_async(self, call: messages.AclrtMemsetAsync, caller: Caller) -> Answer:
        stream = self._streams.get_or_default(call.stream, caller)
        _require_room(call.size, call.room)
        if call.size:
            to = self._side(call.to, call.size)
            self.copy(stream, CopyTask(caller.step(), to, call.value, call.size))
        return None

    @answers(messages.AclrtMemcpy)
    def _memcpy(self, call: messages.AclrtMemcpy, caller: Caller) -> Answer:
        _require_room(call.size, call.room)
        self._touch(call.source, call.size, "reads", caller)
        self._touch(call.to, call.size, "writes", caller)
        return None

    @answers(messages.AclrtMemset)
    def _memset(self, call: messages.AclrtMemset, caller: Caller) -> Answer:
        _require_room(call.size, call.room)
        self._touch(call.to, call.size, "writes", caller)
        return None

    @answers(messages.AclrtFreeHost)
    def _free_host(self, call: messages.AclrtFreeHost, caller: Caller) -> Answer:
        self._touch(call.address, call.size, "frees", caller)
        return None
