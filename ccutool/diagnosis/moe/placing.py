"""Finds the process that saved each MoE dump, and the group that the dumps are of."""

import os
from collections import Counter, defaultdict
from itertools import takewhile

from ccutool.diagnosis.identify.choosing import JobRun
from ccutool.diagnosis.identify.process import Membership, Process
from ccutool.diagnosis.identify.roster import Roster
from ccutool.diagnosis.moe.folders import DeviceDump
from ccutool.logs.attribution import Writer
from ccutool.logs.origin import host_label, origin_of

UNNAMED_GROUP = "ep"  # what it is called where no log names it


def _writer_of(dump: DeviceDump, on_device: list[Process]) -> Process | None:
    """Return the process on the device whose log folder is nearest the dump; None on a tie."""

    def nearness(process: Process) -> tuple[bool, int]:
        same_name = host_label(process.host) == host_label(dump.host or ".")
        steps = zip(process.host.split("/"), dump.host.split("/"), strict=False)
        return same_name, len(list(takewhile(lambda pair: pair[0] == pair[1], steps)))

    ranked = sorted(on_device, key=nearness, reverse=True)
    is_tied = len(ranked) > 1 and nearness(ranked[0]) == nearness(ranked[1])
    return ranked[0] if ranked and not is_tied else None


def _writers(roster: Roster, dumps: dict[int, DeviceDump]) -> dict[int, Process]:
    on_device: dict[int | None, list[Process]] = defaultdict(list)
    for each in roster.processes:
        on_device[each.device].append(each)
    found = {
        rank: process
        for rank, dump in dumps.items()
        if dump.device is not None and (process := _writer_of(dump, on_device[dump.device]))
    }
    claims = Counter(found.values())
    several_hosts = len({dump.host for dump in dumps.values()}) > 1
    # With dumps of several hosts and the logs of only some, a device's number alone proves nothing.
    return {
        rank: process
        for rank, process in found.items()
        if claims[process] == 1
        and (
            not several_hosts
            or process.rank == rank
            or host_label(dumps[rank].host) in process.host.split("/")
        )
    }


def _logged_group(roster: Roster, size: int, writers: dict[int, Process]) -> str | None:
    fitting = [
        name
        for name, own_size in roster.sizes.items()
        if own_size == size
        and all(roster.member(name, rank) in (None, process) for rank, process in writers.items())
    ]
    job_wide = [name for name in fitting if name in roster.job_wide]
    if job_wide:
        return job_wide[0]
    return fitting[0] if len(fitting) == 1 or (fitting and writers) else None


def place_dumps(run: JobRun, dumps: dict[int, DeviceDump], size: int) -> str:
    """Match each dump to a process, creating one if it has no logs. Return the group's name."""
    writers = _writers(run.roster, dumps)
    group = _logged_group(run.roster, size, writers) or UNNAMED_GROUP
    added = []
    for rank, dump in dumps.items():
        member = None if group == UNNAMED_GROUP else run.roster.member(group, rank)
        if (process := writers.get(rank) or member) is None:
            origin = origin_of(os.path.join(dump.host, "dump"))
            origin = origin._replace(name_rank=None, folder_rank=None)
            process = Process(Writer(origin.host, None, origin, folder_device=dump.device), [])
            added.append(process)
        own = process.groups.setdefault(group, Membership(rank))
        own.rank, own.size = rank, size
    run.regroup(added)
    return group
