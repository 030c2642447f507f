"""The job-wide ranks of one run, and the members of each group."""

from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property

from ccutool.core.values import first_known
from ccutool.diagnosis.identify.process import GroupRank, Party, Process, job_rank_of
from ccutool.logs.events import Kind


class Roster:
    """Maps ranks to processes for one run. It does not change after it is built."""

    def __init__(self, processes: list[Process]) -> None:
        self.members: dict[str, dict[int, list[Process]]] = defaultdict(lambda: defaultdict(list))
        self.sizes: dict[str, int] = {}
        for process in processes:
            for name, own in process.groups.items():
                self.members[name][own.rank].append(process)
                self.sizes[name] = max(self.sizes.get(name, 0), own.size or 0)
        self.job_wide = self._job_wide_groups(processes)
        for process in processes:
            process.rank = self._rank(process)
        self.processes = _merge_console_outputs(processes)
        self.by_rank = {p.rank: p for p in reversed(self.processes) if p.rank is not None}
        kept = set(self.processes)
        # A console output's rank in a group goes to the process that took its lines.
        for ranks in self.members.values():
            for holders in ranks.values():
                holders[:] = dict.fromkeys(
                    p if p in kept or p.rank is None else self.by_rank[p.rank] for p in holders
                )
        self._by_place: dict[Hashable, Process] = {}
        for process in self.processes:
            physical = (process.host, process.server, process.number("physical_device"))
            for key in (process.location, process.fact("address"), physical):
                self._by_place.setdefault(key, process)

    def _job_wide_groups(self, processes: list[Process]) -> list[str]:
        """Return the groups whose ranks are job-wide: the largest, unless the job is larger."""
        largest = max(self.sizes.values(), default=0)
        grouped = {(p.host, p.pid) for p in processes if p.groups and p.has_own_files}
        stated = [p.stated_rank for p in processes if p.stated_rank is not None]
        if largest and largest < max(len(grouped), max(stated, default=0) + 1):
            return []
        candidates = [
            name
            for name, size in self.sizes.items()
            if size == largest and self._matches_stated_ranks(name)
        ]
        ranks: dict[Process, set[int]] = defaultdict(set)
        holders: dict[int, set[int | None]] = defaultdict(set)
        for name in candidates:
            for rank, rank_holders in self.members[name].items():
                for process in rank_holders:
                    ranks[process].add(rank)
                    holders[rank].add(process.pid)
        one_rank_each = all(len(own) == 1 for own in ranks.values())
        if one_rank_each and all(len(pids) == 1 for pids in holders.values()):
            return candidates
        # They number the ranks differently. PyTorch makes the world's group first.
        everyone = [
            name for name in candidates if sum(map(len, self.members[name].values())) == len(ranks)
        ]
        return everyone[:1]

    def _matches_stated_ranks(self, name: str) -> bool:
        by_group_rank = self.members[name].items()
        return all(
            process.stated_rank in (None, rank)
            for rank, rank_holders in by_group_rank
            for process in rank_holders
        )

    def _rank(self, process: Process) -> int | None:
        in_group = next(
            (process.groups[name].rank for name in self.job_wide if name in process.groups), None
        )
        # A subgroup made from root info numbers its "user ranks" from 0 too.
        link_rank = None if process.groups and not self.job_wide else process.number("link_rank")
        from_paths = (process.origin.name_rank, process.folder_rank)
        return first_known(
            process.stated_rank, in_group, link_rank, *from_paths, process.inferred_rank
        )

    def member(self, group: str | None, rank: int, near: Process | None = None) -> Process | None:
        """Return the process with this rank in the group, preferring one on `near`'s host."""
        rank_holders = self.members[group].get(rank, []) if group in self.members else []
        if rank_holders:
            return next(
                (process for process in rank_holders if near and process.host == near.host),
                rank_holders[0],
            )
        return self.by_rank.get(rank) if self.counts_job_wide(group) else None

    def counts_job_wide(self, group: str | None) -> bool:
        return group is None or group in self.job_wide

    def party(self, group: str | None, rank: int, near: Process | None = None) -> Party:
        """Return the process with this rank, or a `GroupRank` (job-wide if known) if absent."""
        if process := self.member(group, rank, near):
            return process
        if self.counts_job_wide(group):
            return GroupRank(None, rank)
        if self._only_absent_rank is not None and self.absent_count(group) == 1:
            return GroupRank(None, self._only_absent_rank)
        return GroupRank(group, rank)

    def joining_with(self, process: Process, ranks: list[int]) -> list[Party]:
        """Return the parties with these ranks in the group that `process` was joining."""
        group = next(reversed(process.unfinished_groups), None)
        return [self.party(group, rank, process) for rank in ranks]

    @cached_property
    def _only_absent_rank(self) -> int | None:
        world = next(iter(self.job_wide), None)
        if world is None or self.absent_count(world) != 1:
            return None
        return next(rank for rank in range(self.sizes[world]) if not self.member(world, rank))

    def present(self, group: str) -> list[Process]:
        """Return the members of a group whose logs are in the input."""
        members = [process for holders in self.members[group].values() for process in holders]
        if group in self.job_wide:
            members += self.by_rank.values()
        return list(dict.fromkeys(members))

    def absent_count(self, group: str | None) -> int:
        size, known = self.sizes.get(group or "", 0), set(self.members.get(group or "", ()))
        if group in self.job_wide:
            known.update(self.by_rank)
        return size - sum(rank < size for rank in known)

    def absent(self, group: str) -> list[Party]:
        """Return the members whose logs are absent. The cost grows with the group's stated size."""
        ranks = range(self.sizes.get(group, 0))
        return [self.party(group, rank) for rank in ranks if not self.member(group, rank)]

    def rank_in(self, group: str | None, party: Party) -> int | None:
        """Return a party's rank within a group, or None if it is not known."""
        if isinstance(party, GroupRank) and party.group == group:
            return party.rank
        if isinstance(party, Process) and group in party.groups:
            return party.groups[group].rank
        return job_rank_of(party) if self.counts_job_wide(group) else None

    def at(self, place: str | None) -> Process | None:
        """Return the process at `host/device`, or with that device address."""
        return self._by_place.get(place) if place else None

    def owner_of(self, place: str | None) -> Party | None:
        """Return `at(place)` or, for a place that nobody claims, the one rank that has none."""
        if not place or place in self._by_place:
            return self.at(place)
        return self._only_unplaced["location" if "/" in place else "address"]

    @cached_property
    def _only_unplaced(self) -> dict[str, Party | None]:
        size = self.sizes[self.job_wide[0]] if self.job_wide else 0
        places = {
            "location": {rank for rank, p in self.by_rank.items() if p.location},
            "address": {rank for rank, p in self.by_rank.items() if p.fact("address")},
        }
        return {
            kind: self.party(None, min(set(range(size)) - placed))
            if len(placed) == size - 1 > max(placed, default=size) - 1
            else None
            for kind, placed in places.items()
        }

    def beside(self, process: Process, physical_device: int) -> Process | None:
        return self._by_place.get((process.host, process.server, physical_device))

    def is_outsider(self, process: Process) -> bool:
        """True if the process joined no group, and the job is full or started without it."""
        if process.groups or process.rank is not None or not self.job_wide:
            return False
        world = self.job_wide[0]
        by_group_rank = self.members[world]
        if len(by_group_rank) == self.sizes[world]:
            return True
        started = (rank_holders[0].groups[world].joined for rank_holders in by_group_rank.values())
        return process.has_own_files and any(started)


def _merge_console_outputs(processes: list[Process]) -> list[Process]:
    """Return the processes, with each rank's console output merged into that rank's process."""
    owners: dict[int, Process] = {}
    for process in sorted(processes, key=lambda p: (not p.has_own_files, p.pid is None)):
        if process.rank is not None:
            owners.setdefault(process.rank, process)
    kept = []
    for process in processes:
        owner = process if process.rank is None else owners[process.rank]
        is_console = (
            not process.has_own_files
            and process.pid in (None, owner.pid)
            and not process.of(Kind.DUMP)
        )
        if owner is not process and is_console:
            owner.add(process.events)
            owner.groups = process.groups | owner.groups
            owner.snapshot = owner.snapshot or process.snapshot
        else:
            kept.append(process)
    return kept
