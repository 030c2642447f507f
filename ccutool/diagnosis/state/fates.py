"""Decides which errors count. `_RULES` has every rule that sets one aside, in order."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from ccutool.core.thresholds import NOISE_SHARE, SAME_FAILURE, SAME_WAVE
from ccutool.diagnosis.identify.incident import Incident
from ccutool.diagnosis.identify.process import Process
from ccutool.diagnosis.state.causes import cause_lines
from ccutool.diagnosis.state.cores import place_assertions
from ccutool.diagnosis.state.process_logs import ProcessLog
from ccutool.diagnosis.state.ranks import RankFacts, ranks_with_waits
from ccutool.diagnosis.state.sightings import Sighting
from ccutool.diagnosis.state.witnesses import reports_in
from ccutool.logs.clock import stamp_seconds
from ccutool.logs.events import (
    CAUSES,
    FAILURES,
    LASTING,
    OWN_ERRORS,
    STANDING,
    TIMEOUTS,
    Event,
    Fate,
    Kind,
    Stage,
)
from ccutool.logs.folding import shape_of

_ERRORS = frozenset({*CAUSES, *OWN_ERRORS, Kind.ECHO})
_NAME_THE_CALL = (Stage.COLLECTIVE, Stage.CCU, Stage.WATCHDOG, Stage.LINK)


class IncidentLines:
    """Every process's lines, and what the rules ask of all of them together.

    Each property is worked out when a rule first needs it, from the lines that stand then.
    """

    def __init__(
        self, incident: Incident, sightings: Mapping[Process, Sighting], is_moving: bool
    ) -> None:
        self.incident, self.sightings, self.is_moving = incident, sightings, is_moving
        self.process_logs = {p: ProcessLog(p, own) for p, own in incident.events.items()}
        place_assertions(self.process_logs)

    @cached_property
    def ranks(self) -> dict[Process, RankFacts]:
        """Each process's timeouts and waits."""
        return ranks_with_waits(self.process_logs, self.incident.roster)

    @cached_property
    def timeouts(self) -> list[Event]:
        """Each process's first timeout."""
        return [event for rank in self.ranks.values() for event in rank.given_up[:1]]

    @cached_property
    def last_ranked_traceback(self) -> dict[str, int]:
        """For each file, the last line at which a known rank's traceback ends in a timeout."""
        ranked = (rank for process, rank in self.ranks.items() if process.rank is not None)
        return dict(sorted((e.file, e.line) for rank in ranked for e in rank.given_up if e.stack))

    @property
    def has_a_wrapper(self) -> bool:
        """True if a line says that another process failed, whatever became of that line."""
        lines = self.incident.events.values() if Kind.WRAPPER in self.incident.kinds else ()
        return any("wraps" in e.values and e.fate in STANDING for own in lines for e in own)

    @cached_property
    def first_timeout(self) -> float:
        firsts = (event for rank in self.ranks.values() for event in rank.timeouts[:1])
        on_devices = (e for e in firsts if e.dated and e.known.stage != Stage.HOST)
        return min((event.order[0] for event in on_devices), default=math.inf)

    @cached_property
    def noise(self) -> set[int]:
        """The ids of errors that nearly all processes logged long before the first timeout."""
        timeouts = [e for log in self.process_logs.values() for e in log.of(*TIMEOUTS)[:1]]
        first = min(timeouts, key=lambda event: event.order, default=None)
        if first is None or first.order[0] == math.inf:
            return set()
        at_start = first.kind in (Kind.START_TIMEOUT, Kind.LINK_WAIT)
        setting = "hccl_connect_timeout" if at_start else "hccl_exec_timeout"
        before = first.order[0] - self.incident.timeout(setting)
        early: dict[bytes, dict[int, Process]] = defaultdict(dict)
        for process, log in self.process_logs.items():
            for event in log.events + log.set_aside:
                # Console text has no time of its own, but those that timed out had outlived it.
                undated = not event.dated and event.kind in OWN_ERRORS
                if event.kind in _ERRORS and (undated or event.order[0] < before):
                    early[shape_of(event.text)][id(event)] = process
        enough = max(2, NOISE_SHARE * len(self.process_logs))
        return {key for same in early.values() if len(set(same.values())) >= enough for key in same}


