"""Answers the queue calls of both schedules. Each has servers of its own."""

from collections.abc import Iterator

from ccutool.core.findings import Finding, by_severity
from ccutool.sim.engine.result import FinalArea
from ccutool.source.build.sites import Site
from ccutool.source.cores.hccl import messages
from ccutool.source.cores.hccl.messages import HcclCall
from ccutool.source.cores.hccl.schedule import ScheduleQueues
from ccutool.source.cores.sources import KernelSite, KernelSources
from ccutool.source.host.allowances import Allowances
from ccutool.source.host.calls import Answer, Caller, answers


def _resting_state(queues: ScheduleQueues) -> object:
    """Return what is equal for two schedules that can go on alike, or None if one is at work."""
    if not all(group.is_idle for group in queues.groups.values()):
        return None
    return {
        number: (len(group.turns), [rank.port.launch for rank in group.ranks])
        for number, group in queues.groups.items()
    }


class HcclBridge:
    """The second schedule is forked from the first at each run, so its queues must be as those."""

    def __init__(
        self, ranks: int, arch: int, sources: KernelSources, allowances: Allowances
    ) -> None:
        self._made_with = ranks, arch, sources, allowances
        self.first = ScheduleQueues(*self._made_with)
        self.second: ScheduleQueues | None = None  # until it makes a call
        self._runs = [self.first.run]
        self._first_thread = 0
        self._calls: list[tuple[HcclCall, Site]] = []  # the first schedule's
        self._calls_before_fork = 0

    def begin_run(self, thread: int) -> None:
        self._first_thread, self._calls_before_fork = thread, len(self._calls)
        state = _resting_state(self.first)
        if self.second and (state is None or _resting_state(self.second) != state):
            self.second = None

    def _queues(self, caller: Caller) -> ScheduleQueues:
        if caller.thread.id == self._first_thread:
            return self.first
        if self.second is None:  # servers at work cannot be copied, so the calls are made again
            self.second = ScheduleQueues(*self._made_with)
            self._runs.append(self.second.run)
            for call, site in self._calls[: self._calls_before_fork]:
                self.second.call(call, site)
        return self.second

    @answers(messages.HcclPrepare)
    def _prepare(self, call: HcclCall, caller: Caller) -> Answer:
        queues, site = self._queues(caller), KernelSite(caller.site.lines)
        if queues is self.first:
            self._calls.append((call, site))
        return queues.call(call, site)

    @answers(messages.HcclOnHandle)
    def _on_handle(self, call: HcclCall, caller: Caller) -> Answer:
        return self._prepare(call, caller)

    @answers(messages.TurnRanks)
    def _turn_ranks(self, call: messages.TurnRanks, caller: Caller) -> Answer:
        return self._queues(caller).groups[call.group].turn_ranks.pop(call.turn)

    @answers(messages.TurnAccesses)
    def _turn_accesses(self, call: messages.TurnAccesses, caller: Caller) -> Answer:
        return self._queues(caller).groups[call.group].turn_accesses.pop(call.turn)

    @answers(messages.LateWaits)
    def _late_waits(self, call: messages.LateWaits, caller: Caller) -> Answer:
        self._queues(caller).report_late_waits(call)
        return None

    @property
    def has_error(self) -> bool:
        return any(run.has_error for run in self._runs)

    def findings(self) -> Iterator[Finding]:
        """Yield what the clients have reported, once for both schedules."""
        seen = set()
        # A call that is refused on the working core is refused on the others too.
        for finding in by_severity([each for run in self._runs for each in run.findings()]):
            key = finding.code, *(finding.places or ())
            if key not in seen:
                seen.add(key)
                yield finding


def areas_of(queues: ScheduleQueues) -> list[FinalArea]:
    return [
        FinalArea(group.communicator.name, rank, len(group.ranks), server.port.image)
        for group in queues.groups.values()
        for rank, server in group.servers.items()
    ]
