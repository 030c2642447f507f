"""Decides who wrote each line, across files, hosts and interleaved outputs."""

import os
import re
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from ccutool.core import limits
from ccutool.core.errors import CcuToolError
from ccutool.core.values import first_known
from ccutool.logs.events import Event, Kind
from ccutool.logs.line import LogLine
from ccutool.logs.origin import Origin, origin_of

_DEVICE_ID = re.compile(r"\bdev(?:ice)?_id ?= ?(\d{1,5})(?=[,.;)\]\s])", re.A)


@dataclass(eq=False)
class Writer:
    """All lines of one host and pid. Pids are reused, so this may be several processes."""

    host: str
    pid: int | None
    origin: Origin
    given_rank: int | None = None
    job_rank: int | None = None  # from a `[rankN]` wrapper
    label: str | None = None
    age: int = 0  # how many later launches its console holds
    folder_device: int | None = None
    has_own_files: bool = False  # CANN named a file after it; else it is known from pastes only
    recognised: bool = False
    incomplete: bool = False  # it may have written lines that cannot be told from another's
    events: list[Event] = field(default_factory=list)
    merged_into: "Writer | None" = None

    def stated(self, key: str) -> int | None:
        values = (event.number(key) for event in self.events if key in event.values)
        return next((value for value in values if value is not None), None)

    @property
    def device(self) -> int | None:
        stated = [self.stated(key) for key in ("device", "logical_device", "own_device")]
        return first_known(stated[0], self.folder_device, *stated[1:])

    def absorb(self, other: "Writer") -> None:
        self.events += other.events
        self.given_rank = first_known(self.given_rank, other.given_rank)
        self.job_rank = first_known(self.job_rank, other.job_rank)
        self.label = self.label or other.label
        self.folder_device = first_known(self.folder_device, other.folder_device)
        self.recognised = True
        other.events, other.recognised, other.merged_into = [], False, self


class WriterTable:
    """The writers of all files, by host and pid."""

    def __init__(self) -> None:
        self.earlier: list[Writer] = []  # of launches that a later one in the same file replaced
        self._writers: dict[Hashable, Writer] = {}

    def get(self, origin: Origin, host: str, pid: int | None, *other: Hashable) -> Writer:
        # A rank in the file's name tells apart equal pids that were copied into one folder.
        key = (host, origin.name_rank, pid, *other)
        if (writer := self._writers.get(key)) is None:
            if len(self._writers) >= limits.PROCESSES:
                raise CcuToolError(f"more than the limit of {limits.PROCESSES:,} processes")
            writer = self._writers[key] = Writer(host, pid, origin)
        writer = writer.merged_into or writer
        writer.folder_device = first_known(origin.device, writer.folder_device)
        writer.has_own_files |= origin.pid is not None
        return writer

    def finished(self) -> list[Writer]:
        """Return the writers, with device logs and console outputs merged into their processes."""
        known = [writer for writer in self._writers.values() if writer.recognised]
        nameless = [writer for writer in known if writer.pid is None]
        owners: dict[Hashable, list[Writer]] = defaultdict(list)
        for writer in known:
            if writer.pid is not None:
                if nameless:
                    for key, value in _identifiers(writer):
                        owners[writer.host, key, value].append(writer)
                if writer.has_own_files:
                    owners[writer.pid].append(writer)
        for writer in known:
            if writer.pid is None:
                marks = [(writer.host, key, value) for key, value in _identifiers(writer)]
                # A stated pid settles it, even when no logs of that process are here.
                matches = (owners[mark] for mark in marks if owners[mark] or mark[1] == "pid")
                fitting = next(matches, [])
                fitting = [owner for owner in fitting if _ranks_agree(writer, owner)]
                writer.pid = writer.stated("host_pid")
            else:  # a console log is seldom kept in the same folder as the plog of its process
                fitting = [] if writer.has_own_files else owners[writer.pid]
                fitting = [
                    owner
                    for owner in fitting
                    if _ranks_agree(writer, owner) and owner.host.startswith(writer.host.strip("."))
                ]
            if len(fitting) == 1:
                fitting[0].absorb(writer)
        return [writer for writer in known if writer.recognised] + self.earlier


def _identifiers(writer: Writer) -> list[tuple[str, int]]:
    """Return the (key, value) pairs that can identify a writer, the most reliable first."""
    marks = {
        "pid": first_known(writer.pid, writer.stated("host_pid")),
        "job rank": writer.job_rank,
        "name rank": writer.origin.name_rank,
        "folder rank": writer.origin.folder_rank,
        "device": writer.device,
    }
    return [(key, value) for key, value in marks.items() if value is not None]


def _ranks_agree(first: Writer, second: Writer) -> bool:
    pairs = (
        (first.job_rank, second.job_rank),
        (first.origin.name_rank, second.origin.name_rank),
        (first.origin.folder_rank, second.origin.folder_rank),
    )
    return first.stated("host_pid") is not None or all(
        None in pair or pair[0] == pair[1] for pair in pairs
    )


