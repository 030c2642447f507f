"""Reads one log file into its writers' events."""

import math
import re
from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field

from ccutool.core import limits, thresholds
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Finding, Severity
from ccutool.files.source import Source
from ccutool.formats.frozen.stacks import StackDump, StackReader
from ccutool.logs.attribution import FileAttribution, Writer
from ccutool.logs.clock import STAMP, stamp_seconds
from ccutool.logs.dumps import DumpReader, skipped
from ccutool.logs.events import FAILURES, OWN_ERRORS, Event, Fate, Kind, KnownLine
from ccutool.logs.folding import Policies, folded
from ccutool.logs.knowledge import knowledge, lower_case
from ccutool.logs.line import LineParser, LogLine, has_prefix
from ccutool.logs.listings import ListingReader
from ccutool.logs.messages import MessageReader
from ccutool.logs.recognise import ALIVE, DUMPED, LISTED, recognise
from ccutool.logs.select import Selection
from ccutool.logs.timeline import ConsoleTimeline

_BURST_LINES = 4  # kept of one failure that no table knows
_LONGEST_PASTE = 4096  # bytes of a line that is given by itself
_MESSAGE_HEAD = 6  # lines from torch_npu's own to the first of CANN's
_FIRST_STAMP = re.compile(STAMP.encode())
_BEGINS_A_STACK = re.compile(r"^\s*(?:Process \d|(?:Current t|T)hread \w)|\.py:\d+\)$|Fatal Python")
_UNQUOTED = frozenset({Kind.IDENTITY, Kind.STARTUP, Kind.GROUP_NAME, Kind.CCU_SETUP})
# Their time or their order matters, so an equal one is not a mere repeat.
_ALWAYS_KEPT = {Kind.JOINING, Kind.JOINED, Kind.STARTUP, Kind.RESUMED, Kind.CANCELLED, Kind.EXIT}
_ALWAYS_KEPT |= {Kind.TASK, Kind.GROUP_NAME, Kind.CCU_STEP, Kind.REJECTED}


@dataclass
class Skipped:
    """The lines that were cut or damaged."""

    count: int = 0
    first_few: list[Finding] = field(default_factory=list)
    any_damaged: bool = False  # one of them should have been whole

    def add(self, finding: Finding) -> None:
        self.count += 1
        self.any_damaged |= finding.severity != Severity.NOTE
        if len(self.first_few) < 3:
            self.first_few.append(finding)


