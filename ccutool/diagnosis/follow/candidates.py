"""All candidates of an incident, each with the waiting that it explains."""

import math
from collections.abc import Iterable

from ccutool.core.thresholds import SAME_WAVE
from ccutool.diagnosis.follow import calls, disagreements, failures, startup, suspicions, transport
from ccutool.diagnosis.follow.candidate import Candidate, Ground
from ccutool.diagnosis.follow.ccu_messages import message_mismatches
from ccutool.diagnosis.follow.ends import ends_and_loops
from ccutool.diagnosis.follow.graph import End, WaitGraph
from ccutool.diagnosis.follow.recorders import recorded_mismatches
from ccutool.diagnosis.follow.sightings import kernel_states, odd_stacks
from ccutool.diagnosis.identify.process import Party, Process, processes_in
from ccutool.diagnosis.state.case import Case
from ccutool.diagnosis.state.ranks import RankState

_MOST_ENDS = 64  # that each failure is held against
# Of two candidates on one ground with no times, the one from the earlier source leads.
_WITNESSES = (failures.exits, kernel_states, failures.reports, startup.failed_starts)
_OTHER_SOURCES = (
    transport.error_cqes,
    disagreements.parameter_mismatch,
    disagreements.tls_lists,
    disagreements.joined_pods,
    disagreements.tls_mismatch,
    suspicions.small_buffers,
    calls.late_ranks,
    calls.call_mismatches,
    message_mismatches,
    odd_stacks,
    ends_and_loops,
    suspicions.competing_kernels,
    suspicions.two_streams,
    suspicions.broken_links,
)


def _confirm(case: Case, own: list[Candidate], witnesses: list[Candidate]) -> None:
    """Raise an error's ground to PROOF if a witness, such as a launcher, also names its rank."""
    seen = {party: witness for witness in reversed(witnesses) for party in witness.parties}
    for candidate in own:
        for process in processes_in(candidate.parties):
            failure = case.ranks[process].failure
            if process in seen and failure and failure.has_reason and not case.is_stale(failure):
                candidate.ground, candidate.doubt = Ground.PROOF, None
                candidate.whole_job |= seen[process].whole_job


def _may_explain(case: Case, end: End, failed: Process) -> bool:
    """True if the failure of `failed` can explain waits that end at another rank.

    The trail may be lost there; and a launcher ends all ranks of a host when one of them dies.
    """
    party = end.parties[0]
    if end.is_loop:
        return False
    if case.state_of(party) in (RankState.NO_EVIDENCE, RankState.WAITING):
        return True
    if failed.is_nameless or not isinstance(party, Process):
        return False
    return failed.host == party.host or not failed.has_own_files


def _find_explained(
    case: Case, graph: WaitGraph, candidate: Candidate, at: dict[Party, End]
) -> None:
    if candidate.whole_job:
        candidate.explains, candidate.explains_loose = graph.ends, True
        return
    ends = [at[party] for party in candidate.parties if party in at]
    members = [p for p in processes_in(candidate.parties) if not case.roster.is_outsider(p)]
    is_late = case.first_timeout + SAME_WAVE < candidate.time < math.inf
    is_proof = candidate.ground == Ground.PROOF and not is_late
    if is_proof and members:
        ends += [end for end in graph.ends[:_MOST_ENDS] if _may_explain(case, end, members[0])]
    candidate.explains = list(dict.fromkeys(ends))
    candidate.explains_loose = bool(graph.loose) and (is_proof or not graph.ends)
    candidate.is_a_death = is_proof and any(not member.is_nameless for member in members)


def candidates_of(case: Case, graph: WaitGraph, of_dumps: Iterable[Candidate]) -> list[Candidate]:
    own = list(failures.own_failures(case, graph))
    witnesses = [candidate for source in _WITNESSES for candidate in source(case, graph)]
    _confirm(case, own, witnesses)
    others = [candidate for source in _OTHER_SOURCES for candidate in source(case, graph)]
    candidates = [*of_dumps, *recorded_mismatches(case, graph), *own, *witnesses, *others]
    at = {party: end for end in graph.ends for party in end.parties}
    for candidate in candidates:
        _find_explained(case, graph, candidate, at)
    return candidates
