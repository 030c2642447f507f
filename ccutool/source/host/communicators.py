"""Communicators: how their members meet, and what they own."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ccutool.core import limits
from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Finding, error
from ccutool.core.wording import numbered
from ccutool.sim.ccu.steps import place_finding
from ccutool.sim.engine.actor import Actor
from ccutool.source.host import messages
from ccutool.source.host.buffers import DeviceBuffer
from ccutool.source.host.calls import LATER, Answer, Caller, answers, refusal
from ccutool.source.host.handles import HandleObject
from ccutool.source.host.memory import untyped
from ccutool.source.host.wire import Allocation
from ccutool.source.host.world import HostWorld

SCRATCH = "hccl_buffer"
_ROOT_MARK = 0x7007 << 48


@dataclass(eq=False)
class CommMembers:
    """The devices of one communicator, in the order of its ranks."""

    devices: Sequence[int]
    name: bytes


@dataclass(eq=False)
class CommHandle(HandleObject):
    """One member's handle of a communicator."""

    noun = "a communicator"

    members: CommMembers
    rank: int
    scratch: DeviceBuffer | None = None


class Arrival(NamedTuple):
    """A thread that waits for the rest of a communicator's members."""

    device: int
    caller: Caller


@dataclass
class Rendezvous:
    """A communicator whose members are arriving."""

    size: int
    name: bytes
    arrivals: dict[int, Arrival] = field(default_factory=dict)  # by rank


