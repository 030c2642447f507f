"""Stack dumps as py-spy, faulthandler and torch_npu print them."""

import os
import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from ccutool.core.findings import Place

_PROCESS = re.compile(r"Process (\d{1,10}): (.*)|pid: (\d{1,10})$", re.A)
_PARENT = re.compile(r"Parent Process (\d{1,10}):", re.A)
_PY_SPY_THREAD = re.compile(
    r'Thread (\w{1,20})(?: \((?:idle|active|gil)\S*\))?(?:: "(.*)")?$', re.A
)
_FAULTHANDLER_THREAD = re.compile(
    r"(?:Current t|T)hread (0x\w{1,16})(?: \[.*\])? \(most recent", re.A
)
_TORCH_NPU_THREAD = re.compile(r"thread <\w+\((.*), \w+ (?:daemon )?(\d{1,20})\)>:", re.A)
_FILE_FRAME = re.compile(r'File "([^"]*)", line (\d{1,9})(,?) in (.+)', re.A)
_FILE_AND_LINE = re.compile(r"(.+?)(?::(\d{1,9}))?\)", re.A)
_LOCAL = re.compile(r"[\w.]+: ")  # a variable of `py-spy dump --locals`
_FAILURE = re.compile(r"Error: |Permission Denied")
_FEWEST_BARE_FRAMES = 3  # for lines with no heading to be taken for a stack
_MOST_FRAMES, _MOST_THREADS, _MOST_DUMPS = 2000, 2000, 50_000


class Frame(NamedTuple):
    """One call on a stack."""

    name: str
    file: str
    line: int

    @property
    def is_python(self) -> bool:
        return self.file.endswith((".py", ">"))

    @property
    def function(self) -> str:
        """A Python name without its class, which only some tools print."""
        return self.name.rpartition(".")[2] if self.is_python else self.name

    def __str__(self) -> str:
        line = f":{self.line}" if self.line else ""
        return f"{self.function} ({os.path.basename(self.file)}{line})"


# Thousands of ranks have the same few frames, which are then kept once.
shared_frame = lru_cache(maxsize=16_384)(Frame)


@dataclass(slots=True)
class ThreadStack:
    """One thread's frames, the innermost first."""

    id: str
    name: str = ""
    frames: list[Frame] = field(default_factory=list)
    source_line: str = ""  # of the innermost Python frame, where the dump has it


@dataclass(slots=True)
class StackDump:
    """All threads of one process at one moment. With none, the dump failed."""

    place: Place
    pid: int | None = None
    title: str = ""
    parent: int | None = None
    rank: int | None = None  # from a launcher's prefix
    threads: list[ThreadStack] = field(default_factory=list)


@lru_cache(maxsize=16_384)
def _py_spy_frame(text: str) -> Frame | None:
    name, _, rest = text.rpartition(" (")
    match = _FILE_AND_LINE.fullmatch(rest) if name else None
    return shared_frame(name, match[1], int(match[2] or 0)) if match else None


