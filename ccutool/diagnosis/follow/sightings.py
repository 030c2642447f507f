"""Candidates from stacks and process samples, with the reason why each rank is not in the call."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ccutool.core import thresholds
from ccutool.core.wording import byte_size, joined
from ccutool.diagnosis.follow.candidate import Candidate, Ground
from ccutool.diagnosis.follow.graph import End, WaitGraph
from ccutool.diagnosis.identify.process import Party, Process, processes_in
from ccutool.diagnosis.state.case import Case
from ccutool.diagnosis.state.facts import is_pairwise
from ccutool.diagnosis.state.ranks import RankState
from ccutool.diagnosis.state.sightings import Sighting, working_threads
from ccutool.diagnosis.statement import Statement, say
from ccutool.formats.frozen.stacks import ThreadStack
from ccutool.logs.events import Stage
from ccutool.rules.compare import vote
from ccutool.rules.stacks import Activity, python_frames, site_of

_BY_KERNEL_STATE = {"T": "is-stopped", "Z": "is-a-zombie", "D": "is-in-the-kernel"}
_BY_ACTIVITY = {
    Activity.EXITING: "is-exiting",
    Activity.STORE: "is-at-the-store",
    Activity.DEVICE: "is-at-its-device",
    Activity.IDLE: "has-no-work",
    Activity.LOADER: "is-loading",
    Activity.COMPILE: "is-compiling",
    Activity.LOCK: "is-at-a-lock",
    Activity.IO: "is-in-io",
}
_IO_WAIT = re.compile(r"pipe|wait_for_partner|nfs|rpc_wait|folio|wait_on_page|io_schedule")


def _sites(threads: Sequence[ThreadStack]) -> str:
    frames = ((thread, python_frames(thread.frames)) for thread in threads)
    sites = ((thread.name, site_of((own,))) for thread, own in frames if own)
    return joined((f"{site}" + (f" [{name}]" if name else "") for name, site in sites), 3)


def other_threads(seen: Sighting) -> str:
    """Return text that says where the process's threads are, other than its working thread."""
    working = working_threads(seen.snapshot)
    threads = seen.snapshot.dumps[-1].threads if seen.snapshot.dumps else []
    return _sites([thread for thread in threads if all(thread is not own for own in working)])


def _reason(seen: Sighting, others_wait: bool) -> str:
    """Return the key in sentences.toml that says why this rank has not reached the call."""
    if seen.rate("transferred") > thresholds.SLOW_RANK_BYTES:
        return "is-slow"
    if seen.activity in _BY_ACTIVITY:
        return _BY_ACTIVITY[seen.activity]
    wchan = seen.snapshot.samples[-1].wchan if seen.snapshot.samples else ""
    if seen.rate("main_cpu") > thresholds.BUSY_SHARE:
        return "is-busy"
    if _IO_WAIT.search(wchan):
        return "is-in-io"
    return "is-at-a-lock" if "futex" in wchan and others_wait else "is-elsewhere"


def _statement(case: Case, name: str, seen: Sighting, waiters: Sequence[Process]) -> Statement:
    waits = (wait for waiter in waiters for wait in case.ranks[waiter].waits)
    calls = joined(filter(None, (wait.operator for wait in waits)), 3)
    helpers = [t for helper in seen.snapshot.helpers for t in working_threads(helper)[-1:]]
    return say(
        name,
        site=seen.site,
        workers=joined((str(site_of((python_frames(t.frames),))) for t in helpers), 2),
        threads=other_threads(seen),
        rate=byte_size(int(seen.rate("transferred"))),
        awaited=say("awaited-by", waiters=list(waiters), call=calls) if waiters else None,
    )


def _doubt(case: Case, seen: Sighting) -> Statement | None:
    if case.timed_out:
        return None
    if len(seen.samples) < 2:
        return say("doubt-one-sample")
    with_stacks = sum(bool(each.samples) for each in case.sightings.values())
    if 2 * with_stacks <= case.job_size:
        return say("doubt-few-stacks", count=with_stacks, size=case.job_size)
    return None


