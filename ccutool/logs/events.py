"""Events: small immutable records of what log lines say."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

from ccutool.core import limits
from ccutool.core.codes import Code
from ccutool.core.findings import Place, Quote
from ccutool.core.word import Word
from ccutool.formats.frozen.stacks import Frame


class Kind(Word):
    """The kind of an event. data/values.toml lists the values that each kind may have."""

    # Who a process is, and what it did.
    ALIVE = "alive"  # only that it was there at this time
    IDENTITY = "identity"  # a rank, group, device or address
    STARTUP = "startup"  # printed once a process; with `seconds`, a timeout's setting
    JOINING = "joining"
    JOINED = "joined"
    CALL = "call"  # it entered a collective
    WORK = "work"  # a step, an answered request or a result
    LAUNCH = "launch"  # a launcher's banner
    STOP = "stop"  # Ctrl-C, an orderly shutdown, or with `signal` one from outside
    RESUMED = "resumed"  # the job has recovered
    CANCELLED = "cancelled"  # this process's earlier errors do not count
    HINT = "hint"  # worth a note, and no error
    DETAIL = "detail"  # values for another event of the same finding code
    ADVICE = "advice"  # the vendor's standard text, which says nothing of this failure
    REMEDY = "remedy"  # a symptom whose cure is known; it only adds advice
    # The queue's server.
    DUMP = "dump"
    GROUP_NAME = "group-name"
    REJECTED = "rejected"
    # CCU kernels.
    LISTING = "listing"
    CCU_SETUP = "ccu-setup"  # a launch, or where a channel leads
    # What any failing line may hold.
    CODE = "code"
    KERNEL = "kernel"
    # Causes.
    CAUSE = "cause"
    CORE_EXCEPTION = "core-exception"
    COPY_ERROR = "copy-error"
    CQE = "cqe"
    PARAMETER = "parameter"
    TLS_LISTS = "tls-lists"
    CCU_STATUS = "ccu-status"
    SUSPECT = "suspect"
    EXIT = "exit"  # a launcher's word on another process
    # Errors that a process may outlive, the most specific first.
    ERROR = "error"
    EXCEPTION = "exception"
    WRAPPER = "wrapper"  # a framework passing on another layer's failure
    ECHO = "echo"  # it only unwinds an earlier error, or follows a peer's
    # Victims.
    TIMEOUT = "timeout"
    CORE_TIMEOUT = "core-timeout"
    TASK = "task"  # one of the lines that describe a failed task
    WAIT = "wait"  # a whole wait in one line
    LINK_WAIT = "link-wait"
    START_TIMEOUT = "start-timeout"
    CCU_STEP = "ccu-step"
    CCU_MESSAGE = "ccu-message"


CAUSES = frozenset(
    {Kind.CAUSE, Kind.CORE_EXCEPTION, Kind.COPY_ERROR, Kind.CQE, Kind.PARAMETER, Kind.TLS_LISTS}
)
OWN_ERRORS = (Kind.ERROR, Kind.EXCEPTION, Kind.WRAPPER)
TIMEOUTS = frozenset(
    {Kind.TIMEOUT, Kind.CORE_TIMEOUT, Kind.TASK, Kind.WAIT, Kind.LINK_WAIT, Kind.START_TIMEOUT}
)
FAILURES = (
    CAUSES
    | TIMEOUTS
    | {*OWN_ERRORS, Kind.ECHO, Kind.KERNEL, Kind.CCU_STATUS, Kind.CCU_STEP, Kind.SUSPECT, Kind.EXIT}
)
# These stay true of a process from one incident to the next.
LASTING = frozenset(
    {Kind.ALIVE, Kind.IDENTITY, Kind.STARTUP, Kind.JOINING, Kind.JOINED}
    | {Kind.GROUP_NAME, Kind.LISTING, Kind.CCU_SETUP}
)


class Stage(Word):
    """The kind of operation that a process waits in, or the evidence that shows the wait."""

    COLLECTIVE = "collective"
    LINK = "link"
    START = "start"  # a group is being made
    WATCHDOG = "watchdog"  # PyTorch's own account of a collective
    STORE = "store"
    CCU = "ccu"
    DEVICE = "device"  # a stream or a kernel, with no word of the call
    HOST = "host"  # another process, over a socket or a pipe
    DUMP = "dump"  # as a queue or an MoE window shows
    STACK = "stack"
    RECORDER = "recorder"


class Fate(Word):
    """What became of an error. From OUTLIVED on, each is a rule that sets it aside."""

    FATAL = "fatal"  # its process died of it
    OPEN = "open"  # nothing shows
    DOUBTFUL = "doubtful"  # programs often survive such a line
    CUT = "cut"  # the file ends inside it
    OUTLIVED = "outlived"
    RAN_ON = "ran-on"
    IGNORED = "ignored"
    WARNING = "warning"
    AFTER_STOP = "after-stop"
    NOISE = "noise"
    AFTER_TIMEOUTS = "after-timeouts"
    ECHO = "echo"


STANDING = frozenset({Fate.FATAL, Fate.OPEN, Fate.DOUBTFUL, Fate.CUT})

AICPU_FAILED = "507018"  # all members report it when a collective on the AICPU times out
NO_VALUES: Mapping[str, Any] = MappingProxyType({})


@dataclass(eq=False)
class KnownLine:
    """One entry of data/lines/, whose README describes the keys."""

    name: str
    kind: Kind
    markers: Sequence[str] = ()
    pattern: str = ""
    reads: Mapping[str, str] = field(default_factory=dict)
    sets: Mapping[str, str] = field(default_factory=dict)
    level: str = "error"
    code: Code | None = None
    message: str = ""
    advice: str = ""
    blames: str = "writer"
    follows: Code | None = None
    stage: Stage | None = None
    has_reason: bool = True
    at_start: bool = False
    repeats: int | None = None
    sampled: bool = False
    example: str = ""
    symptom: str = ""
    source: str = ""
    certainty: str = ""
    framework: str = ""
    is_new: bool = False
    priority: int = 1 << 30  # its position in the tables; the earlier says more

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.pattern, re.A)


class Event(NamedTuple):
    """One match of a known line in a log, with the values extracted from it."""

    known: KnownLine
    time: float | None
    file: str
    line: int
    text: str = ""
    values: Mapping[str, Any] = NO_VALUES
    thread: int | None = None
    dated: bool = True  # false if the time is that of a line nearby
    message: int = 0  # in a console, the line at which its message begins
    fate: Fate = Fate.OPEN
    stack: tuple[Frame, ...] = ()  # of the traceback that it ends, the innermost frame first

    @property
    def kind(self) -> Kind:
        return self.known.kind

    @property
    def place(self) -> Place:
        return Place(self.file, line=self.line)

    @property
    def order(self) -> tuple[float, str, int]:
        """A sort key: by time, file and line, with events that have no time last."""
        return math.inf if self.time is None else self.time, self.file, self.line

    def shares_message(self, other: "Event") -> bool:
        return self.message == other.message != 0 and self.file == other.file

    def get(self, key: str) -> str | None:
        return self.values.get(key)

    def number(self, key: str) -> int | None:
        """Return a value as an int, or None if it is absent, `unknown`, -1 or 4294967295."""
        text = self.values.get(key, "").partition(".")[0]
        known = text.isascii() and text.isdigit() and len(text) < 10
        return int(text) if known else None

    def numbers(self, key: str) -> list[int]:
        """Return the ranks in a list value. An entry with a slash is an address, and is skipped."""
        words = re.findall(r"[\w./]+", self.values.get(key, ""), re.A)
        return [
            int(word)
            for word in words
            if word.isdigit() and len(word) <= 16 and int(word) < limits.LOG_RANKS
        ]

    def bits(self, key: str) -> int:
        """Return a hexadecimal value as an int, or 0 if it is absent or damaged."""
        match = re.fullmatch(r"(?:0x)?([0-9a-f]{1,16})", self.values.get(key, "").lower())
        return int(match[1], 16) if match else 0

    def quoted(self) -> Quote:
        return Quote(self.place, self.text, self.time if self.dated else None)


def pooled_values(events: Sequence[Event]) -> dict[str, Any]:
    """Merge the values of several events. The first event with a key wins."""
    return {key: value for event in reversed(events) for key, value in event.values.items()}
