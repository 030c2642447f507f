"""Stand-ins for addresses, host names, user names and paths."""

import ipaddress
import os
import re
import string
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import quote

from ahocorasick_rs import AhoCorasick, MatchKind

from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Record
from ccutool.diagnosis.identify.process import Process
from ccutool.logs.knowledge import knowledge
from ccutool.logs.origin import host_label
from ccutool.report.private_text import (
    ADDRESS_IN_A_VENDORS_PATH,
    PRIVATE,
    STAND_IN,
    names_among,
    names_in,
)
from ccutool.report.record import Diagnosis

LIMITS = (
    "Addresses, hosts, users and paths are replaced by stand-ins, but no pattern finds them all. "
    "Read this before you share it, and hide what is left with --hide TEXT"
)

# What a quoted line lost its end in. Half an address or name would match nothing below.
_CUT_WORD = re.compile(r"[^\s\[(=,]{1,200}(?=\.\.\.\.?(?:$|[\s;)]))")
# These say nothing of a site, and a reader needs them.
_PUBLIC_FILE = re.compile(
    r"(?:plog|device)-[\d_-]+\.log|(?:mc2_)?exception_info[\w.]+|rank\d+\.(?:log|bin)"
)
_INTERFACE = re.compile(r"%\w+")  # as in 192.0.2.1%eth0
_LOWER_CASE = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)  # keeps every offset


def _any_of(texts: Iterable[str]) -> re.Pattern[str]:
    """Return a pattern for stand-ins, and else for these texts, however spaced or URL-encoded."""
    forms = {form for text in texts for form in (text, quote(text, safe="", errors="replace"))}
    # A quoted line may have been cut within a phrase, so its first words are hidden too.
    phrases = [form.split() for form in forms]
    forms |= {" ".join(words[:count]) for words in phrases for count in range(2, len(words))}
    longest_first = sorted(forms, key=len, reverse=True)
    shapes = (r"\s+".join(map(re.escape, form.split())) for form in longest_first)
    return re.compile("|".join([f"({STAND_IN})", *shapes]), re.I)


def _continues_a_word(character: str) -> bool:
    return character.isascii() and character.isalnum()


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

    def __init__(self, paths: Iterable[str], hidden: Sequence[str] = ()) -> None:
        """`paths` are those that the command was given, and `hidden` the texts of `--hide`."""
        if not all(map(str.strip, hidden)):
            raise CcuToolError("--hide needs some text")
        self._hidden = _any_of(hidden)
        self._hidden_phrases = _any_of(text for text in hidden if len(text.split()) > 1)
        self._stand_ins: dict[tuple[str, str], str] = {}
        self._counts: Counter[str] = Counter()
        self._public: set[str] = set()
        self._known: dict[str, str] = {}
        self._finder = AhoCorasick([])
        given = list(paths)
        self._learn(name for path in given for name in names_in(path))
        self._learn((path.rstrip("/"), "path") for path in given if _is_telling(path))

    def _learn(self, names: Iterable[tuple[str, str]]) -> None:
        """A name is known in lower case, as findings may quote it so."""
        lowered = ((name.translate(_LOWER_CASE), kind) for name, kind in names)
        if new := {name: kind for name, kind in lowered if name not in self._known}:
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
        if kind == "public" or text in self._public:
            return text
        if kind == "vendors_path":
            return ADDRESS_IN_A_VENDORS_PATH.sub(lambda ip: self._stand_in("ip", ip[0]), text)
        if kind != "ipv6":
            return self._stand_in(kind, text)
        # A colon may also part it from a label before, or from a port after.
        for address in (text, text[1:], text.rpartition(":")[0]):
            if _is_ipv6(address):
                return text.replace(address, self._stand_in("ip", address.lower()), 1)
        return text

    def _by_name(self, text: str, kinds: tuple[str, ...]) -> str:
        parts, done, lowered = [], 0, text.translate(_LOWER_CASE)
        for _, start, end in self._finder.find_matches_as_indexes(lowered):
            name, before, after = lowered[start:end], text[start - 1 : start], text[end : end + 1]
            kind, is_stand_in = self._known[name], (before, after) == ("<", ":")
            inside_a_word = _continues_a_word(before) or _continues_a_word(after)
            if kind in kinds and not (is_stand_in or (inside_a_word and name.isascii())):
                parts += [
                    text[done:start],
                    self._stand_in(kind, text[start:end] if kind == "path" else name),
                ]
                done = end
        return "".join(parts) + text[done:]

    def _by_request(self, match: re.Match[str]) -> str:
        return match[1] or self._stand_in("hidden", match[0].lower())

    def text(self, text: str) -> str:
        self._learn(names_in(text))
        # A pattern could take half of a phrase. Half of an address would escape the patterns.
        text = self._hidden_phrases.sub(self._by_request, _CUT_WORD.sub("", text))
        # The inputs' own paths go first: they may hold spaces, at which no pattern could go on.
        text = self._by_name(text, ("path",))
        text = PRIVATE.sub(self._by_pattern, text)
        text = re.sub(r"(?<=<path:)(\d+>)(?:/[\w.@+=%~-]+)+", self._without_subfolders, text)
        return self._hidden.sub(self._by_request, self._by_name(text, ("host", "user")))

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


def _parsed_hosts(processes: Iterable[Process]) -> Iterator[str]:
    """Yield each value that was read as one or more hosts, whatever it looks like."""
    keys = knowledge().host_values
    for process in processes:
        if process.snapshot and process.snapshot.samples:
            yield host_label(process.snapshot.host or "")
        for event in process.events:
            yield from (str(value) for key, value in event.values.items() if key in keys)


def _without_addresses(match: re.Match[str]) -> str:
    is_address = match.lastgroup == "ip" or _is_ipv6(match[0])
    return " " if is_address else match[0]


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
    for host in sorted(set(_parsed_hosts(processes))):
        yield from names_among(PRIVATE.sub(_without_addresses, _INTERFACE.sub("", host)), "host")
    frames = {frame.file for event in events for frame in event.stack}
    for text in sorted({*_strings(record), *paths, *frames, *(event.text for event in events)}):
        yield from names_in(text)
