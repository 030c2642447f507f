"""How a verdict was reached, as plain values: states, candidates, and what was set aside."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from ccutool.core.findings import Finding, Quote, Record
from ccutool.diagnosis.follow.candidate import Candidate
from ccutool.diagnosis.identify.process import Party, job_ranks_of, processes_in
from ccutool.diagnosis.judge import RunVerdict
from ccutool.diagnosis.state.ranks import RankFacts, RankState
from ccutool.diagnosis.statement import own_sentence
from ccutool.diagnosis.word.findings import finding_of
from ccutool.logs.events import Event, Fate
from ccutool.logs.folding import shape_of
from ccutool.report.stacks import other_stacks

_RULES = {
    Fate.OUTLIVED: "work was done after it",
    Fate.RAN_ON: "the program's output runs on after it",
    Fate.IGNORED: "Python says that it ignored it",
    Fate.WARNING: "it is the body of a warning",
    Fate.AFTER_STOP: "it follows a requested stop, or the final result",
    Fate.NOISE: "nearly every process logged it, long before the hang",
    Fate.AFTER_TIMEOUTS: "it came after the timeouts",
    Fate.ECHO: "it only follows from a timeout, or from a peer's end",
}


def _in_words(result: RunVerdict, rank: RankFacts) -> str:
    if rank.state == RankState.WAITING:
        wait = min(rank.waits, key=lambda wait: not wait.on)
        peers = result.case.names.brief(wait.on) if wait.on else "a peer that nothing names"
        return f"for {peers}" + (f", in {wait.operator}" if wait.operator else "")
    if rank.state == RankState.STOPPED:
        return "at an error of its own" if rank.failure else "it exited"
    if rank.state == RankState.ELSEWHERE:
        site = rank.sighting and rank.sighting.site
        return f"in {site}" if site else "it is seen at other work"
    return rank.gap or "its logs say nothing of the incident"


def _states(result: RunVerdict) -> Iterator[Record]:
    """Yield an entry for each set of ranks in the same state: smallest first, waiting last."""
    alike: dict[tuple[RankState, str, Hashable], list[RankFacts]] = defaultdict(list)
    for rank in result.case.ranks.values():
        failure = rank.failure
        if failure or not rank.process.is_nameless or rank.state != RankState.QUIET:
            alike[rank.state, _in_words(result, rank), failure and failure.alike].append(rank)
    in_order = sorted(
        alike.items(), key=lambda item: (item[0][0] == RankState.WAITING, len(item[1]))
    )
    for (state, detail, _), ranks in in_order:
        lines = [line.quoted() for line in filter(None, [ranks[0].because])]
        yield _who(result, [r.process for r in ranks]) | _state(state, detail, lines)
    ends = [party for end in result.graph.ends for party in end.parties]
    if absent := [party for party in ends if not processes_in([party])]:
        yield _who(result, absent) | _state(RankState.NO_EVIDENCE, "its logs are absent", [])


def _state(state: RankState, detail: str, because: list[Quote]) -> Record:
    return {"state": state.value, "detail": detail, "because": because}


def _who(result: RunVerdict, parties: list[Party]) -> Record:
    return {
        "ranks": job_ranks_of(parties),
        "who": (parties and result.case.names.brief(parties)) or "",
    }


def _candidate(result: RunVerdict, candidate: Candidate, outcome: str) -> Record:
    statement, graph = candidate.statement, result.graph
    finding = statement if isinstance(statement, Finding) else finding_of(result.case, candidate)
    waiting = [node for end in candidate.explains for node in (*end.waiters, *end.parties)]
    waiting = [p for p in processes_in(waiting) if result.case.state_of(p) == RankState.WAITING]
    waiting += graph.loose if candidate.explains_loose else []
    return _who(result, list(candidate.parties)) | {
        "code": finding.code.value,
        "message": finding.message,
        "ground": candidate.ground.name.lower(),
        "outcome": outcome,
        "explains": job_ranks_of(waiting),
    }


def _candidates(result: RunVerdict) -> Iterator[Record]:
    decision = result.decision
    if decision.lead:
        yield _candidate(result, decision.lead, "verdict" if decision.is_fault else "unproved")
    others = {
        "rival": decision.rivals,
        "outranked": decision.outranked,
        "unrelated": decision.unrelated,
    }
    for outcome, candidates in others.items():
        yield from (_candidate(result, candidate, outcome) for candidate in candidates)


def _set_aside(result: RunVerdict) -> Iterator[Record]:
    """Yield one entry for set-aside lines that differ only in their numbers. Echoes come last."""
    alike: dict[tuple[Fate, bytes], tuple[Event, dict[Party, None]]] = {}
    for process, log in result.case.process_logs.items():
        for event in log.set_aside:
            key = event.fate, b"" if event.fate == Fate.ECHO else shape_of(own_sentence(event))
            alike.setdefault(key, (event, {}))[1][process] = None
    for event, writers in sorted(alike.values(), key=lambda each: each[0].fate == Fate.ECHO):
        rule = {"rule": event.fate.value, "reason": _RULES[event.fate], "line": event.quoted()}
        yield _who(result, list(writers)) | rule


def _suspects(result: RunVerdict) -> Iterator[Record]:
    decision = result.decision
    seen = decision.guess or decision.lead
    if seen and decision.suspects:
        message = finding_of(result.case, seen).message
        yield _who(result, list(decision.suspects)) | {"message": message}


def reasons_of(result: RunVerdict) -> Record:
    """Return the keys that `--why` adds to a diagnosis's record."""
    return {
        "states": list(_states(result)),
        "candidates": list(_candidates(result)),
        "suspects": list(_suspects(result)),
        "set_aside": list(_set_aside(result)),
        "other_stacks": other_stacks(result),
    }
