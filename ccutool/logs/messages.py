"""Groups a console's lines into messages, and says who wrote each.

A message is a traceback with the text after it, a logger's record, a warning with its body, or a
CANN error block. torch_npu and CANN name the writer *after* the text, in
`[ERROR] ... (PID:4100, Device:3, RankID:3)`, so a message is held back until it is whole.
"""

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto

from ccutool.core.errors import CcuToolError
from ccutool.formats.frozen.stacks import Frame
from ccutool.logs import tracebacks
from ccutool.logs.events import Fate
from ccutool.logs.line import LogLine

_LONGEST_MESSAGE = 2000  # lines
_MOST_STRAY_LINES = 30  # plain lines that may stand between an error and the line that signs it
_RELAYED = "Worker failed with error"
_VENDOR = re.compile(
    r"\s*(?:\[Error\]:|\[ERROR\] \d{4}-[\d:-]{14} \(PID|\[PID: ?\d|E[A-Z0-9]\d{4}\b|\(function )"
)
_NATIVE = re.compile(r"\s*(?:terminate called|\[[WEF](?:\d{3,8} | \w+\.(?:ts|cpp):))", re.A)
_FATAL_RECORD = re.compile(
    r"fatal error|failed to start|hit an exception|error executing job|terminate called"
    r"|exiting\W*$",
    re.I,
)
_SGLANG_ROLE = re.compile(r"\[[\d :.-]{19,27} ((?:[A-Z_]{2,8}\d{1,4} ?){1,5})\]", re.A)
_SHOWN_RANK = re.compile(r"\[Rank (\d{1,6})\]", re.A)

_Output = tuple[str | None, str]


class _Part(Enum):
    """The role that a console line has in a message, judged by its own text."""

    HEADER = auto()
    FRAME = auto()
    EXCEPTION = auto()
    CRASH = auto()
    LINK = auto()  # between the tracebacks of one chain
    INTRO = auto()  # Python's own line before a traceback
    RECORD = auto()  # a logger's error
    WARNING = auto()  # from native code, which may add a body
    VENDOR = auto()  # of a CANN error block
    ROUTINE = auto()
    INDENTED = auto()
    PLAIN = auto()


_PATTERNS = (
    (tracebacks.FRAME, _Part.FRAME),
    (tracebacks.LINK, _Part.LINK),
    (tracebacks.INTRO, _Part.INTRO),
    (tracebacks.CRASH, _Part.CRASH),
    (_VENDOR, _Part.VENDOR),
)


def _part_of(line: LogLine, after_frames: bool) -> _Part:
    body = line.body
    if line.level in ("warning", "info", "debug"):
        return _Part.WARNING if _NATIVE.match(body) else _Part.ROUTINE
    if tracebacks.HEADER in body:
        return _Part.HEADER
    for pattern, part in _PATTERNS:
        if pattern.match(body):
            return part
    if tracebacks.exception_in(body, after_frames):
        return _Part.EXCEPTION
    if (line.level == "error" and not line.record) or _NATIVE.match(body):
        return _Part.RECORD
    if _SGLANG_ROLE.match(body):
        return _Part.ROUTINE
    return _Part.INDENTED if body.startswith(("  ", "\t")) else _Part.PLAIN


