"""Sorts the areas of an incident into groups, with one area for each rank."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from operator import attrgetter

from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Finding
from ccutool.core.wording import RankNames, plain_ranks
from ccutool.diagnosis.identify.incident import Incident
from ccutool.diagnosis.identify.process import Process
from ccutool.diagnosis.queues.assumptions import assume_groups, assume_ranks
from ccutool.diagnosis.queues.claims import Claim, DumpFile, ServerLog, file_claims, log_claims
from ccutool.formats.queue.area import Area
from ccutool.formats.queue.message import SEALED
from ccutool.logs.events import Kind


@dataclass
class Group:
    """One communicator's areas, by rank."""

    name: str | None
    areas: dict[int, Area] = field(default_factory=dict)
    servers: dict[int, ServerLog] = field(default_factory=dict)
    size: int | None = None  # the rank count, where something states or implies it
    names: RankNames = plain_ranks

    @property
    def missing(self) -> list[int]:
        return [rank for rank in range(self.size or 0) if rank not in self.areas]


def _content(area: Area) -> tuple[object, ...]:
    parts = (area.messages, area.exts)
    held = [{key: value for key, (value, _) in part.items()} for part in parts]
    return held, area.record()


def _best(claims: list[Claim]) -> Area:
    """Pick one rank's area: a complete binary one, else the best queue dump if there is one."""
    binary = [claim.area for claim in claims if claim.dump is None]
    for other in binary[1:]:
        if _content(other) != _content(binary[0]):
            raise CcuToolError(
                f"two different areas for rank {claims[0].rank}: {binary[0].place} and "
                f"{other.place}; give one, set ranks with --rank, or put groups in group-NAME "
                "folders"
            )
    dumps = [claim.dump for claim in claims[::-1] if claim.dump]
    if binary and (binary[0].complete or not dumps):
        return binary[0]
    return max(dumps, key=attrgetter("merit")).area


def _size(claims: list[Claim], group: Group, only_group: bool) -> int | None:
    least = max(group.areas) + 1
    if stated := Counter(claim.size for claim in claims if claim.size):
        size = stated.most_common(1)[0][0]
        return size if size >= least else None  # else these ranks count in a larger group
    assumed = any(claim.assumed for claim in claims)
    # Devices 4-7 alone, or one group of several, need not start at rank 0.
    if (assumed or not only_group) and least >= 2 * len(group.areas):
        return None
    used = [
        ext.used_ranks
        for area in group.areas.values()
        for ext, _ in list(area.exts.values())[:1]
        if ext.state in SEALED
    ]
    least = max([least, *used])
    return least if least > len(group.areas) else None


def drop_shared_folder_ranks(processes: list[Process], files: list[DumpFile]) -> None:
    """Forget a rank taken from a folder's name if that folder holds several devices' files."""
    devices: dict[int | None, set[int | None]] = defaultdict(set)
    for process in processes:
        devices[process.folder_rank].add(process.device)
    for file in files:
        devices[file.origin.folder_rank].add(file.origin.device)
    shared = {rank for rank, seen in devices.items() if len(seen - {None}) > 1}
    for process in processes:
        process.folder_rank = None if process.folder_rank in shared else process.folder_rank
    for file in files:
        if file.origin.folder_rank in shared:
            file.origin = file.origin._replace(folder_rank=None)


def _claims(incident: Incident, files: list[DumpFile]) -> list[Claim]:
    on_device: dict[tuple[str, int | None], list[int | None]] = defaultdict(list)
    if files:
        for process in incident.events:
            if process.device is not None:
                on_device[process.host, process.device].append(process.rank)
    only_file = sum(bool(file.areas) for file in files) == 1
    claims = []
    for file in files:
        ranks = on_device[file.origin.host, file.origin.device]
        claims += file_claims(file, ranks[0] if len(ranks) == 1 else None, only_file)
    if Kind.DUMP in incident.kinds:
        for process, events in incident.events.items():
            claims += log_claims(process, events)
    return claims


def form_groups(
    incident: Incident, files: list[DumpFile], ranks: int | None
) -> tuple[list[Group], list[Finding]]:
    """Return the groups, and notes on what was assumed. `ranks` overrides every rank count."""
    claims = _claims(incident, files)
    notes = [*assume_ranks(claims), *assume_groups(claims)]
    by_name: dict[str | None, list[Claim]] = defaultdict(list)
    for claim in claims:
        by_name[claim.name].append(claim)
    groups = []
    for name, members in by_name.items():
        by_rank: dict[int, list[Claim]] = defaultdict(list)
        for claim in members:
            by_rank[claim.rank or 0].append(claim)
        group = Group(name, {rank: _best(by_rank[rank]) for rank in sorted(by_rank)})
        group.servers = {claim.rank or 0: claim.logged for claim in members if claim.logged}
        if ranks is not None and max(group.areas) >= ranks:
            raise CcuToolError(
                f"the rank count is given as {ranks}, but there is a rank {max(group.areas)}"
            )
        group.size = ranks or _size(members, group, len(by_name) == 1)
        groups.append(group)
    return groups, notes
