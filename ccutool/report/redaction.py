"""Stand-ins for addresses, host names, user names and paths."""

import ipaddress
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from ahocorasick_rs import AhoCorasick, MatchKind

from ccutool.core.findings import Record
from ccutool.logs.knowledge import knowledge
from ccutool.logs.origin import host_label
from ccutool.report.private_text import PRIVATE, names_in
from ccutool.report.record import Diagnosis

LIMITS = (
    "Addresses, hosts, users and paths are replaced by stand-ins. Names that you chose for "
    "groups, models or kernels "
    "are not, nor is a host or user name that stands only in free text: read this before you post "
    "it"
)

# What a quoted line lost its end in. Half an address or name would match nothing below.
_CUT_WORD = re.compile(r"[^\s\[(=,]{1,200}(?=\.\.\.\.?(?:$|[\s;)]))")
# These say nothing of a site, and a reader needs them.
_PUBLIC_PATHS = ("/dev/shm",)
_PUBLIC_FILE = re.compile(
    r"(?:plog|device)-[\d_-]+\.log|(?:mc2_)?exception_info[\w.]+|rank\d+\.(?:log|bin)"
)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _strings(item)


def _is_ipv6(text: str) -> bool:
    try:
        ipaddress.IPv6Address(text)
    except ValueError:
        return False
    return any(character.isdigit() for character in text)


class Redactor:
    """Stand-ins are numbered in the order of the JSON record, so every output has the same."""

    def __init__(self, paths: Iterable[str]) -> None:
        """`paths` are those that the command was given."""
        self._stand_ins: dict[tuple[str, str], str] = {}
        self._counts: Counter[str] = Counter()
        self._public = set(_PUBLIC_PATHS)
        self._known: dict[str, str] = {}
        self._finder = AhoCorasick([])
        given = list(paths)
        self._learn(name for path in given for name in names_in(path))
        self._learn((path.rstrip("/"), "path") for path in given if _is_telling(path))

    def _learn(self, names: Iterable[tuple[str, str]]) -> None:
        if new := {name: kind for name, kind in names if name not in self._known}:
            self._known |= new
            self._finder = AhoCorasick(list(self._known), MatchKind.LeftmostLongest)

    def learn(self, diagnosis: Diagnosis) -> None:
        """Takes in the names that its input gives away, to hide them wherever they stand."""
        record = diagnosis.record(why=True)
        # Our own advice cites these. A team's table is no longer in use here, so its stay hidden.
        self._public |= {known.source for known in knowledge().lines if known.source}
        self._learn(_known_names(diagnosis, record))
        self.value(record)

    def _stand_in(self, kind: str, original: str) -> str:
        folder, name = os.path.split(original)
        if kind == "path" and _PUBLIC_FILE.fullmatch(name):
            return f"{self._stand_in(kind, folder)}/{name}" if folder else name
        if (kind, original) not in self._stand_ins:
            self._counts[kind] += 1
            self._stand_ins[kind, original] = f"<{kind}:{self._counts[kind]}>"
        return self._stand_ins[kind, original]

    def _by_pattern(self, match: re.Match[str]) -> str:
        kind, text = match.lastgroup or "", match[0]
        if kind == "stand_in" or text in self._public:
            return text
        if kind != "ipv6":
            return self._stand_in(kind, text)
        # A colon may also part it from a label before, or from a port after.
        for address in (text, text[1:], text.rpartition(":")[0]):
            if _is_ipv6(address):
                return text.replace(address, self._stand_in("ip", address.lower()), 1)
        return text

    def _by_name(self, text: str, kinds: tuple[str, ...]) -> str:
        parts, done = [], 0
        for _, start, end in self._finder.find_matches_as_indexes(text):
            kind = self._known[text[start:end]]
            inside_a_word = text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()
            is_stand_in = text[start - 1 : start] == "<" and text[end : end + 1] == ":"
            if kind in kinds and not (inside_a_word or is_stand_in):
                parts += [text[done:start], self._stand_in(kind, text[start:end])]
                done = end
        return "".join(parts) + text[done:]

    def text(self, text: str) -> str:
        self._learn(names_in(text))
        # The inputs' own paths go first: they may hold spaces, at which no pattern could go on.
        text = self._by_name(_CUT_WORD.sub("", text), ("path",))
        text = PRIVATE.sub(self._by_pattern, text)
        text = re.sub(r"(?<=<path:)(\d+>)(?:/[\w.@+=%~-]+)+", self._without_subfolders, text)
        return self._by_name(text, ("host", "user"))

    def _without_subfolders(self, match: re.Match[str]) -> str:
        name = match[0].rpartition("/")[2]
        return match[1] + (f"/{name}" if _PUBLIC_FILE.fullmatch(name) else "")

    def _groups(self, ranks: dict[str, int]) -> dict[str, int]:
        return {self.text(name): rank for name, rank in ranks.items()}

    def value(self, value: Any) -> Any:
        """Any mixture of records, lists and text."""
        if isinstance(value, dict):
            # Of keys, only the groups' names come from the input.
            return {
                key: self._groups(item)
                if key == "groups" and isinstance(item, dict)
                else self.value(item)
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self.value(item) for item in value]
        return self.text(value) if isinstance(value, str) else value


def _is_telling(path: str) -> bool:
    """False for `.`, `-` and plain words such as `logs`, which may stand for anything."""
    return bool(path.strip("./-")) and not path.isalpha()


def _known_names(diagnosis: Diagnosis, record: Record) -> Iterator[tuple[str, str]]:
    """Each name that the input gives away, with its kind."""
    processes = [process for run in diagnosis.all_runs for process in run.roster.processes]
    processes += diagnosis.processes
    events = [event for process in processes for event in process.events]
    files = {event.file for event in events if event.file}
    files |= {finding.file for finding in diagnosis.findings if finding.file}
    paths = files | {failure.where[0] for failure in diagnosis.errors if failure.where}
    for path in sorted(paths):
        if _is_telling(path) or (path in files and path.isalpha()):
            yield path.rstrip("/"), "path"
    hosts = {process.host for process in processes}
    for host in sorted(hosts - {"."}):
        label = host_label(host)
        # A lone folder's name is seldom its host's, and may be any common word.
        if label.strip(".") and (len(hosts) > 1 or not label.isalpha()):
            yield label, "host"
        if "/" in host:
            yield host, "path"
    for text in sorted({*_strings(record), *paths, *(event.text for event in events)}):
        yield from names_in(text)
