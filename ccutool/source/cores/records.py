"""Merges the records of both schedules into findings, one for each cause."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import partial

from ccutool.core.codes import Code
from ccutool.core.findings import Allowance, CodePlace, Finding, Severity
from ccutool.sim.engine.run import MOST_OF_A_CODE
from ccutool.source.cores import messages
from ccutool.source.cores.deadlocks import Deadlock, Stall
from ccutool.source.cores.faults import fault_finding
from ccutool.source.cores.hccl.bridge import HcclBridge
from ccutool.source.cores.hccl.hangs import reason_of, with_queue_causes
from ccutool.source.cores.hccl.schedule import ScheduleQueues
from ccutool.source.cores.messages import CoreFault, CoreKind, CoreName, CoreWaiting, FaultKind
from ccutool.source.cores.outside import OutsideLog
from ccutool.source.cores.races import RACES, outside_race_finding, race_finding
from ccutool.source.cores.sources import KernelSources, core_names
from ccutool.source.host.calls import Answer, Caller, answers
from ccutool.source.host.world import HostWorld

_HALTS = (FaultKind.ENDLESS, FaultKind.TIMEOUT)
# The checker goes on past these waits, and no device would.
_HANGS = (*_HALTS, FaultKind.FLAG_NOT_SET, FaultKind.MUTEX_MISUSE)


@dataclass
class MergedFault:
    """A finding, and every core on which it was seen."""

    finding: Finding
    kind: FaultKind
    rank: int
    cores: set[CoreName] = field(default_factory=set)


class CoreRecords:
    """What the checker has told so far."""

    def __init__(
        self, world: HostWorld, outside: OutsideLog, arch: int, auto_sync: bool | None
    ) -> None:
        self._world, self._outside, self._auto_sync = world, outside, auto_sync
        self.sources = KernelSources(world)
        self.hccl = HcclBridge(world.devices, arch, self.sources, world.allowances)
        self.final_queues = self.hccl.first  # those of the schedule that hung, if one did
        self._polls: set[int] = set()
        self._faults: list[CoreFault] = []  # of the present run
        self._waiting: list[CoreWaiting] = []
        self._first_schedule = 0  # the thread that sends its messages
        self._merged: dict[Hashable, MergedFault] = {}
        self._counts: Counter[tuple[Code, Allowance | None]] = Counter()
        self._stalls: list[Stall] = []
        self._hangs = False  # although every launch of the first schedule has ended
        self.effects: list[Finding] = []  # the stalls that only follow from others
        self.has_stopped = False  # the cores have run out of time

    @answers(messages.CorePoll)
    def _poll(self, call: messages.CorePoll, caller: Caller) -> Answer:
        self._polls.add(call.site)
        return None

    @answers(CoreFault)
    def _fault(self, call: CoreFault, caller: Caller) -> Answer:
        self._faults.append(call)
        return None

    @answers(CoreWaiting)
    def _wait(self, call: CoreWaiting, caller: Caller) -> Answer:
        self._waiting.append(call)
        return None

    def begin_run(self, thread: int) -> None:
        self._first_schedule, self._faults, self._waiting = thread, [], []
        self.hccl.begin_run(thread)

    def _is_a_wait(self, fault: CoreFault) -> bool:
        """Return whether a race is only that of a poll with the write that it waits for."""
        reader, writer = (fault.other, fault.at) if fault.at.writes else (fault.at, fault.other)
        if fault.kind not in RACES or reader.writes or reader.site not in self._polls:
            return False
        if writer.outside:
            return not self._outside.touches[writer.outside].row.is_host
        return not reader.is_on_core_of(writer)

    def _finding(self, fault: CoreFault) -> Finding:
        if fault.kind not in RACES:
            return fault_finding(fault, self.sources)
        if outside := fault.at.outside or fault.other.outside:
            return outside_race_finding(fault, self._outside.touches[outside], self.sources)
        finding = race_finding(fault, self.sources)
        if self._auto_sync is False:
            finding.severity = Severity.ERROR
        return finding

    def _cause(self, fault: CoreFault, finding: Finding) -> Hashable:
        """Return what is equal for the faults that one change would mend."""
        if fault.kind in _HALTS:  # the two schedules stop at any lines
            return _HALTS
        if fault.kind == FaultKind.PAST_UB:
            return fault.kind
        if fault.kind == FaultKind.COUNTER_OVERFLOW:  # one schedule may have run no wait
            return fault.kind, self.sources.site(fault.at.site)
        if fault.kind == FaultKind.AUTO_SYNC:  # whoever calls those two lines
            sites = (self.sources.site(access.site) for access in (fault.at, fault.other))
            return finding.code, frozenset(site.lines[:1] for site in sites)
        if fault.kind in RACES and fault.sync.site:  # only one schedule may see that flag
            sides = (fault.at, fault.other, fault.commit)
            own = (self.sources.site(each.site) for each in sides if each.kind != CoreKind.SERVER)
            return finding.code, frozenset(place for site in own for place in site.places())
        return finding.identity

    def _merge(self, fault: CoreFault) -> None:
        finding = self._finding(fault)
        finding.evidence += self.sources.origin_of(fault.span)
        finding.is_fatal = bool(fault.stops_core) or fault.kind in _HANGS
        self._world.allowances.apply(finding)
        key = self._cause(fault, finding), finding.allowance
        self.has_stopped |= fault.kind in _HALTS
        if key not in self._merged:
            self._counts[finding.code, finding.allowance] += 1
            if self._counts[finding.code, finding.allowance] > MOST_OF_A_CODE:
                return
        merged = self._merged.setdefault(key, MergedFault(finding, fault.kind, fault.at.rank))
        if fault.kind == FaultKind.PAST_UB and merged.finding.places is not None:
            unseen = (place for place in finding.places or () if place not in merged.finding.places)
            merged.finding.places += [CodePlace(place, is_shown=False) for place in unseen]
        if fault.kind in RACES:
            says_more = RACES.index(fault.kind) > RACES.index(merged.kind)
        else:
            says_more = fault.kind == FaultKind.COUNTER_OVERFLOW and len(
                finding.places or ()
            ) > len(merged.finding.places or ())
        if says_more:
            merged.finding, merged.kind = finding, fault.kind
        if fault.kind not in _HALTS or not merged.cores:
            merged.cores.update(
                map(CoreName, fault.cores[::3], fault.cores[1::3], fault.cores[2::3])
            )

    def end_run(self, has_ended: bool) -> None:
        """Word a run's records, while the buffers that they name are as they were."""
        for fault in self._faults:
            is_closed = fault.kind == FaultKind.AUTO_SYNC and self._auto_sync
            if not (is_closed or self._is_a_wait(fault)):
                self._merge(fault)
        if not self._hangs:
            self._judge_stalls(has_ended)

    def _stalls_of(self, queues: ScheduleQueues, waiting: list[CoreWaiting]) -> list[Stall]:
        deadlock = Deadlock(waiting, self.sources, self._world.devices, partial(reason_of, queues))
        return with_queue_causes(queues, waiting, list(deadlock.stalls()))

    def _judge_stalls(self, has_ended: bool) -> None:
        """Find the first schedule's deadlock or, if that has come through, the second's."""
        first = [core for core in self._waiting if core.sender == self._first_schedule]
        second = [core for core in self._waiting if core.sender != self._first_schedule]
        self.final_queues = self.hccl.first
        self._stalls = self._stalls_of(self.hccl.first, first) if first or has_ended else []
        # After an error, the second schedule may have been stopped halfway.
        if has_ended and not self._stalls and (second or not self.has_error):
            queues = self.hccl.second or self.hccl.first
            if stalls := self._stalls_of(queues, second):
                self._stalls, self.final_queues = stalls, queues
            for finding in {id(finding): finding for _, finding in stalls}.values():
                finding.evidence.insert(
                    0, "it hangs only if the highest ranks and blocks run first"
                )
        self._hangs = has_ended and bool(self._stalls)
        self.effects = [finding for _, finding in self._stalls if finding.consequence]
        if len(self.effects) == len(self._stalls):
            self.effects = []

    @property
    def has_error(self) -> bool:
        has_fault = any(merged.finding.is_error for merged in self._merged.values())
        return self._hangs or has_fault or self.hccl.has_error

    def stalls(self) -> list[Stall]:
        return self._stalls

    def findings(self) -> Iterator[Finding]:
        for merged in self._merged.values():
            finding = merged.finding
            finding.ranks = sorted({core.rank for core in merged.cores} or {merged.rank})
            if len(merged.cores) > 1:
                finding.evidence.append(f"seen on {core_names(merged.cores)}")
            yield finding
