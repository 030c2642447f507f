"""Finds the groups that were initialising when a run failed, and the ranks that never joined."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from ccutool.core import limits
from ccutool.diagnosis.identify.choosing import JobRun
from ccutool.diagnosis.identify.process import Process
from ccutool.logs.events import CAUSES, OWN_ERRORS, Event, Kind


@dataclass
class Attempt:
    """One group's initialisation, as far as the lines show it."""

    name: str | None
    size: int
    entered: dict[int, Process] = field(default_factory=dict)
    timeouts: list[tuple[Process, Event]] = field(default_factory=list)

    def entry(self, rank: int) -> Event | None:
        return self.entered[rank].groups[self.name or ""].joining if rank in self.entered else None

    def line_with(self, key: str) -> Event | None:
        entries = filter(None, map(self.entry, list(self.entered)[:1]))
        lines = [*(event for _, event in self.timeouts), *entries]
        return next((event for event in lines if key in event.values), None)

    def value(self, key: str) -> str | None:
        return line.get(key) if (line := self.line_with(key)) else None

    def number(self, key: str) -> int | None:
        return line.number(key) if (line := self.line_with(key)) else None

    @cached_property
    def shut_out(self) -> set[int]:
        """The ranks that timed out without reaching the root."""
        outside = {process for process, event in self.timeouts if event.get("side") == "outside"}
        return {rank for rank, process in self.entered.items() if process in outside}

    @cached_property
    def listed(self) -> list[int] | None:
        """The ranks that never connected according to the root, or None if that is not known."""
        events = [event for _, event in self.timeouts]
        if missing := {rank for event in events for rank in event.numbers("missing")}:
            return sorted(missing)
        connected = {rank for event in events for rank in event.numbers("connected")}
        needed = self.number("needed")
        is_whole = self.number("counted") in (None, len(connected))  # else a line is lost
        if connected and needed and is_whole and needed <= limits.LOG_RANKS:
            return sorted(set(range(needed)) - connected)
        return None

    @cached_property
    def missing(self) -> list[int]:
        """The missing ranks: `listed`, else `shut_out`, else those that logged no timeout."""
        if self.listed is not None or not self.timeouts:
            return self.listed or []
        if 0 < len(self.shut_out) < len(self.entered):
            return sorted(self.shut_out)
        timed_out = {process for process, _ in self.timeouts}
        quiet = [rank for rank, process in self.entered.items() if process not in timed_out]
        most_are_here = self.size <= 2 * len(self.entered)
        ranks = range(self.size if most_are_here else 0)
        return quiet + [rank for rank in ranks if rank not in self.entered]


def attempts_in(events: Mapping[Process, list[Event]], sizes: Mapping[str, int]) -> list[Attempt]:
    attempts: dict[str | None, Attempt] = {}

    def attempt(name: str | None) -> Attempt:
        return attempts.setdefault(name, Attempt(name, sizes.get(name or "", 0)))

    for process, own in events.items():
        unfinished = process.unfinished_groups
        for name in unfinished:
            attempt(name).entered[process.groups[name].rank] = process
        for event in own:
            if event.known.kind is Kind.START_TIMEOUT:
                attempt(unfinished[-1] if unfinished else None).timeouts.append((process, event))
    named = [each for each in attempts.values() if each.name]
    if len(named) == 1 and None in attempts:  # some ranks' run logs are missing
        named[0].timeouts += attempts.pop(None).timeouts
    return list(attempts.values())


def infer_missing_ranks(run: JobRun) -> None:
    """Give a failed process with no rank the one vacant rank, if there is exactly one of each."""
    if Kind.START_TIMEOUT not in run.incident.kinds:
        return
    roster, events = run.roster, run.incident.events
    unplaced = [
        process
        for process, own in events.items()
        if process.rank is None and not process.groups and process.pid is not None
        if any(event.kind in CAUSES or event.kind in OWN_ERRORS for event in own)
    ]
    vacant = {
        rank
        for attempt in attempts_in(events, roster.sizes)
        if roster.counts_job_wide(attempt.name)
        for rank in attempt.missing
        if rank not in roster.by_rank
    }
    if len(vacant) == len(unplaced) == 1:
        unplaced[0].inferred_rank = vacant.pop()
        run.regroup([])
