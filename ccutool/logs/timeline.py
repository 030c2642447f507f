"""Decides each console error's fate from what follows it: work, a stop, an exit or a launch."""

import math
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from itertools import pairwise

from ccutool.core import thresholds
from ccutool.logs import tracebacks
from ccutool.logs.events import AICPU_FAILED, FAILURES, OWN_ERRORS, STANDING, Event, Fate, Kind
from ccutool.logs.folding import shape_of
from ccutool.logs.line import LogLine

_LAUNCHER_CLOCK = re.compile(r"\s?[WEI](\d{4} \d\d:\d\d:\d\d)", re.A)
_OPENING_LINES, _SHORTEST_BANNER = 5, 12
_MOST_SHAPES = 10_000
_UNKNOWN_ERRORS = (*OWN_ERRORS, Kind.ECHO)


def _between(lines: list[int], after: float, before: float) -> int:
    """Count the sorted line numbers in the range (after, before]."""
    return bisect_right(lines, before) - bisect_right(lines, after)


def _next(lines: list[int], after: int, before: float) -> int | None:
    at = bisect_right(lines, after)
    return lines[at] if at < len(lines) and lines[at] <= before else None


def _gives_a_reason(event: Event) -> bool:
    if event.kind == Kind.EXIT:
        return "signal" in event.values or (event.get("status") or "").startswith("-")
    return event.kind in FAILURES and event.kind != Kind.ECHO and event.known.has_reason


