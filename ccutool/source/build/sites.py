"""Maps the addresses of a call stack to lines of the user's source."""

import re
from array import array
from typing import NamedTuple

from ccutool.core.findings import CodePlace
from ccutool.core.wording import on_one_line, shortened
from ccutool.files.source_text import source_lines
from ccutool.source.build.program import BuiltProgram
from ccutool.source.build.resolver import LineResolver

_FILE_AND_LINE = re.compile(r"(.+):([1-9]\d*)(?: \(discriminator \d+\))?")
_CALLERS_SHOWN = 3


class CodeLine(NamedTuple):
    """A line of the user's C++, and the function that it is in."""

    file: str
    number: int
    function: str

    def __str__(self) -> str:
        return f"{self.file}:{self.number}"

    @property
    def short(self) -> str:
        return f"{self.file.rpartition('/')[2]}:{self.number}"

    @property
    def text(self) -> str:
        """The line's source text with whitespace collapsed, or "" if it cannot be read."""
        line = "".join(source_lines(self.file)[self.number - 1 : self.number])
        return on_one_line(" ".join(line.split()))


class Site(NamedTuple):
    """A call site: the line of the call, followed by the lines of its callers."""

    lines: tuple[CodeLine, ...] = ()

    def __str__(self) -> str:
        return self.lines[0].short if self.lines else "an unknown line"

    @property
    def place(self) -> str | None:
        """The call's own line, as FILE:LINE."""
        return str(self.lines[0]) if self.lines else None

    def _called_from(self) -> str:
        callers = self.lines[1 : 1 + self.callers_shown()]
        return f" (called from {', '.join(line.short for line in callers)})" if callers else ""

    def callers_shown(self) -> int:
        return _CALLERS_SHOWN

    def with_callers(self) -> str:
        return f"{self}{self._called_from()}"

    def places(self) -> list[str]:
        if not self.lines:
            return []
        own = self.lines[0]
        return [CodePlace(str(own), f"{self._called_from()}\n  | {shortened(own.text, 160)}")]


class Sites:
    """Resolves a program's addresses to call sites."""

    def __init__(self, program: BuiltProgram) -> None:
        self._program, self.resolver = program, LineResolver(program)
        self.has_kernels = program.has_kernels
        self._lines: dict[int, list[CodeLine]] = {}
        self._sites: dict[bytes, Site] = {}

    def _lines_at(self, address: int) -> list[CodeLine]:
        if address not in self._lines:
            rows, lines = self.resolver.rows(address), []
            for function, place in zip(rows[::2], rows[1::2], strict=False):
                match = _FILE_AND_LINE.fullmatch(place)
                if match and self._program.is_users(place):
                    name = function.partition("(")[0]
                    lines.append(CodeLine(self._program.name_of(match[1]), int(match[2]), name))
            self._lines[address] = lines
        return self._lines[address]

    def at(self, address: int) -> Site:
        return Site(tuple(self._lines_at(address)))

    def of(self, stack: bytes) -> Site:
        """Return the site of a call stack, which is its addresses as 64-bit words."""
        if stack not in self._sites:
            lines = (line for address in array("Q", stack) for line in self._lines_at(address))
            self._sites[stack] = Site(tuple({line[:2]: line for line in lines}.values()))
        return self._sites[stack]
