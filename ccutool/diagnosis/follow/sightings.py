"""Candidates from stacks and process samples, with the reason why each rank is not in the call."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ccutool.core import thresholds
from ccutool.core.wording import byte_size, joined
from ccutool.diagnosis.follow.candidate import Candidate, Ground
from ccutool.diagnosis.follow.graph import End, WaitGraph
from ccutool.diagnosis.follow.suspects import are_few
from ccutool.diagnosis.identify.process import Party, Process, processes_in
from ccutool.diagnosis.state.case import Case
from ccutool.diagnosis.state.facts import is_pairwise
from ccutool.diagnosis.state.ranks import RankState
from ccutool.diagnosis.state.sightings import Sighting, working_threads
from ccutool.diagnosis.statement import Statement, say
from ccutool.formats.frozen.stacks import ThreadStack
from ccutool.logs.events import Stage
from ccutool.rules.compare import vote
from ccutool.rules.stacks import FILE_LOCK, Activity, python_frames, site_of

_BY_KERNEL_STATE = {"T": "is-stopped", "Z": "is-a-zombie", "D": "is-in-the-kernel"}
_BY_ACTIVITY = {
    Activity.DEBUGGER: "is-in-a-debugger",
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


def _statement(
    case: Case, name: str, group: Sequence[Sighting], waiters: Sequence[Process]
) -> Statement:
    seen = group[0]
    waits = (wait for waiter in waiters for wait in case.ranks[waiter].waits)
    calls = joined(filter(None, (wait.operator for wait in waits)), 3)
    helpers = [t for helper in seen.snapshot.helpers for t in working_threads(helper)[-1:]]
    awaited = say("awaited-by", waiters=list(waiters), call=calls, awaited=[e.who for e in group])
    return say(
        name,
        site=seen.site,
        workers=joined((str(site_of((python_frames(t.frames),))) for t in helpers), 2),
        threads=other_threads(seen),
        rate=byte_size(int(seen.rate("transferred"))),
        awaited=awaited if waiters else None,
    )


def _doubt(case: Case, seen: Sighting, is_named: bool = False) -> Statement | None:
    """Return why stacks do not prove the fault. `is_named`: other evidence leads to it too."""
    if len(seen.samples) < 2 and not case.timed_out:
        return say("doubt-one-sample")
    if case.unheard and not (is_named and (case.timed_out or are_few(case.unheard, case.stacks))):
        return say("doubt-missing-stacks", unheard=case.unheard)
    return None


def _with_doubt(case: Case, candidate: Candidate, doubt: Statement | None) -> Candidate:
    """Return the candidate with its suspects: the accused, and a few ranks that gave no stack."""
    unheard = case.unheard if are_few(case.unheard, case.stacks) else []
    return replace(candidate, doubt=doubt, suspects=[*candidate.parties, *unheard])


def is_seen_elsewhere(case: Case, party: Party) -> bool:
    seen = case.sightings.get(party) if isinstance(party, Process) else None
    return bool(seen and seen.samples and not seen.is_waiting) and (
        case.state_of(party) == RankState.ELSEWHERE
    )


def _waits_for_a_process(seen: Sighting) -> bool:
    """True at the store or at a file's lock, where another rank may well hold it up."""
    texts = [thread.source_line for thread in working_threads(seen.snapshot)]
    texts += [frame.file for frame in seen.frames]
    return seen.activity == Activity.STORE or any(re.search(FILE_LOCK, text) for text in texts)


def seen_elsewhere(case: Case, graph: WaitGraph, ends: list[End]) -> Iterator[Candidate]:
    """Yield one candidate for all the ends seen at other work, with a reason from their stacks."""
    alike: dict[tuple[str, object], list[Sighting]] = defaultdict(list)
    for seen in (case.sightings[p] for end in ends for p in processes_in(end.parties)):
        alike[_reason(seen, True), seen.site and seen.site.function].append(seen)
    groups = sorted(alike.items(), key=lambda item: (item[0][0] == "has-no-work", len(item[1])))
    everyone = [seen.who for _, group in groups for seen in group]
    waiters = processes_in(waiter for end in ends[:8] for waiter in end.waiters)
    for (name, _), group in groups[:1]:
        statement = _statement(case, name, group, waiters)
        doubt = _doubt(case, group[0], is_named=bool(graph.named_by(group[0].who)))
        values: dict[str, object] = {
            "writers": [seen.who for seen in group],
            "rest": everyone[len(group) :],
        }
        values["normal"] = None if case.timed_out or doubt else say("can-be-normal")
        statement = statement._replace(values={**statement.values, **values})
        candidate = Candidate(statement, everyone, [group[0].line], None, Ground.POSITION)
        if name == "is-slow" and not case.timed_out:
            doubt, candidate.is_a_warning = say("doubt-suspicion"), True
        if are_few(waiters, everyone) and len(groups) == 1 and _waits_for_a_process(group[0]):
            # Each side may wait for the other, so the few that stand apart are the suspects.
            candidate = replace(candidate, parties=[], whole_job=True)
            doubt = say("doubt-suspicion")
        yield _with_doubt(case, candidate, doubt)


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
        statement = _statement(case, _BY_KERNEL_STATE[state], group, waiters)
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
    waits = (wait for rank in graph.waiting for wait in rank.waits if wait.stage != Stage.STACK)
    waits_say_more = any(wait.on for wait in waits)  # for whom they wait, beside where
    if all(each.call for each in seen):
        calls = {"found": odd[0].call, "expected": rest[0].call}
        statement = say("odd-stack", site=odd[0].site, usual=rest[0].site, others=others, **calls)
        doubt = say("doubt-subgroups") if _has_subgroups(case, seen) else _doubt(case, odd[0])
        doubt = say("doubt-waits-too") if waits_say_more else doubt
    elif not seen[0].is_waiting:
        statement = _statement(case, _reason(odd[0], False), odd, [])
        doubt = say("doubt-none-waits", others=others, usual=rest[0].site)
    else:
        return
    ground = Ground.SUSPICION if doubt else Ground.PROOF
    candidate = Candidate(statement, parties, support, None, ground, whole_job=True, doubt=doubt)
    yield candidate if waits_say_more else _with_doubt(case, candidate, doubt)
