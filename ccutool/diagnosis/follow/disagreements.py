"""Ranks that differ where they must agree: in a call's parameters, in TLS, or in their pod."""

import re
from collections import defaultdict
from collections.abc import Iterator

from ccutool.core.wording import joined
from ccutool.diagnosis.follow.candidate import Candidate, Ground
from ccutool.diagnosis.follow.comparing import first_difference
from ccutool.diagnosis.follow.graph import WaitGraph
from ccutool.diagnosis.identify.process import Party, Process, processes_in
from ccutool.diagnosis.state.case import Case
from ccutool.diagnosis.state.facts import Failed
from ccutool.diagnosis.statement import plain_value, say
from ccutool.formats.enums import TYPE
from ccutool.logs.events import Event, Kind
from ccutool.rules.compare import vote

_REDUCE_OPS = {"0": "sum", "1": "product", "2": "max", "3": "min", "255": "none"}
_TLS_STATES = {"1": "on", "enable": "on", "0": "off", "disable": "off"}
_TLS_ENTRY = re.compile(r"\[([^\[\]/]+)/([^\[\]]*)\]")


def _shown(field: str, value: str) -> str:
    if field.lower() == "cmdtype" and value.isdigit() and len(value) < 9:
        return f"{value} ({TYPE.name(int(value))})"
    return f"{value} ({_REDUCE_OPS[value]})" if field == "op" and value in _REDUCE_OPS else value


def _peer_of(case: Case, failure: Failed, shared: set[str]) -> Party | None:
    """Return a parameter mismatch's peer, from its line or from a later transport error."""
    if (peer := failure.line.number("peer")) is not None:
        holding = [name for name in sorted(shared) if peer < case.roster.sizes[name]]
        group = min(holding, key=case.roster.sizes.__getitem__, default=None)
        return case.roster.party(group, peer, failure.who)
    for event in case.process_logs[failure.who].events:
        own, peer = event.number("link_rank"), event.number("peer")
        if event.order > failure.line.order and own is not None and peer is not None:
            fitting = [name for name, place in failure.who.groups.items() if place.rank == own]
            is_job_wide = own == failure.who.rank or not fitting
            return case.roster.party(None if is_job_wide else fitting[-1], peer, failure.who)
    return None


def parameter_mismatch(case: Case, graph: WaitGraph) -> Iterator[Candidate]:
    failures = [failure for failure in case.failures if failure.line.kind == Kind.PARAMETER]
    if not failures:
        return
    first = failures[0].line
    field = first.get("field") or "call"
    values: dict[Party, str] = {}
    shared = set(failures[0].who.groups).intersection(*(each.who.groups for each in failures))
    for failure in failures:
        if failure.line.get("field") == first.get("field") and failure.line.get("remote"):
            values[failure.who] = failure.line.values["local"]
            if peer := _peer_of(case, failure, shared):
                values.setdefault(peer, failure.line.values["remote"])
    what = f"{field} (set by HCCL_BUFFSIZE)" if "cclbuffersize" in field.lower() else field
    words: dict[str, object] = {
        "what": what,
        "advice": first.known.advice,
        "codes": case.codes([failures[0].who]),
    }
    shown = {party: {field: _shown(field, value)} for party, value in values.items()}
    found = first_difference(shown) if shown else None
    if found and found.others:
        odd, usual = (side[0] for side in (found.odd, found.others))
        words |= {"odd": found.values[odd], "usual": found.values[usual], "others": found.others}
        words |= {"found": plain_value(values[odd]), "expected": plain_value(values[usual])}
    elif found:
        words |= found.words(case)
    else:  # no line says who the peer is
        own, other = (_shown(field, first.get(key) or "") for key in ("local", "remote"))
        writers = case.names.brief(values) if values else "a peer"
        words["sides"] = f"{own} on {writers} and {other} on a peer"
    statement = say("parameters-differ" if "sides" in words else "odd-parameter", **words)
    accused = found.odd if found else list(values)
    yield Candidate(statement, accused, [first], time=first.order[0], whole_job=True)


def _tls_by_rank(case: Case, failure: Failed) -> Candidate:
    line = failure.line
    states = {
        party: state
        for state in ("on", "off")
        for party in case.roster.joining_with(failure.who, line.numbers(f"ranks_{state}"))
    }
    blamed, usual = vote(states) if states else ([], None)
    odd = [party for party in states if states[party] != (usual or "on")]
    rest = [party for party in states if states[party] == (usual or "on")]
    found = "on" if usual == "off" else "off"
    statement = say("tls-ranks", found=found, expected=usual or "on", odd=odd, rest=rest)
    return Candidate(statement, blamed, [line], time=failure.time, whole_job=True)


def tls_lists(case: Case, graph: WaitGraph) -> Iterator[Candidate]:
    """Yield a candidate from the root's lists of who had TLS on and off at group creation."""
    for failure in [f for f in case.failures if f.line.kind == Kind.TLS_LISTS][:1]:
        if "ranks_on" in (event := failure.line).values:
            yield _tls_by_rank(case, failure)
            return
        states = {
            f"{host}/{device.strip()}": state
            for state in ("on", "off")
            for host, devices in _TLS_ENTRY.findall(event.get(state) or "")
            for device in filter(str.strip, devices.split(","))
        }
        odd, usual = vote(states) if states else ([], None)
        rare = "on" if usual == "off" else "off"
        blamed = list(filter(None, map(case.roster.at, odd))) if usual else []
        statement = say(
            "tls-lists",
            rare=rare,
            usual=usual or "on",
            odd=joined(place for place in states if states[place] == rare) or "some devices",
            rest=joined(place for place in states if states[place] != rare) or "the rest",
            blamed=blamed,
        )
        yield Candidate(statement, blamed, [event], time=event.order[0], whole_job=True)


def tls_mismatch(case: Case, graph: WaitGraph) -> Iterator[Candidate]:
    """Yield a candidate if devices log different TLS settings. Only link setup is affected."""
    lines: dict[Process, Event] = {}
    for process, event in (*case.lines(Kind.IDENTITY), *case.lines(Kind.LINK_WAIT)):
        lines |= {process: event} if "tls" in event.values else {}
    states = {process: _TLS_STATES[event.values["tls"].lower()] for process, event in lines.items()}
    if len(set(states.values())) < 2 or (case.timed_out and not any(case.lines(Kind.LINK_WAIT))):
        return
    blamed, usual = vote(states)
    usual = usual or "on"
    odd = [process for process in blamed if states[process] != usual]
    rest = [process for process in states if states[process] == usual]
    statement = say("tls", found=states[odd[0]], expected=usual, writers=odd, rest=rest)
    candidate = Candidate(statement, blamed, [lines[odd[0]]], whole_job=True)
    if not graph.waiting:
        candidate.ground, candidate.doubt = Ground.SUSPICION, say("doubt-no-error")
    yield candidate


def joined_pods(case: Case, graph: WaitGraph) -> Iterator[Candidate]:
    by_logical: dict[str, dict[str, list[Process]]] = defaultdict(lambda: defaultdict(list))
    first_lines: dict[str, Event] = {}
    for process, event in case.lines(Kind.DETAIL):
        if (logical := event.get("logical_pod")) and (physical := event.get("physical_pod")):
            by_logical[logical][physical].append(process)
            first_lines.setdefault(logical, event)
    for logical, pods in by_logical.items():
        if len(pods) > 1:
            sides = (f"{pod} ({case.names.brief(processes_in(own))})" for pod, own in pods.items())
            statement = say("joined-pods", logical=logical, sides=joined(sides))
            yield Candidate(statement, (), [first_lines[logical]], whole_job=True)
