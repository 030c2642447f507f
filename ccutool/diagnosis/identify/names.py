"""Formats ranks and processes as text for findings."""

from collections import defaultdict
from collections.abc import Collection

from ccutool.core.wording import counted, joined, numbered
from ccutool.diagnosis.identify.process import (
    GroupRank,
    Party,
    Process,
    job_rank_of,
    job_ranks_of,
    processes_in,
)
from ccutool.diagnosis.identify.roster import Roster
from ccutool.logs.origin import host_label

UNMAPPED = "These ranks count within the group: nothing in the input maps them to the job's"


def group_rank_of(party: Party) -> GroupRank | None:
    """Return the party's rank in its first group, or None if it has no group."""
    if isinstance(party, GroupRank):
        return party
    return next((GroupRank(name, own.rank) for name, own in party.groups.items()), None)


def _name_unranked(processes: list[Process]) -> str:
    """Name processes that have no rank: by label, else device, printed rank, count or pid."""
    labels = {process.label for process in processes}
    if None not in labels and len(labels) == len(processes):
        return joined(sorted(filter(None, labels)), 3)
    devices = [process.device for process in processes if process.device is not None]
    if len(devices) == len(processes):
        return numbered("device", devices)
    shown = {rank for p in processes if (rank := p.number("shown_rank")) is not None}
    if len(shown) == len(processes):  # it may count within a group
        return numbered("rank", sorted(shown)) + " (as printed)"
    if len(processes) > 1:
        return f"{len(processes)} processes"
    if processes[0].is_several:
        return "several processes"
    return "a process" if processes[0].pid is None else f"pid {processes[0].pid}"


class Names:
    """Names the parties of one run as its user knows them."""

    def __init__(self, roster: Roster) -> None:
        hosts = {
            p.host
            for p in roster.processes
            if p.has_own_files or p.host != p.origin.host or p.folder_device is not None
        }
        self._several_hosts = len(hosts) > 1

    def brief(self, parties: Collection[Party]) -> str:
        """Name the parties by job-wide rank, else by rank in a group, else by any other name."""
        if all(job_rank_of(party) is not None for party in parties):
            return numbered("rank", job_ranks_of(parties))
        by_group: dict[str | None, list[int]] = defaultdict(list)
        for party in parties:
            if (own := group_rank_of(party)) is None:
                return _name_unranked(processes_in(parties))
            by_group[own.group].append(own.rank)
        return joined(
            numbered("rank", ranks) + (f" of group {name}" if name else "")
            for name, ranks in by_group.items()
        )

    def host(self, process: Process) -> str | None:
        return host_label(process.host) if self._several_hosts else process.server

    def where(self, parties: Collection[Party]) -> str:
        """Return the parties' hosts and devices as text, leaving out what `brief` says."""
        processes = processes_in(parties)
        if len(processes) < len(parties):
            return ""
        hosts = list(dict.fromkeys(filter(None, map(self.host, processes))))
        devices = {process.device for process in processes if process.device is not None}
        parts = []
        if hosts:
            parts.append(joined(hosts) if len(hosts) <= 2 else counted(len(hosts), "host"))
        if devices and len(hosts) <= 1 and not self.brief(parties).startswith("device"):
            parts.append(numbered("device", devices))
        return ", ".join(parts)

    def who(self, parties: Collection[Party]) -> str:
        """Name the parties as `brief` does, followed by their hosts and devices."""
        where = self.where(parties)
        return self.brief(parties) + (f" ({where})" if where else "")