class Communicators:
    """Makes and destroys communicators."""

    def __init__(self, world: HostWorld) -> None:
        self._world, self._handles = world, world.handles
        self._roots = 0
        self._made = 0
        self.forming: dict[Hashable, Rendezvous] = {}

    def create(self, devices: Sequence[int], name: bytes = b"") -> list[CommHandle]:
        members = CommMembers(devices, name or b"group_%d" % self._made)
        self._made += 1
        if len(devices) == self._world.devices:
            self._world.rank_orders.add(tuple(devices))
        return [self._handles.add(CommHandle(d, members, rank)) for rank, d in enumerate(devices)]

    def get(self, call: messages.CommRequest, caller: Caller) -> CommHandle:
        return self._handles.get(CommHandle, call.comm, caller)

    def _arrive(self, key: Hashable, wanted: Rendezvous, rank: int, arrival: Arrival) -> Answer:
        if rank >= wanted.size:
            raise refusal(f"a communicator of {wanted.size} has no rank {rank}")
        meeting = self.forming.setdefault(key, wanted)
        if meeting.size != wanted.size:
            sizes = sorted([meeting.size, wanted.size])
            raise refusal("its members disagree on its size: {} or {}".format(*sizes))
        if rank in meeting.arrivals:
            raise refusal(f"two members join as rank {rank}")
        if any(each.device == arrival.device for each in meeting.arrivals.values()):
            raise refusal(f"device {arrival.device} joins twice")
        meeting.arrivals[rank] = arrival
        arrival.caller.thread.is_waiting = True
        if len(meeting.arrivals) == meeting.size:
            del self.forming[key]
            arrivals = [meeting.arrivals[rank] for rank in range(meeting.size)]
            comms = self.create([each.device for each in arrivals], meeting.name)
            for each, comm in zip(arrivals, comms, strict=True):
                self._world.threads.release(each.caller.thread, 0, comm.handle)
        return LATER

    def stalls(self) -> Iterator[tuple[Actor, Finding]]:
        """Yield each host that waits for members who have not come, with the finding for them."""
        meetings = sorted(
            self.forming.values(), key=lambda each: min(a[0] for a in each.arrivals.values())
        )
        for meeting in meetings:
            devices = sorted(each.device for each in meeting.arrivals.values())
            step = meeting.arrivals[min(meeting.arrivals)].caller.step()
            absent = numbered("rank", set(range(meeting.size)) - meeting.arrivals.keys())
            what = f"{absent} of a communicator of {meeting.size}"
            text = f"On {numbered('device', devices)}, {step} waits for {what}"
            advice = (
                "Every member must make this call from a thread of its own, with the same root "
                "info, or the same id and list of ranks."
            )
            finding = error(Code.BLOCKED, text, ranks=devices, expected=what, advice=advice)
            place_finding(finding, [step], None)
            for device in devices:
                host = Actor("host", device)
                host.line = step
                yield host, finding

    @answers(messages.HcclGetRootInfo)
    def _root_info(self, call: messages.HcclGetRootInfo, caller: Caller) -> Answer:
        self._roots += 1
        return _ROOT_MARK + self._roots

    @answers(messages.HcclCommInitRootInfo)
    def _join(self, call: messages.HcclCommInitRootInfo, caller: Caller) -> Answer:
        if call.size > self._world.devices:
            raise CcuToolError(
                f"the program makes a communicator of {call.size} ranks, and there are "
                f"{self._world.devices} devices: give --ranks {call.size}"
            )
        if not 0 < call.root - _ROOT_MARK <= self._roots:
            raise refusal("its root info does not come from HcclGetRootInfo")
        wanted = Rendezvous(call.size, call.name)
        return self._arrive(call.root, wanted, call.rank, Arrival(caller.device, caller))

    @answers(messages.HcclCreateSubCommConfig)
    def _join_part(self, call: messages.HcclCreateSubCommConfig, caller: Caller) -> Answer:
        parent = self._handles.get(CommHandle, call.parent, caller)
        ranks = call.ranks
        if len(set(ranks)) < len(ranks) or max(ranks, default=0) >= len(parent.members.devices):
            raise refusal("its list of ranks repeats one, or has one that the parent lacks")
        if ranks[call.rank : call.rank + 1] != [parent.rank]:
            raise refusal(
                f"the caller is rank {parent.rank}, which is not item {call.rank} of its list"
            )
        key, wanted = (parent.members, call.id, *ranks), Rendezvous(len(ranks), call.name)
        return self._arrive(key, wanted, call.rank, Arrival(parent.device, caller))

    @answers(messages.HcclCommInitAll)
    def _join_all(self, call: messages.HcclCommInitAll, caller: Caller) -> Answer:
        if not call.devices or len(set(call.devices)) < len(call.devices):
            raise refusal("its list of devices is empty, or repeats one")
        self._world.require_device(max(call.devices))
        return [comm.handle for comm in self.create(call.devices)]

    @answers(messages.HcclCommDestroy)
    def _destroy(self, call: messages.HcclCommDestroy, caller: Caller) -> Answer:
        comm = self.get(call, caller)
        comm.end(caller.step())
        if comm.scratch:
            self._world.memory.free(comm.scratch, caller.step())
        return None

    @answers(messages.HcclGetRankId)
    def _rank(self, call: messages.HcclGetRankId, caller: Caller) -> Answer:
        return self.get(call, caller).rank

    @answers(messages.HcclGetRankSize)
    def _size(self, call: messages.HcclGetRankSize, caller: Caller) -> Answer:
        return len(self.get(call, caller).members.devices)

    @answers(messages.HcclGetCommName)
    def _name(self, call: messages.HcclGetCommName, caller: Caller) -> Answer:
        return [*self.get(call, caller).members.name, 0]

    @answers(messages.HcclGetHcclBuffer)
    def _scratch(self, call: messages.HcclGetHcclBuffer, caller: Caller) -> Answer:
        comm, memory = self.get(call, caller), self._world.memory
        is_new = comm.scratch is None
        if comm.scratch is None:
            live = memory.buffers[comm.device]
            names = (f"{SCRATCH}{number or ''}" for number in range(len(live) + 1))
            name = next(name for name in names if name not in live)
            comm.scratch = memory.allocate(comm.device, name, untyped(limits.HCCL_BUFFER_BYTES))
            comm.scratch.is_scratch = True
        return [Allocation(comm.scratch.address, comm.scratch.size, is_new)]
