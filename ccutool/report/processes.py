"""The table of devices with their kernels and error codes, in order of failure."""

import math
from collections import defaultdict
from itertools import pairwise

from ccutool.core.thresholds import DAY
from ccutool.core.wording import counted, ranges
from ccutool.diagnosis.identify.process import Process, job_ranks_of
from ccutool.diagnosis.judge import RunVerdict
from ccutool.diagnosis.state.case import Case
from ccutool.diagnosis.state.ranks import RankState
from ccutool.logs.clock import duration_text, time_text
from ccutool.logs.events import FAILURES
from ccutool.report.record import Diagnosis
from ccutool.report.timeline import timeline_of

_MOST_ROWS = 8
PROCESS_HEADERS = ("host", "devices", "ranks", "kernel", "codes", "first error")


def _with_other_number(number: int | None, other: int | None, form: str) -> str:
    """Format a number, followed by `other` in `form` if the two differ."""
    shown = "" if other in (None, number) else form.format(other)
    return f"{'' if number is None else number} {shown}".strip()


def spans_dates(diagnosis: Diagnosis) -> bool:
    times = [
        time for run in diagnosis.all_runs for time in (run.start, run.end) if time is not None
    ]
    return len({time // DAY for time in times}) > 1


def process_rows(case: Case, dated: bool) -> list[list[str]]:
    """Return a row per set of processes that failed alike; [] if no kernel or code is known."""
    alike: dict[tuple[str, str, bool], list[tuple[float, Process]]] = defaultdict(list)
    for process, log in case.process_logs.items():
        if process.device is not None or process.rank is not None:
            first = next(
                (event for event in log.events if event.kind in FAILURES and event.dated), None
            )
            failed = first is not None or case.state_of(process) in (
                RankState.WAITING,
                RankState.STOPPED,
            )
            key = (
                " ".join(log.values("kernel")),
                " ".join(sorted(log.values("code"))),
                failed,
            )
            alike[key].append((first.order[0] if first else math.inf, process))
    if not any(kernels or codes for kernels, codes, _ in alike):
        return []
    rows = []
    for (kernels, codes, failed), members in sorted(
        alike.items(), key=lambda item: min(time for time, _ in item[1])
    ):
        time, processes = min(time for time, _ in members), [process for _, process in members]
        hosts = set(filter(None, map(case.names.host, processes)))
        devices = ranges((p.device for p in processes if p.device is not None), 4)
        ranks = ranges(job_ranks_of(processes), 4)
        if len(processes) == 1:
            devices = _with_other_number(
                processes[0].device, processes[0].number("own_device"), "(Device:{})"
            )
            ranks = _with_other_number(
                processes[0].rank, processes[0].number("shown_rank"), "[Rank {}]"
            )
        if time < math.inf:
            when = time_text(time, dated)
        elif failed:
            when = ""
        else:
            when = "none"
        rows.append(
            [
                counted(len(hosts), "host") if len(hosts) > 1 else "".join(hosts),
                devices,
                ranks,
                kernels,
                codes,
                when,
            ]
        )
    return rows[:_MOST_ROWS]


def timeline_rows(result: RunVerdict, dated: bool) -> list[list[str]]:
    """Return a row per milestone, with the gap since the last; [] if there are fewer than two."""
    moments = timeline_of(result)
    gaps = [
        "",
        *(f"+{duration_text(later.time - earlier.time)}" for earlier, later in pairwise(moments)),
    ]
    rows = [
        [time_text(moment.time, dated), gap, moment.what]
        for moment, gap in zip(moments, gaps, strict=False)
    ]
    return rows if len(rows) > 1 else []
