"""Collects an incident's areas, each with the rank, group and size that its source states."""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from ccutool.core.findings import Place, Record
from ccutool.core.values import first_known
from ccutool.diagnosis.identify.process import Process
from ccutool.formats.queue.area import Area
from ccutool.formats.queue.message import Message
from ccutool.logs.dumps import Dump
from ccutool.logs.events import Event, Kind
from ccutool.logs.origin import Origin

_NEARBY_LINES = 200


@dataclass
class DumpFile:
    """A memory dump, and the areas in it with the context that stands before each."""

    origin: Origin
    given_rank: int | None
    areas: list[tuple[Area, Record | None]]


class ServerLog(NamedTuple):
    """The queue dumps and the rejections that one process's server logged."""

    process: Process
    dumps: list[Dump]
    rejected: tuple[Message, Place] | None
    checksum_retry: Place | None


@dataclass
class Claim:
    """One area, with the rank, group name and group size that are stated or assumed for it."""

    area: Area
    holder: object  # the file or process: all its areas are one rank's
    host: str
    device: int | None
    order: int  # among its holder's areas
    rank: int | None
    name: str | None
    size: int | None
    logged: ServerLog | None = None
    dump: Dump | None = None
    assumed: bool = False


def _best_dumps(events: list[Event]) -> list[Dump]:
    """Return the best dump of each area, in order of appearance: usually the last complete one."""
    dumps: list[Dump] = [event.values["dump"] for event in events if event.kind == Kind.DUMP]
    best: dict[int | None, Dump] = {}
    for dump in sorted(dumps, key=lambda dump: (dump.area.place.file, dump.first_line)):
        address = dump.area.address
        best[address] = max(dump, best.get(address, dump), key=attrgetter("merit"))
    # A dump with no banner has no address; beside whole ones it is a fragment of one of them.
    return [dump for address, dump in best.items() if address is not None or len(best) == 1]


class _GroupNames:
    """Finds the group name and size for each dump from one process's lines."""

    def __init__(self, events: list[Event], dumps: list[Dump]) -> None:
        self.sizes: dict[int | None, int] = {}
        self._by_address: dict[int | None, str] = {}
        self._mentions: list[tuple[Event, str]] = []
        self._first_lines = {dump.area.place.file: dump.first_line for dump in reversed(dumps)}
        addresses: dict[str | None, int] = {}  # `group N` is only an index within a launch
        for event in sorted(events, key=lambda event: (event.file, event.line)):
            if event.kind == Kind.GROUP_NAME and "area" in event.values:
                address = addresses[event.get("index")] = int(event.values["area"], 16)
                self.sizes[address] = int(event.values["ranks"])
            elif (
                name := event.get("name")
                if event.kind == Kind.GROUP_NAME
                else event.kind == Kind.TASK and event.get("group")
            ):
                self._mentions.append((event, name))
                if event.kind == Kind.GROUP_NAME and event.get("index") in addresses:
                    self._by_address[addresses[event.get("index")]] = name

    def of(self, area: Area) -> str | None:
        if area.address in self._by_address:
            return self._by_address[area.address]
        line = area.place.line or 0
        mentions = [
            (event.line, name) for event, name in self._mentions if event.file == area.place.file
        ]
        # A release prints the name either before each dump or after it; the first dump shows which.
        names_follow = bool(mentions) and mentions[0][0] > self._first_lines[area.place.file]
        if names_follow:
            near = [name for at, name in mentions if 0 < at - line <= _NEARBY_LINES]
        else:
            near = [name for at, name in reversed(mentions) if 0 < line - at <= _NEARBY_LINES]
        return near[0] if near else None


def _server(process: Process, events: list[Event]) -> ServerLog:
    rejections = [event for event in events if event.kind == Kind.REJECTED]
    messages = [(event.values["message"], event.place) for event in rejections if event.values]
    retries = [event.place for event in rejections if not event.values]
    return ServerLog(
        process,
        _best_dumps(events),
        messages[-1] if messages else None,
        retries[-1] if retries else None,
    )


def log_claims(process: Process, events: list[Event]) -> Iterator[Claim]:
    server = _server(process, events)
    names, only_dump = _GroupNames(events, server.dumps), len(server.dumps) == 1
    for order, dump in enumerate(server.dumps):
        area = dump.area
        size = first_known(
            names.sizes.get(area.address), *(ext.ranks for ext, _ in area.exts.values())
        )
        name = names.of(area) or process.origin.group
        fitting = [key for key, own in process.groups.items() if size in (None, own.size)]
        if name is None and only_dump and len(fitting) == 1:
            name = fitting[0]
        # In a group that nothing names, the process's first group is the best guess for its rank.
        own = process.groups.get(name or "") or next((process.groups[key] for key in fitting), None)
        if own and name in process.groups:
            size = first_known(size, own.size)
        rank = first_known(process.given_rank, own.rank if own else None, process.rank)
        device = first_known(process.folder_device, process.device)
        yield Claim(area, process, process.host, device, order, rank, name, size, server, dump)


def file_claims(file: DumpFile, logged_rank: int | None, only_file: bool) -> list[Claim]:
    """Return a claim per area. `logged_rank` is the rank logged on the same device, if any."""
    origin, claims = file.origin, []
    for order, (area, context) in enumerate(file.areas):
        stated = context or {}
        rank = first_known(
            file.given_rank, stated.get("rank"), logged_rank, origin.name_rank, origin.folder_rank
        )
        name = stated.get("group") or origin.group
        claims.append(
            Claim(area, file, origin.host, origin.device, order, rank, name, stated.get("ranks"))
        )
    one_or_all_ranks = len({claim.rank for claim in claims}) in (1, len(claims))
    if only_file and origin.device is None and one_or_all_ranks:
        for claim in claims:
            if claim.rank is None or claim.rank != claims[0].rank:
                claim.holder, claim.order = (
                    claim.area,
                    0,
                )  # several ranks' areas, joined in one file
    return claims
