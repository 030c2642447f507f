"""Extracts CCU kernel listings from a log, thread by thread, in either printed form."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Place
from ccutool.core.values import first_known
from ccutool.formats.ccu.kernel import CcuKernel
from ccutool.formats.ccu.vendor_text import SecondVersion, from_vendor_text
from ccutool.logs.line import LogLine

SOURCE_FILE = "ccu_rep_translator"  # in the prefix of every line of a listing
# The others find such lines where the prefix has been changed.
MARKERS = (SOURCE_FILE, "microcode[", "CcuVersion[")
BODY_MARKERS = (
    "CcuInstrInfo",
    "Wait CKE[",
    ": Load ",
    "Loop From",
    "LoopGroup From",
    ": When condition",
    "Unsupported instr",
)

_SUMMARY = re.compile(
    r"ccuinstrinfo: ?startinstrid ?= ?(\d{1,5}), ?instrcount ?= ?(\d{1,5})"
    r", ?missionstartinstrid ?= ?(\d{1,5}),",
    re.A,
)
_WHOLE_FORM = re.compile(
    r"\s*(\d{1,5}): ?(?=wait cke|load |loop|when cond|unsupported instr|nop)", re.A
)
_STATEMENT_FORM = re.compile(r"microcode\[(\d{1,5})\]: ?", re.A)
_SETTINGS = re.compile(
    r"transdep info:.{0,400}?dieid ?= ?(\d),(?:.*?interdiechannelid ?= ?(\d+))?", re.A
)


@dataclass(eq=False)
class LoggedKernel:
    """One CCU kernel listing in a log. Its lines are parsed only on demand."""

    first: LogLine
    whole_form: bool
    span: range | None = None
    entry: int | None = None
    die: int | None = None
    loopback: int | None = None
    second_version: bool = False
    lines: dict[int, tuple[str, Place]] = field(default_factory=dict)

    @property
    def ids(self) -> range:
        if self.span:
            return self.span
        # The statements' form never prints the last instruction.
        return range(min(self.lines), max(self.lines) + (1 if self.whole_form else 2))

    @cached_property
    def parsed(self) -> CcuKernel:
        """The kernel parsed from the lines. A cut or damaged line leaves a gap."""
        if self.second_version:
            raise SecondVersion("the log says CcuVersion[1]")
        code = {}
        for at, (text, _) in sorted(self.lines.items()):
            try:
                instruction = from_vendor_text(" ".join(text.split()))
            except SecondVersion:
                raise
            except CcuToolError:
                continue
            if instruction:
                code[at] = instruction
        places = {at: self.lines[at][1] for at in code}
        arg_loads = [at for at, each in code.items() if each.name == "LoadSqeArgsToXn"]
        entry = first_known(self.entry, *arg_loads[:1])
        source = "" if self.first.pid is None else f"pid {self.first.pid}, thread {self.first.tid}"
        return CcuKernel(code, places, self.ids.start, self.ids.stop, entry, True, self.die, source)


class ListingReader:
    """Takes log lines one at a time, and collects the CCU listings among them in `kernels`."""

    def __init__(self) -> None:
        self._kernels: list[LoggedKernel] = []
        self._open: dict[object, LoggedKernel] = {}
        self._settings: dict[object, tuple[int, int | None]] = {}
        self._second_version = False

    @property
    def kernels(self) -> list[LoggedKernel]:
        return [kernel for kernel in self._kernels if kernel.lines]

    def _begin(self, line: LogLine, whole_form: bool) -> LoggedKernel:
        kernel = self._open[line.thread] = LoggedKernel(
            line, whole_form, second_version=self._second_version
        )
        kernel.die, kernel.loopback = self._settings.get(line.thread, (None, None))
        self._kernels.append(kernel)
        return kernel

    def _begin_whole(self, line: LogLine, start: int, count: int, entry: int) -> None:
        before, span = self._open.get(line.thread), range(start, start + count)
        kernel = self._begin(line, whole_form=True)
        kernel.span, kernel.entry = span, entry
        if before and not before.whole_form and all(at in span for at in before.lines):
            kernel.lines, before.lines = before.lines, {}  # the same kernel, printed again

    def _add(self, line: LogLine, match: re.Match[str], whole_form: bool) -> None:
        at, text, kernel = (
            int(match[1]),
            line.body[match.end() :].strip(),
            self._open.get(line.thread),
        )
        if kernel is None or kernel.whole_form != whole_form:
            continues = False
        elif kernel.span:
            continues = at in kernel.span
        else:
            continues = kernel.lines.get(at, (text,))[0] == text
        kernel = kernel if kernel and continues else self._begin(line, whole_form)
        earlier = kernel.lines.get(at, ("",))[0]
        if len(text) >= len(earlier):  # the shorter was cut
            kernel.lines[at] = text, line.place

    def feed(self, line: LogLine, lowered: str) -> bool:
        """Consume the line and return True if it is part of a listing."""
        if match := _WHOLE_FORM.match(lowered):
            self._add(line, match, whole_form=True)
        elif "microcode[" in lowered and (match := _STATEMENT_FORM.search(lowered)):
            self._add(line, match, whole_form=False)
        elif "ccuinstrinfo" in lowered and (match := _SUMMARY.search(lowered)):
            self._begin_whole(line, *map(int, match.groups()))
        elif "translated ccu rep" in lowered:
            self._begin(line, whole_form=False)
        elif "transdep" in lowered and (match := _SETTINGS.search(lowered)):
            self._settings[line.thread] = int(match[1]), int(match[2]) if match[2] else None
        elif "ccuversion[" in lowered:
            self._second_version = "ccuversion[1]" in lowered
        else:
            return False
        return True