def is_seen_elsewhere(case: Case, party: Party) -> bool:
    seen = case.sightings.get(party) if isinstance(party, Process) else None
    return bool(seen and seen.samples and not seen.is_waiting) and (
        case.state_of(party) == RankState.ELSEWHERE
    )


def seen_elsewhere(case: Case, ends: list[End]) -> Iterator[Candidate]:
    """Yield one candidate for all the ends seen at other work, with a reason from their stacks."""
    alike: dict[tuple[str, object], list[Sighting]] = defaultdict(list)
    for seen in (case.sightings[p] for end in ends for p in processes_in(end.parties)):
        alike[_reason(seen, True), seen.site and seen.site.function].append(seen)
    groups = sorted(alike.items(), key=lambda item: (item[0][0] == "has-no-work", len(item[1])))
    everyone = [seen.who for _, group in groups for seen in group]
    waiters = processes_in(waiter for end in ends[:8] for waiter in end.waiters)
    for (name, _), group in groups[:1]:
        statement, doubt = _statement(case, name, group[0], waiters), _doubt(case, group[0])
        values = {"writers": [seen.who for seen in group], "rest": everyone[len(group) :]}
        statement = statement._replace(values={**statement.values, **values})
        candidate = Candidate(statement, everyone, [group[0].line], None, Ground.POSITION)
        if name == "is-slow" and not case.timed_out:
            doubt, candidate.is_a_warning = say("doubt-suspicion"), True
        candidate.doubt = doubt
        yield candidate


def kernel_states(case: Case, graph: WaitGraph) -> Iterator[Candidate]:
    """Yield candidates for processes stopped, dead or stuck in the kernel in every sample."""
    by_state: dict[str, list[Sighting]] = defaultdict(list)
    for seen in case.sightings.values():
        is_slow = seen.rate("transferred") > thresholds.SLOW_RANK_BYTES
        has_moved = seen.samples and not seen.is_still
        if seen.kernel_state in _BY_KERNEL_STATE and not (is_slow or has_moved or seen.is_waiting):
            by_state[seen.kernel_state].append(seen)
    for state, group in by_state.items():
        waiters = [rank.process for rank in graph.waiting]
        statement = _statement(case, _BY_KERNEL_STATE[state], group[0], waiters)
        yield Candidate(statement, [seen.who for seen in group], [group[0].line], whole_job=True)


def _has_subgroups(case: Case, seen: list[Sighting]) -> bool:
    records = filter(None, (each.snapshot.record for each in seen))
    groups = {call.group for record in records for call in record.calls}
    is_staged = any(
        is_pairwise((each.call or "").removeprefix("i")) or "_PP" in each.snapshot.title
        for each in seen
    )
    return is_staged or len(groups) > 1 or len(set(case.roster.sizes.values())) > 1


def odd_stacks(case: Case, graph: WaitGraph) -> Iterator[Candidate]:
    """Yield a candidate for the minority whose stacks differ, if all ranks wait or none does."""
    seen = [each for each in case.sightings.values() if each.samples]
    if case.is_moving or len(seen) < 2 or len({each.is_waiting for each in seen}) > 1:
        return
    odd, usual = vote({each: each.path for each in seen})
    if not odd or usual is None:
        return
    rest = [each for each in seen if each.path == usual]
    parties, others, support = (
        [e.who for e in odd],
        [e.who for e in rest],
        [odd[0].line, rest[0].line],
    )
    if all(each.call for each in seen):
        calls = {"found": odd[0].call, "expected": rest[0].call}
        statement = say("odd-stack", site=odd[0].site, usual=rest[0].site, others=others, **calls)
        doubt = say("doubt-subgroups") if _has_subgroups(case, seen) else _doubt(case, odd[0])
        if any(w.on for rank in graph.waiting for w in rank.waits if w.stage != Stage.STACK):
            doubt = say("doubt-waits-too")  # whom they wait for says more than where
    elif not seen[0].is_waiting:
        statement = _statement(case, _reason(odd[0], False), odd[0], [])
        doubt = say("doubt-none-waits", others=others, usual=rest[0].site)
    else:
        return
    ground = Ground.SUSPICION if doubt else Ground.PROOF
    yield Candidate(statement, parties, support, None, ground, whole_job=True, doubt=doubt)
