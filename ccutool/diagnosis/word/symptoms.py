"""Describes the symptoms on waiting ranks: stopped kernels, timeouts, codes and server progress."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from ccutool.core.catalog import Role, runtime_code
from ccutool.core.codes import Code
from ccutool.core.thresholds import SAME_WAVE
from ccutool.diagnosis.follow.candidate import Observation
from ccutool.diagnosis.follow.suspicions import stopped_kernels
from ccutool.diagnosis.identify.process import Process, processes_in
from ccutool.diagnosis.state.case import Case
from ccutool.diagnosis.state.cores import first_offset
from ccutool.diagnosis.state.facts import Blocked
from ccutool.diagnosis.state.waits import awaited_bits, stuck_step
from ccutool.diagnosis.statement import as_known, say
from ccutool.logs.clock import duration_text, time_text
from ccutool.logs.events import FAILURES, Event, Fate, Kind, Stage, pooled_values
from ccutool.rules.operators import communicates

_Line = tuple[Process, Event]
_STAGES_WITH_CALLS = (Stage.COLLECTIVE, Stage.CCU, Stage.WATCHDOG, Stage.LINK)


def _folded(lines: Iterable[tuple[Hashable, _Line]]) -> Iterator[tuple[list[Process], Event]]:
    """Group the lines by key, and yield each group's processes and earliest line."""
    alike: dict[Hashable, list[_Line]] = defaultdict(list)
    for key, line in lines:
        alike[key].append(line)
    for same in alike.values():
        first = min((event for _, event in same), key=lambda event: event.order)
        yield processes_in(process for process, _ in same), first


def _idle_servers(case: Case) -> Iterator[Observation]:
    """Yield an observation if every timed-out CCU polls for a message, and so awaits no peer."""
    steps = {rank.process: stuck_step(rank.log) for rank in case.timed_out}
    polling = {p: step for p, step in steps.items() if step and step.values["step"] == "other"}
    if len(polling) == len(steps) > 1 and any(case.process_logs[p].value("fused") for p in polling):
        first = case.process_logs[next(iter(polling))]
        done = {tuple(case.process_logs[process].values("done")) for process in polling}
        last = max(map(int, done.pop()), default=None) if len(done) == 1 else None
        statement = say("servers-idle", done=last, kernel=first.value("kernel"))
        yield Observation(statement, list(polling), list(polling.values())[:1])


def _kernels(case: Case) -> Iterator[Observation]:
    lines, where = stopped_kernels(case)
    has_peers = case.job_size > 1 or len(case.timed_out) > 1 or any(p.groups for p in case.ranks)
    if processes := processes_in(process for process, _ in lines):
        process_logs = [case.process_logs[process] for process in processes]
        tasks = {(*each.values("stream")[:1], *each.values("task")[:1]) for each in process_logs}
        is_shared = len(tasks) == 1 and len(processes) > 1
        task = dict(zip(("stream", "task"), tasks.pop() if is_shared else (), strict=False))
        kernels = [event.values["kernel"] for _, event in lines]
        if all(map(communicates, kernels)):
            name = "kernels-stopped"
        else:
            name = "unlisted-kernels-stopped" if has_peers else "lone-kernel-stopped"
        offsets = set(map(first_offset, process_logs))
        offset = offsets.pop() if len(offsets) == 1 else None
        statement = say(name, where=where, offset=offset, codes=case.codes(processes), **task)
        yield Observation(statement, processes, [lines[0][1]])
    elif not has_peers:
        for rank in case.timed_out:  # no line names the kernel
            if offset := first_offset(rank.log):
                values = {"where": f"{case.names.brief([rank.process])} stopped", "offset": offset}
                statement = say("lone-kernel-stopped", codes=rank.log.codes, **values)
                yield Observation(statement, [rank.process], rank.timeouts[:1])


def _call_text(wait: Blocked) -> str:
    call = f"the {wait.operator}" if wait.operator else "a collective"
    is_numbered = wait.stage == Stage.WATCHDOG and "index" in wait.call
    return f"{call} number {wait.call['index']}" if is_numbered else call


def _calls(case: Case) -> Iterator[Observation]:
    """Yield one observation for each kind of call that ranks timed out in."""
    alike: dict[tuple[Stage, str], list[Blocked]] = defaultdict(list)
    for rank in case.timed_out:
        for stage in _STAGES_WITH_CALLS:
            if waits := [wait for wait in rank.waits if wait.stage == stage]:
                wait = max(waits, key=lambda wait: bool(wait.operator))
                alike[stage, _call_text(wait)].append(wait)
    for (stage, call), waits in sorted(alike.items(), key=lambda item: item[0][0] == Stage.LINK):
        first, last, waiters = waits[0], waits[-1], [wait.who for wait in waits]
        values: dict[str, object] = {"call": call, "waiters": waiters, "codes": case.codes(waiters)}
        if stage == Stage.LINK:
            statement = say("timed-out-linking", device=first.line.get("peer_device"), **values)
        elif stage == Stage.CCU and first.peers:
            values |= {**first.line.values, "waiters": waiters if len(waiters) > 1 else None}
            bits = hex(awaited_bits(first.line))
            statement = say("ccu-waits", waiter=[first.who], bits=bits, **values)
        else:
            spread = last.time - first.time if last.time < math.inf else 0
            late = {"last": [last.who], "spread": duration_text(spread)}
            statement = say("timed-out", **values, **(late if spread > SAME_WAVE else {}))
        yield Observation(statement, waiters, [first.line])


