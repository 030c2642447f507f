"""Scenario programs: lists of call lines, parsed and checked before anything runs."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from ccutool.core import limits
from ccutool.core.call_lines import split_words
from ccutool.core.cleaning import clean
from ccutool.core.errors import CcuToolError, located
from ccutool.core.findings import Finding
from ccutool.core.spelling import squash, unknown
from ccutool.core.tables import sequence
from ccutool.core.values import integer, is_integer
from ccutool.core.wording import quote
from ccutool.files.documents import PlacedText
from ccutool.sim.engine.calls import Call, any_number

_POINTER = re.compile(r"([^\W\d][\w.]{0,63})([-+]\w+)?")


class SourceLine(str):
    """A line's text, with the file and line of the Python code that made it."""

    file: str
    number: int


class Pointer(NamedTuple):
    """`name+offset` in bytes. With no name, the offset is a plain address."""

    name: str | None
    offset: int


@dataclass(slots=True, eq=False)
class Line:
    """One line of a program: its parsed call, its text and its position."""

    call: Call
    text: str
    number: int  # its position in the program, from 1
    file: str | None = None
    file_line: int | None = None

    def place(self, scenario: str | None) -> str | None:
        """Return where it is written, as FILE:LINE, if that is known."""
        file = self.file or scenario
        return f"{file}:{self.file_line}" if file and self.file_line else None

    def locate(self, finding: Finding, scenario: str | None) -> Finding:
        finding.file, finding.line, finding.file_line = (
            self.file or scenario,
            self.number,
            self.file_line,
        )
        return finding

    @property
    def short_name(self) -> str:
        return str(self)

    def __str__(self) -> str:
        text = self.text if len(self.text) <= 60 else self.text[:57] + "..."
        return f"line {self.number} ({text})"


def pointer(text: str, key: str, scope: object = None) -> Pointer:
    if is_integer(text):
        return Pointer(None, integer(text, key))
    if not (match := _POINTER.fullmatch(text)):
        raise CcuToolError(f"{key} must be an address, NAME or NAME+OFFSET, not {quote(text)}")
    return Pointer(match[1], any_number(match[2] or "0", f"the offset in {key}"))


def file_line(program: object, index: int) -> int | None:
    """Where a program's line stands in its scenario's file."""
    if isinstance(program, PlacedText):
        return program.file_line(index)
    text = program[index] if isinstance(program, list) else None
    return text.first_line if isinstance(text, PlacedText) else None


class Language:
    """The calls of a scenario kind. `scope` is what their converters look names up in."""

    def __init__(self, calls: Mapping[str, type[Call]], scope: object = None) -> None:
        self._calls = calls
        self._spellings = {squash(word): call for word, call in calls.items()}
        self._scope = scope
        self._parsed: dict[str, tuple[Call, str] | None] = {}
        self._lines = 0

    def _parse(self, text: object) -> tuple[Call, str] | None:
        """The call on a line, and the line as it is shown; None for a blank or a comment."""
        if not isinstance(text, str):
            raise CcuToolError(f"a line must be text, not {quote(text)}")
        if not (words := split_words(text)):
            return None
        if (call := self._spellings.get(squash(words[0]))) is None:
            raise unknown("call", words[0], self._calls)
        shown = " ".join(text.split()) if "\n" in text else text
        return call.parse(words[1:], self._scope), clean(shown)

    def read(self, value: object, where: str) -> list[Line]:
        """A program from a list of lines, or from one string that holds them."""
        texts = value.splitlines() if isinstance(value, str) else sequence(value, where)
        self._lines += len(texts)
        check_size(self._lines)
        lines = []
        for number, text in enumerate(texts, 1):
            file, in_file = None, file_line(value, number - 1)
            if isinstance(text, SourceLine):
                file, number, in_file = text.file, text.number, text.number
            if not isinstance(text, str) or text not in self._parsed:
                with located(place(where, number, file, in_file)):
                    self._parsed[text] = self._parse(text)
            if parsed := self._parsed[text]:
                lines.append(Line(*parsed, number, file, in_file))
        return lines


CallT = TypeVar("CallT", bound=Call)


def calls_of(kind: type[CallT], lines: Iterable[Line]) -> Iterator[CallT]:
    return (line.call for line in lines if isinstance(line.call, kind))


def place(where: str, number: int, file: str | None, in_file: int | None) -> str:
    text = f"{where}, {f'{file} ' if file else ''}line {number}"
    return text + (f" (line {in_file} of the file)" if in_file and not file else "")


def check_size(lines: int) -> None:
    if lines > limits.PROGRAM_LINES:
        limit = f"{limits.PROGRAM_LINES:,} lines, counted over every rank and core"
        raise CcuToolError(f"the programs pass the limit of {limit}")


def named(name: str, names: Iterable[str]) -> str | None:
    """Return the declared name that equals `name`, or the only one that does ignoring case."""
    if name in names:
        return name
    alike = [other for other in names if other.lower() == name.lower()]
    return alike[0] if len(alike) == 1 else None
