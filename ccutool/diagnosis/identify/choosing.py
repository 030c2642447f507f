"""Splits the input into runs, and selects those that the user asked for."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Finding, Record, note
from ccutool.core.values import integer
from ccutool.core.wording import joined
from ccutool.diagnosis.identify.clocks import align_clocks
from ccutool.diagnosis.identify.forming import form_runs
from ccutool.diagnosis.identify.incident import Incident, Window
from ccutool.diagnosis.identify.process import Process
from ccutool.diagnosis.identify.roster import Roster
from ccutool.logs.clock import stamp_text, time_text, typed_seconds
from ccutool.logs.events import FAILURES
from ccutool.logs.origin import host_label


class JobRun:
    """The processes that ran together, and their latest incident."""

    def __init__(self, processes: list[Process], window: Window) -> None:
        self.roster = Roster(processes)
        self.clock_note = align_clocks(self.roster.processes)
        spans = list(filter(None, (process.span for process in self.roster.processes)))
        self.start = min((span[0] for span in spans), default=None)
        self.end = max((span[1] for span in spans), default=None)
        self.incident = Incident(self.roster, window)
        self._window = window
        self.age = min((process.age for process in processes), default=0)
        self.number = 0
        self.selected = False
        self.hung = False  # by its queue dumps, which may hold no error line

    def regroup(self, added: list[Process]) -> None:
        """Add these processes, and rebuild the roster and the incident."""
        self.roster = Roster([*self.roster.processes, *added])
        self.incident = Incident(self.roster, self._window)

    @property
    def failure_level(self) -> int:
        return 2 if self.hung else self.incident.failure_level

    def overlaps(self, start: float | None, end: float | None) -> bool:
        if self.start is None or self.end is None or start is None or end is None:
            return True
        return self.start <= end and start <= self.end

    def ran_beside(self, other: "JobRun") -> bool:
        """True if the runs overlap in time, on the aligned clock or on any host that both used."""
        if self.age != other.age:
            return False
        own, theirs = self._spans_by_host(), other._spans_by_host()
        return self.overlaps(other.start, other.end) or any(
            min(own[host]) <= max(theirs[host]) and min(theirs[host]) <= max(own[host])
            for host in own.keys() & theirs.keys()
        )

    def _spans_by_host(self) -> dict[str, list[float]]:
        times: dict[str, list[float]] = defaultdict(list)
        for process in self.roster.processes:
            if span := process.span:
                times[process.host] += [time + process.clock_offset for time in span]
        return times

    def record(self) -> Record:
        return {
            "run": self.number,
            "start": None if self.start is None else stamp_text(self.start),
            "end": None if self.end is None else stamp_text(self.end),
            "processes": len(self.roster.processes),
            "failed": self.failure_level > 0,
            "selected": self.selected,
        }

    def __str__(self) -> str:
        return f"run {self.number}" + ("" if self.start is None else f" ({time_text(self.start)})")


class Choice(NamedTuple):
    """The user's selection of runs: `--run`, `--since` and `--until`."""

    run: int | str | None = None
    since: object = None
    until: object = None

    def window(self) -> Window:
        since = -math.inf if self.since is None else typed_seconds(self.since, "since")
        until = math.inf if self.until is None else typed_seconds(self.until, "until", end=True)
        if since > until:
            raise CcuToolError("since is later than until")
        return Window(since, until)


def runs_of(processes: list[Process], window: Window) -> tuple[list[JobRun], list[Process]]:
    """Return the runs, oldest first, and the processes that belong to none."""
    by_age: dict[int, list[Process]] = defaultdict(list)
    for process in processes:
        by_age[process.age].append(process)
    formed, strays = form_runs(by_age.pop(0, []))
    formed += [[]] if by_age and not formed else []  # the last launch has logged nothing of note
    runs = [JobRun(members, window) for members in formed]
    if not any(run.overlaps(*window) for run in runs):
        in_window = [
            p
            for p in strays
            if (span := p.span) and span[0] <= window.until and window.since <= span[1]
        ]
        runs += [JobRun(in_window, window)] if in_window else []
        strays = [process for process in strays if process not in in_window]
    runs += [JobRun(launch, window) for launch in by_age.values()]
    runs.sort(key=lambda run: (-run.age, run.start or 0))
    for number, run in enumerate(runs, 1):
        run.number = number
    return runs or [JobRun([], window)], strays


def latest_run(runs: list[JobRun]) -> JobRun:
    """Return the run that failed worst among those that overlap the last one."""
    last = max(reversed(runs), key=lambda run: (-run.age, run.end or 0))
    beside = [run for run in reversed(runs) if run.ran_beside(last)]
    return max(beside, key=lambda run: (run.failure_level, run.end or 0))


def choose_runs(runs: list[JobRun], choice: Choice) -> list[JobRun]:
    """Return the runs to judge, latest first, and mark them as selected."""
    in_window = [run for run in runs if run.overlaps(*choice.window())]
    if not in_window:
        held = joined(map(str, reversed(runs)))
        raise CcuToolError(f"nothing was logged between since and until; the input holds {held}")
    if isinstance(choice.run, str) and choice.run.strip().lower() == "all":
        chosen = in_window[::-1]
    elif choice.run is None:
        chosen = [latest_run(in_window)]
    else:
        chosen = [runs[integer(choice.run, "the run (or 'all')", 1, len(runs)) - 1]]
        if chosen[0] not in in_window:
            raise CcuToolError(f"{chosen[0]} lies outside since and until")
    for run in chosen:
        run.selected = True
    return chosen


def set_aside_notes(
    runs: list[JobRun], chosen: list[JobRun], strays: list[Process]
) -> Iterator[Finding]:
    others = [run for run in reversed(runs) if not run.selected]
    if others:
        listed = joined((f"{run}{', failed' if run.failure_level else ''}" for run in others), 3)
        yield note(
            Code.OTHER_RUNS,
            f"This is {chosen[0]} of {len(runs)}. Set aside: {listed}; pick one with --run N",
        )
    for run in chosen:
        if times := run.incident.set_aside:
            span = " to ".join(dict.fromkeys(time_text(time) for time in (min(times), max(times))))
            text = (
                f"Earlier errors of this run ({span}) were set aside; judge them with --until "
                f"'{time_text(max(times))}'"
            )
            yield note(Code.OTHER_RUNS, text, run=run.number)
        if hosts := run.incident.hosts_left_behind:
            text = (
                f"All timeouts of {joined(sorted(map(host_label, hosts)))} were set aside as "
                f"earlier; if clocks differ, add the run/ logs, by which they can be aligned"
            )
            yield note(Code.ASSUMED_CLOCK, text, run=run.number)
    end = max(run.end or 0 for run in chosen)
    later = [
        e.time
        for p in strays
        for e in p.events
        if e.kind in FAILURES and e.time is not None and e.time > end
    ]
    if later:
        text = (
            f"Processes that joined no group logged errors later, from {time_text(min(later))}; "
            f"judge them with --since"
        )
        yield note(Code.OTHER_RUNS, text)
