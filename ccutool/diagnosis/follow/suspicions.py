"""Indirect causes of a hang: streams, vector cores, broken links and small buffers."""

import math
from collections import defaultdict
from collections.abc import Iterator

from ccutool.core.codes import Code
from ccutool.core.wording import joined
from ccutool.diagnosis.follow.candidate import Candidate, Ground
from ccutool.diagnosis.follow.graph import WaitGraph
from ccutool.diagnosis.identify.process import Process, processes_in
from ccutool.diagnosis.state.case import Case
from ccutool.diagnosis.state.facts import is_pairwise
from ccutool.diagnosis.statement import Statement, as_known, say
from ccutool.logs.events import Event, Kind
from ccutool.rules.operators import communicates

_MOST_KERNELS = 6
_OVERRUNS = (Kind.CORE_EXCEPTION, Kind.COPY_ERROR, Kind.WRAPPER)


def _suspicion(statement: Statement, parties: list[Process], support: list[Event]) -> Candidate:
    doubt = say("doubt-suspicion")
    return Candidate(
        statement, parties, support, None, Ground.SUSPICION, whole_job=True, doubt=doubt
    )


def two_streams(case: Case, graph: WaitGraph) -> Iterator[Candidate]:
    """Yield a suspicion for each group called on several streams: its calls share notifies."""
    streams: dict[str, dict[Process, dict[str, Event]]] = defaultdict(lambda: defaultdict(dict))
    for process, event in case.lines(Kind.CALL):
        operator, _, group = (event.get("tag") or "").partition("_")
        if group and "stream" in event.values and not is_pairwise(operator):
            streams[group][process].setdefault(event.values["stream"], event)
    for group, by_process in streams.items():
        if users := [process for process, used in by_process.items() if len(used) > 1]:
            used = by_process[users[0]]
            statement = say("two-streams", name=group, streams=joined(used))
            yield _suspicion(statement, users, list(used.values())[:2])


def stopped_kernels(case: Case) -> tuple[list[tuple[Process, Event]], str]:
    """Return the kernel lines of timed-out ranks, and text that says who stopped in which."""
    lines = [(p, event) for p, event in case.lines(Kind.KERNEL) if case.ranks[p].timeouts]
    by_kernel: dict[str, list[Process]] = defaultdict(list)
    for process, event in lines:
        by_kernel[event.values["kernel"]].append(process)
    where = [f"{case.names.brief(set(own))} stopped in {name}" for name, own in by_kernel.items()]
    return sorted(lines, key=lambda line: line[1].order), "; ".join(where[:_MOST_KERNELS])


def competing_kernels(case: Case, graph: WaitGraph) -> Iterator[Candidate]:
    lines, where = stopped_kernels(case)
    kernels = set(filter(communicates, (event.values["kernel"] for _, event in lines)))
    if len(kernels) > 1 and any(kernel.lower().startswith("aiv_") for kernel in kernels):
        processes = processes_in(process for process, _ in lines)
        yield _suspicion(say("competing-kernels", where=where), processes, [lines[0][1]])


def broken_links(case: Case, graph: WaitGraph) -> Iterator[Candidate]:
    """Yield a suspicion for each link that a line names by hosts and devices, not by rank."""
    lines = {(*e.values.values(),): e for _, e in case.lines(Kind.LINK_WAIT) if e.get("to_server")}
    yield from (_suspicion(as_known(event), [], [event]) for event in lines.values())


def small_buffers(case: Case, graph: WaitGraph) -> Iterator[Candidate]:
    """Yield a candidate if an A2's buffer warning comes with only timeouts or overruns."""
    warned = [(p, e) for p, e in case.lines(Kind.HINT) if e.known.code == Code.BUFFER_TOO_SMALL]
    only_overruns = all(failure.line.kind in _OVERRUNS for failure in case.failures)
    if warned and (case.timed_out or case.failures) and only_overruns:
        event = max((event for _, event in warned), key=lambda e: e.number("expected") or 0)
        processes = processes_in(process for process, _ in warned)
        yield Candidate(as_known(event), processes, [event], time=-math.inf, whole_job=True)
