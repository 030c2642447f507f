"""One log line taken apart: launcher wrappers, the CANN prefix, and the body."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ccutool.core.cleaning import clean
from ccutool.core.findings import Place
from ccutool.files.source import Source
from ccutool.files.text import is_prompt
from ccutool.formats.frozen.stacks import Frame
from ccutool.logs.clock import STAMP
from ccutool.logs.events import Fate
from ccutool.logs.select import Markers, Selection

_PREFIX = re.compile(
    r"\[(error|warning|info|debug|event|trace)\]\s{0,4}\w{1,32} ?\((-1|\d{1,10}), ?"
    r"([^()]{0,80})\) ?: ?"
    rf"({STAMP})\s{{0,4}}(?:\[[^\[\]]{{0,120}}:\d{{1,7}}\]\s{{0,4}})?"
    r"(?:\[(\d{1,10})\]|(\d{1,10}) )?",
    re.I | re.A,
)
_WRAPPER = re.compile(
    r"\s{0,40}(?:"
    r"(?P<path>[^\s:\[\]()]{0,300}(?:\.(?:log|txt|out)(?![a-z])|plog-\d)[^\s:\[\]()]{0,40})"
    r":(?:\d{1,10}:)?"
    r"|\[rank ?(?P<rank>\d{1,6})(?:\]:|@[\w.-]{1,80}\]:?)"
    r"|(?P<worker>\((?P<role>[^()]{0,80}?) ?pid=(?P<pid>\d{1,10})[^()]{0,60}\))"
    r"|(?P<level>error|warning|info|debug) \d\d-\d\d \d\d:\d\d:\d\d(?:\.\d{1,6})? "
    r"\[?(?P<record>[^\]]{0,200})\]"
    r"|(?P<local>\[default\d{1,4}\]:|\d{1,5}:(?=\s))"
    r"|(?P<noise>>(?=\s)|\[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[\d.,:+Z-]{0,20}"
    r"(?:\]|(?! [a-z_]{2,8}\d{1,4}[ \]]))(?=\s))"  # SGLang's has a rank too: `[... TP3]`
    r"|(?!e[a-z0-9]\d{4}:|python)(?P<host>[a-z][\w.-]{0,60}\d|\d{1,3}(?:\.\d{1,3}){3}):(?=\s)"
    r")",
    re.I | re.A,
)
# vLLM prints the pid that CANN logs under; Ray prints another.
_VLLM_ROLE = re.compile(r"worker|enginecore|vllmworker|apiserver", re.I)
_CONSOLE_PID = re.compile(r"(?:[\[(]PID: ?|\] PID\[)(\d{1,10})[\],]", re.I | re.A)
# torch_npu's records, and those of MindIE and ATB: `[pid] [thread] [module] [LEVEL]`.
_LEADING_PID = re.compile(
    r"\s{0,4}\[(\d{1,10})\] (?:\[[\d :-]{19,23}\] torch|\[\d{1,20}\] \[[\w-]{1,40}\] \[[A-Z])", re.A
)
_CONSOLE_STAMP = re.compile(STAMP, re.A)
_LEVEL = re.compile(
    r"\s{0,40}\[(?i:(error|warning|info|debug))\]"
    r"|\s{0,40}\[?([EFWI])(?:\d{3,8} \d\d:|(?= \w+\.(?:ts|cpp):))"  # glog's, and torch's
    # A logger's: its level in capitals, after no more than a time, a pid and a name.
    r"|[^A-Za-z]{0,48}(?:[A-Za-z][\w.]{0,80}(?:[\]:]| [-|])[^A-Za-z]{0,32}){0,2}?(?<![\w'\"=])"
    r"(ERROR|CRITICAL|FATAL|FAIL|WARN|INFO|DEBUG)(?:ING|ED)?(?:[\]:|]| (?!=))"
    r"|\S{0,300}:\d+: \w*(W)arning: ",  # Python's `warnings`
    re.A,
)
# Where one writer's unfinished line, such as a progress bar, runs into another's.
_RUN_IN = re.compile(
    r"(?<=\S)(?=\[rank\d{1,6}\]:|\([A-Z][\w ]{0,40} pid=\d{1,10}\) |\[ERROR\] [\d:-]{19} \(PID)"
)
_CUT_PREFIX = re.compile(
    r"\[(?:ERROR|WARNING)\] ?[A-Z]*(?:\(\d*(?:,[^()]*(?:\):?[\d:.-]*)?)?)?$", re.A
)
_CUT_BODY = re.compile(r"[\d.\s]*(?:\[[^\[\]]*\]\s*)*(?:\[[^\]]*)?$")
_MOST_WRITERS = 64  # on one line
_FILE_HEADER = re.compile(r"==> (.{1,400}) <==")
_LEVELS = {"W": "warning", "I": "info", "D": "debug"}  # by the first letter; the rest are errors


@dataclass(slots=True)
class LogLine:
    """One record of a log, with what its prefixes say."""

    place: Place
    body: str
    level: str | None = None  # lower case; None for a line that states none
    pid: int | None = None
    tid: int | None = None
    on_device: bool = False  # written by the AICPU, so its pid is not the host's
    time: str | None = None
    path: str | None = None  # the file that grep or tail took it from
    host: str | None = None
    job_rank: int | None = None
    channel: str = ""  # the wrappers, which tell interleaved outputs apart
    from_cann: bool = False  # it has CANN's prefix, so it is not console text
    label: str | None = None  # a framework's name for the worker, such as `Worker_DP0_TP5`
    record: str = ""  # the logger's call, where its prefix is on every line of a record
    is_fatal: bool = False  # by its level
    is_alone: bool = False  # it is all of its input, so its user takes it for an error
    # What its message shows; messages.py fills these in.
    message: int = 0
    fate: Fate = Fate.OPEN
    exception: dict[str, str] | None = None  # the values of an exception's line
    stack: tuple[Frame, ...] = ()  # of the traceback before it
    detail: str = ""  # the text that it only announces
    continues: bool = False  # another line says what failed
    anonymous: bool = False  # it begins a message, and so is not of the process named before it

    @property
    def names_its_writer(self) -> bool:
        """True if a wrapper identifies the writer. One that gives only the host does not."""
        return bool(self.channel) and self.channel != f"{self.host}:".lower()

    @property
    def is_cut(self) -> bool:
        """True if the line ends before the first word of its body."""
        return (_CUT_BODY if self.from_cann else _CUT_PREFIX).match(self.body) is not None

    def copy_for(self, other: "LogLine") -> "LogLine":
        return replace(self, pid=other.pid)

    @property
    def thread(self) -> tuple[object, ...]:
        return self.path, self.channel, self.pid, self.tid


def _unwrap(line: LogLine, text: str) -> str:
    position = 0
    for _ in range(8):
        if not (match := _WRAPPER.match(text, position)):
            break
        position = match.end()
        if match["path"]:
            line.path = match["path"]
        elif match["level"]:
            line.level, line.record = match["level"].lower(), match["record"]
        elif not match["noise"]:  # a mail quote, or a container's time stamp
            line.channel += match[0].strip().lower()
            line.host = match["host"] or line.host
            if match["rank"]:
                line.job_rank = int(match["rank"])
            elif match["worker"]:
                line.pid = int(match["pid"]) if _VLLM_ROLE.match(match["role"]) else None
                role = match["role"] or "worker"
                is_numbered = any(map(str.isdigit, role))
                line.label = role if is_numbered else f"{role} pid={match['pid']}"
    return text[position:]


def _console_line(line: LogLine) -> LogLine:
    """Fill in a console line's pid, time and level from its text, and return it."""
    if pid := _CONSOLE_PID.search(line.body) or _LEADING_PID.match(line.body):
        line.pid = int(pid[1])
    if stamp := _CONSOLE_STAMP.search(line.body, 0, 100):
        line.time = stamp[0]
    if level := _LEVEL.match(line.body, 0, 400):
        word = level[level.lastindex or 1].upper()
        line.level, line.is_fatal = _LEVELS.get(word[0], "error"), word in ("F", "FATAL")
    return line


