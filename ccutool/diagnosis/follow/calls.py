"""Compares the calls in which a group's ranks wait: their times and their arguments."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator

from ccutool.core.wording import joined
from ccutool.diagnosis.follow.candidate import Candidate
from ccutool.diagnosis.follow.graph import WaitGraph
from ccutool.diagnosis.identify.process import Process, processes_in
from ccutool.diagnosis.state.case import Case
from ccutool.diagnosis.state.facts import Blocked
from ccutool.diagnosis.state.ranks import RankState
from ccutool.diagnosis.statement import say
from ccutool.logs.clock import duration_text
from ccutool.logs.events import Stage
from ccutool.rules.compare import vote

_UNEVEN = re.compile(
    r"(?:hccl|hcom)?(?:all_?to_?all_?vc?|all_?gather_?v|reduce_?scatter_?v)(?![a-z])", re.I
)
_COMPARED = {"tag": "tag", "index": "index", "count": "count", "datatype": "dataType"}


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


def _value(wait: Blocked, key: str) -> str | None:
    if key == "tag":  # the rest of a tag is the group and the algorithm
        return wait.operator
    return None if key == "count" and _UNEVEN.match(wait.operator or "") else wait.call.get(key)


def _in_earliest_call(values: dict[Blocked, str]) -> list[Blocked]:
    """Return the waits in the earliest call if no later call has their value, else []."""
    indexes = {wait: wait.call.get("index", "").zfill(20) for wait in values}
    lowest = min(indexes.values())
    behind = [wait for wait in values if indexes[wait] == lowest]
    rest = {values[wait] for wait in values if indexes[wait] != lowest}
    return behind if rest and values[behind[0]] not in rest and lowest.strip("0") else []


def _mismatch(case: Case, waits: list[Blocked]) -> Candidate | None:
    for key, name in _COMPARED.items():
        values = {wait: value.lower() for wait in waits if (value := _value(wait, key))}
        if len(set(values.values())) < 2:
            continue
        odd, usual = vote(values)
        odd = odd if usual else _in_earliest_call(values)
        if odd:
            blamed = set(odd)
            rest = [wait for wait in values if wait not in blamed]
            found, expected = _value(odd[0], key), _value(rest[0], key)
            others = [wait.who for wait in rest]
            statement = say("odd-call", name=name, found=found, expected=expected, others=others)
        else:
            odd, camps = list(values), defaultdict(list)
            for wait in values:
                camps[_value(wait, key)].append(wait.who)
            sides = (f"{value} on {case.names.brief(own)}" for value, own in camps.items())
            statement = say("calls-differ", name=name, sides=joined(sides))
        parties = [wait.who for wait in odd]
        return Candidate(statement, parties, [odd[0].line], odd[0].group, whole_job=True)
    return None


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
    if _ends_at_non_waiter(case, graph):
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