def _judged_by_the_reader(log: ProcessLog, lines: IncidentLines) -> Iterable[Event]:
    return (event for event in log.events if event.fate not in STANDING)


def _before_joining(log: ProcessLog, lines: IncidentLines) -> Iterable[Event]:
    joined = [event.time for event in log.of(Kind.JOINED) if event.time is not None]
    earlier = (event for event in log.events if event.order[0] < joined[-1]) if joined else ()
    return (event for event in earlier if event.kind not in LASTING and event.kind != Kind.DUMP)


def _retried(log: ProcessLog, lines: IncidentLines) -> Iterable[Event]:
    """An allocator's cancelling line speaks only of its own failure."""
    retries = log.of(Kind.CANCELLED)
    return (
        error
        for error in (log.of(*OWN_ERRORS, Kind.ECHO) if retries else ())
        if any(
            r.order[0] - SAME_FAILURE <= error.order[0] and error.order <= r.order for r in retries
        )
    )


def _before_a_call(log: ProcessLog, lines: IncidentLines) -> Iterable[Event]:
    calls = [event.time for event in log.of(Kind.CALL) if event.time is not None]
    stamps = filter(None, map(stamp_seconds, log.values("called")))
    calls += [time - log.process.clock_offset for time in stamps]
    before = max(calls, default=-math.inf) - SAME_FAILURE
    return (event for event in log.events if event.kind in _ERRORS and event.order[0] < before)


def _logged_by_all(log: ProcessLog, lines: IncidentLines) -> Iterable[Event]:
    return (event for event in log.events if id(event) in lines.noise)


def _of_a_moving_job(log: ProcessLog, lines: IncidentLines) -> Iterable[Event]:
    errors = log.of(*FAILURES - {Kind.EXIT}) if lines.is_moving else ()
    return (event for event in errors if event.fate != Fate.FATAL)


def _after_its_stack(log: ProcessLog, lines: IncidentLines) -> Iterable[Event]:
    """A rank that was seen at other work comes to the call in the end, and finds its peers gone."""
    seen = lines.sightings.get(log.process)
    timeouts = log.of(Kind.TIMEOUT) if seen and seen.never_waits else ()
    others_waited = bool(timeouts) and any(each.is_waiting for each in lines.sightings.values())
    return (event for event in timeouts if others_waited and event.known.stage == Stage.HOST)


def _is_before(event: Event, timeout: Event, by: float = SAME_FAILURE) -> bool:
    return event.dated and event.order[0] < timeout.order[0] - by


def _unwinding_a_timeout(log: ProcessLog, lines: IncidentLines) -> Iterator[Event]:
    given_up = lines.ranks[log.process].given_up
    for event in log.of(*OWN_ERRORS) if given_up else ():
        is_later = event.order > given_up[0].order and not log.process.is_nameless
        if event.fate != Fate.FATAL:
            yield from () if _is_before(event, given_up[0]) else [event]
        elif is_later or any(map(event.shares_message, given_up)):
            yield event


def _before_its_wait(log: ProcessLog, lines: IncidentLines) -> Iterator[Event]:
    """A wait that names no call is no work, unless it must have begun after the error."""
    rank, timeout = lines.ranks[log.process], lines.incident.timeout("hccl_exec_timeout")
    in_a_call = any(wait.stage in _NAME_THE_CALL for wait in rank.waits)
    for event in log.of(*OWN_ERRORS) if rank.given_up else ():
        if event.fate != Fate.FATAL and (in_a_call or _is_before(event, rank.given_up[0], timeout)):
            yield event


def _caught_by_nobody_known(log: ProcessLog, lines: IncidentLines) -> Iterator[Event]:
    """Where uncaught tracebacks come with their rank, an earlier one with none was caught."""
    for event in log.of(Kind.EXCEPTION) if log.process.is_nameless else ():
        is_earlier = event.line < lines.last_ranked_traceback.get(event.file, 0)
        if event.stack and event.fate != Fate.FATAL and is_earlier:
            yield event


