"""The part of a run that is judged: its latest incident."""

import math
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

from ccutool.core import thresholds
from ccutool.diagnosis.identify.process import Process
from ccutool.diagnosis.identify.roster import Roster
from ccutool.logs.events import (
    CAUSES,
    FAILURES,
    LASTING,
    OWN_ERRORS,
    STANDING,
    TIMEOUTS,
    Event,
    Kind,
)

_SHOWS_A_HANG = TIMEOUTS | {Kind.DUMP, Kind.CCU_STATUS}


class Window(NamedTuple):
    """The times between `--since` and `--until`."""

    since: float = -math.inf
    until: float = math.inf

    def holds(self, event: Event) -> bool:
        if event.time is None:
            return True
        return event.time <= self.until and (event.time >= self.since or event.kind in LASTING)


def _times(events: Iterable[Event], kinds: Collection[Kind]) -> list[float]:
    fitting = (event for event in events if event.known.kind in kinds and event.fate in STANDING)
    return sorted(event.time for event in fitting if event.time is not None)


def _clears_all(event: Event) -> bool:
    return "only_the_last" not in event.values


def _last_cluster_start(times: list[float], apart: float) -> float:
    """Return the start of the last stretch of times that has no gap longer than `apart`."""
    pauses = (later for earlier, later in pairwise(times) if later - earlier > apart)
    return max(pauses, default=times[0])


def _last_survived_hang(events: list[Event]) -> float | None:
    """Return the time of the last hang that the process got past or restarted from, or None."""
    calls = [
        (event.time, index)
        for event in events
        if event.time is not None and (index := event.number("index")) is not None
    ]
    left = (
        time
        for (time, index), (later, next_index) in pairwise(calls)
        if later - time > 2 * thresholds.SAME_WAVE
        and not 0 <= next_index - index <= thresholds.CALL_DRIFT
    )
    return max(left, default=None)


class Incident:
    """Each process's events since the run last recovered, or last paused for hours."""

    def __init__(self, roster: Roster, window: Window) -> None:
        self.roster = roster
        self.events = {
            p: [event for event in p.events if window.holds(event)] for p in roster.processes
        }
        self.set_aside: list[float] = []  # when the failures of earlier incidents were
        self._settings = {
            e.values["setting"].lower(): e.number("seconds")
            for e in self._all()
            if e.kind == Kind.STARTUP
        }
        self._end_at_recoveries()
        self._end_at_restarts()
        hung_hosts = self._hosts_with_a_hang()
        self._end_at_pauses()
        # With no line to set the clocks by, a pause may be just the gap between two time zones.
        unaligned = Kind.JOINED not in self.kinds
        self.hosts_left_behind = hung_hosts - self._hosts_with_a_hang() if unaligned else set()

    def _all(self) -> Iterator[Event]:
        return chain.from_iterable(self.events.values())

    def setting(self, name: str) -> int | None:
        return self._settings.get(name) or None

    def timeout(self, name: str) -> int:
        return self.setting(name) or thresholds.DEFAULT_TIMEOUTS[name]

    def _drop_before(self, process: Process, time: float) -> None:
        kept = []
        for event in self.events[process]:
            if event.time is None or event.time >= time or event.kind in LASTING:
                kept.append(event)
            elif event.kind in FAILURES or event.kind == Kind.DUMP:
                self.set_aside.append(event.time)
        self.events[process] = kept

    def _end_at_recoveries(self) -> None:
        """Drop the events before the last resume or cancel.

        A resume, or a cancel between two hangs, applies to the whole job. Any other cancel
        applies only to its own process.
        """
        ends = {
            p: times[-1]
            for p, events in self.events.items()
            if (times := _times(filter(_clears_all, events), (Kind.RESUMED, Kind.CANCELLED)))
        }
        if not ends:
            return
        latest = max(ends.values())
        began = min(time for time in ends.values() if latest - time <= thresholds.SAME_RECOVERY)
        hangs = _times(self._all(), _SHOWS_A_HANG)
        resumed = any(event.kind == Kind.RESUMED for event in self._all())
        whole_job = resumed or (hangs and hangs[0] < began < hangs[-1])
        for process in self.events:
            self._drop_before(
                process, max(ends.get(process, -math.inf), began if whole_job else -math.inf)
            )

    def _hosts_with_a_hang(self) -> set[str]:
        return {
            process.host
            for process, events in self.events.items()
            if any(event.known.kind in _SHOWS_A_HANG for event in events)
        }

    def _end_at_restarts(self) -> None:
        """Drop events before a restart that, without run logs, shows only in the call numbers."""
        if any(event.kind in (Kind.STARTUP, Kind.JOINED) for event in self._all()):
            return
        in_one_group = (events for p, events in self.events.items() if len(p.groups) == 1)
        left = [time for time in map(_last_survived_hang, in_one_group) if time is not None]
        if len(left) > 1:
            for process in self.events:
                self._drop_before(process, max(left) + thresholds.SAME_WAVE)

    def _end_at_pauses(self) -> None:
        apart = max(thresholds.INCIDENT_GAP, 2 * self.timeout("hccl_exec_timeout"))
        hangs = _times(self._all(), _SHOWS_A_HANG)
        # A hung job is often killed hours later, and what it prints then is no new incident.
        significant = [
            event
            for process, events in self.events.items()
            for event in events
            if event.kind in CAUSES
            or event.kind == Kind.SUSPECT
            or (event.kind in OWN_ERRORS and not (hangs and process.has_own_files))
        ]
        errors = _times(significant, FAILURES)
        if errors and (not hangs or errors[-1] - hangs[-1] > apart):
            start = _last_cluster_start(
                [time for time in errors if not hangs or time - hangs[-1] > apart], apart
            )
        elif hangs:
            start = _last_cluster_start(hangs, apart)
        else:
            return
        if min(hangs[:1] + errors[:1] + _times(self._all(), OWN_ERRORS)[:1]) < start - apart:
            for process in self.events:
                self._drop_before(process, start - apart)

    @cached_property
    def kinds(self) -> set[Kind]:
        return {event.known.kind for event in self._all() if event.fate in STANDING}

    @property
    def has_errors(self) -> bool:
        return not self.kinds.isdisjoint(FAILURES)

    @property
    def failure_level(self) -> int:
        """2 for a hang or a stated cause, 1 for other errors, else 0."""
        grave = not self.kinds.isdisjoint(
            CAUSES | TIMEOUTS | {Kind.SUSPECT, Kind.CCU_STATUS, Kind.KERNEL}
        )
        return grave + self.has_errors
