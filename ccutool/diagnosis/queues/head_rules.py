"""Why the head slot does not finish: the rules of docs/diagnosis.md that compare ranks."""

from collections import defaultdict
from collections.abc import Collection

from ccutool.core.codes import Code, Trait
from ccutool.core.findings import Finding, Severity, error
from ccutool.diagnosis.queues.standing import QueueState, Standing
from ccutool.formats.enums import ALLTOALLV, GROUP_SYNC
from ccutool.formats.queue.message import Message
from ccutool.rules import causes
from ccutool.rules.compare import Counts, alltoallv_mismatch, commonest, field_mismatch, signature

_LEFTOVER = "A message left by an earlier launch looks the same, so the whole call may be missing"
_IN_COMPUTE = "The kernels may also be stuck in their compute part, before that call"


def usual_message(standing: Standing, ranks: Collection[int], slot: int) -> Message | None:
    """Return the most common collective in this slot among these ranks."""
    return commonest([msg for rank in ranks if (msg := standing.ranks[rank].collective(slot))])


def _with_caveat(finding: Finding, doubt: str) -> Finding:
    finding.message += f". {doubt}"
    return finding


def _some_ahead(standing: Standing) -> Finding:
    head, behind = standing.head, standing.behind
    call = usual_message(standing, behind, head)
    least = min(standing.ranks[rank].cleared for rank in standing.ahead)
    waiting = [
        rank
        for rank, state in behind.items()
        if state.commit[head]
        or (standing.exact and state.cleared > least)
        or (
            state.collective(head)
            and (standing.first_launch or not standing.exact)
            and standing.has_started(state)
        )
    ]
    if not waiting:
        return causes.missing_finalize(behind, head, names=standing.names)
    finding = causes.missing_message(
        standing.ahead,
        head,
        call.name if call else "collective",
        "finalize",
        waiting,
        names=standing.names,
    )
    if not standing.exact and not standing.first_launch:
        _with_caveat(
            finding, "Without statistics, a missing finalize on the waiting ranks can look the same"
        )
    return _with_caveat(finding, "The launch was finalized there instead")


def _not_started(standing: Standing, started: list[int]) -> list[Finding]:
    head = standing.head
    call = usual_message(standing, started, head)
    assert call is not None
    uncommitted: list[int] = []
    absent: list[int] = []
    for rank, state in standing.behind.items():
        if rank not in started:
            own = state.collective(head)
            # In a later launch, a message unlike the others' that never ran is a leftover.
            current = own and (
                standing.first_launch or state.finished[head] or signature(own) == signature(call)
            )
            (uncommitted if current else absent).append(rank)
    findings = []
    if uncommitted:
        findings.append(_uncommitted(standing, uncommitted, started))
    if absent:
        held = standing.ranks[absent[0]].area.message(head)
        found = "an empty slot" if held is None else f"a leftover {held.name}"
        findings.append(
            causes.missing_message(absent, head, call.name, found, started, names=standing.names)
        )
    return findings


def _uncommitted(standing: Standing, ranks: list[int], waiting: list[int]) -> Finding:
    head, state = standing.head, standing.ranks[ranks[0]]
    call = state.collective(head)
    assert call is not None
    finding = causes.missing_commit(
        ranks, head, call.name, state.finished[head] + 1, waiting, names=standing.names
    )
    return (
        finding
        if standing.first_launch or state.finished[head]
        else _with_caveat(finding, _LEFTOVER)
    )


def _counts(state: QueueState, slot: int) -> Counts:
    if slot in state.area.exts:
        extension = state.area.exts[slot][0]
        return Counts(extension.send_counts, extension.recv_counts)
    partial = state.area.cut_exts.get(slot, {})
    return Counts(partial.get("send_counts", ()), partial.get("recv_counts", ()))


def _all_started(standing: Standing) -> Finding:
    head, states = standing.head, standing.behind
    messages = {rank: msg for rank, state in states.items() if (msg := state.collective(head))}
    if finding := field_mismatch(messages, head, standing.names):
        return finding
    call, first = next(iter(messages.values())), next(iter(states.values()))
    if call.type == ALLTOALLV:
        if finding := alltoallv_mismatch(
            {rank: _counts(state, head) for rank, state in states.items()}, head, standing.names
        ):
            return finding
        if cut := [rank for rank, state in states.items() if head not in state.area.exts]:
            text = (
                f"The alltoallv in slot {head} never finished. Its counts are missing or cut off "
                "for "
                f"{standing.names(cut)}, so a mismatch cannot be told from a stalled link"
            )
            return error(
                Code.INSUFFICIENT_EVIDENCE,
                text,
                slot=head,
                ranks=cut,
                advice="Dump the areas from memory: log lines are too short for wide HcclMsgExts.",
            )
    turn = min(state.finished[head] for state in states.values()) + 1
    finding = causes.transport_stall(states, head, call.name, turn, names=standing.names)
    certain = standing.first_launch and (standing.exact or first.area.size)
    if turn == 1 and not certain and not any(state.commit[head] for state in states.values()):
        _with_caveat(
            finding, "It may also be that no rank committed it: the counters look the same"
        )
    return finding


