"""The queues of one schedule: each call goes to its core's client, and the servers then run."""

from collections.abc import Generator
from functools import partial
from typing import Any

from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.formats import enums
from ccutool.formats.queue.message import Message
from ccutool.sim.engine.scheduler import Body
from ccutool.sim.hccl.client import Client, Handle
from ccutool.sim.hccl.port import Position
from ccutool.source.build.sites import Site
from ccutool.source.cores.hccl.callers import QueueCore, QueueRun, QueueStep
from ccutool.source.cores.hccl.groups import GroupQueues, queue_count
from ccutool.source.cores.hccl.messages import (
    HcclCall,
    HcclCaller,
    HcclEvent,
    HcclOnHandle,
    HcclPrepare,
    HcclVerb,
    LateWaits,
)
from ccutool.source.cores.hccl.prepares import prepared
from ccutool.source.cores.sources import KernelSources, core_id, core_ids, signed
from ccutool.source.host.allowances import Allowances
from ccutool.source.host.calls import text_of

# A call while it blocks. It returns its value, or None if it is refused, and the turn to acquire.
Outcome = Generator[Any, None, tuple[int | None, int]]

_REFUSED = None, 0
_GROUPS = (0, 1)


class CoreCall:
    """One call of one core."""

    def __init__(self, run: QueueRun, group: GroupQueues, core: QueueCore, client: Client) -> None:
        self._run, self._group, self._core, self._client = run, group, core, client
        self._launch = core.port.launch

    def _turn(self, slot: int, turn: int) -> int:
        return self._group.turns.get(Position(self._launch, slot, turn), 0)

    def _require_queue(self, queue: int) -> None:
        count, _ = self._group.layout
        if queue >= max(count, 1):
            raise CcuToolError(f"there is no queue {queue}: the tiling's queueNum is {count}")

    def prepare(self, call: HcclPrepare, sources: KernelSources) -> Outcome:
        client, number = self._client, len(self._client.names)
        self._require_queue(call.arguments.queue)
        if call.caller.queues and call.arguments.type != enums.BATCH_WRITE:
            raise CcuToolError(
                f"{text_of(call.name)} cannot share an area with BatchWrite's queues"
            )
        yield from client.prepare(
            self._core, prepared(self._run, self._core, call, client.writes, sources)
        )
        return (number, 0) if number in client.names else _REFUSED

    def _turns_shown(self, handle: Handle, finished: int, latest_known: int) -> int:
        """Return what a Query gives: as little as a device might, and one more when asked again.

        The servers here never lag, which would hide a read of more turns than were asked for.
        """
        turns = range(1, finished + 1)
        known = sum(self._turn(handle.slot, turn) <= latest_known for turn in turns)
        is_repeated = self._core.queried.get(handle.number) is handle
        self._core.queried[handle.number] = handle
        return min(known + is_repeated, finished)

    def _on_handle(self, verb: HcclVerb, number: int, argument: int) -> Outcome:
        client, core = self._client, self._core
        handle, core.returned = client.names.get(number), None
        waited = handle.waits if handle else 0
        actions: dict[HcclVerb, Any] = {
            HcclVerb.COMMIT: client.commit,
            HcclVerb.WAIT: client.wait,
            HcclVerb.QUERY: client.query,
            HcclVerb.ITERATE: partial(client.iterate, slices=1, waits=bool(argument)),
        }
        yield from client.use_handle(core, number, actions[verb])
        if handle is None:
            return _REFUSED
        has_waited = handle.waits > waited
        turn = self._turn(handle.slot, handle.waits) if has_waited else 0
        match core.returned:
            case int(finished):
                if not (client.writes or self._group.layout[0]):
                    client.note_wait(core)
                shown = self._turns_shown(handle, finished, argument)
                return shown, self._turn(handle.slot, shown)
            case list(peers):
                return (peers[0] + 1 if peers else 0), turn
        return (0, turn) if has_waited or self._group.layout[0] else _REFUSED

    def _sync(self, other: int, handle: int) -> Outcome:
        if other not in _GROUPS:
            self._run.error(Code.REFUSED_CALL, self._core, f"refused: there is no group {other}")
            return _REFUSED
        if self._client.writes:
            self._group.note_sync(self._core.port, self._client.next_slot, handle)
        sync = Message(type=enums.GROUP_SYNC, dep_group=other, dep_handle=handle)
        yield from self._client.control(self._core, sync)
        return 0, 0

    def other(self, call: HcclOnHandle) -> Outcome:
        client, core = self._client, self._core
        handle, argument = signed(call.handle, 64), signed(call.argument, 64)
        match call.verb:
            case HcclVerb.FINALIZE:
                is_first = client.writes and not client.is_finalized
                yield from client.finalize(core, waits=bool(argument))
                return (0, len(self._group.turns) if argument else 0) if is_first else _REFUSED
            case HcclVerb.AWAIT_FINALIZE:
                yield from client.await_finalize(core)
                return 0, len(self._group.turns)
            case HcclVerb.GROUP_SYNC:
                return (yield from self._sync(argument, handle))
            case HcclVerb.BARRIER:
                self._require_queue(argument)
                yield from client.barrier(core, argument)
                return 0, 0
        return (yield from self._on_handle(call.verb, handle, argument))