class _Message:
    """The lines of one message so far."""

    def __init__(self, line: LogLine, part: _Part, earlier: "_Message | None") -> None:
        self.first, self.lines = line, list[LogLine]()
        self.opening = _Part.RECORD if line.record and part == _Part.PLAIN else part
        self.last = part
        self.pid = line.pid
        self.exceptions: list[LogLine] = []
        self.frames: list[str] = []
        self.first_frame = 0  # of its last traceback
        self.unfinished = 0  # tracebacks that still lack their exception
        self.interleaved = False
        self.is_shared = False  # by several writers, who may each sign it later
        unsigned = earlier.exceptions[-1:] if earlier and earlier.pid is None else []
        self._earlier_errors = [each.body for each in unsigned]
        self.strays = 0

    def takes(self, line: LogLine, part: _Part) -> bool:
        """Whether the next line of the same output continues this message."""
        if len(self.lines) >= _LONGEST_MESSAGE or self.strays >= _MOST_STRAY_LINES:
            return False
        if line.record or self.first.record:
            return line.record == self.first.record
        if None not in (line.pid, self.pid) and line.pid != self.pid and not line.names_its_writer:
            return False
        if self.opening == _Part.WARNING:
            return part in (_Part.VENDOR, _Part.INDENTED)
        if part == _Part.HEADER and _SGLANG_ROLE.match(line.body):
            return bool(self.unfinished)
        if part == _Part.HEADER:
            return bool(self.unfinished) or self.last in (_Part.LINK, _Part.INTRO, _Part.RECORD)
        if part == _Part.FRAME:
            return bool(self.unfinished) or self.pid == self.first.pid
        if part == _Part.EXCEPTION:
            return bool(self.unfinished) or self.last in (_Part.LINK, _Part.INTRO)
        if part == _Part.RECORD:
            return self.last == _Part.RECORD and not _NATIVE.match(line.body)
        return part not in (_Part.INTRO, _Part.CRASH, _Part.WARNING)

    def add(self, line: LogLine, part: _Part) -> None:
        is_source = part == _Part.INDENTED and self.last == _Part.FRAME
        if part == _Part.FRAME or is_source:  # source text is no statement of the program
            self.frames += [line.body] * (not is_source)
            self.unfinished, self.last = max(self.unfinished, 1), _Part.FRAME
            return
        if part == _Part.HEADER:
            self.interleaved |= self.unfinished > 0
            self.unfinished, self.first_frame = self.unfinished + 1, len(self.frames)
        elif part in (_Part.EXCEPTION, _Part.CRASH):
            self.unfinished = max(self.unfinished - 1, 0)
            line.stack = tracebacks.stack_of(self.frames[self.first_frame :])
            self.interleaved |= tracebacks.read_exception(line, line.stack)
            self.is_shared |= self.interleaved or line.body in self._earlier_errors
            self.exceptions.append(line)
        elif self.lines and line.body.lstrip().startswith("[FUNC:"):  # a terminal folded it
            self.lines[-1].body += line.body.lstrip()
            return
        self.strays += part == _Part.PLAIN and not line.record
        self.last = part
        self.pid = self.pid if line.pid is None else line.pid
        self.lines.append(line)

    @property
    def is_relayed(self) -> bool:
        """Whether it is vLLM's engine repeating the error of a worker."""
        return any(_RELAYED in line.body for line in self.exceptions)

    @property
    def fate(self) -> Fate:
        """Whether the process died, as far as the message itself shows."""
        head = self.first.body
        if self.opening == _Part.WARNING:
            return Fate.WARNING
        if self.opening == _Part.INTRO and tracebacks.SWALLOWED.match(head):
            return Fate.IGNORED
        if self.exceptions and self.exceptions[-1].body.startswith("KeyboardInterrupt"):
            return Fate.AFTER_STOP
        if self.is_relayed:
            return Fate.OPEN
        is_uncaught = self.frames and not self.first.record and tracebacks.is_entry(self.frames[0])
        if is_uncaught or self.opening == _Part.CRASH or self.first.is_fatal:
            return Fate.FATAL
        if self.opening != _Part.EXCEPTION and _FATAL_RECORD.search(head, 0, 300):
            return Fate.FATAL
        is_signed = self.pid != self.first.pid
        is_mere_record = self.opening == _Part.RECORD and not (self.exceptions or is_signed)
        # Ray tells the driver of a real failure. What a worker prints itself, it has caught.
        is_of_ray = self.first.label is not None and self.pid is None and bool(self.frames)
        is_caught = is_of_ray and not any(_VENDOR.match(line.body) for line in self.lines)
        is_slight = is_mere_record or is_caught or tracebacks.THREAD.match(head)
        return Fate.DOUBTFUL if is_slight else Fate.OPEN

    def finished(self) -> list[LogLine]:
        """Return the lines, each annotated with the message's start, fate and writer."""
        if self.opening == _Part.CRASH:  # a crash lists its frames after it, innermost first
            tracebacks.read_exception(self.first, tracebacks.stack_of(self.frames)[::-1])
        tracebacks.add_details(self.lines, self.exceptions)
        if reason := tracebacks.framework_reason(self.lines):
            reason.level = "error"
        fate, is_relayed = self.fate, self.is_relayed
        # An engine's prefix is on a relayed error too; only a pid inside it is the worker's.
        pids = [line.pid for line in self.lines if line.pid not in (None, self.first.pid)]
        stack: tuple[Frame, ...] = ()
        for line in self.lines:
            # The lines under an exception tell of the same call. Mixed frames tell nothing.
            line.stack = stack = () if self.interleaved else line.stack or stack
            line.message, line.fate = self.first.place.line or 0, fate
            line.continues = (
                line is not self.first or bool(self.exceptions)
            ) and line is not reason
            if is_relayed:
                line.channel, line.label, line.pid = "", None, next(iter(pids), None)
            elif line.pid is None:
                line.pid = self.pid
        if self.opening == _Part.HEADER and not self.exceptions and fate == Fate.FATAL:
            # Its exception was cut off, or is of no form that is known: an error all the same.
            self.first.level, self.first.fate = "error", Fate.DOUBTFUL
        if self.lines and self.opening not in (_Part.VENDOR, _Part.INDENTED, _Part.PLAIN):
            self.lines[0].anonymous = True
        return self.lines