class StackReader:
    """Takes the lines of one output, with any prefix removed, and collects its dumps."""

    def __init__(self, file: str, pid: int | None = None, rank: int | None = None) -> None:
        self._file, self._pid, self._rank = file, pid, rank
        self._dumps: list[StackDump] = []
        self._thread: ThreadStack | None = None
        self._outer_first = False
        self._lists_locals = False
        self._is_crash = False  # a fatal error's own dump shows a death, not a frozen process
        self.is_open = False  # the next line may belong to a dump

    def _begin(self, number: int, pid: int | None, title: str = "") -> None:
        if len(self._dumps) < _MOST_DUMPS:
            self._dumps.append(
                StackDump(Place(self._file, line=number), pid, title, rank=self._rank)
            )
        self._thread, self.is_open = None, True

    def _begin_thread(self, number: int, id_: str, name: str, outer_first: bool = False) -> None:
        threads = self._dumps[-1].threads if self._dumps else []
        # faulthandler prints no heading for a dump, and the main thread last.
        last = threads[-1].frames[-1:] if threads and id_.startswith("0x") else []
        is_after_main = any(frame.function != "_bootstrap" for frame in last)
        if not self._dumps or is_after_main or any(each.id == id_ for each in threads[:64]):
            self._begin(number, self._pid)
        self._thread, self._outer_first, self.is_open = ThreadStack(id_, name), outer_first, True
        if len(self._dumps[-1].threads) < _MOST_THREADS:
            self._dumps[-1].threads.append(self._thread)

    def _heading(self, text: str, number: int) -> bool:
        if match := _PY_SPY_THREAD.match(text):
            self._begin_thread(number, match[1], match[2] or "")
        elif match := _PROCESS.match(text):
            self._begin(number, int(match[1] or match[3]), match[2] or "")
        elif match := _FAULTHANDLER_THREAD.match(text):
            if not self._is_crash:
                self._begin_thread(number, match[1], "")
        elif match := _TORCH_NPU_THREAD.match(text):
            self._begin_thread(number, match[2], match[1], outer_first=True)
        elif (match := _PARENT.match(text)) and self._dumps:
            self._dumps[-1].parent = int(match[1])
        return match is not None

    def _frame(self, text: str) -> Frame | None:
        if match := _FILE_FRAME.match(text):  # with the comma it is a traceback's, or torch_npu's
            is_expected = self._thread is not None and bool(match[3]) == self._outer_first
            return shared_frame(match[4], match[1], int(match[2])) if is_expected else None
        return None if self._outer_first and self._thread else _py_spy_frame(text)

    def feed(self, line: str, number: int) -> None:
        text = line.strip()
        self._is_crash |= "Fatal Python error" in text
        is_local = self._lists_locals and _LOCAL.match(text) is not None
        self._lists_locals = is_local or text in ("Arguments:", "Locals:")
        if self._lists_locals or not text or self._heading(text, number):
            return
        frame = self._frame(text)
        if frame and self._thread is None and frame.is_python and frame.line:
            self._begin_thread(number, "", "")  # a paste that has lost its headings
        if frame and self._thread and len(self._thread.frames) < _MOST_FRAMES:
            self._thread.frames.insert(0 if self._outer_first else _MOST_FRAMES, frame)
            self._thread.source_line = ""
        elif self._thread and self._outer_first and line[:1].isspace():
            self._thread.source_line = self._thread.source_line or text
        else:
            self._thread, self.is_open = None, False

    def dumps(self) -> list[StackDump]:
        for dump in self._dumps:
            dump.threads = [t for t in dump.threads if t.id or len(t.frames) >= _FEWEST_BARE_FRAMES]
        return [dump for dump in self._dumps if dump.threads]


@lru_cache(maxsize=16_384)
def traceback_frame(text: str) -> Frame | None:
    """Return the frame on a traceback's `File "...", line N, in NAME`, or None."""
    match = _FILE_FRAME.search(text, 0, 1000)
    return shared_frame(match[4].strip(), match[1], int(match[2])) if match else None


def is_failed_dump(text: str) -> bool:
    """Whether it is what py-spy prints when it may not, or cannot, read a process."""
    return len(text) < 2000 and _FAILURE.match(text.rpartition(")\n\n")[2].lstrip()) is not None


def dump_from_json(threads: Any, place: Place) -> StackDump:
    """Parse py-spy's `--json`. Raises KeyError, TypeError or ValueError for anything else."""
    dump = StackDump(place)
    for thread in threads[:_MOST_THREADS]:
        dump.pid = int(thread["pid"])
        frames = [
            shared_frame(str(each["name"]), str(each["filename"]), int(each["line"]))
            for each in thread["frames"][:_MOST_FRAMES]
        ]
        id_, name = thread.get("os_thread_id") or thread["thread_id"], thread["thread_name"] or ""
        dump.threads.append(ThreadStack(str(id_), str(name), frames, str(thread.get("source", ""))))
    return dump