class ConsoleTimeline:
    """Records the lines of one file that show work, stops, errors, exits and launches."""

    def __init__(self) -> None:
        self._work: list[int] = []
        self._answers: dict[str, list[int]] = defaultdict(list)  # a web server's work, by writer
        self._writers: dict[int, str] = {}  # of the errors that name theirs
        self._reasons: list[int] = []  # errors that say more than that something ended
        self._output: list[int] = []  # ordinary lines, unlike any since the last error
        self._stops: list[int] = []
        self._results: list[int] = []
        self._errors: list[int] = []
        self._deaths: list[int] = []  # uncaught errors and exits
        self._exits: list[int] = []
        self._banners: list[int] = []
        self._openings: dict[bytes, list[int]] = {}  # where each of the first lines stands again
        self._clocks: dict[int, str] = {}  # of the launcher's own lines
        self._shapes: set[bytes] = set()

    def note(self, line: LogLine, events: list[Event]) -> None:
        number, kinds = line.place.line or 0, {event.kind for event in events}
        is_result = any(event.kind == Kind.STOP and event.get("result") for event in events)
        if Kind.WORK in kinds or is_result:
            self._work.append(number)
        if any(event.kind == Kind.WORK and event.get("request") for event in events):
            self._answers[line.channel].append(number)
        if line.names_its_writer and not kinds.isdisjoint(FAILURES):
            self._writers[number] = line.channel
        if any(map(_gives_a_reason, events)):
            self._reasons.append(number)
        if Kind.STOP in kinds:
            (self._results if is_result else self._stops).append(number)
        if Kind.LAUNCH in kinds:
            self._banners.append(number)
        if any(event.kind == Kind.EXIT and event.get("status") for event in events):
            self._exits.append(number)
        if Kind.EXIT in kinds or (line.fate == Fate.FATAL and line.exception is not None):
            self._deaths.append(number)
        if kinds & {Kind.LAUNCH, Kind.EXIT} and (clock := _LAUNCHER_CLOCK.match(line.body)):
            self._clocks[number] = clock[1]
        if not kinds.isdisjoint(FAILURES) and line.fate != Fate.DOUBTFUL:
            self._errors.append(number)
            self._shapes.clear()
        elif not (line.from_cann or line.level == "error" or line.body.startswith("  ")):
            self._note_output(line, number)

    def _note_output(self, line: LogLine, number: int) -> None:
        shape = shape_of(line.body)
        is_opening = number <= _OPENING_LINES and not self._errors
        if is_opening and len(shape) >= _SHORTEST_BANNER and tracebacks.HEADER not in line.body:
            self._openings.setdefault(shape, [])
        if shape in self._openings:
            self._openings[shape].append(number)
        if shape not in self._shapes and len(self._shapes) < _MOST_SHAPES:
            self._shapes.add(shape)
            self._output.append(number)

    def launches(self) -> list[int]:
        """Return the first line of each later launch.

        Call this once, at the file's end: it also sorts the line numbers that `fate` searches.
        """
        signs = (self._work, self._output, self._stops, self._errors, self._deaths, self._exits)
        keyed = (*self._openings.values(), *self._answers.values())
        for lines in (*signs, self._results, self._banners, self._reasons, *keyed):
            lines.sort()
        # A program's first lines are banners too, if deaths part their copies and not workers.
        banners = list(self._banners)
        for copies in self._openings.values():
            parted = [_between(self._deaths, *pair) > 0 for pair in pairwise(copies)]
            if any(parted[:1]) or sum(parted) > 1:
                banners += (line for line in copies[1:] if not self._is_within_a_launch(line))
        starts = [0]
        for line in sorted(banners):
            ended = self._errors if line in self._banners else self._deaths
            if _between(ended, starts[-1], line) and not self._is_another_node(line):
                starts.append(line)
        return starts[1:]

    def is_last_word(self, line: int, starts: list[int]) -> bool:
        """True if little or no work, and no new launch, follows this line."""
        went_on = _between(self._work, line, math.inf) >= thresholds.WORK_AFTER_A_DEATH
        return not went_on and line >= max(starts, default=0)

    def _is_within_a_launch(self, line: int) -> bool:
        """True between a launcher's banner and its report of an exit.

        A slow worker may print its first lines there after a quick one has died.
        """
        banner = max((at for at in self._banners if at < line), default=None)
        if banner is None or _between(self._exits, banner, line):
            return False
        return _between(self._exits, line, _next(self._banners, line, math.inf) or math.inf) > 0

    def _is_another_node(self, banner: int) -> bool:
        """True if the launcher's clock goes back here, as when nodes' consoles are joined."""
        earlier = [clock for line, clock in self._clocks.items() if line < banner]
        return bool(earlier) and self._clocks.get(banner, "~") <= max(earlier)

    def fate(self, event: Event, start: int, end: float) -> Fate:
        """Return the fate of an error in the launch that spans lines `start` to `end`."""
        is_of_a_device = event.kind not in _UNKNOWN_ERRORS or AICPU_FAILED in event.text
        if event.fate == Fate.WARNING and is_of_a_device:
            event = event._replace(fate=Fate.OPEN)  # a device's timeout or exception still counts
        if event.fate not in STANDING:
            return event.fate
        exit_line = _next(self._exits, event.line, end)
        if self._is_teardown(event, start) and not (exit_line and event.fate == Fate.FATAL):
            return Fate.AFTER_STOP
        death = _next(self._deaths, event.line, end)
        is_fatal = event.fate == Fate.FATAL or event.kind in (Kind.EXIT, Kind.STOP)
        # Until the launcher has ended the job, a dead worker's peers may go on.
        since = exit_line or death if event.fate == Fate.FATAL else None
        work = self._work_after(event, since or event.line, end)
        # A dying job prints a step or two from its buffers. But an error before the first step is
        # no reason for a death that has another.
        first_work = _next(self._work, start, end) or 0
        is_early = event.line < first_work and _next(self._reasons, first_work, end)
        if work >= (thresholds.WORK_AFTER_A_DEATH if is_fatal or (death and not is_early) else 1):
            return Fate.OUTLIVED
        output = _between(self._output, event.line, death or end)
        if event.fate == Fate.DOUBTFUL and not is_fatal and event.kind != Kind.CAUSE:
            if output >= thresholds.OUTPUT_AFTER_A_LINE:
                return Fate.RAN_ON
            return Fate.OPEN if death else Fate.DOUBTFUL
        is_python = event.message and event.kind in _UNKNOWN_ERRORS
        if is_python and not is_fatal and output >= thresholds.OUTPUT_AFTER_A_TRACEBACK:
            return Fate.RAN_ON
        return event.fate

    def _work_after(self, event: Event, since: int, end: float) -> int:
        """Count the lines of work. A web server may answer on after its workers have failed."""
        work, writer = _between(self._work, since, end), self._writers.get(event.line)
        if writer and (event.fate == Fate.FATAL or event.kind not in _UNKNOWN_ERRORS):
            others = (lines for channel, lines in self._answers.items() if channel != writer)
            work -= sum(_between(lines, since, end) for lines in others)
        return work

    def _is_teardown(self, event: Event, start: int) -> bool:
        """True if the error follows a requested stop, or is a minor one after the final result."""
        if event.kind == Kind.ECHO and _between(self._stops, event.line, math.inf):
            return True  # helper threads notice a Ctrl-C before the main thread has printed it
        is_slight = event.kind in _UNKNOWN_ERRORS or (
            event.kind == Kind.EXIT and event.get("signal")
        )
        for ends in (self._stops, self._results if is_slight and event.fate != Fate.FATAL else []):
            last = max(ends[: bisect_left(ends, event.line)][-1:], default=-1)
            work_since = _between(self._work, last, event.line)
            if last >= start and work_since < thresholds.WORK_AFTER_A_DEATH:
                return event.kind != Kind.STOP
        return False

    def judged(self, events: list[Event], starts: list[int]) -> list[list[Event]]:
        """Split the events by launch, and set each error's fate."""
        spans = list(pairwise([0, *starts, math.inf]))
        by_launch: list[list[Event]] = [[] for _ in spans]
        for event in events:
            launch = bisect_right(starts, event.line)
            start, end = spans[launch]
            has_a_fate = event.kind in FAILURES or event.kind == Kind.STOP
            fate = self.fate(event, int(start), end) if has_a_fate else Fate.OPEN
            by_launch[launch].append(event._replace(fate=fate))
        return by_launch
