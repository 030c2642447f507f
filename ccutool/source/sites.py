"""Maps the addresses of a call stack to lines of the user's source."""

import os
import re
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ccutool.core.findings import CodePlace
from ccutool.core.wording import on_one_line, shortened
from ccutool.source.headers import CPP

_NOT_THE_USERS = re.compile(r"^/usr/(?:include|lib)/|/include/c\+\+/|/lib/(?:gcc|clang)/")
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
        return f"{os.path.basename(self.file)}:{self.number}"

    @property
    def text(self) -> str:
        """The line's source text with whitespace collapsed, or "" if it cannot be read."""
        try:
            line = Path(self.file).read_bytes().splitlines()[self.number - 1]
        except (OSError, IndexError):
            return ""
        return on_one_line(" ".join(line.decode("utf-8-sig", "replace").split()))


class Site(NamedTuple):
    """A call site: the line of the call, followed by the lines of its callers."""

    lines: tuple[CodeLine, ...] = ()

    def __str__(self) -> str:
        return self.lines[0].short if self.lines else "an unknown line"

    def places(self) -> list[str]:
        if not self.lines:
            return []
        own, callers = self.lines[0], self.lines[1 : 1 + _CALLERS_SHOWN]
        called = f" (called from {', '.join(line.short for line in callers)})" if callers else ""
        return [CodePlace(str(own), f"{called}\n  | {shortened(own.text, 160)}")]


class Sites:
    """Resolves a program's addresses to call sites with addr2line, and caches the results."""

    def __init__(self, program: Path, files: Sequence[str]) -> None:
        self._program = program
        self._given = {os.path.abspath(file): file for file in files}
        self._lines: dict[int, list[CodeLine]] = {}

    def _name(self, path: str) -> str:
        """Return a path as the user gave it, or else relative if under the working folder."""
        relative = os.path.relpath(path := os.path.normpath(path))
        return self._given.get(path, path if relative.startswith("..") else relative)

    def learn(self, addresses: Iterable[int]) -> None:
        """Resolve the addresses that are not yet cached, in one run of addr2line."""
        if not (new := sorted(set(addresses) - self._lines.keys())):
            return
        command = ["addr2line", "-a", "-i", "-f", "-C", "-e", str(self._program)]
        output = subprocess.run(
            command, input="\n".join(map(hex, new)).encode(), capture_output=True
        )
        self._lines |= {address: [] for address in new}
        for entry in re.split(r"(?m)^0x", os.fsdecode(output.stdout))[1:]:
            address, *rows = entry.splitlines()
            for function, place in zip(rows[::2], rows[1::2], strict=False):
                match = _FILE_AND_LINE.fullmatch(place)
                if match and not (_NOT_THE_USERS.search(place) or place.startswith(str(CPP))):
                    line = CodeLine(self._name(match[1]), int(match[2]), function.partition("(")[0])
                    self._lines[int(address, 16)].append(line)

    def of(self, frames: Sequence[int]) -> Site:
        self.learn(frames)
        lines = (line for address in frames for line in self._lines[address])
        return Site(tuple({line[:2]: line for line in lines}.values()))
