"""Works out the states of all ranks of an incident, from the lines that count."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from ccutool.diagnosis.identify.incident import Incident
from ccutool.diagnosis.identify.names import Names
from ccutool.diagnosis.identify.process import Party, Process, processes_in
from ccutool.diagnosis.identify.roster import Roster
from ccutool.diagnosis.state.causes import cause_lines, stated_failures
from ccutool.diagnosis.state.cores import stopped_computing
from ccutool.diagnosis.state.echoes import echoes_among
from ccutool.diagnosis.state.errors import own_error
from ccutool.diagnosis.state.facts import Blocked, Exited, Fact, Failed
from ccutool.diagnosis.state.fates import weighed_lines
from ccutool.diagnosis.state.launcher import LauncherSummary, launcher_summary
from ccutool.diagnosis.state.ranks import RankFacts, RankState
from ccutool.diagnosis.state.recorded import seen_waits
from ccutool.diagnosis.state.sightings import Sighting, is_moving, sightings_of, traceback_sighting
from ccutool.diagnosis.state.witnesses import exits_in, reports_in
from ccutool.logs.events import FAILURES, Event, Fate, Kind, Stage
from ccutool.rules.stacks import Activity

_OF_DEBUG_LOGS = FAILURES - {Kind.SUSPECT} | {Kind.DUMP}


def _own_failures(rank: RankFacts, roster: Roster) -> list[Failed]:
    log = rank.log
    if stated := stated_failures(log, roster, cause_lines(log)):
        return stated
    failure = (None if rank.timeouts else stopped_computing(log)) or own_error(log)
    return [failure] if failure else []


def _failures(ranks: Iterable[RankFacts], roster: Roster) -> list[Failed]:
    """Return all ranks' failures. An exception that lost its text gets another rank's."""
    found = [failure for rank in ranks for failure in _own_failures(rank, roster)]
    intact = {f.line.get("name"): f for f in found if not f.line.get("bare")}
    return [
        replace(intact.get(f.line.get("name"), f), who=f.who) if f.line.get("bare") else f
        for f in found
    ]


def _gaps(
    incident: Incident, sightings: Mapping[Process, Sighting]
) -> Iterator[tuple[Process, str]]:
    """Yield each process whose lines may be incomplete, with the reason."""
    logged = [process for process in incident.events if process.has_own_files]
    with_errors = {p.host for p in logged if any(map(_is_of_a_debug_log, p.events))}
    processes_on = Counter(process.host for process in logged)
    for process in incident.events:
        seen = sightings.get(process)
        if seen and seen.snapshot.is_damaged and not seen.samples:
            yield process, "its stack or its recorder could not be read"
        elif process.incomplete:
            yield process, "some of its lines are cut, or could not be told from another's"
        elif process.host in incident.hosts_left_behind:
            yield process, "its host's timeouts were taken for earlier ones, as clocks may differ"
        elif with_errors and process.host not in with_errors and processes_on[process.host] > 1:
            yield process, "its host gave run/ and no debug/ logs"


class Case:
    """Each process's facts and state.

    `dump_waits` are those that queues and windows show, `others` are collected processes that are
    no ranks, and `size` is the user's count of ranks.
    """

    def __init__(
        self,
        incident: Incident,
        dump_waits: Iterable[Blocked] = (),
        others: Iterable[Process] = (),
        size: int | None = None,
    ) -> None:
        self.incident, self.roster, self.names = incident, incident.roster, Names(incident.roster)
        self.sightings = sightings_of(incident.events)
        self.others, self._given_size = list(sightings_of(others).values()), size
        self.is_moving = is_moving(self.sightings.values())
        lines = weighed_lines(incident, self.sightings, self.is_moving)
        self.process_logs, self.ranks = lines.process_logs, lines.ranks
        self.first_timeout, self.has_a_wrapper = lines.first_timeout, lines.has_a_wrapper
        self.reports = list(reports_in(self.process_logs.values(), self.roster))
        self.exits = list(filter(self._is_own_exit, exits_in(self.process_logs, self.roster)))

        failures = _failures(self.ranks.values(), self.roster)
        echoes = echoes_among(failures, self.exits, self.ranks.values(), self.roster)
        waits = [*dump_waits]
        waits += (Blocked(f.who, f.line, Stage.DEVICE, on=(peer,)) for f, peer in echoes.items())
        if not self.is_moving:
            waits += seen_waits(self.sightings, self.ranks.values(), waits, self.roster)
        self._file([*(f for f in failures if f not in echoes), *waits, *self.exits])
        for echo in echoes:
            self.process_logs[echo.who].set_aside.append(echo.line._replace(fate=Fate.ECHO))
        for process, gap in _gaps(incident, self.sightings):
            self.ranks[process].gap = gap

    def _file(self, facts: Iterable[Fact]) -> None:
        """Give each fact, and each sighting, to the rank that it is about."""
        for fact in (*facts, *self.sightings.values()):
            match fact:
                case Failed():
                    self.ranks[fact.who].failures.append(fact)
                case Blocked():
                    self.ranks[fact.who].waits.append(fact)
                case Sighting():
                    self.ranks[fact.who].sighting = fact
                case Exited(party=Process() as party):
                    self.ranks[party].exit = fact

    def _is_own_exit(self, fact: Exited) -> bool:
        """True unless the rank had timed out, in which case its exit is only a consequence."""
        return not (isinstance(fact.party, Process) and self.ranks[fact.party].timeouts)

    @cached_property
    def launcher(self) -> LauncherSummary:
        return launcher_summary(self.process_logs.values())

    @cached_property
    def stated_size(self) -> int:
        """The largest rank count that the user, a launcher, a variable or a group gives, or 0."""
        stated = [seen.snapshot.world_size or 0 for seen in self.sightings.values()]
        stated += [self._given_size or 0, max(self.launcher.ranks, default=-1) + 1]
        return max([*stated, *self.roster.sizes.values()])

    @cached_property
    def job_size(self) -> int:
        """The largest rank count that any evidence states or implies."""
        return max(self.stated_size, max(self.roster.by_rank, default=-1) + 1, len(self.sightings))

    @cached_property
    def unheard(self) -> list[Party]:
        """The ranks of which nothing shows a stack, a wait or an end.

        Where the input is one node's console, only that node's ranks are counted.
        """
        by_rank = self.roster.by_rank
        ranks: Iterable[int] = range(self.job_size if by_rank else 0)
        if not self.sightings and min(by_rank, default=0) > len(by_rank) // 2:
            ranks = sorted(self.launcher.ranks) or range(min(by_rank), max(by_rank))
        parties = (self.roster.party(None, rank) for rank in ranks)
        heard = (RankState.WAITING, RankState.STOPPED)
        return [p for p in parties if p not in self.stacks and self.state_of(p) not in heard]

    @cached_property
    def stacks(self) -> dict[Party, Sighting]:
        """Each process's stack: the one that was taken, or else the traceback of its timeout."""
        stacks: dict[Party, Sighting] = {p: s for p, s in self.sightings.items() if s.samples}
        for rank in self.timed_out:
            if not rank.process.is_nameless and (lines := [e for e in rank.timeouts if e.stack]):
                stacks.setdefault(rank.process, traceback_sighting(rank.process, lines[0]))
        return stacks

    def how_they_waited(self, processes: Iterable[Process]) -> str:
        """Return text such as `rank 0 timed out and ranks 1, 2 lost a peer`."""
        by_verb: dict[str, list[Process]] = defaultdict(list)
        for process in processes:
            by_verb[self.ranks[process].verb].append(process)
        return " and ".join(f"{self.names.brief(own)} {verb}" for verb, own in by_verb.items())

    def is_stale(self, failure: Failed) -> bool:
        """True if the error is not fatal, and is cut off or came well before the stuck call."""
        return not failure.fatal and (
            failure.line.fate == Fate.CUT or failure.time < self._stale_before
        )

    @cached_property
    def _stale_before(self) -> float:
        """The time one timeout before the stuck call, or before the first heartbeat report."""
        timeout = self.incident.timeout("hccl_exec_timeout")
        noticed = min([self.first_timeout - timeout, *(report.time for report in self.reports)])
        return noticed - timeout if noticed < math.inf else -math.inf

    @property
    def workers_are_idle(self) -> bool:
        return {seen.activity for seen in self.sightings.values()} == {Activity.IDLE}

    @cached_property
    def engines(self) -> list[Sighting]:
        """The processes that hand out work: those so titled, or else the workers' parents."""
        others = [seen for seen in self.others if seen.samples]
        parents = {(s.snapshot.folder, s.snapshot.parent) for s in self.sightings.values()}
        titled = [seen for seen in others if "EngineCore" in seen.snapshot.title]
        return titled or [s for s in others if (s.snapshot.folder, s.snapshot.pid) in parents]

    @property
    def is_idle(self) -> bool:
        """True if the workers have no work, and their engine is seen to wait for a request."""
        awaiting = {engine.awaits_requests for engine in self.engines}
        return self.workers_are_idle and awaiting == {True}

    def state_of(self, party: Party) -> RankState:
        return self.ranks[party].state if isinstance(party, Process) else RankState.NO_EVIDENCE

    @cached_property
    def has_errors(self) -> bool:
        """True if any error or timeout has not been set aside."""
        return any(log.of(*FAILURES) for log in self.process_logs.values())

    @cached_property
    def timed_out(self) -> list[RankFacts]:
        """The ranks that logged a timeout, the earliest first."""
        ranks = (rank for rank in self.ranks.values() if rank.timeouts)
        return sorted(ranks, key=lambda rank: rank.timeouts[0].order)

    @cached_property
    def failures(self) -> list[Failed]:
        """The failures of all ranks, earliest first."""
        failures = (failure for rank in self.ranks.values() for failure in rank.failures)
        return sorted(failures, key=lambda failure: failure.first.order)

    def lines(self, kind: Kind) -> Iterator[tuple[Process, Event]]:
        """Yield (process, event) for each line of this kind that has not been set aside."""
        if kind in self.incident.kinds:
            for process, log in self.process_logs.items():
                yield from ((process, event) for event in log.of(kind))

    def codes(self, parties: Iterable[Party]) -> str:
        """Return the error codes that the first process among these parties reported."""
        return next((self.process_logs[process].codes for process in processes_in(parties)), "")


def _is_of_a_debug_log(event: Event) -> bool:
    return not event.message and event.kind in _OF_DEBUG_LOGS
