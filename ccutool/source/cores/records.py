"""Merges the records of both schedules into findings, one for each cause."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from ccutool.core.codes import Code
from ccutool.core.findings import CodePlace, Finding, Severity
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.run import MOST_OF_A_CODE
from ccutool.source.cores import messages
from ccutool.source.cores.deadlocks import Deadlock
from ccutool.source.cores.faults import fault_finding
from ccutool.source.cores.messages import CoreFault, CoreWaiting, FaultKind
from ccutool.source.cores.outside import OutsideLog
from ccutool.source.cores.races import RACES, outside_race_finding, race_finding
from ccutool.source.cores.sources import KernelSources, core_names
from ccutool.source.host.calls import Answer, Caller, answers
from ccutool.source.host.world import HostWorld

_HALTS = (FaultKind.ENDLESS, FaultKind.TIMEOUT)


@dataclass
class MergedFault:
    """A finding, and every core on which it was seen."""

    finding: Finding
    kind: FaultKind
    cores: set[tuple[int, int]] = field(default_factory=set)


class CoreRecords:
    """What the checker has told so far."""

    def __init__(self, world: HostWorld, outside: OutsideLog, auto_sync: bool | None) -> None:
        self._world, self._outside, self._auto_sync = world, outside, auto_sync
        self.sources = KernelSources(world)
        self._polls: set[int] = set()
        self._faults: list[CoreFault] = []  # of the present run
        self._waiting: list[CoreWaiting] = []
        self._first_schedule = 0  # the thread that sends its messages
        self._merged: dict[Hashable, MergedFault] = {}
        self._counts: Counter[Code] = Counter()
        self._stalls: list[tuple[Actor, Finding]] = []
        self._hangs_in_reverse = False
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

    def _is_a_wait(self, fault: CoreFault) -> bool:
        """Return whether a race is only that of a poll with the write that it waits for."""
        reader, writer = (fault.other, fault.at) if fault.at.writes else (fault.at, fault.other)
        if fault.kind not in RACES or reader.writes or reader.site not in self._polls:
            return False
        if writer.outside:
            return not self._outside.touches[writer.outside].row.is_host
        return reader.core != writer.core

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
        if fault.kind == FaultKind.AUTO_SYNC:  # whoever calls those two lines
            sites = (self.sources.site(access.site) for access in (fault.at, fault.other))
            return finding.code, frozenset(site.lines[:1] for site in sites)
        return finding.code, frozenset(finding.places or ())

    def _merge(self, fault: CoreFault) -> None:
        finding = self._finding(fault)
        finding.evidence += self.sources.origin_of(fault.span)
        key = self._cause(fault, finding)
        self.has_stopped |= fault.kind in _HALTS
        if key not in self._merged:
            self._counts[finding.code] += 1
            if self._counts[finding.code] > MOST_OF_A_CODE:
                return
        merged = self._merged.setdefault(key, MergedFault(finding, fault.kind))
        if fault.kind == FaultKind.PAST_UB and merged.finding.places is not None:
            unseen = (place for place in finding.places or () if place not in merged.finding.places)
            merged.finding.places += [CodePlace(place, is_shown=False) for place in unseen]
        if (merged.kind, fault.kind) == (FaultKind.RACE, FaultKind.EARLY_SIGNAL):  # it says more
            merged.finding, merged.kind = finding, fault.kind
        if fault.kind not in _HALTS or not merged.cores:
            merged.cores.update(zip(fault.cores[::2], fault.cores[1::2], strict=True))

    def end_run(self, has_ended: bool) -> None:
        """Word a run's records, while the buffers that they name are as they were."""
        for fault in self._faults:
            is_closed = fault.kind == FaultKind.AUTO_SYNC and self._auto_sync
            if not (is_closed or self._is_a_wait(fault)):
                self._merge(fault)
        # The second schedule's deadlock counts only if the first has come through.
        waiting = [w for w in self._waiting if (w.sender == self._first_schedule) != has_ended]
        stalls = list(Deadlock(waiting, self.sources, self._world.devices).stalls())
        if has_ended and stalls:
            for finding in {id(finding): finding for _, finding in stalls}.values():
                finding.evidence.insert(
                    0, "it hangs only if the highest ranks and blocks run first"
                )
        if not self._hangs_in_reverse:
            self._stalls, self._hangs_in_reverse = stalls, has_ended and bool(stalls)

    @property
    def has_error(self) -> bool:
        return self._hangs_in_reverse or any(m.finding.is_error for m in self._merged.values())

    def stalls(self) -> list[tuple[Actor, Finding]]:
        return self._stalls

    def findings(self) -> Iterator[Finding]:
        for merged in self._merged.values():
            finding = merged.finding
            finding.ranks = sorted({rank for rank, _ in merged.cores})
            if len(merged.cores) > 1:
                finding.evidence.append(f"seen on {core_names(merged.cores)}")
            yield finding