class MessageReader:
    """Groups console lines into messages, for each output (lines with equal wrappers)."""

    def __init__(self) -> None:
        self._open: dict[_Output, _Message] = {}
        self._native: LogLine | None = None  # the last line, if it began or continued a C++ message
        self._wrapped: dict[str, LogLine] = {}  # by the `[Rank N]` in its text
        self._first_shown: dict[_Output, str] = {}

    def read(self, lines: Iterable[LogLine]) -> Iterator[LogLine]:
        """Yield the lines annotated by their messages, without the frames of tracebacks."""
        try:
            for line in lines:
                if line.from_cann:
                    if self._open:
                        yield from self._release_plain(line)
                    yield line
                elif line.body.strip():
                    yield from self._add(line)
        except (CcuToolError, OSError):  # what was read of a damaged file still counts
            yield from self._release_all()
            raise
        yield from self._release_all()

    def _add(self, line: LogLine) -> Iterator[LogLine]:
        # torch puts `[rankN]:` only before the first line of a native message.
        native, self._native = self._native, None
        if native and not line.channel and (_VENDOR.match(line.body) or line.body[:4].isspace()):
            line.channel, line.job_rank, self._native = native.channel, native.job_rank, native
        elif line.job_rank is not None and _NATIVE.match(line.body):
            self._native = line
        output = (line.path, line.channel)
        message = self._open.get(output)
        part = _part_of(line, message is not None and message.last == _Part.FRAME)
        if part == _Part.ROUTINE:  # it may stand in the middle of another writer's traceback
            line.anonymous, line.fate = True, Fate.DOUBTFUL
            if not line.names_its_writer and (role := _SGLANG_ROLE.match(line.body)):
                line.channel += role[1]
            if message:
                message.strays += 1
            yield line
            return
        if not (message and message.takes(line, part)):
            yield from self._release(output)
            shared = message.exceptions[-1:] if message and message.is_shared else []
            message, earlier = _Message(line, part, message), message
            self._open[output] = message
            if earlier and shared and part == _Part.VENDOR:  # one more worker signs the same error
                message.frames, message.first_frame = earlier.frames, earlier.first_frame
                message.interleaved, message.is_shared = earlier.interleaved, True
                message.add(shared[0].copy_for(line), _Part.EXCEPTION)
        message.add(line, part)

    def _release_plain(self, line: LogLine) -> list[LogLine]:
        """Release the open message before a CANN line, unless it is an error awaiting its pid."""
        output = (line.path, line.channel)
        message = self._open.get(output)
        is_awaited = message and message.pid is None and (message.exceptions or message.unfinished)
        return [] if is_awaited else self._release(output)

    def _release_all(self) -> Iterator[LogLine]:
        for output in list(self._open):
            yield from self._release(output)

    def _release(self, output: _Output) -> list[LogLine]:
        message = self._open.pop(output, None)
        lines = message.finished() if message else []
        found = (_SHOWN_RANK.search(line.body, 0, 200) for line in lines[:2])
        shown = next((match[1] for match in found if match), None)
        if lines and lines[0].names_its_writer:
            self._wrapped |= {shown: lines[0]} if shown else {}
        elif lines and lines[0].pid is None:
            self._name_by_text(output, lines, shown)
        return lines

    def _name_by_text(self, output: _Output, lines: list[LogLine], shown: str | None) -> None:
        """Assign a message with no pid to an output by the rank or SGLang role in its text."""
        channel, job_rank, pid = lines[0].channel, None, None
        if role := _SGLANG_ROLE.match(lines[0].body):
            channel += role[1]
        elif shown in self._wrapped:
            wrapped = self._wrapped[shown]
            channel, job_rank, pid = wrapped.channel, wrapped.job_rank, wrapped.pid
        elif shown and shown != self._first_shown.setdefault(output, shown):
            channel += f"[Rank {shown}]"
        for line in lines:
            line.channel, line.job_rank, line.pid = channel, job_rank, pid