def _wrapping_a_wait(log: ProcessLog, lines: IncidentLines) -> Iterator[Event]:
    """A dead worker explains its peers' lost connections, and timeouts after it."""
    for event in log.of(Kind.WRAPPER):
        waits = lines.timeouts if "wraps" in event.values else []
        if event.get("wraps") == "a death":
            waits = [wait for wait in waits if wait.order < event.order and not wait.get("verb")]
        if waits:
            yield event


def _causes_before_work(log: ProcessLog, lines: IncidentLines) -> Iterator[Event]:
    rank = lines.ranks[log.process]
    for event in log.of(Kind.CAUSE) if rank.gave_up_on_a_peer else ():
        if event.fate != Fate.FATAL and (_is_before(event, rank.given_up[0]) or not event.dated):
            yield event


def _causes_after_its_timeout(log: ProcessLog, lines: IncidentLines) -> Iterable[Event]:
    rank = lines.ranks[log.process]
    causes = cause_lines(log) if rank.gave_up_on_a_peer else ()
    return (e for e in causes if e.dated and e.order[0] > rank.given_up[0].order[0] + SAME_FAILURE)


def _after_the_first_timeout(log: ProcessLog, lines: IncidentLines) -> Iterator[Event]:
    for event in log.of(*OWN_ERRORS):
        margin = 0 if event.dated else SAME_WAVE
        if event.time is not None and event.time > lines.first_timeout + margin:
            yield event


def _reports_of_a_timeout(log: ProcessLog, lines: IncidentLines) -> Iterator[Event]:
    """The heartbeat also reports a rank that has timed out and left."""
    for report in reports_in([log], lines.incident.roster):
        is_here = isinstance(report.party, Process)
        timeouts = lines.ranks[report.party].timeouts if isinstance(report.party, Process) else []
        gone = timeouts[0].order[0] if timeouts else math.inf
        if report.state != "stuck" and (gone if is_here else lines.first_timeout) < report.time:
            yield report.line


class FateRule(NamedTuple):
    """`finds` gives the lines of one process that get this fate. None leaves them their own."""

    fate: Fate | None
    finds: Callable[[ProcessLog, IncidentLines], Iterable[Event]]
    keeps_codes: Callable[[ProcessLog], object] = lambda log: False  # those on the same lines


_RULES = (
    FateRule(None, _judged_by_the_reader),  # by the text after it: see logs/timeline.py
    FateRule(Fate.OUTLIVED, _before_joining),
    FateRule(Fate.OUTLIVED, _retried),
    FateRule(Fate.OUTLIVED, _before_a_call),
    FateRule(Fate.NOISE, _logged_by_all),
    FateRule(Fate.OUTLIVED, _of_a_moving_job),
    FateRule(Fate.ECHO, _after_its_stack),
    # The timeouts that stand here are those that count.
    FateRule(Fate.ECHO, _unwinding_a_timeout, lambda log: True),
    FateRule(Fate.OUTLIVED, _before_its_wait, cause_lines),
    FateRule(Fate.OUTLIVED, _caught_by_nobody_known),
    FateRule(Fate.ECHO, _wrapping_a_wait),
    FateRule(Fate.OUTLIVED, _causes_before_work),
    FateRule(Fate.AFTER_TIMEOUTS, _causes_after_its_timeout),
    FateRule(Fate.AFTER_TIMEOUTS, _after_the_first_timeout),
    FateRule(Fate.AFTER_TIMEOUTS, _reports_of_a_timeout),
)


def weighed_lines(
    incident: Incident, sightings: Mapping[Process, Sighting], is_moving: bool
) -> IncidentLines:
    """Return the incident's lines, with every error set aside that a rule explains."""
    lines = IncidentLines(incident, sightings, is_moving)
    for rule in _RULES:
        for log in lines.process_logs.values():
            if found := list(rule.finds(log, lines)):
                log.drop(found, rule.fate, bool(rule.keeps_codes(log)))
    return lines