def _held_by_sync(standing: Standing) -> Finding | None:
    """Return a finding if the head waits behind an inter-group sync: an error only if proven."""
    head, held, proven = standing.head, {}, False
    for rank, state in standing.behind.items():
        before = state.area.message(head - 1)
        if before and before.type == GROUP_SYNC and not state.finished[head]:
            stuck = state.commit[head] == standing.turns(state, head) == 1
            if stuck or state.commit[head]:
                held[rank], proven = before, proven or stuck
    if not held:
        return None
    sync = held[min(held)]
    text = (
        f"On {standing.names(held)}, slot {head} {'waits' if proven else 'may be waiting'} "
        f"behind the sync on handle {sync.dep_handle} of group {sync.dep_group}"
    )
    return Finding(
        Code.SYNC_STALL,
        Severity.ERROR if proven else Severity.NOTE,
        text,
        slot=head - 1,
        ranks=sorted(held),
    )


def head_findings(standing: Standing) -> list[Finding]:
    """Return findings on why the head slot is stuck, or [] if no launch is under way."""
    if standing.ahead:
        return [_some_ahead(standing)]
    head, states = standing.head, standing.behind
    started = [rank for rank, state in states.items() if standing.has_started(state)]
    # Some ranks in a one-turn call at slot 0 leave no trace but their commit statistics.
    if 0 < len(started) < len(states) and (standing.under_way or standing.exact):
        return _not_started(standing, started)
    finding = _all_started(standing) if len(started) == len(states) else None
    if finding and finding.code.has(Trait.MISMATCH):
        return [finding]
    if not standing.under_way:
        return []
    if finding:
        sync = _held_by_sync(standing)
        return (
            [sync] if sync and sync.severity == Severity.ERROR else [finding, *filter(None, [sync])]
        )
    if holding := [rank for rank, state in states.items() if state.collective(head)]:
        finding = _uncommitted(standing, holding, [])
        finding.ranks = list(states)
        return [_with_caveat(finding, _IN_COMPUTE)]
    return [_with_caveat(causes.missing_finalize(states, head, names=standing.names), _IN_COMPUTE)]


def add_evidence(finding: Finding, standing: Standing) -> None:
    """Point the finding at the faulty rank's slot, and add the ranks' counters as evidence."""
    slot = finding.slot or 0
    rank = next((rank for rank in finding.ranks if rank in standing.ranks), min(standing.ranks))
    area = standing.ranks[rank].area
    if finding.code == Code.ALLTOALLV_MISMATCH and slot in area.exts:
        finding.at(area.exts[slot][1])
    elif finding.code in (Code.MISSING_COMMIT, Code.TRANSPORT_STALL):
        finding.at(
            area.counter_place(
                "commit" if finding.code == Code.MISSING_COMMIT else "finished", slot
            )
        )
    else:
        finding.at(area.message_place(slot))
    alike: dict[str, list[int]] = defaultdict(list)
    for rank, state in standing.ranks.items():
        alike[_describe(standing, rank, state, slot)].append(rank)
    finding.evidence = [f"{standing.names(ranks)}: {text}" for text, ranks in alike.items()][:6]


def _describe(standing: Standing, rank: int, state: QueueState, slot: int) -> str:
    if rank in standing.ahead:
        return "has finalized this launch"
    msg = state.collective(slot)
    if msg is None:
        return f"no collective in slot {slot}"
    commit = str(state.commit[slot])
    if slot == standing.head and not state.commit[slot] and standing.has_started(state):
        commit += " (zeroed for the last turn)"
    size = "" if msg.type == ALLTOALLV else f"{msg.count} "
    return (
        f"{msg.name} of {size}{msg.shown('dtype')}, repeat {msg.repeat}; commit {commit}, "
        f"finished {state.finished[slot]}"
    )
