"""Communication threads: streams with notifies, and the tasks that a host queues on them."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from ccutool.core.wording import counted, joined
from ccutool.formats.ccu.isa import Space
from ccutool.formats.enums import DTYPE, ELEMENT_BYTES, OP
from ccutool.source.host import messages
from ccutool.source.host.calls import Answer, Caller, answers, refusal
from ccutool.source.host.channels import CCU_ENGINE
from ccutool.source.host.communicators import CommHandle, Communicators
from ccutool.source.host.copies import HostCopies
from ccutool.source.host.handles import HandleObject
from ccutool.source.host.naming import FIRST_NOTIFY, IdOrigin
from ccutool.source.host.queues import StreamHandle
from ccutool.source.host.streams import Streams
from ccutool.source.host.tasks import CopyTask, DeviceSide, NotifyRecordTask, NotifyWaitTask
from ccutool.source.host.world import HostWorld

_ENGINES_WITH_THREADS = (0, 1, 2, 3, CCU_ENGINE)  # CPU and AICPU, each also as _TS
_MOST_THREADS, _MOST_NOTIFIES = 1000, 1 << 16
_REDUCED_DTYPES = ("int8", "int16", "int32", "fp16", "fp32", "bfp16")
_REDUCING_OPS = ("sum", "max", "min")


@dataclass(eq=False)
class ThreadHandle(HandleObject):
    """A communication thread."""

    noun = "a thread"

    stream: StreamHandle
    first_flag: int
    notifies: int = 0

    def flag(self, notify: int) -> int:
        if notify >= self.notifies:
            has = counted(self.notifies, "notify", "notifies")
            raise refusal(f"it uses notify {notify} of a thread that has {has}")
        return self.first_flag + notify


class CommThreads:
    """The threads of every communicator. Asking again gives the same ones."""

    def __init__(
        self, world: HostWorld, communicators: Communicators, streams: Streams, copies: HostCopies
    ) -> None:
        self._copies = copies
        self._world, self._communicators, self._streams = world, communicators, streams
        self._on_streams: dict[tuple[CommHandle, StreamHandle], ThreadHandle] = {}
        self._own: dict[tuple[CommHandle, int], list[ThreadHandle]] = defaultdict(list)  # by engine
        self._made: Counter[int] = Counter()

    def get(self, handle: int, caller: Caller) -> ThreadHandle:
        return self._world.handles.get(ThreadHandle, handle, caller)

    def _create(self, comm: CommHandle, stream: StreamHandle, name: str) -> ThreadHandle:
        first_flag = FIRST_NOTIFY + self._made[comm.device] * _MOST_NOTIFIES
        self._made[comm.device] += 1
        origin = IdOrigin(first_flag, _MOST_NOTIFIES, name, "notify {} of")
        self._world.namings[comm.device].add(Space.CKE, origin)
        return self._world.handles.add(ThreadHandle(comm.device, stream, first_flag), comm, stream)

    def _check(self, engine: int, notifies: int) -> None:
        if engine not in _ENGINES_WITH_THREADS:
            raise refusal("that engine has no threads")
        if notifies > _MOST_NOTIFIES:
            raise refusal(f"it asks for {notifies:,} notifies")

    @answers(messages.HcclThreadAcquireWithStream)
    def _on_stream(self, call: messages.HcclThreadAcquireWithStream, caller: Caller) -> Answer:
        comm, stream = self._communicators.get(call, caller), self._streams.get(call.stream, caller)
        stream.require_on(comm.device)
        self._check(call.engine, call.notifies)
        if (comm, stream) not in self._on_streams:
            name = f"the thread acquired at {caller.site}"
            self._on_streams[comm, stream] = self._create(comm, stream, name)
        thread = self._on_streams[comm, stream]
        thread.notifies = max(thread.notifies, call.notifies)
        return thread.handle

    @answers(messages.HcclThreadAcquire)
    def _acquire(self, call: messages.HcclThreadAcquire, caller: Caller) -> Answer:
        comm = self._communicators.get(call, caller)
        self._check(call.engine, call.notifies)
        if not 0 < call.count <= _MOST_THREADS:
            raise refusal(f"it asks for {call.count:,} threads, not 1 to {_MOST_THREADS:,}")
        own = self._own[comm, call.engine]
        while len(own) < call.count:
            stream = self._streams.create(comm.device, "thread")
            name = f"{stream.name or 'the thread'} (acquired at {caller.site})"
            own.append(self._create(comm, stream, name))
        for thread in own[: call.count]:
            thread.notifies = max(thread.notifies, call.notifies)
        return [thread.handle for thread in own[: call.count]]

    @answers(messages.HcommThreadNotifyRecordOnThread)
    def _record(self, call: messages.HcommThreadNotifyRecordOnThread, caller: Caller) -> Answer:
        thread, target = self.get(call.thread, caller), self.get(call.target, caller)
        target.require_on(thread.device)
        self._streams.submit(
            thread.stream, NotifyRecordTask(caller.step(), target.flag(call.notify))
        )
        return None

    @answers(messages.HcommThreadNotifyWaitOnThread)
    def _wait(self, call: messages.HcommThreadNotifyWaitOnThread, caller: Caller) -> Answer:
        thread = self.get(call.thread, caller)
        siblings = range(thread.first_flag, thread.first_flag + thread.notifies)
        task = NotifyWaitTask(caller.step(), thread.flag(call.notify), siblings)
        self._streams.submit(thread.stream, task)
        return None

    def _side(self, thread: ThreadHandle, address: int, size: int) -> DeviceSide:
        self._world.memory.holder(thread.device, address, size)
        return DeviceSide(thread.device, address)

    @answers(messages.HcommLocalCopyOnThread)
    def _copy(self, call: messages.HcommLocalCopyOnThread, caller: Caller) -> Answer:
        thread = self.get(call.thread, caller)
        self._world.has_work = True
        if call.size and call.to != call.source:  # the vendor skips the rest
            to, source = (self._side(thread, at, call.size) for at in (call.to, call.source))
            self._copies.copy(thread.stream, CopyTask(caller.step(), to, source, call.size))
        return None

    @answers(messages.HcommLocalReduceOnThread)
    def _reduce(self, call: messages.HcommLocalReduceOnThread, caller: Caller) -> Answer:
        thread = self.get(call.thread, caller)
        dtype, op = str(DTYPE.name(call.dtype) or call.dtype), str(OP.name(call.op) or call.op)
        if dtype not in _REDUCED_DTYPES:
            raise refusal(f"its type is {dtype}, not one of {joined(_REDUCED_DTYPES, 6)}")
        if op not in _REDUCING_OPS:
            raise refusal(f"its op is {op}, not sum, max or min")
        if size := call.count * ELEMENT_BYTES[call.dtype]:
            to, source = (self._side(thread, at, size) for at in (call.to, call.source))
            fold = (dtype.replace("bfp16", "bf16"), op)
            self._world.reduced_dtypes.add(fold[0])
            self._copies.copy(thread.stream, CopyTask(caller.step(), to, source, size, fold))
        return None