class _EventDeduplicator:
    """Bounds memory by keeping only the first few and the last of equivalent events."""

    def __init__(self) -> None:
        self._counts: dict[Hashable, int] = {}
        self._last: dict[Hashable, tuple[Writer, Event]] = {}
        self._bursts: dict[Writer, tuple[float, int]] = {}

    def _burst_start(self, writer: Writer, event: Event) -> int:
        """Return the first line number of the burst of errors that this event belongs to."""
        if event.time is None:
            return event.line
        last, first_line = self._bursts.get(writer, (-math.inf, 0))
        first_line = event.line if event.time - last > thresholds.SAME_FAILURE else first_line
        self._bursts[writer] = event.time, first_line
        return first_line

    def add(self, writer: Writer, event: Event) -> None:
        known, most, hour = event.known, 1, event.time and event.time // thresholds.HOUR
        if known.kind in _ALWAYS_KEPT:
            key: Hashable = (writer, known)
            most = limits.LINES_OF_A_KIND
        elif known.kind in OWN_ERRORS and not known.message:
            failure = event.text if event.time is None else self._burst_start(writer, event)
            key, most = (writer, known, failure), _BURST_LINES
        elif known.kind == Kind.ECHO:
            key = (writer, Kind.ECHO, hour)
        elif known.kind == Kind.CALL:
            key = (writer, known, *event.values.values())
        elif known.kind == Kind.WORK:
            key = (writer, Kind.WORK)
        else:
            key = (writer, known, hour, *event.values.values())
        count = self._counts[key] = self._counts.get(key, 0) + 1
        if count <= most:
            writer.events.append(event)
        elif known.kind != Kind.IDENTITY:
            self._last[key] = writer, event

    def add_dump(self, writer: Writer, event: Event) -> None:
        """Keep only the best of one area's dumps in each hour: the last complete one."""
        dump = event.values["dump"]
        key = (writer, dump.area.address, event.time and event.time // thresholds.HOUR)
        _, earlier = self._last.get(key, (writer, event))
        dump.first_line = earlier.values["dump"].first_line
        self._last[key] = writer, max(event, earlier, key=lambda item: item.values["dump"].merit)

    def finish(self) -> None:
        for writer, event in self._last.values():
            (writer.merged_into or writer).events.append(event)
        self._last.clear()
        self._counts.clear()


class LogReader:
    """Reads one file, and adds its events to the writers that its attribution gives."""

    def __init__(self, attribution: FileAttribution, policies: Policies, skipped: Skipped) -> None:
        self.recognised = attribution.owner is not None
        self._attribution, self._policies, self._skipped = attribution, policies, skipped
        self.shows_a_job = self.recognised  # something in it can only come from a running job
        self._dumps, self._deduplicator = DumpReader(), _EventDeduplicator()
        # CANN's own files hold one launch, and no sign of work but their calls.
        self._timeline = None if attribution.owner else ConsoleTimeline()
        self._dump_writers: dict[tuple[object, ...], Writer] = {}
        self._listings = ListingReader()
        self._listing_writers: dict[tuple[object, ...], Writer] = {}
        self._undated = False
        self._stack_readers: dict[tuple[str | None, str], StackReader] = {}
        self.stacks: list[StackDump] = []  # those that no work and no later launch follows
        self._quoted_files: set[str | None] = set()

    def read(self, source: Source) -> None:
        head = source.peek(_LONGEST_PASTE)
        is_one_line = len(head) < _LONGEST_PASTE and b"\n" not in head.strip()
        selection, parser = Selection(source, knowledge().markers), LineParser(source.name)
        worth_parsing = (raw for block in selection for raw in folded(block, self._policies))
        lines = (line for number, raw in worth_parsing for line in parser.parse(number, raw))
        try:
            for line in MessageReader().read(self._noting_stacks(lines, source.name)):
                line.is_alone = is_one_line
                self._line(line, source.name)
        finally:
            self._take_dumps(final=True)
            self._take_listings()
            self._deduplicator.finish()
            self.shows_a_job |= has_prefix(selection.head.decode(errors="replace"))
            self._attribution.finish()
            self._note_lifetime(selection, source.name)
            self._note_cut(selection, source.name)
            if self._timeline:
                self._split_launches(self._timeline, source.name)
            if self._undated:
                _borrow_times(self._attribution.writers, source.name)

    def _noting_stacks(self, lines: Iterable[LogLine], file: str) -> Iterator[LogLine]:
        for line in lines:
            if not line.from_cann:
                reader = self._stack_readers.get((line.path, line.channel))
                if (reader and reader.is_open) or _BEGINS_A_STACK.search(line.body, 0, 400):
                    reader = reader or StackReader(file, line.pid, line.job_rank)
                    self._stack_readers[line.path, line.channel] = reader
                    reader.feed(line.body, line.place.line or 0)
            yield line

    def _line(self, line: LogLine, file: str) -> None:
        lowered = lower_case(line.body)
        writer = self._attribution.writer_of(line, lowered)
        if line.path is not None and line.path not in self._quoted_files:
            self._note_quoted_file(line, writer, file)
        if self._dumps.feed(line, lowered):
            self._dump_writers[line.thread] = writer
            writer.recognised = self.recognised = True
            self._take_dumps()
            return
        if line.level == "error" and line.is_cut:
            writer.incomplete |= not line.from_cann
            return
        if line.level != "error" and self._listings.feed(line, lowered):
            self._listing_writers[line.thread] = writer
            writer.recognised = self.recognised = True
            return
        try:
            found = recognise(line, lowered)
        except CcuToolError as error:
            self._skipped.add(skipped(line.place, "a message", error))
            return
        routine = line.level in ("info", "debug")
        is_signed = line.pid is not None or line.job_rank is not None
        if (is_signed and not routine) or any(known.kind != Kind.REMEDY for known, _ in found):
            writer.recognised = self.recognised = True
        time = stamp_seconds(line.time) if line.time else None
        self._undated |= bool(found) and time is None
        self.shows_a_job = self.shows_a_job or line.names_its_writer or bool(line.record)
        number, dated, events = line.place.line or 0, time is not None, []
        for known, values in found:
            text = "" if known.kind in _UNQUOTED and "tls" not in values else line.body
            of_its_message = (line.message, line.fate, line.stack)
            event = Event(known, time, file, number, text, values, line.tid, dated, *of_its_message)
            events.append(event)
            self._deduplicator.add(writer, event)
        if self._timeline:
            self._timeline.note(line, events)
            self._note_signs(events)

    def _note_signs(self, events: list[Event]) -> None:
        for event in events:
            self.shows_a_job |= event.kind in (Kind.WORK, Kind.LAUNCH, Kind.JOINING, Kind.STOP)
            if event.kind == Kind.LAUNCH:  # what follows repeats nothing, and continues nobody
                self._deduplicator.finish()
                self._attribution.forget_outputs()

    def _split_launches(self, timeline: ConsoleTimeline, file: str) -> None:
        """Set each error's fate, and move each earlier launch's events to writers of their own."""
        starts = timeline.launches()
        dumps = (dump for reader in self._stack_readers.values() for dump in reader.dumps())
        self.stacks = [
            dump for dump in dumps if timeline.is_last_word(dump.place.line or 0, starts)
        ]
        for writer in self._attribution.writers:
            own = [event for event in writer.events if event.file == file]
            *earlier, latest = timeline.judged(own, starts)
            writer.events = [event for event in writer.events if event.file != file] + latest
            for age, events in enumerate(reversed(earlier), 1):
                if events:
                    self._attribution.add_earlier(writer, events, age)
            writer.recognised &= bool(writer.events) or not own

    def _note_cut(self, selection: Selection, file: str) -> None:
        """Mark the last line's events as cut if CANN's own file ends without a line feed."""
        owner = self._attribution.owner
        if owner and selection.cut_line:
            last = (file, selection.cut_line)
            owner.events = [
                event._replace(fate=Fate.CUT) if (event.file, event.line) == last else event
                for event in owner.events
            ]

    def _take_dumps(self, final: bool = False) -> None:
        for result in self._dumps.results(final):
            if isinstance(result, Finding):
                self._skipped.add(result)
            else:
                event = _event_at(result.first, DUMPED, {"dump": result})
                self._deduplicator.add_dump(self._dump_writers[result.first.thread], event)

    def _take_listings(self) -> None:
        for kernel in self._listings.kernels:
            writer = self._listing_writers[kernel.first.thread]
            event = _event_at(kernel.first, LISTED, {"listing": kernel})
            (writer.merged_into or writer).events.append(event)

    def _note_quoted_file(self, line: LogLine, writer: Writer, file: str) -> None:
        """Add an ALIVE event at the creation time in the name of a file that grep quotes."""
        self._quoted_files.add(line.path)
        created = self._attribution.created(line)
        time = stamp_seconds(line.time) if line.time else None
        if created is not None and time is not None and created <= time and not line.on_device:
            writer.events.append(Event(ALIVE, created, file, 0))

    def _note_lifetime(self, selection: Selection, file: str) -> None:
        """Add ALIVE events for the first and last times of a process's own file."""
        owner, origin = self._attribution.owner, self._attribution.origin
        if owner is None or origin.device_log:
            return
        first = _FIRST_STAMP.search(selection.head)
        last = _FIRST_STAMP.search(selection.tail, selection.tail.rstrip().rfind(b"\n") + 1)
        times = [stamp_seconds(stamp[0].decode()) for stamp in (first, last) if stamp]
        known = [time for time in times if time is not None]
        if origin.created is not None and (not known or origin.created <= known[0]):
            known.append(origin.created)
        if known:
            for time in {min(known), max(known)}:
                owner.events.append(Event(ALIVE, time, file, 0))


def _event_at(line: LogLine, known: KnownLine, values: dict[str, object]) -> Event:
    time = stamp_seconds(line.time) if line.time else None
    return Event(known, time, line.place.file or "", line.place.line or 0, values=values)


def _nearest(dated: list[tuple[int, float]], line: int) -> float:
    at = bisect_left(dated, (line, -math.inf))
    return min(dated[max(at - 1, 0) : at + 1], key=lambda item: abs(item[0] - line))[1]


def _without_old_errors(dated: list[tuple[int, float]]) -> list[tuple[int, float]]:
    """Drop the times of old errors that CANN repeats at the head of a message, even days later."""
    kept: list[tuple[int, float]] = []
    for line, time in dated:
        if not (
            kept and line - kept[-1][0] <= _MESSAGE_HEAD and time < kept[-1][1] - thresholds.HOUR
        ):
            kept.append((line, time))
    return kept


def _borrow_times(writers: list[Writer], file: str) -> None:
    """Give each undated event the time of its writer's nearest failure, else the file's next."""

    def dated(events: Iterable[Event]) -> list[tuple[int, float]]:
        return _without_old_errors(
            sorted(
                (e.line, e.time)
                for e in events
                if e.file == file and e.time is not None and e.kind in FAILURES
            )
        )

    in_file = dated(event for writer in writers for event in writer.events)
    if in_file:
        for writer in writers:
            own = dated(writer.events)
            for index, event in enumerate(writer.events):
                if event.file == file and event.time is None:
                    following = min(bisect_left(in_file, (event.line, -math.inf)), len(in_file) - 1)
                    time = _nearest(own, event.line) if own else in_file[following][1]
                    writer.events[index] = event._replace(time=time)
