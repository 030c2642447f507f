"""The known lines of data/lines/, checked, and matched against a line's text."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

from ahocorasick_rs import AhoCorasick

from ccutool.core.catalog import read_toml
from ccutool.core.codes import Code
from ccutool.core.templates import places_in
from ccutool.logs import dumps, listings
from ccutool.logs.events import OWN_ERRORS, TIMEOUTS, Kind, KnownLine, Stage
from ccutool.logs.select import Markers

_FOLDER = os.path.join(os.path.dirname(__file__), "data")
# Earlier tables say more, and word the finding when several lines tell of one fault.
_TABLES = ("identity", "start", "links", "execution", "ccu", "server", "frameworks", "consoles")
_LEVELS = ("error", "plog", "console", "output", "warning", "info")
_BLAMES = ("writer", "named", "nobody")
_LONGEST = 8192
_PAIR = re.compile(r"\b([a-z][a-z_.]{1,30}) ?:? ?\[([^\[\]]{0,256})\]", re.A)
_GROUP_NAME = re.compile(r"\(\?P<(\w+?)_*>")
# Of these, one line of each shape is worth reading. Any other kind is read in full.
_NOISY = {*OWN_ERRORS, *TIMEOUTS, Kind.ECHO, Kind.ADVICE}
_NOISY |= {Kind.CODE, Kind.KERNEL, Kind.HINT, Kind.DETAIL}
ALL = 1 << 62


def _checked(name: str, entry: dict[str, Any], priority: int) -> KnownLine:
    values: dict[str, Any] = entry | {
        key: Code(entry[key]) for key in ("code", "follows") if key in entry
    }
    values["kind"] = Kind(entry["kind"])
    values["stage"] = Stage(entry["stage"]) if "stage" in entry else None
    values.setdefault("repeats", 1 if values["kind"] in _NOISY else ALL)
    known = KnownLine(name, priority=priority, **values)
    marked = any(marker.lower() in known.example.lower() for marker in known.markers or [""])
    worded = bool(known.message) <= bool(known.code)
    if not (marked and worded and known.level in _LEVELS and known.blames in _BLAMES):
        raise ValueError(f"the known line {name} breaks a rule of {_FOLDER}/README.md")
    return known


def _unused_values(lines: list[KnownLine]) -> Iterator[str]:
    """Each value that an entry yields and nothing reads, or that would be taken for an identity."""
    declared = read_toml(f"{_FOLDER}/values.toml")
    shown: dict[Code | None, set[str]] = defaultdict(set)
    for known in lines:
        shown[known.code] |= places_in(known.message + known.advice)
    for known in lines:
        allowed = shown[known.code].difference(declared["who"].split())
        allowed.update(declared["kinds"].get(known.kind, "").split())
        yielded = {*_GROUP_NAME.findall(known.pattern), *known.reads, *known.sets}
        yield from (f"{name} of {known.name}" for name in sorted(yielded - allowed))


class Knowledge:
    """The tables of known lines, ready to be searched."""

    def __init__(self) -> None:
        entries = [
            item for table in _TABLES for item in read_toml(f"{_FOLDER}/lines/{table}.toml").items()
        ]
        self.lines = [_checked(name, entry, at) for at, (name, entry) in enumerate(entries)]
        if unused := list(_unused_values(self.lines)):
            raise ValueError(f"values that {_FOLDER}/values.toml does not allow: {unused}")
        self._unmarked = dict.fromkeys(known for known in self.lines if not known.markers)
        settings = read_toml(f"{_FOLDER}/settings.toml")
        self.distinct = [re.compile(pattern.encode()) for pattern in settings["distinct"]]
        self._communicating = re.compile(settings["communication_kernels"], re.I)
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

    def communicates(self, kernel: str) -> bool:
        return self._communicating.search(kernel) is not None

    def candidates(self, lowered: str) -> dict[KnownLine, None]:
        """The entries whose marker a line holds, and those that have none."""
        hits = self._finder.find_matches_as_indexes(lowered[:_LONGEST], True)
        marked = {known: None for index, _, _ in hits for known in self._owners[index]}
        return marked | self._unmarked


@cache
def knowledge() -> Knowledge:
    return Knowledge()


def lower_case(text: str) -> str:
    """With every character where it was, so that a match's span also fits `text`."""
    return text.lower() if text.isascii() else text.replace("\u0130", "I").lower()


def matches(known: KnownLine, text: str, lowered: str) -> list[dict[str, str]]:
    """The values that an entry finds in a line: none if it does not fit, several for codes."""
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
