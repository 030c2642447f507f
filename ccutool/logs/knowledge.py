"""The known lines of data/lines/, and how they are matched against a line's text."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

from ahocorasick_rs import AhoCorasick

from ccutool.core.catalog import read_toml
from ccutool.core.errors import CcuToolError, located
from ccutool.core.tables import mapping
from ccutool.files.documents import read_document
from ccutool.files.packing import open_source
from ccutool.files.source import Input, input_name
from ccutool.logs import dumps, listings
from ccutool.logs.entries import DATA, check_values, checked_line, known_line
from ccutool.logs.events import Kind, KnownLine
from ccutool.logs.select import Markers

# Earlier tables say more, and word the finding when several lines tell of one fault.
_TABLES = ["identity", "start", "links", "execution", "ccu", "server", "frameworks", "consoles"]
_TABLES += ["upstream", "remedies"]
_LONGEST = 8192
_PAIR = re.compile(r"\b([a-z][a-z_.]{1,30}) ?:? ?\[([^\[\]]{0,256})\]", re.A)


@cache
def _built_in() -> list[KnownLine]:
    tables = (read_toml(f"{DATA}/lines/{table}.toml") for table in _TABLES)
    entries = (item for table in tables for item in table.items())
    return [known_line(name, entry, at) for at, (name, entry) in enumerate(entries)]


class Knowledge:
    """The tables of known lines, ready to be searched."""

    def __init__(self, added: Sequence[KnownLine] = ()) -> None:
        self.recognised: dict[object, list[tuple[KnownLine, Mapping[str, Any]]]] = {}  # a cache
        self.lines = [*added, *_built_in()]
        check_values(self.lines)
        self._unmarked = dict.fromkeys(known for known in self.lines if not known.markers)
        settings = read_toml(f"{DATA}/settings.toml")
        self.distinct = [re.compile(pattern.encode()) for pattern in settings["distinct"]]
        self.framework_signs: dict[str, str] = settings["frameworks"]
        self.host_values = frozenset(settings["hosts"].split())
        owners: dict[str, list[KnownLine]] = defaultdict(list)
        for known in self.lines:
            for marker in dict.fromkeys(map(str.lower, known.markers)):
                owners[marker].append(known)
        self._owners = list(owners.values())
        self._finder = AhoCorasick(list(owners))
        quiet = [known for known in self.lines if known.level == "info"]
        always = [marker for known in quiet if not known.sampled for marker in known.markers]
        sampled = [marker for known in quiet if known.sampled for marker in known.markers]
        # With "[ERROR]", a second record on a routine line is not lost.
        wanted = dict.fromkeys([*dumps.MARKERS, listings.SOURCE_FILE, "[ERROR]", *always])
        needed = [
            one for one in wanted if not any(other in one for other in wanted if other != one)
        ]
        self.markers = Markers(tuple(needed), tuple(sampled))

    def candidates(self, lowered: str) -> dict[KnownLine, None]:
        """Return the entries whose marker is in the line, and those that have no marker."""
        hits = self._finder.find_matches_as_indexes(lowered[:_LONGEST], True)
        marked = {known: None for index, _, _ in hits for known in self._owners[index]}
        return marked | self._unmarked


_IN_USE: ContextVar[Knowledge | None] = ContextVar("knowledge", default=None)
_default = cache(Knowledge)


def knowledge() -> Knowledge:
    """Return the built-in tables, with any that `with_team_lines` has added."""
    return _IN_USE.get() or _default()


def _team_lines(item: Input) -> list[KnownLine]:
    with located(input_name(item)), open_source(item) as source:
        lines: list[KnownLine] = []
        for name, entry in mapping(read_document(source), "the file").items():
            with located(f"[{name}]"):
                known = checked_line(name, entry, len(lines) - (1 << 20))
                if not matches(known, known.example, lower_case(known.example)):
                    raise CcuToolError("the pattern does not match the example in lower case")
            lines.append(known)
        check_values([*lines, *_built_in()])
        return lines


@contextmanager
def with_team_lines(files: Iterable[Input]) -> Iterator[None]:
    """Add these files' entries to the known lines, ahead of the built-in ones, in this context."""
    added = [known for file in files for known in _team_lines(file)]
    token = _IN_USE.set(Knowledge(added) if added else None)
    try:
        yield
    finally:
        _IN_USE.reset(token)


def lower_case(text: str) -> str:
    """Return `text` in lower case at the same length, so that a match's span fits both."""
    return text.lower() if text.isascii() else text.replace("\u0130", "I").lower()


def matches(known: KnownLine, text: str, lowered: str) -> list[dict[str, str]]:
    """Return the values of an entry's match in a line, or []. Only codes match more than once."""
    results = []
    for match in known.regex.finditer(lowered, 0, _LONGEST):
        values = dict(known.sets)
        if known.reads:
            pairs = {
                pair[1]: pair.span(2)
                for pair in reversed(list(_PAIR.finditer(lowered, 0, _LONGEST)))
            }
            for key, names in known.reads.items():
                for name in names.split():
                    if name in pairs and (value := text[slice(*pairs[name])].strip()):
                        values[key] = value
                        break
        for group, found in match.groupdict().items():
            if found:  # `peer_` stands for `peer` in a pattern's second alternative
                values[group.rstrip("_")] = text[slice(*match.span(group))]
        results.append(values)
        if known.kind != Kind.CODE:
            break
    return results
