"""A process from its start to its exit: its identity, and its events in order."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from ccutool.core import limits
from ccutool.core.values import first_known
from ccutool.diagnosis.frozen.snapshots import Snapshot
from ccutool.logs.attribution import Writer
from ccutool.logs.events import Event, Fate, Kind

WORLD = "hccl_world_group"  # the name of the group that a rank table makes
# The first value that any line gives for one of these stands.
_FACTS = {"device", "own_device", "logical_device", "physical_device"}
_FACTS |= {"job_rank", "shown_rank", "link_rank", "server", "address", "location"}
_UNIQUE_NAME = re.compile(r"_\d{2,5}_\d{1,4}_\d{13,}")


@dataclass(slots=True)
class Membership:
    """A process's rank in one group, with the lines that show it joining."""

    rank: int
    size: int | None = None
    joining: Event | None = None  # the line with which it began to join, and the one that ended it
    joined: Event | None = None

    @property
    def root(self) -> tuple[str | None, ...] | None:
        values = (
            [self.joining.get(key) for key in ("root", "port", "root_id")] if self.joining else []
        )
        return tuple(values) if any(values) else None


def is_unique_name(group: str) -> bool:
    """True if the group has a default name, whose time stamp makes it unique to one run."""
    return _UNIQUE_NAME.search(group) is not None


def _own_rank(event: Event) -> int | None:
    """Return the writer's rank. In a failed task, `rankId[1 2]` is its rank, then its peer's."""
    if event.kind == Kind.TASK:
        return next(iter(event.numbers("member")), None)
    return event.number("rank")


def claimed_rank(event: Event) -> tuple[str, int] | None:
    """Return the (group, rank) that a line states for its writer, or None."""
    rank = _own_rank(event)
    group = event.get("group")
    return None if group is None or rank is None else (group, rank)


class Process:
    """One process, with its identity and its events in order. A reused pid is a new process."""

    def __init__(self, writer: Writer, events: list[Event]) -> None:
        self.host, self.pid, self.origin = writer.host, writer.pid, writer.origin
        self.given_rank, self.folder_device = writer.given_rank, writer.folder_device
        self.has_own_files = writer.has_own_files
        self.incomplete, self.label, self.age = writer.incomplete, writer.label, writer.age
        self.folder_rank = writer.origin.folder_rank
        self.rank: int | None = None  # job-wide; its run works this out
        self.inferred_rank: int | None = None  # from other processes' lines
        self.restarted = False
        self.clock_offset = 0.0  # already taken off its events' times
        self.events: list[Event] = []
        self.groups: dict[str, Membership] = {}
        self.snapshot: Snapshot | None = None  # its stacks, samples and recorded calls
        self._wrapper_rank = writer.job_rank
        self._facts: dict[str, Event] = {}
        self.add(events)

    def add(self, events: list[Event]) -> None:
        self.events = sorted(self.events + events, key=attrgetter("order"))
        pending: list[Membership] = []
        for event in self.events:
            if event.values:
                for key in event.values.keys() & _FACTS:
                    self._facts.setdefault(key, event)
                self._note_group(event, pending)

    def _note_group(self, event: Event, pending: list[Membership]) -> None:
        kind, name = event.known.kind, event.get("group")
        if kind not in (Kind.JOINING, Kind.JOINED, Kind.IDENTITY) and name is None:
            return
        rank = _own_rank(event)
        if rank is None or rank >= limits.LOG_RANKS:
            return
        if name is None and kind == Kind.JOINED:  # this line seldom repeats the name
            begun = [own for own in pending if own.rank == rank and own.joined is None]
            if begun:
                begun[-1].joined = event
                return
            name = None if any(own.rank == rank for own in pending) else WORLD
        if name is None:  # a line that was cut before the name still gives a rank
            self._facts.setdefault("link_rank", event._replace(values={"link_rank": str(rank)}))
            return
        own = self.groups.setdefault(name, Membership(rank))
        size = event.number("size")
        own.rank, own.size = rank, size if size and rank < size <= limits.LOG_RANKS else own.size
        if kind == Kind.JOINING:
            own.joining, own.joined = event, None
            pending.append(own)
        elif kind == Kind.JOINED:
            own.joined = event

    def fact(self, key: str) -> str | None:
        return self._facts[key].get(key) if key in self._facts else None

    def number(self, key: str) -> int | None:
        return self._facts[key].number(key) if key in self._facts else None

    @property
    def is_nameless(self) -> bool:
        names = (self.pid, self.rank, self.device, self.label, self.number("shown_rank"))
        return not self.groups and all(name is None for name in names)

    @property
    def is_several(self) -> bool:
        """True if its lines name no writer, and the same uncaught error ends more than one."""
        fatal = {(e.message, e.text) for e in self.of(Kind.EXCEPTION) if e.fate == Fate.FATAL}
        return self.is_nameless and len({text for _, text in fatal}) < len(fatal)

    @property
    def unfinished_groups(self) -> list[str]:
        """The groups that it began to join and never finished joining."""
        return [name for name, own in self.groups.items() if own.joining and not own.joined]

    @property
    def logged_rank(self) -> int | None:
        """The job-wide rank from a `[rankN]` prefix or a `RankID` field."""
        return first_known(self._wrapper_rank, self.number("job_rank"))

    @property
    def stated_rank(self) -> int | None:
        """The job-wide rank that was given or logged, as opposed to inferred."""
        return first_known(self.given_rank, self.logged_rank)

    @property
    def device(self) -> int | None:
        return first_known(
            self.number("device"),
            self.folder_device,
            self.number("logical_device"),
            self.number("own_device"),
        )

    @property
    def server(self) -> str | None:
        """Its host's address, as HCCL names it."""
        server, _, _ = (self.fact("server") or "").partition("%")
        return server or (self.fact("location") or "").rpartition("/")[0] or None

    @property
    def location(self) -> str | None:
        """The text `host/device`, as heartbeats and link errors write it."""
        device = first_known(self.number("physical_device"), self.device)
        if self.fact("server") and device is not None:
            return f"{self.server}/{device}"
        return self.fact("location")

    @property
    def span(self) -> tuple[float, float] | None:
        times = [event.time for event in self.events if event.time is not None]
        return (min(times), max(times)) if times else None

    def of(self, kind: Kind) -> list[Event]:
        return [event for event in self.events if event.known.kind is kind]

    def values_of(self, kind: Kind, key: str) -> list[str]:
        return sorted({event.values[key] for event in self.of(kind) if key in event.values})

    def shift(self, offset: float) -> None:
        """Subtract `offset` from every event's time, to put it on another host's clock."""
        self.clock_offset = offset
        events = [
            event if event.time is None else event._replace(time=event.time - offset)
            for event in self.events
        ]
        self.events = []
        self.add(events)


class GroupRank(NamedTuple):
    """A rank whose logs are absent, as its group numbers it."""

    group: str | None  # None if the number is the job's
    rank: int


# Whoever can be waited for, or blamed.
Party = Process | GroupRank


def processes_in(parties: Iterable[Party]) -> list[Process]:
    """Return the parties that are processes, in order and without duplicates."""
    return [party for party in dict.fromkeys(parties) if isinstance(party, Process)]


def job_rank_of(party: Party) -> int | None:
    return party.rank if isinstance(party, Process) or party.group is None else None


def job_ranks_of(parties: Iterable[Party]) -> list[int]:
    return sorted({rank for party in parties if (rank := job_rank_of(party)) is not None})
