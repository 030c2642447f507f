"""The timeline of an incident: its start, the stuck call, the first fault and the timeouts."""

import math
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from ccutool.core.findings import Record
from ccutool.core.thresholds import SAME_START
from ccutool.diagnosis.follow.candidate import Ground
from ccutool.diagnosis.identify.process import Process, job_ranks_of
from ccutool.diagnosis.judge import RunVerdict
from ccutool.logs.clock import stamp_text
from ccutool.logs.events import Kind


class Milestone(NamedTuple):
    """One moment of the timeline."""

    time: float
    what: str
    ranks: list[int]

    def record(self) -> Record:
        return {"time": stamp_text(self.time), "what": self.what, "ranks": self.ranks}


def _fault_time(result: RunVerdict) -> float | None:
    """Return when the accused first failed or was reported, or None."""
    case, lead = result.case, result.decision.lead
    if lead is None or lead.ground == Ground.SUSPICION:
        return None
    times = [report.time for report in case.reports if report.line in lead.support]
    accused = set(result.accused)
    for failure in case.failures:
        if failure.first.dated and (failure.who in accused or failure.line in lead.support):
            times.append(failure.time)
    return min(filter(math.isfinite, times), default=None)


def _milestones(result: RunVerdict) -> Iterator[tuple[float | None, str, Sequence[Process]]]:
    case, accused = result.case, result.accused
    if any(case.lines(Kind.JOINING)):
        yield result.run.start, "the run starts", ()
    resumed = [event.time for _, event in case.lines(Kind.RESUMED) if event.time is not None]
    yield min(resumed, default=None), "it resumes", ()
    called = [wait.called for rank in case.timed_out for wait in rank.waits if wait.called]
    yield min(called, default=None), "the stuck call is made", ()
    where = f", on {case.names.brief(accused)}" if accused else ""
    yield _fault_time(result), f"first fault{where}", accused
    dated = [rank for rank in case.timed_out if rank.timeouts[0].dated]
    times, processes = [rank.timeouts[0].order[0] for rank in dated], [r.process for r in dated]
    if dated and times[-1] - times[0] < SAME_START:
        yield times[0], f"timeout on {case.names.brief(processes)}", processes
    elif dated:
        first, last = processes[:1], processes[-1:]
        yield times[0], f"first timeout, on {case.names.brief(first)}", first
        yield times[-1], f"last of {len(dated):,} timeouts, on {case.names.brief(last)}", last


def timeline_of(result: RunVerdict) -> list[Milestone]:
    moments = [
        Milestone(time, what, job_ranks_of(who))
        for time, what, who in _milestones(result)
        if time is not None
    ]
    return sorted(moments, key=attrgetter("time"))
