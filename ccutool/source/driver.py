"""The other side of <ccutool/driver.h>: its messages, and the handlers that answer them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Finding, error
from ccutool.core.wording import numbered, quote
from ccutool.formats.enums import ELEMENT_BYTES
from ccutool.sim.ccu.steps import place_finding
from ccutool.sim.engine.actor import Actor
from ccutool.sim.memory.buffers import BufferSpec, sized_dtype
from ccutool.source.ccu.kernel_calls import KernelCalls
from ccutool.source.checks.expecting import ProgramExpectation
from ccutool.source.cores.launches import RankLaunches
from ccutool.source.host.calls import LATER, Answer, Caller, answers, refusal, text_of
from ccutool.source.host.channels import Channels
from ccutool.source.host.communicators import CommHandle, Communicators
from ccutool.source.host.queues import StreamHandle
from ccutool.source.host.streams import Streams
from ccutool.source.host.wire import Allocation, WireNotice, WireRequest
from ccutool.source.host.world import HostWorld


class DriverHandles(NamedTuple):
    """What a rank of a driver starts with, as the row of a reply."""

    token: int
    comm: int
    stream: int


class DriverStart(WireRequest):
    rank: int

    row = DriverHandles


class DriverParam(WireRequest):
    name: bytes
    otherwise: int


class DriverBuffer(WireRequest):
    rank: int
    name: bytes
    count: int
    dtype: int

    row = Allocation
    shown = "r.buffer"


class DriverBufferMapped(WireNotice):
    """The program can now reach the buffer."""

    rank: int
    name: bytes
    address: int


class DriverPeerBuffer(WireRequest):
    peer: int
    name: bytes

    shown = "r.buffer_of"


class DriverHcclContext(WireRequest):
    rank: int
    group: int
    address: int

    shown = "r.set_hccl_context"


class DriverChannel(WireRequest):
    comm: int
    peer: int
    nth: int

    shown = "r.channel"


class DriverRecord(WireRequest):
    """If it passes, the kernel's statements follow, and then KernelRecorded."""

    stream: int
    function: int

    shown = "r.launch"
    is_needed_to_run = True


class DriverLaunch(WireRequest):
    stream: int
    kernel: int
    words: list[int]

    shown = "r.launch"
    is_needed_to_run = True


class DriverExpect(WireRequest):
    collective: bytes
    send: bytes
    recv: bytes
    op: bytes
    root: int

    shown = "r.expect"


class DriverFinish(WireRequest):
    """The synchronisation that follows ccutool_rank."""

    stream: int

    shown = "the driver's last synchronisation"


class DriverCalls:
    """Answers the members of `ccutool::Rank`."""

    def __init__(
        self,
        world: HostWorld,
        streams: Streams,
        communicators: Communicators,
        channels: Channels,
        kernels: KernelCalls,
        launches: RankLaunches,
        expectation: ProgramExpectation,
        params: Mapping[str, int],
    ) -> None:
        self._world, self._streams, self._communicators = world, streams, communicators
        self._channels, self._kernels, self._expectation = channels, kernels, expectation
        self._launches, self._params = launches, params
        self._addresses: dict[tuple[int, bytes], int] = {}  # by rank and name
        self.awaiting: dict[tuple[int, bytes], list[Caller]] = {}  # such a buffer
        self.params_read: set[str] = set()
        self._comms: list[CommHandle] = []
        self._own_streams: dict[int, StreamHandle] = {}

    @answers(DriverStart)
    def _start(self, call: DriverStart, caller: Caller) -> Answer:
        world = self._world
        world.threads.set_device(caller.thread, call.rank)
        self._comms = self._comms or self._communicators.create(range(world.devices))
        stream = self._streams.create(call.rank)
        self._own_streams[stream.handle] = stream
        token = world.machine.tokens[call.rank]
        return [DriverHandles(token, self._comms[call.rank].handle, stream.handle)]

    @answers(DriverParam)
    def _param(self, call: DriverParam, caller: Caller) -> Answer:
        self.params_read.add(name := text_of(call.name))
        return self._params.get(name, call.otherwise)

    @answers(DriverBuffer)
    def _buffer(self, call: DriverBuffer, caller: Caller) -> Answer:
        spec = BufferSpec(call.count * ELEMENT_BYTES[sized_dtype(call.dtype)], call.dtype, None)
        buffer = self._world.memory.allocate(call.rank, text_of(call.name), spec)
        buffer.has_dtype = True
        return [Allocation(buffer.address, buffer.size)]

    @answers(DriverBufferMapped)
    def _mapped(self, call: DriverBufferMapped, caller: Caller) -> Answer:
        self._addresses[call.rank, call.name] = call.address
        for waiter in self.awaiting.pop((call.rank, call.name), ()):
            self._world.threads.release(waiter.thread, 0, call.address)
        return None

    @answers(DriverPeerBuffer)
    def _peer_buffer(self, call: DriverPeerBuffer, caller: Caller) -> Answer:
        if call.peer >= self._world.devices:
            raise refusal(f"there is no rank {call.peer}: --ranks is {self._world.devices}")
        if (key := (call.peer, call.name)) in self._addresses:
            return self._addresses[key]
        caller.thread.is_waiting = True
        self.awaiting.setdefault(key, []).append(caller)
        return LATER

    def stalls(self) -> Iterator[tuple[Actor, Finding]]:
        """Yield each host that waits for a buffer which its peer has not made."""
        for (peer, name), callers in sorted(self.awaiting.items()):
            ranks, step = sorted(each.rank for each in callers), callers[0].step()
            what = f"rank {peer} to make a buffer named {quote(text_of(name))}"
            text = f"On {numbered('rank', ranks)}, {step} waits for {what}"
            advice = "Call r.buffer with that name on every rank, before r.buffer_of."
            finding = error(Code.BLOCKED, text, ranks=ranks, expected=what, advice=advice)
            for rank in ranks:
                host = Actor("host", rank)
                host.line = step
                yield host, place_finding(finding, [step], None)

    @answers(DriverHcclContext)
    def _context(self, call: DriverHcclContext, caller: Caller) -> Answer:
        self._launches.set_context(call.rank, call.group, call.address)
        return None

    @answers(DriverChannel)
    def _channel(self, call: DriverChannel, caller: Caller) -> Answer:
        comm = self._world.handles.get(CommHandle, call.comm, caller)
        return self._channels.on_first_die(comm, call.peer, call.nth, caller).handle

    @answers(DriverRecord)
    def _record(self, call: DriverRecord, caller: Caller) -> Answer:
        stream = self._streams.get(call.stream, caller)
        self._kernels.begin_alone(stream.device, call.function, caller)
        return None

    @answers(DriverLaunch)
    def _launch(self, call: DriverLaunch, caller: Caller) -> Answer:
        stream = self._streams.get(call.stream, caller)
        self._kernels.launch(stream, call.kernel, call.words, caller)
        return None

    @answers(DriverExpect)
    def _expect(self, call: DriverExpect, caller: Caller) -> Answer:
        if self._world.batches.runs and not self._expectation.is_stated:
            raise CcuToolError("call expect before the first synchronisation: it fills `send`")
        names = ",".join(map(text_of, (call.collective, call.send, call.recv, call.op)))
        self._expectation.state(f"{names},root={call.root}", caller.step())
        return None

    @answers(DriverFinish)
    def _finish(self, call: DriverFinish, caller: Caller) -> Answer:
        # The driver may itself have destroyed the stream, or moved to another device.
        return self._streams.synchronize(self._own_streams[call.stream], caller)
