"""The lines around each piece of evidence, from a second pass over the files that hold any."""

import os
from collections import defaultdict
from collections.abc import Iterable

from ccutool.core.cleaning import clean
from ccutool.core.findings import Place
from ccutool.core.wording import shortened
from ccutool.files.source import Source
from ccutool.files.text import as_utf8
from ccutool.files.walk import Walker

_BEFORE, _AFTER, _LONGEST = 4, 3, 400


def _lines_at(source: Source, wanted: set[int]) -> dict[int, str]:
    """Return the text of the wanted lines, by line number."""
    found: dict[int, bytes] = defaultdict(bytes)
    number = 1
    for chunk in as_utf8(source).chunks():
        last = number + chunk.count(b"\n")
        if any(number <= each <= last for each in wanted):
            for at, part in enumerate(chunk.split(b"\n"), number):
                if at in wanted:
                    found[at] = (found[at] + part)[: 4 * _LONGEST]
        number = last
        if number > max(wanted):
            break
    texts = {at: clean(raw.decode(errors="replace")).rstrip() for at, raw in found.items()}
    return {at: shortened(text, _LONGEST) for at, text in texts.items() if text}


def surroundings(inputs: Iterable[str], places: Iterable[Place]) -> dict[Place, dict[int, str]]:
    """Return each place's line and its neighbours, by number. Pipes are skipped."""
    spans = {
        place: range(place.line - _BEFORE, place.line + _AFTER + 1)
        for place in places
        if place.line
    }
    wanted: dict[str | None, set[int]] = defaultdict(set)
    for place, span in spans.items():
        wanted[place.file].update(span)
    lines: dict[str | None, dict[int, str]] = defaultdict(dict)

    def visit(source: Source) -> None:
        if source.name in wanted:
            lines[source.name] = _lines_at(source, wanted[source.name])

    walker = Walker(visit)
    for path in inputs:
        if path != "-" and (os.path.isfile(path) or os.path.isdir(path)) and wanted:
            walker.walk(path)
    return {
        place: {at: lines[place.file][at] for at in span if at in lines[place.file]}
        for place, span in spans.items()
    }
