"""Works out the states of all ranks of an incident, from the lines that count."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from ccutool.diagnosis.identify.incident import Incident
from ccutool.diagnosis.identify.names import Names
from ccutool.diagnosis.identify.process import Party, Process, processes_in
from ccutool.diagnosis.identify.roster import Roster
from ccutool.diagnosis.state.causes import cause_lines, stated_failures
from ccutool.diagnosis.state.echoes import echoes_among
from ccutool.diagnosis.state.errors import own_error, stopped_computing
from ccutool.diagnosis.state.facts import Blocked, Exited, Fact, Failed
from ccutool.diagnosis.state.fates import weighed_lines
from ccutool.diagnosis.state.ranks import (
    RankFacts,
    RankState,
)
from ccutool.diagnosis.state.recorded import seen_waits
from ccutool.diagnosis.state.sightings import Sighting, is_moving, sightings_of
from ccutool.diagnosis.state.witnesses import exits_in, reports_in
from ccutool.logs.events import FAILURES, Event, Fate, Kind, Stage
from ccutool.rules.stacks import Activity

_OF_DEBUG_LOGS = FAILURES - {Kind.SUSPECT} | {Kind.DUMP}


def _own_failures(rank: RankFacts, roster: Roster) -> list[Failed]:
    account = rank.account
    if stated := stated_failures(account, roster, cause_lines(account)):
        return stated
    failure = (None if rank.timeouts else stopped_computing(account)) or own_error(account)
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
    """Each process's facts and state. `dump_waits` are those that queues and windows show."""

    def __init__(self, incident: Incident, dump_waits: Iterable[Blocked] = ()) -> None:
        self.incident, self.roster, self.names = incident, incident.roster, Names(incident.roster)
        self.sightings = sightings_of(incident.events)
        self.is_moving = is_moving(self.sightings.values())
        lines = weighed_lines(incident, self.is_moving)
        self.accounts, self.ranks = lines.accounts, lines.ranks
        self.first_timeout = lines.first_timeout
        self.reports = list(reports_in(self.accounts.values(), self.roster))
        self.exits = list(filter(self._is_own_exit, exits_in(self.accounts, self.roster)))

        failures = _failures(self.ranks.values(), self.roster)
        echoes = echoes_among(failures, self.exits, self.ranks.values(), self.roster)
        waits = [*dump_waits]
        waits += (Blocked(f.who, f.line, Stage.DEVICE, on=(peer,)) for f, peer in echoes.items())
        if not self.is_moving:
            waits += seen_waits(self.sightings, self.ranks.values(), waits, self.roster)
        self._file([*(f for f in failures if f not in echoes), *waits, *self.exits])
        for echo in echoes:
            self.accounts[echo.who].set_aside.append(echo.line._replace(fate=Fate.ECHO))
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
    def job_size(self) -> int:
        """The largest rank count that any evidence states or implies."""
        stated = (seen.snapshot.world_size or 0 for seen in self.sightings.values())
        highest = max(self.roster.by_rank, default=-1)
        return max([highest + 1, len(self.sightings), *stated, *self.roster.sizes.values()])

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
    def is_idle(self) -> bool:
        """True if the workers have no work."""
        activities = {seen.activity for seen in self.sightings.values()}
        return activities == {Activity.IDLE}

    def state_of(self, party: Party) -> RankState:
        return self.ranks[party].state if isinstance(party, Process) else RankState.NO_EVIDENCE

    @cached_property
    def has_errors(self) -> bool:
        """True if any error or timeout has not been set aside."""
        return any(account.of(*FAILURES) for account in self.accounts.values())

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
            for process, account in self.accounts.items():
                yield from ((process, event) for event in account.of(kind))

    def codes(self, parties: Iterable[Party]) -> str:
        """Return the error codes that the first process among these parties reported."""
        return next((self.accounts[process].codes for process in processes_in(parties)), "")


def _is_of_a_debug_log(event: Event) -> bool:
    return not event.message and event.kind in _OF_DEBUG_LOGS
