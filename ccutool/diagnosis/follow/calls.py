"""Compares the calls in which a group's ranks wait: their times and their arguments."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping

from ccutool.diagnosis.follow.candidate import Candidate
from ccutool.diagnosis.follow.comparing import Call, first_difference
from ccutool.diagnosis.follow.graph import WaitGraph
from ccutool.diagnosis.identify.process import Party, Process, processes_in
from ccutool.diagnosis.state.case import Case
from ccutool.diagnosis.state.facts import Blocked
from ccutool.diagnosis.state.ranks import RankState
from ccutool.diagnosis.statement import say
from ccutool.logs.clock import duration_text
from ccutool.logs.events import Stage

_WORDS = {"name": "tag", "index": "index", "size": "count", "dtype": "dataType"}


def _first_calls(graph: WaitGraph) -> dict[tuple[str | None, Stage], list[Blocked]]:
    """Return each process's first blocked collective, by group and stage.

    Later calls are not compared, because ranks drift apart after a timeout.
    """
    by_group: dict[tuple[str | None, Stage], dict[Process, Blocked]] = defaultdict(dict)
    for rank in graph.waiting:
        for wait in rank.waits:
            # Without its group, a watchdog's call compares only where it counts job-wide.
            is_placed = wait.group or wait.member in (None, wait.who.rank)
            is_logged = wait.stage not in (Stage.STACK, Stage.RECORDER)
            if (
                is_logged
                and wait.call
                and (is_placed or wait.stage != Stage.WATCHDOG)
                and not wait.is_pairwise
            ):
                stage = Stage.COLLECTIVE if wait.stage == Stage.CCU else wait.stage
                by_group[wait.group, stage].setdefault(wait.who, wait)
    return {key: list(waits.values()) for key, waits in by_group.items() if len(waits) > 1}


def _ends_at_non_waiter(case: Case, graph: WaitGraph) -> bool:
    """True if the waits end at a rank that is not waiting, so the others' calls may differ."""
    return any(case.state_of(end.parties[0]) != RankState.WAITING for end in graph.ends)


def _call(wait: Blocked) -> Call:
    index, size, dtype = map(wait.call.get, ("index", "count", "datatype"))
    return {"name": wait.operator, "index": index, "size": size, "dtype": dtype}


def _in_earliest_call(
    values: Mapping[Party, object], waits: Mapping[Party, Blocked]
) -> list[Party]:
    """Return the ranks in the earliest call if no later call has their value, else []."""
    indexes = {party: waits[party].call.get("index", "").zfill(20) for party in values}
    lowest = min(indexes.values())
    behind = [party for party in values if indexes[party] == lowest]
    rest = {values[party] for party in values if indexes[party] != lowest}
    return behind if rest and values[behind[0]] not in rest and lowest.strip("0") else []


def _mismatch(case: Case, blocked: list[Blocked]) -> Candidate | None:
    waits: dict[Party, Blocked] = {wait.who: wait for wait in blocked}
    found = first_difference({party: _call(wait) for party, wait in waits.items()})
    if found is None:
        return None
    if not found.others and (behind := _in_earliest_call(found.values, waits)):
        found = found.blaming(behind)
    name, first = "odd-call" if found.others else "calls-differ", waits[found.odd[0]]
    statement = say(name, name=_WORDS[found.field], **found.words(case))
    return Candidate(statement, found.odd, [first.line], first.group, whole_job=True)


def call_mismatches(case: Case, graph: WaitGraph) -> Iterator[Candidate]:
    for (_, stage), waits in _first_calls(graph).items():
        # Only in one call of a known group do ranks differ by their own doing, whoever is absent.
        indexes = {wait.call.get("index") for wait in waits}
        in_one_call = stage == Stage.COLLECTIVE and len(indexes) == 1
        if in_one_call or not _ends_at_non_waiter(case, graph):
            yield from filter(None, [_mismatch(case, waits)])


def _late(case: Case, waits: list[Blocked], setting: str) -> Candidate | None:
    stated = (event.number("seconds") for event in case.ranks[waits[0].who].timeouts)
    waited = [round(w.time - w.called) for w in waits if w.called and w.time < math.inf]
    timeout = case.incident.setting(setting) or next(filter(None, stated), None)
    timeout = timeout or min([case.incident.timeout(setting), *waited])
    # A rank waits equally long wherever it starts, so late timeouts show a late call too.
    for times in ({w: w.called for w in waits}, {w: w.line.time for w in waits}):
        known = {wait: time for wait, time in times.items() if time is not None}
        first = min(known.values(), default=0)
        late = [wait for wait, time in known.items() if time - first > max(timeout, 1)]
        held_up_elsewhere = any(case.ranks[w.who].waits[0].group != w.group for w in late)
        if late and not held_up_elsewhere:
            statement = say(
                "called-late",
                call=late[0].operator or "call",
                delay=duration_text(min(known[wait] for wait in late) - first),
                timeout=timeout,
                setting=setting.upper(),
            )
            parties = [wait.who for wait in late]
            return Candidate(statement, parties, [late[0].line], late[0].group, whole_job=True)
    return None


def late_ranks(case: Case, graph: WaitGraph) -> Iterator[Candidate]:
    # A late call is shown by a line, and so outranks the absence of somebody's logs.
    for party in (end.parties[0] for end in graph.ends):
        state = case.state_of(party)
        is_unnamed = state == RankState.QUIET and not graph.named_by(party)
        if not is_unnamed and state not in (RankState.WAITING, RankState.NO_EVIDENCE):
            return
    compared = [
        (waits, "hccl_exec_timeout")
        for (_, stage), waits in _first_calls(graph).items()
        if stage == Stage.COLLECTIVE
        and len({(w.operator, w.call.get("index")) for w in waits}) == 1
    ]
    for end in graph.ends:
        members = processes_in(end.parties) if end.is_loop else []
        waits = [next(iter(graph.edges[process].values())) for process in members]
        if waits and all(wait.stage == Stage.LINK for wait in waits):
            compared.append((waits, "hccl_connect_timeout"))
    yield from filter(None, (_late(case, waits, setting) for waits, setting in compared))