class ScheduleQueues:
    """Every group's clients and servers, as one schedule of the cores drives them."""

    def __init__(
        self, ranks: int, arch: int, sources: KernelSources, allowances: Allowances
    ) -> None:
        self._ranks, self._arch, self._sources = ranks, arch, sources
        self.run = QueueRun()
        self.run.allow = allowances.apply
        self.groups: dict[int, GroupQueues] = {}
        self._events: list[HcclEvent] = []

    def _add_turn(self, group: int, turn: int) -> None:
        self._events.append(HcclEvent(0, 0, False, group, turn))

    def _add_group(self, number: int, first: HcclCaller) -> None:
        on_turn = partial(self._add_turn, number)
        self.groups[number] = GroupQueues(self.run, first, self._ranks, self._arch, on_turn)
        for own, group in self.groups.items():
            group.other = self.groups.get(1 - own)
            group.communicator.name = str(own) if 1 in self.groups else None
            for rank, server in group.servers.items():
                server.siblings = {n: each.ranks[rank].port for n, each in self.groups.items()}

    def _group_of(self, call: HcclCall) -> GroupQueues:
        caller = call.caller
        named = [caller.group]
        if isinstance(call, HcclOnHandle) and call.verb == HcclVerb.GROUP_SYNC:
            named += [call.argument] if call.argument in _GROUPS else []
        for number in named:
            if number not in self.groups:
                self._add_group(number, caller)
        if self.groups[caller.group].layout != (caller.queues, queue_count(caller)):
            raise CcuToolError(
                "ccutool does not model a group whose queueNum or commBlockNum varies"
            )
        return self.groups[caller.group]

    def _answer(self, caller: HcclCaller, client: Client, outcome: Outcome) -> Body:
        value, turn = yield from outcome
        result = 0 if value is None else value + 1
        self._events.append(HcclEvent(caller.call, result, client.writes, caller.group, turn))

    def call(self, call: HcclCall, site: Site) -> list[HcclEvent]:
        """Make a call, and return the turns and returns that follow from it, in order."""
        caller, group = call.caller, self._group_of(call)
        rank = group.ranks[caller.rank]
        core = rank.actor(core_id(caller.kind, caller.number))
        step = core.line = QueueStep.of(text_of(call.name), site)
        assert isinstance(step, QueueStep)
        step.call_number, client = caller.call, rank.client(caller)
        if client.writes:
            rank.latest_step = step
        made = CoreCall(self.run, group, core, client)
        if isinstance(call, HcclPrepare):
            outcome = made.prepare(call, self._sources)
        else:
            assert isinstance(call, HcclOnHandle)
            outcome = made.other(call)
        self._events = []
        self.run.scheduler.restart(core, self._answer(caller, client, outcome))
        while self.run.scheduler.step():
            pass
        return self._events

    def report_late_waits(self, late: LateWaits) -> None:
        rank = self.groups[late.caller.group].ranks[late.caller.rank]
        port, client = rank.port, rank.client(late.caller)
        for core in core_ids(late.cores):
            if (wait := port.waits.get(rank.actor(core))) and port.zeroed:
                client.report_late_wait(wait, port.zeroed)