class FileAttribution:
    """Assigns one file's lines to writers. A line with no pid goes to its output's last writer."""

    def __init__(self, table: WriterTable, name: str, root: str, given: int | None) -> None:
        self._table, self._name, self._given = table, name, given
        self.origin = origin_of(name, root)
        self._current: dict[tuple[str | None, str], Writer] = {}
        self._members: dict[Writer, None] = {}  # a set that keeps its order
        self._devices: dict[Writer, str] = {}
        self._on_device: set[Writer] = set()
        self._anonymous: set[Writer] = set()
        self._from_cann: set[Writer] = set()
        self.owner: Writer | None = None
        if self.origin.pid is not None:  # a process that logs nothing of note is still there
            self.owner = self._member(table.get(self.origin, self.origin.host, self.origin.pid))
            self.owner.recognised = True

    def _member(self, writer: Writer) -> Writer:
        self._members[writer] = None
        writer.given_rank = first_known(self._given, writer.given_rank)
        return writer

    def created(self, line: LogLine) -> float | None:
        """Return the creation time in the name of the file that grep or tail took the line from."""
        return None if line.path is None else self._origin(line).created

    def _origin(self, line: LogLine) -> Origin:
        if line.path is None:
            return self.origin
        folder = os.path.dirname(self._name)
        return origin_of(os.path.normpath(os.path.join(folder, line.path)), folder + "/_")

    def writer_of(self, line: LogLine, lowered: str) -> Writer:
        if self.owner and not line.channel and line.path is None:
            return self.owner  # where the name and the lines disagree, the name wins
        channel = (line.path, line.channel)
        current = self._current.get(channel)
        writer = self._find(line, lowered, current)
        if writer is not current:
            self._member(writer)
            if line.message or line.from_cann:  # a routine line interrupts no message
                self._current[channel] = writer
        if line.from_cann:
            self._from_cann.add(writer)
        writer.label = writer.label or line.label
        writer.job_rank = first_known(line.job_rank, writer.job_rank)
        return writer

    def _find(self, line: LogLine, lowered: str, current: Writer | None) -> Writer:
        origin, table = self._origin(line), self._table
        host = line.host or origin.host
        if origin.pid is not None:
            return table.get(origin, host, origin.pid)
        if line.on_device or origin.device_log:  # its pid is the device's own
            placed = origin.device is not None or origin.name_rank is not None
            output = None if placed else (self._name, line.path, line.channel)
            writer = table.get(origin, host, None, origin.device, line.pid, output)
            self._on_device.add(writer)
            return writer
        if line.pid is not None:
            writer = table.get(origin, host, line.pid)
            if None not in (line.job_rank, writer.job_rank) and line.job_rank != writer.job_rank:
                writer = table.get(origin, host, line.pid, line.job_rank)  # another host's
            if (
                current
                and current.pid is None
                and current.recognised
                and (line.names_its_writer or current not in self._anonymous)
                and self._is_only_text(current)
            ):
                writer.absorb(current)
            return writer
        if line.anonymous and not line.names_its_writer:
            current = table.get(origin, host, None, self._name, line.path, line.channel, "messages")
            self._anonymous.add(current)
        writer = current or table.get(origin, host, None, self._name, line.path, line.channel)
        if "_id" in lowered and (stated := _DEVICE_ID.search(lowered)):
            if self._devices.get(writer, stated[1]) != stated[1]:
                writer = table.get(origin, host, None, self._name, stated[1])
            self._devices[writer] = stated[1]
        return writer

    def _is_only_text(self, writer: Writer) -> bool:
        """True if nothing shows this writer to be a different process from the one named next."""
        return (
            writer not in self._on_device
            and writer not in self._devices
            and all(event.kind not in (Kind.DUMP, Kind.EXIT) for event in writer.events)
        )

    def finish(self) -> None:
        """Merge a lone `[rankN]:` output or device log into the file's only writer with a pid."""
        members = [writer for writer in self._members if writer.recognised]
        ranked = [w for w in members if w.pid is None and w.job_rank is not None]
        with_pid = [w for w in members if w.pid is not None and w not in self._on_device]
        if (
            len(ranked) == len(with_pid) == 1
            and with_pid[0].job_rank is None
            and with_pid[0].stated("job_rank") in (None, ranked[0].job_rank)
        ):
            with_pid[0].absorb(ranked[0])
        devices = [w for w in members if w in self._on_device and w.recognised]
        if len(devices) == len(with_pid) == 1 and devices[0].device in (None, with_pid[0].device):
            with_pid[0].absorb(devices[0])
        if len(with_pid) == 1 and with_pid[0] in self._from_cann:  # it logs to this console
            for writer in self._anonymous.intersection(members):
                with_pid[0].absorb(writer)

    def forget_outputs(self) -> None:
        self._current.clear()

    def add_earlier(self, writer: Writer, events: list[Event], age: int) -> None:
        self._table.earlier.append(replace(writer, events=events, age=age, has_own_files=False))

    @property
    def writers(self) -> list[Writer]:
        return list(self._members)
