"""All candidates of an incident, each with the waiting that it explains."""

import math
from collections.abc import Iterable
from dataclasses import replace

from ccutool.core.thresholds import SAME_WAVE
from ccutool.diagnosis.follow import calls, disagreements, failures, startup, suspicions, transport
from ccutool.diagnosis.follow.candidate import Basis, Candidate, Ground
from ccutool.diagnosis.follow.ccu_messages import message_mismatches
from ccutool.diagnosis.follow.ends import ends_and_loops
from ccutool.diagnosis.follow.graph import End, WaitGraph
from ccutool.diagnosis.follow.recorders import recorded_mismatches
from ccutool.diagnosis.follow.sightings import kernel_states, odd_stacks
from ccutool.diagnosis.identify.process import Party, Process, processes_in
from ccutool.diagnosis.state.case import Case
from ccutool.diagnosis.state.ranks import RankState

_MOST_ENDS = 64  # that each failure is held against
_SOURCES = {
    Basis.DUMP: [recorded_mismatches],
    Basis.OWN_ERROR: [failures.own_failures],
    Basis.EXIT: [failures.exits, kernel_states],
    Basis.REPORT: [failures.reports, startup.failed_starts],
    Basis.SETTING: [
        transport.error_cqes,
        disagreements.parameter_mismatch,
        disagreements.tls_lists,
        disagreements.joined_pods,
        disagreements.tls_mismatch,
        suspicions.small_buffers,
    ],
    Basis.LATE_CALL: [calls.late_ranks],
    Basis.OTHER_CALL: [calls.call_mismatches, message_mismatches],
    Basis.STACK: [odd_stacks],
    Basis.SILENCE: [ends_and_loops],
    Basis.GUESS: [suspicions.competing_kernels, suspicions.two_streams, suspicions.broken_links],
}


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
    if is_proof:
        open_ends = graph.ends[:_MOST_ENDS]
        ends += [end for end in open_ends if any(_may_explain(case, end, p) for p in members)]
    candidate.explains = list(dict.fromkeys(ends))
    candidate.explains_loose = bool(graph.loose) and (is_proof or not graph.ends)
    candidate.is_a_death = is_proof and any(not member.is_nameless for member in members)


def candidates_of(case: Case, graph: WaitGraph, of_dumps: Iterable[Candidate]) -> list[Candidate]:
    candidates = list(of_dumps)
    for basis, sources in _SOURCES.items():
        candidates += (replace(c, basis=basis) for source in sources for c in source(case, graph))
    own = [each for each in candidates if each.basis == Basis.OWN_ERROR]
    _confirm(case, own, [each for each in candidates if each.basis in (Basis.EXIT, Basis.REPORT)])
    at = {party: end for end in graph.ends for party in end.parties}
    for candidate in candidates:
        _find_explained(case, graph, candidate, at)
    return candidates
