"""Candidates for groups that failed to initialise: who did not connect to the root, and why."""

from collections.abc import Iterator

from ccutool.core.wording import joined
from ccutool.diagnosis.follow.candidate import Candidate, Ground
from ccutool.diagnosis.follow.graph import WaitGraph
from ccutool.diagnosis.follow.suspects import are_few
from ccutool.diagnosis.identify.joining import Attempt, attempts_in
from ccutool.diagnosis.state.case import Case
from ccutool.diagnosis.statement import say
from ccutool.logs.clock import duration_text


def _delays(attempt: Attempt) -> dict[int, float]:
    """Return each rank's delay in joining: seconds after the root, or else the first rank."""
    entries = {rank: attempt.entry(rank) for rank in attempt.entered}
    times = {rank: line.time for rank, line in entries.items() if line and line.time is not None}
    start = times.get(0, min(times.values(), default=0))
    return {rank: time - start for rank, time in times.items()}


def _accuse(
    case: Case, attempt: Attempt, ranks: list[int], ground: Ground, name: str, **values: object
) -> Candidate:
    timeouts = sorted(attempt.timeouts, key=lambda timeout: timeout[1].order)[:1]
    statement = say(name, codes=case.codes(process for process, _ in timeouts), **values)
    parties = [attempt.entered.get(r) or case.roster.party(attempt.name, r) for r in ranks]
    support = [*(line for _, line in timeouts), *filter(None, [attempt.entry(ranks[0])])]
    candidate = Candidate(statement, parties, support, attempt.name, ground, whole_job=True)
    if not timeouts:
        candidate.ground, candidate.doubt = Ground.SUSPICION, say("doubt-no-error")
    elif ground == Ground.POSITION and len(ranks) > 1:
        candidate.doubt = say("doubt-several-silent")
        candidate.suspects = parties if are_few(parties, attempt.timeouts) else ()
    return candidate


def _candidates(case: Case, attempt: Attempt) -> Iterator[Candidate]:
    timeout = attempt.number("seconds") or case.incident.timeout("hccl_connect_timeout")
    delays, missing = _delays(attempt), attempt.missing
    late = [rank for rank in missing or delays if delays.get(rank, 0) > timeout]
    if late and (attempt.timeouts or not case.timed_out):
        delay = duration_text(max(delays[rank] for rank in late))
        yield _accuse(
            case, attempt, late, Ground.PROOF, "joined-late", delay=delay, timeout=timeout
        )
    rest, root = sorted(set(missing).difference(late)), attempt.value("root")
    where = {"root": root, "port": attempt.value("port"), "timeout": timeout}
    shut_out = [rank for rank in rest if rank in attempt.shut_out]
    if len(shut_out) == attempt.size - 1 > 1 and 0 not in shut_out:
        yield _accuse(case, attempt, [0], Ground.PROOF, "root-unreached", **where)
    elif shut_out:
        own = joined(filter(None, (attempt.entered[rank].fact("server") for rank in shut_out)))
        yield _accuse(case, attempt, shut_out, Ground.PROOF, "root-unreachable", own=own, **where)
    where["timeout"] = attempt.number("seconds")
    # Without the root's list, only their silence speaks against the others.
    ground = Ground.POSITION if attempt.listed is None else Ground.PROOF
    if absent := [rank for rank in rest if rank not in attempt.entered]:
        name = "never-entered" if attempt.entered else "never-connected"
        yield _accuse(case, attempt, absent, ground, name, **where)
    if stuck := [r for r in rest if r in attempt.entered and r not in attempt.shut_out]:
        yield _accuse(case, attempt, stuck, ground, "entered-only", **where)
    if attempt.timeouts and not (missing or late) and len(attempt.entered) == attempt.size > 1:
        yield _accuse(case, attempt, [0], Ground.POSITION, "root-suspected", root=root)


def failed_starts(case: Case, graph: WaitGraph) -> Iterator[Candidate]:
    events = {process: log.events for process, log in case.process_logs.items()}
    for attempt in attempts_in(events, case.roster.sizes):
        yield from _candidates(case, attempt)
