"""The lines of source that a finding names, for SARIF and for reports."""

import os
from functools import cache
from typing import NamedTuple

from ccutool.core.findings import CodePlace, Finding
from ccutool.files.source_text import source_lines


class SourcePlace(NamedTuple):
    """A file, and a line of it if one is known."""

    file: str
    line: int | None = None

    @classmethod
    def parse(cls, place: str) -> "SourcePlace":
        file, _, line = place.rpartition(":")
        return cls(file, int(line))

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


def named_places(finding: Finding) -> list[SourcePlace]:
    """Return the finding's own place, then the other side of a race or a wait, then the rest."""
    sides = finding.edge.places if finding.edge else []
    shown = (at for at in finding.places or () if not isinstance(at, CodePlace) or at.is_shown)
    places = [SourcePlace.parse(at) for at in (*sides, *shown)]
    if finding.file:
        places.insert(0, SourcePlace(finding.file, finding.file_line))
    return list(dict.fromkeys(places))


def caller_places(finding: Finding) -> list[SourcePlace]:
    """Return the lines that call the named ones."""
    named, everything = named_places(finding), map(SourcePlace.parse, finding.places or ())
    return [place for place in dict.fromkeys(everything) if place not in named]


class SourceFiles:
    """Reads each file once."""

    def __init__(self) -> None:
        self.lines = cache(lambda file: source_lines(os.path.abspath(file)))

    def text(self, place: SourcePlace) -> str:
        """Return the line at a place, or "" if there is none."""
        return "".join(self.lines(place.file)[place.line - 1 : place.line]) if place.line else ""