def _from_known_messages(case: Case, lines: Iterable[_Line]) -> Iterator[Observation]:
    """Yield observations for lines whose entry has a message. Of hints, only the last counts."""
    chosen: dict[Hashable, _Line] = {}
    for process, event in lines:
        if event.known.message and "to_server" not in event.values:
            earlier = chosen.get((process, event.known), (process, event))[1]
            pooled = earlier._replace(values={**event.values, **earlier.values})
            chosen[process, event.known] = process, event if event.kind == Kind.HINT else pooled
    keyed = (((line[1].known, *line[1].values.items()), line) for line in chosen.values())
    for processes, event in _folded(keyed):
        codes = None if event.kind == Kind.HINT else case.codes(processes)
        of_start = case.process_logs[processes[0]].of(Kind.START_TIMEOUT, Kind.JOINING)
        is_at_start = event.kind == Kind.START_TIMEOUT or processes[0].unfinished_groups
        more = pooled_values(of_start[::-1]) if is_at_start else {}
        yield Observation(as_known(event, codes=codes, **more), processes, [event])


def _codes(case: Case) -> Iterator[Observation]:
    lines = ((event.values["code"], (process, event)) for process, event in case.lines(Kind.CODE))
    known = [
        (processes, event, entry)
        for processes, event in _folded(lines)
        if (entry := runtime_code(event.values["code"]))
    ]
    known.sort(key=lambda each: each[2].role not in (Role.TIMEOUT, Role.CORE_TIMEOUT))
    for processes, event, entry in known:
        words = {"meaning": entry.meaning.rstrip("."), "advice": entry.advice}
        yield Observation(
            say("reported-code", found=event.values["code"], **words), processes, [event]
        )


def symptoms(case: Case) -> list[Observation]:
    """Return observations on the errors of ranks that waited, the most informative first."""
    timeouts = ((rank.process, event) for rank in case.timed_out for event in rank.timeouts)
    worded: dict[Code, list[Observation]] = defaultdict(list)
    for each in _from_known_messages(case, timeouts):
        worded[each.statement.code].append(each)
    of_links = [*worded.pop(Code.RETRY_FAILED, []), *worded.pop(Code.RESOURCE_FAILURE, [])]
    of_links += worded.pop(Code.LINK_FAILURE, [])
    of_hosts, calls = worded.pop(Code.PEER_GONE, []), list(_calls(case))
    at_links = [each for each in calls if each.statement.code == Code.LINK_FAILURE]
    echoes = [
        (None, (process, event))
        for process, log in case.process_logs.items()
        for event in log.set_aside
        if event.fate == Fate.ECHO and event.kind in (Kind.CQE, Kind.COPY_ERROR, Kind.CCU_STATUS)
    ]
    return [
        *(list(_idle_servers(case)) or _kernels(case)),
        *(each for each in calls if each not in at_links),
        *of_links,
        *at_links,
        *(each for same in worded.values() for each in same),
        *(Observation(say("echoed-transfer"), who, [event]) for who, event in _folded(echoes)),
        *of_hosts,
        *_codes(case),
    ]


def hints(case: Case) -> Iterator[Observation]:
    """Yield observations for notes: the servers' progress, and the earliest error."""
    yield from _from_known_messages(case, case.lines(Kind.HINT))
    positions = (
        ((*event.values.items(),), (process, event))
        for process, event in case.lines(Kind.CCU_MESSAGE)
        if "queued" in event.values or "instruction" in event.values
    )
    for processes, event in _folded(positions):
        name = "ccu-queued" if "queued" in event.values else "ccu-stopped"
        yield Observation(say(name, **event.values), processes, [event])
    firsts = [
        (process, event)
        for process, log in case.process_logs.items()
        for event in log.of(*FAILURES)[:1]
    ]
    for process, event in sorted(firsts, key=lambda line: line[1].order)[:1]:
        where = (
            f"at line {event.line}" if process.is_nameless else f"on {case.names.brief([process])}"
        )
        time = time_text(event.time) if event.time is not None and event.dated else None
        yield Observation(say("earliest-error", where=where, time=time), [process], [event])
