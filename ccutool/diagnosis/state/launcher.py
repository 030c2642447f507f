"""What a launcher's summary says of its workers: their ranks, and which it had to end."""

import signal
from collections.abc import Iterable
from typing import NamedTuple

from ccutool.diagnosis.state.process_logs import ProcessLog
from ccutool.logs.events import Kind


class LauncherSummary(NamedTuple):
    """The job ranks of a launcher's workers, and those that it ended with SIGTERM."""

    ranks: set[int]
    terminated: set[int]


def launcher_summary(process_logs: Iterable[ProcessLog]) -> LauncherSummary:
    """Read torchrun's lines. It lists only some workers, but each has its pid in some line."""
    summary = LauncherSummary(set(), set())
    for log in process_logs:
        ranks: dict[int | None, int] = {}  # by pid
        pids, signalled = set(), set()
        rank, first = None, None
        for event in sorted(log.of(Kind.EXIT, Kind.DETAIL), key=lambda event: event.line):
            if (pid := event.number("terminated_pid")) is not None:
                signalled.add(pid)
            elif (listed := event.number("exited_rank")) is not None:
                rank, first = listed, listed - (event.number("listed_local_rank") or 0)
            elif (pid := event.number("exited_pid")) is not None:
                pids.add(pid)
                signalled |= {pid} if event.get("status") == str(-signal.SIGTERM) else set()
                ranks |= {} if rank is None else {pid: rank}
        if first is not None and first >= 0:
            workers = {*range(first, first + len(pids | signalled)), *ranks.values()}
            left = {rank for pid, rank in ranks.items() if pid not in signalled}
            summary.ranks.update(workers)
            summary.terminated.update(workers - left if signalled else ())
    return summary