def _cann_line(prefix: re.Match[str], end: int, outer: LogLine) -> LogLine:
    level, pid, process, time, tid, runtime_tid = prefix.groups()
    tid = tid or runtime_tid
    return LogLine(
        outer.place,
        prefix.string[prefix.end() : end],
        level.lower(),
        int(pid),
        int(tid) if tid else None,
        "aicpu" in process.lower() or pid == "-1",
        time,
        outer.path,
        outer.host,
        outer.job_rank,
        outer.channel,
        from_cann=True,
        label=outer.label,
    )


def parse_line(text: str, place: Place, path: str | None = None) -> list[LogLine]:
    """Parse one line into records. It has several if writers' outputs ran together."""
    outer = LogLine(place, "", path=path)
    if (prefix := _PREFIX.match(text)) and text.count("):") == 1:  # by far the commonest
        return [_cann_line(prefix, len(text), outer)]
    prefixes = list(_PREFIX.finditer(text))
    outer.body = _unwrap(outer, text[: prefixes[0].start()] if prefixes else text)
    ends = [match.start() for match in prefixes[1:]] + [len(text)]
    records = [_cann_line(match, end, outer) for match, end in zip(prefixes, ends, strict=False)]
    if prefixes and len(outer.body) <= 60:
        return records
    own, *run_in = _RUN_IN.split(outer.body, _MOST_WRITERS)
    outer.body = own
    others = [LogLine(place, "", path=outer.path) for _ in run_in]
    for other, piece in zip(others, run_in, strict=True):
        other.body = _unwrap(other, piece)
    return [*map(_console_line, [outer, *others]), *records]


class LineParser:
    """Parses one file's lines, tracking the file headers that `head` and `tail` insert."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._path: str | None = None

    def parse(self, number: int, raw: bytes) -> list[LogLine]:
        records: list[LogLine] = []
        for piece in raw.decode(errors="replace").split("\r"):
            text = clean(piece)
            if text[:1] == "=" and (header := _FILE_HEADER.match(text)):
                self._path = header[1]
            elif text.strip() and not _is_command(text):
                records += parse_line(text, Place(self._file, None, number), self._path)
        return records


def _is_command(text: str) -> bool:
    """True if the line is a shell prompt, whose command may hold the words searched for."""
    return not text.startswith(("[ERROR]", ">")) and is_prompt(text) and not _PREFIX.search(text)


def read_lines(source: Source, markers: tuple[str, ...]) -> Iterator[LogLine]:
    """Yield the parsed lines, skipping INFO and DEBUG ones that hold no marker."""
    parser = LineParser(source.name)
    for block in Selection(source, Markers(markers)):
        for number, raw in block:
            yield from parser.parse(number, raw)


def looks_like_log(head: str) -> bool:
    return bool(_PREFIX.search(head) or _CONSOLE_PID.search(head))


def has_prefix(text: str) -> bool:
    return _PREFIX.search(text) is not None
