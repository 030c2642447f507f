"""Works out the states of all ranks of an incident, applying the rules that span ranks."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from ccutool.core import thresholds
from ccutool.diagnosis.identify.incident import Incident
from ccutool.diagnosis.identify.names import Names
from ccutool.diagnosis.identify.process import Party, Process, processes_in
from ccutool.diagnosis.state.accounts import accounts_of
from ccutool.diagnosis.state.causes import cause_lines, stated_failures
from ccutool.diagnosis.state.errors import own_error, stopped_computing
from ccutool.diagnosis.state.facts import Blocked, Exited, Fact, Failed, Reported
from ccutool.diagnosis.state.ranks import (
    RankFacts,
    RankState,
    drop_errors_of_a_waiter,
    rank_with_waits,
)
from ccutool.diagnosis.state.recorded import recorded_waits
from ccutool.diagnosis.state.sightings import is_moving, sightings_of
from ccutool.diagnosis.state.waits import placed
from ccutool.diagnosis.state.witnesses import exits_in, reports_in
from ccutool.logs.events import AICPU_FAILED, FAILURES, OWN_ERRORS, Event, Fate, Kind, Stage

_OF_DEBUG_LOGS = FAILURES - {Kind.SUSPECT} | {Kind.DUMP}


class Case:
    """Each process's facts and state. `dump_waits` are those that queues and windows show."""

    def __init__(self, incident: Incident, dump_waits: Iterable[Blocked] = ()) -> None:
        self.incident, self.roster, self.names = incident, incident.roster, Names(incident.roster)
        self.accounts = accounts_of(incident)
        self.sightings = sightings_of(dict(self.lines(Kind.SNAPSHOT)))
        self.is_moving = is_moving(self.sightings.values())
        if self.is_moving:
            self._drop_survived()
        self.ranks = {p: rank_with_waits(account) for p, account in self.accounts.items()}
        self._add_waits(dump_waits)
        first_timeouts = [
            event
            for rank in self.ranks.values()
            for event in rank.timeouts[:1]
            if event.dated and event.known.stage != Stage.HOST
        ]
        self.first_timeout = min((event.order[0] for event in first_timeouts), default=math.inf)
        for rank in self.ranks.values():
            self._add_failures(rank)
        self._restore_exception_texts()
        self.exits = list(filter(self._is_own_exit, exits_in(self.accounts, self.roster)))
        for fact in self.exits:
            if isinstance(fact.party, Process):
                self.ranks[fact.party].exit = fact
        self.reports = list(filter(self._keep_report, list(reports_in(self.accounts, self.roster))))
        self._turn_echoes_into_waits()
        self._add_sightings()
        self._note_gaps()

    def _drop_survived(self) -> None:
        """Set aside all errors that were not fatal. For a job that is seen to be moving."""
        for account in self.accounts.values():
            errors = account.of(*FAILURES - {Kind.EXIT})
            account.drop([event for event in errors if event.fate != Fate.FATAL], Fate.OUTLIVED)

    def _add_sightings(self) -> None:
        """Attach the sightings, and add the waits that flight recorders and stacks show.

        A stack names no peer, so it adds a wait only to a rank that no other wait names.
        """
        for process, seen in self.sightings.items():
            self.ranks[process].sighting = seen
        if self.is_moving or not self.sightings:
            return
        timed_out = {process for process, rank in self.ranks.items() if rank.timeouts}
        for wait in recorded_waits(self.sightings, self.roster, timed_out):
            seen = self.sightings[wait.who]
            if seen.kernel_state not in ("T", "Z") and (wait.on or not seen.samples):
                self.ranks[wait.who].waits.append(wait)
        named = {party for rank in self.ranks.values() for wait in rank.waits for party in wait.on}
        for process, seen in self.sightings.items():
            if seen.is_waiting and process not in named:
                call = {"tag": seen.call} if seen.call else {}
                self.ranks[process].waits.append(
                    Blocked(process, seen.line, Stage.STACK, call=call)
                )

    @cached_property
    def job_size(self) -> int:
        """The largest rank count that any evidence states or implies."""
        stated = (seen.snapshot.world_size or 0 for seen in self.sightings.values())
        highest = max(self.roster.by_rank, default=-1)
        return max([highest + 1, len(self.sightings), *stated, *self.roster.sizes.values()])

    def _add_waits(self, dump_waits: Iterable[Blocked]) -> None:
        codes = {p: a.of(Kind.CODE) for p, a in self.accounts.items() if not self.ranks[p].waits}
        aicpu = [
            Blocked(process, event, Stage.DEVICE)
            for process, events in codes.items()
            for event in [event for event in events if event.get("code") == AICPU_FAILED][:1]
        ]
        if len(aicpu) > 1:  # the earliest of them is no likelier
            for wait in aicpu:
                self.ranks[wait.who].waits, self.ranks[wait.who].timeouts = [wait], [wait.line]
        waits = {process: rank.waits for process, rank in self.ranks.items() if rank.waits}
        for process, own in placed(waits, self.roster).items():
            self.ranks[process].waits = own
        for wait in dump_waits:
            self.ranks[wait.who].waits.append(wait)

    def _add_failures(self, rank: RankFacts) -> None:
        account = rank.account
        drop_errors_of_a_waiter(rank, self.incident.timeout("hccl_exec_timeout"))

        def is_late(event: Event) -> bool:
            margin = 0 if event.dated else thresholds.SAME_WAVE
            return event.time is not None and event.time > self.first_timeout + margin

        account.drop(list(filter(is_late, account.of(*OWN_ERRORS))), Fate.AFTER_TIMEOUTS)
        rank.failures = stated_failures(account, self.roster, cause_lines(account))
        if not rank.failures:
            failure = (None if rank.timeouts else stopped_computing(account)) or own_error(account)
            rank.failures = [failure] if failure else []

    def _restore_exception_texts(self) -> None:
        """Replace an exception that lost its text with another rank's intact one of that name."""
        failures = [rank.failure for rank in self.ranks.values() if rank.failure]
        intact = {f.line.get("name"): f for f in failures if not f.line.get("bare")}
        for failure in failures:
            whole = intact.get(failure.line.get("name"))
            if whole and failure.line.get("bare"):
                self.ranks[failure.who].failures = [replace(whole, who=failure.who)]

    def _is_own_exit(self, fact: Exited) -> bool:
        """True unless the rank had timed out, in which case its exit is only a consequence."""
        return not (isinstance(fact.party, Process) and self.ranks[fact.party].timeouts)

    def _keep_report(self, report: Reported) -> bool:
        """True if a heartbeat report counts. Set it aside if a timeout before it explains it."""
        timeouts = self.ranks[report.party].timeouts if report.party else []
        gone = timeouts[0].order[0] if timeouts else math.inf
        if report.state == "stuck" or (gone if report.party else self.first_timeout) >= report.time:
            return True
        self.accounts[report.who].drop([report.line], Fate.AFTER_TIMEOUTS)
        return False

    def other_end(self, failure: Failed) -> Party | None:
        """Return the peer of a failed transfer, if its line names one."""
        line = failure.line
        location = f"{line.get('peer_server')}/{line.get('peer_device')}"
        named: list[Party] = failure.statement.values.get("peer", [])
        by_place = self.roster.at(line.get("peer_address")) or self.roster.at(location)
        return by_place or next(iter(named), None)

    def _peer_that_ended_first(self, failure: Failed, ends: list[Fact]) -> Party | None:
        """Return the peer whose earlier exit, failure or timeout explains a failed transfer."""
        peer = self.other_end(failure)
        for end in ends:
            party = end.party if isinstance(end, Exited) else end.who
            lead = failure.time - end.time
            if party is None or party is failure.who or peer not in (None, party):
                continue
            if isinstance(end, Exited):
                return party
            may_be_harmless = isinstance(end, Failed) and not end.fatal
            reach = thresholds.ECHO_REACH if may_be_harmless and peer is None else math.inf
            if thresholds.ECHO_DELAY < lead < reach and not self.roster.is_outsider(end.who):
                return party
        return None

    def _turn_echoes_into_waits(self) -> None:
        """Turn each transfer that failed after its peer had ended into a wait for that peer."""
        failures = [failure for rank in self.ranks.values() for failure in rank.failures]
        transfers = [f for f in failures if f.peer_can_cause and f.fatal and f.has_reason]
        ends: list[Fact] = [*self.exits, *(f for f in failures if not f.peer_can_cause)]
        ends += [rank.waits[0] for rank in self.ranks.values() if transfers and rank.timeouts]
        ends.sort(key=lambda end: (isinstance(end, Blocked), end.time))
        for failure in transfers:
            if peer := self._peer_that_ended_first(failure, ends):
                rank = self.ranks[failure.who]
                rank.failures.remove(failure)
                rank.waits.append(Blocked(failure.who, failure.line, Stage.DEVICE, on=(peer,)))
                rank.account.set_aside.append(failure.line._replace(fate=Fate.ECHO))

    def _note_gaps(self) -> None:
        """Set `gap` on each rank whose lines may be incomplete, to say why."""
        logged = [p for p, account in self.accounts.items() if p.has_own_files]
        with_errors = {p.host for p in logged if any(map(_is_of_a_debug_log, p.events))}
        processes_on = Counter(process.host for process in logged)
        for process, rank in self.ranks.items():
            if rank.sighting and rank.sighting.snapshot.is_damaged and not rank.sighting.samples:
                rank.gap = "its stack or its recorder could not be read"
            elif process.incomplete:
                rank.gap = "some of its lines are cut, or could not be told from another's"
            elif process.host in self.incident.hosts_left_behind:
                rank.gap = "its host's timeouts were taken for earlier ones, as clocks may differ"
            elif with_errors and process.host not in with_errors and processes_on[process.host] > 1:
                rank.gap = "its host gave run/ and no debug/ logs"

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
