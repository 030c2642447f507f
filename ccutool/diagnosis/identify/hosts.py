"""Repairs host identity after copying: one host in two folders, or two hosts in one.

A host is taken to be a folder. But a folder is often given beside its own archive, and several
hosts' files are often put together, though containers give each host the same pids.
"""

import os
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, note
from ccutool.core.thresholds import SAME_START
from ccutool.core.wording import counted
from ccutool.diagnosis.identify.process import claimed_rank, is_unique_name
from ccutool.logs.attribution import Writer
from ccutool.logs.events import FAILURES, Event

_MOST_FILES = 64  # of one pid that are compared; rotation makes many more that are all alike
_JOB = ""  # stands for the group of `RankID`


def _fingerprint(writer: Writer) -> Hashable:
    """Return a key that is equal for copies: the first dated line and the first claimed rank."""
    dated = (event for event in writer.events if event.line and event.time is not None)
    first = min(dated, key=lambda event: event.order, default=None)
    if first is None:
        return None
    claim = next(filter(None, map(claimed_rank, writer.events)), None)
    return os.path.basename(first.file), first.time, first.line, claim


def _copied_hosts(writers: list[Writer]) -> dict[str, str]:
    """Map each copied folder to its original. In a copy, all shared pids' fingerprints match."""
    by_host: dict[str, dict[int | None, Hashable]] = defaultdict(dict)
    for writer in writers:
        if writer.has_own_files and (fingerprint := _fingerprint(writer)):
            by_host[writer.host][writer.pid] = fingerprint
    first_host: dict[Hashable, str] = {}
    originals: dict[str, str] = {}
    for host, own in by_host.items():
        twins = (first_host[mark] for mark in own.values() if mark in first_host)
        original = next(twins, None)
        if original and all(by_host[original].get(pid, own[pid]) == own[pid] for pid in own):
            originals[host] = original
        else:
            first_host |= dict.fromkeys(own.values(), host)
    return originals


def without_copies(writers: list[Writer]) -> tuple[list[Writer], Finding | None]:
    """Return the writers with only the fullest copy of each, and a note if there were copies."""
    several = len({writer.host for writer in writers}) > 1
    originals = _copied_hosts(writers) if several else {}
    if not originals:
        return writers, None
    fullest: dict[Hashable, Writer] = {}
    for writer in writers:
        writer.host = originals.get(writer.host, writer.host)
        key = (writer.host, writer.pid) if writer.has_own_files else writer
        if key not in fullest or len(writer.events) > len(fullest[key].events):
            fullest[key] = writer
    text = f"Passed over {counted(len(originals), 'folder')} with copies of other logs"
    return list(fullest.values()), note(Code.UNRECOGNISED_FILE, text, file=min(originals))


@dataclass(eq=False)
class _Part:
    """What one pid wrote in one file."""

    file: str
    events: list[Event] = field(default_factory=list)
    ranks: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    times: list[float] = field(default_factory=list)

    def overlaps(self, other: "_Part") -> bool:
        if not (self.times and other.times):
            return False
        began, ended = (
            max(min(self.times), min(other.times)),
            min(max(self.times), max(other.times)),
        )
        return began <= ended + SAME_START

    def contradicts(self, other: "_Part") -> bool:
        """True if the parts claim different ranks in one group, and a restart cannot explain it."""
        return any(
            self.ranks[group].isdisjoint(other.ranks[group])
            and (is_unique_name(group) or self.overlaps(other))
            for group in self.ranks.keys() & other.ranks.keys()
        )

    def agrees_with(self, other: "_Part") -> bool:
        shared = self.ranks.keys() & other.ranks.keys()
        return bool(shared) and all(self.ranks[group] & other.ranks[group] for group in shared)


def _parts(writer: Writer) -> list[_Part]:
    parts = {file: _Part(file) for file in dict.fromkeys(event.file for event in writer.events)}
    for event in writer.events:
        part = parts[event.file]
        part.events.append(event)
        if event.time is not None:
            part.times.append(event.time)
        if claim := claimed_rank(event):
            part.ranks[claim[0]].add(claim[1])
        elif (rank := event.number("job_rank")) is not None:
            part.ranks[_JOB].add(rank)
    return list(parts.values())


def _mixes_hosts(writer: Writer) -> bool:
    if writer.pid is None or len({event.file for event in writer.events}) < 2:
        return False
    claiming = [part for part in _parts(writer) if part.ranks][-_MOST_FILES:]
    return any(first.contradicts(second) for first, second in combinations(claiming, 2))


def _split_by_file(writer: Writer) -> Iterator[Writer]:
    """Split a writer into one per file, taking each file to be a different host's."""
    for part in _parts(writer):
        host = f"{writer.host}/{os.path.basename(part.file)}"
        yield replace(writer, host=host, events=part.events)


def _split_by_rank(writer: Writer) -> Iterator[Writer]:
    """Split a writer's CANN files by the ranks they claim. A file that claims none stays alone."""
    processes: list[list[_Part]] = []
    for part in sorted(_parts(writer), key=lambda part: -len(part.ranks)):
        fitting = [parts for parts in processes if part.agrees_with(parts[0])]
        if len(fitting) == 1:
            fitting[0].append(part)
        else:
            processes.append([part])
    unplaced = (parts[0] for parts in processes if not parts[0].ranks)
    incomplete = any(event.kind in FAILURES for part in unplaced for event in part.events)
    for parts in processes:
        events = [event for part in parts for event in part.events]
        yield replace(writer, events=events, incomplete=incomplete and bool(parts[0].ranks))


def with_hosts_apart(writers: list[Writer]) -> tuple[list[Writer], Finding | None]:
    mixed = {writer.host for writer in writers if _mixes_hosts(writer)}
    if not mixed:
        return writers, None
    apart: list[Writer] = []
    for writer in writers:
        if writer.host not in mixed or writer.pid is None:
            apart.append(writer)
        else:
            apart += _split_by_rank(writer) if writer.has_own_files else _split_by_file(writer)
    text = "One folder holds several hosts' logs with equal pids, so they are told apart by file"
    advice = "Give each host's logs a folder of their own."
    return apart, note(Code.ASSUMED_RANK, text, file=min(mixed), advice=advice)
