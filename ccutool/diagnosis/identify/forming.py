"""Decides which processes ran together.

Each process that begins a run starts as a cluster of its own. Clusters are then merged, surest
evidence first and nearest in time first, unless they cannot be one job.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import partial

from ccutool.core import thresholds
from ccutool.core.catalog import runtime_code
from ccutool.core.values import first_known
from ccutool.diagnosis.identify.process import Process, is_unique_name
from ccutool.logs.events import TIMEOUTS, Event, Kind

_NEIGHBOURS = 8  # how many of the clusters next in time are tried


class _Cluster:
    def __init__(self, process: Process, span: tuple[float, float]) -> None:
        self.members = [process]
        self.merged_into: _Cluster | None = None
        # Without files of its own, its first line need not be its start.
        padding = thresholds.PASTE_MARGIN if process.pid else thresholds.NAMELESS_PASTE_MARGIN
        padding = 0 if process.has_own_files else padding
        self.began, self.start, self.end = span[0], span[0] - padding, span[1] + padding
        self.hosts = {process.host}
        self.own_files = process.has_own_files
        self.devices_and_ranks = set(_devices_and_ranks(process))
        entered = {name: own for name, own in process.groups.items() if own.joining or own.joined}
        self.entered = {name: {own.rank} for name, own in entered.items()}
        self.roots = {name: own.root for name, own in entered.items() if own.root}
        self.started = any(own.joined for own in entered.values())
        self.size = max((own.size or 0 for own in process.groups.values()), default=0)
        self.never_ran = not process.groups and not any(map(_shows_running, process.events))

    def current(self) -> "_Cluster":
        cluster = self
        while cluster.merged_into:
            cluster = cluster.merged_into
        return cluster

    def gap(self, other: "_Cluster") -> float:
        return max(self.start - other.end, other.start - self.end)

    def merge(self, other: "_Cluster") -> None:
        if len(other.members) > len(self.members):
            other.merge(self)
            return
        other.merged_into = self
        self.members += other.members
        self.began, self.start = min(self.began, other.began), min(self.start, other.start)
        self.end, self.size = max(self.end, other.end), max(self.size, other.size)
        self.hosts |= other.hosts
        self.devices_and_ranks |= other.devices_and_ranks
        self.roots |= other.roots
        for name, ranks in other.entered.items():
            self.entered.setdefault(name, set()).update(ranks)
        self.own_files |= other.own_files
        self.started |= other.started
        self.never_ran &= other.never_ran

    def follows(self, other: "_Cluster") -> bool:
        """True if one cluster reused a device or rank of the other after that one had ended."""
        return self.gap(other) > 0 and not self.devices_and_ranks.isdisjoint(
            other.devices_and_ranks
        )


def _devices_and_ranks(process: Process) -> Iterator[Hashable]:
    """Yield keys for the device and ranks that it holds, which no two processes of a run share."""
    if process.device is not None and (process.has_own_files or process.folder_device is not None):
        yield process.host, process.device
    if (rank := first_known(process.stated_rank, process.origin.name_rank)) is not None:
        yield rank
    if process.groups:
        name, own = max(process.groups.items(), key=lambda item: item[1].size or 0)
        yield "group", name, own.rank


def _shows_running(event: Event) -> bool:
    """True if only a member of a running group would print this line."""
    return event.kind in (Kind.DUMP, Kind.CCU_STATUS, Kind.SUSPECT) or (
        event.kind in TIMEOUTS and not event.known.at_start
    )


def _failed_to_start(event: Event) -> bool:
    entry = runtime_code(event.values["code"]) if event.kind == Kind.CODE else None
    return event.known.at_start or event.kind == Kind.JOINING or bool(entry and entry.at_start)


def begins_a_run(process: Process) -> bool:
    return bool(process.groups) or any(
        _shows_running(e) or _failed_to_start(e) for e in process.events
    )


def _fit_by_group(name: str, first: _Cluster, second: _Cluster) -> bool:
    taken_twice = not first.entered.get(name, set()).isdisjoint(second.entered.get(name, ()))
    roots = {cluster.roots[name] for cluster in (first, second) if name in cluster.roots}
    return not (
        taken_twice
        or len(roots) > 1
        or first.follows(second)
        or first.gap(second) > thresholds.CLOCK_REACH
    )


def _fit_by_time(first: _Cluster, second: _Cluster) -> bool:
    """True if two clusters that share no group are close enough in time to be one run."""
    if first.follows(second) or (first.entered and second.entered):
        return False
    known, loose = (first, second) if first.entered or second.never_ran else (second, first)
    same_clock = loose.own_files and not known.hosts.isdisjoint(loose.hosts)
    if loose.never_ran and loose.own_files and known.started:
        # That job's ranks all joined, so this is another attempt, unless its run log is missing.
        has_room = len(known.members) < known.size and known.devices_and_ranks.isdisjoint(
            loose.devices_and_ranks
        )
        return has_room and known.gap(loose) <= 0
    if same_clock and (known.entered or loose.never_ran):
        return known.gap(loose) <= (0 if known.started else thresholds.NEAR_A_RUN)
    return known.gap(loose) <= thresholds.CLOCK_REACH


def _merged_clusters(clusters: Iterable[_Cluster]) -> list[_Cluster]:
    """Return the distinct clusters that these are now part of."""
    return list(dict.fromkeys(cluster.current() for cluster in clusters))


def _merge_nearest(
    clusters: list[_Cluster],
    fit: Callable[[_Cluster, _Cluster], bool],
    offsets: Mapping[str, float],
) -> None:
    def position(cluster: _Cluster) -> float:
        return cluster.began - offsets.get(cluster.members[0].host, 0)

    count = math.inf
    while 1 < len(clusters := _merged_clusters(clusters)) < count:
        count = len(clusters)
        clusters.sort(key=position)
        at = [position(cluster) for cluster in clusters]
        pairs = [
            (at[j] - at[i], i, j)
            for i in range(len(at))
            for j in range(i + 1, min(i + 1 + _NEIGHBOURS, len(at)))
        ]
        for _, i, j in sorted(pairs):
            first, second = clusters[i].current(), clusters[j].current()
            if first is not second and fit(first, second):
                first.merge(second)


def _matching_offsets(by_host: Mapping[str, list[_Cluster]]) -> dict[str, float]:
    """Return, for hosts with several runs, the clock offset that lines up the most starts."""
    starts = {
        host: sorted(cluster.began for cluster in _merged_clusters(own))[-_NEIGHBOURS:]
        for host, own in by_host.items()
    }
    reference = max(starts.values(), key=len)
    offsets = {}
    if len(reference) > 1:
        for host, own in starts.items():
            shifts = sorted((mine - theirs for mine in own for theirs in reference), key=abs)
            support = [
                sum(abs(other - shift) <= thresholds.SAME_WAVE for other in shifts)
                for shift in shifts
            ]
            if max(support) > 1:
                offsets[host] = shifts[support.index(max(support))]
    return offsets


def _merge(clusters: list[_Cluster], fit: Callable[[_Cluster, _Cluster], bool]) -> None:
    """Merge the clusters that fit: within each host first, then across hosts."""
    if len(_merged_clusters(clusters)) < 2:
        return
    by_host: dict[str, list[_Cluster]] = defaultdict(list)
    for cluster in clusters:
        by_host[cluster.members[0].host].append(cluster)
    for own in by_host.values():
        _merge_nearest(own, fit, {})
    _merge_nearest(clusters, fit, _matching_offsets(by_host))


def _join_groups(clusters: list[_Cluster]) -> None:
    by_group: dict[str, list[_Cluster]] = defaultdict(list)
    sizes: Counter[str] = Counter()
    for cluster in clusters:
        for name, own in cluster.members[0].groups.items():
            by_group[name].append(cluster)
            sizes[name] = max(sizes[name], own.size or 0)
    for name in sorted(by_group, key=lambda name: (not is_unique_name(name), -sizes[name])):
        if is_unique_name(name):
            first, *rest = _merged_clusters(by_group[name])
            for cluster in rest:
                first.current().merge(cluster)
        else:
            _merge(by_group[name], partial(_fit_by_group, name))


def _nearest_cluster(process: Process, clusters: list[_Cluster]) -> _Cluster | None:
    """Return the cluster nearest to a process that begins no run, or None if it is too far."""
    if (span := process.span) is None:
        return max(clusters, key=lambda cluster: cluster.end)
    own = _Cluster(process, span)
    on_host = [cluster for cluster in clusters if process.host in cluster.hosts]
    nearest = min(
        on_host or clusters,
        key=lambda cluster: (max(cluster.gap(own), 0), abs(cluster.began - own.began)),
    )
    if process.has_own_files and on_host:
        # What ended before a job began was another process, whatever it says.
        reach = (
            thresholds.NEAR_A_RUN
            if own.end >= nearest.start or not nearest.own_files
            else thresholds.SAME_FAILURE
        )
        return nearest if nearest.gap(own) <= reach else None
    return nearest if nearest.gap(own) <= thresholds.CLOCK_REACH else None


def form_runs(processes: list[Process]) -> tuple[list[list[Process]], list[Process]]:
    """Return the processes of each run, and those that belong to none."""
    spans = {process: process.span for process in processes if begins_a_run(process)}
    clusters = [_Cluster(process, span) for process, span in spans.items() if span]
    if not clusters:
        return [processes] if processes else [], []
    _join_groups(clusters)
    _merge(_merged_clusters(clusters), _fit_by_time)
    clusters = _merged_clusters(clusters)
    nearest_of = {
        process: _nearest_cluster(process, clusters)
        for process in processes
        if not spans.get(process)
    }
    for process, nearest in nearest_of.items():
        if nearest:
            nearest.members.append(process)
    position = {process: index for index, process in enumerate(processes)}
    runs = [sorted(cluster.members, key=position.__getitem__) for cluster in clusters]
    return runs, [process for process, nearest in nearest_of.items() if nearest is None]
