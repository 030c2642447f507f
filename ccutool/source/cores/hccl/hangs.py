"""Why one schedule's queues have stopped, in the words that `simulate` and `diagnose` use."""

from collections.abc import Iterator, Sequence

from ccutool.core.codes import Code, Trait
from ccutool.core.findings import Finding, MissingEdge, Side
from ccutool.core.wording import numbered
from ccutool.rules.causes import doubtfulness
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.scheduler import Reason
from ccutool.sim.hccl.stalls import stall_causes
from ccutool.source.cores.deadlocks import Stall
from ccutool.source.cores.hccl.callers import QueueStep
from ccutool.source.cores.hccl.groups import GroupQueues
from ccutool.source.cores.hccl.ranks import RankQueue
from ccutool.source.cores.hccl.schedule import ScheduleQueues
from ccutool.source.cores.messages import CoreWaiting, WaitKind
from ccutool.source.cores.sources import core_id


def _step_in_slot(rank: RankQueue, slot: int | None) -> QueueStep | None:
    sent = rank.port.sent.get((0, slot or 0))
    return sent.line if sent and isinstance(sent.line, QueueStep) else None


def _place_omission(finding: Finding, group: GroupQueues) -> None:
    """Give a call that was never made the nearest lines: a peer's own, or the call before it."""
    number = finding.ranks[0]
    rank = group.ranks[number]
    own = _step_in_slot(rank, finding.slot)
    if own and own.statement.name == "InterHcclGroupSync":
        finding.evidence.append(f"rank {number} has {own} in that slot")
        finding.advice = "A sync takes a slot, so every rank must make it, or none."
    peers = group.ranks if finding.code == Code.MISSING_MESSAGE else []
    for peer in (each for each in peers if each.port.rank not in finding.ranks):
        if step := _step_in_slot(peer, finding.slot):
            step.locate(finding, None)
            finding.evidence.append(f"rank {peer.port.rank} sent it with {step}")
            return
    if latest := rank.latest_step:
        latest.locate(finding, None)
        finding.evidence.append(f"the latest call of rank {number}'s working core is {latest}")
    elif waiting := [core for core in rank.cores.values() if core.wait and core.line]:
        assert waiting[0].line is not None
        waiting[0].line.locate(finding, None)
        finding.message += (
            f". Rank {number}'s working core has made no call, and those of {waiting[0].name} "
            "reach no server"
        )
        finding.advice = "Make every prepare and Commit on the working core too."


def _causes(queues: ScheduleQueues) -> Iterator[Finding]:
    for group in queues.groups.values():
        for finding in () if group.is_idle else stall_causes(group.servers, None):
            if not finding.places:
                _place_omission(finding, group)
            yield finding


def _held_ranks(queues: ScheduleQueues, waiting: Sequence[CoreWaiting]) -> set[int]:
    """Return the ranks whose cores wait for one another only because some wait for the queue."""
    in_calls = {core.at.rank for core in waiting if core.kind in (WaitKind.QUEUE, WaitKind.QUERY)}
    ranks = (group.ranks[rank] for group in queues.groups.values() for rank in in_calls)
    return {
        rank.port.rank
        for rank in ranks
        if rank.has_blocked_writer or (rank.server.current and not rank.server.uncommitted)
    }


def reason_of(queues: ScheduleQueues, core: CoreWaiting) -> Reason | None:
    """Return what a core in a queue call waits for."""
    rank = queues.groups[core.words[0]].ranks[core.at.rank]
    wait = rank.actor(core_id(core.at.kind, core.at.number)).wait
    return wait.reason() if wait else None


def _edge(cause: Finding, stalls: list[Stall]) -> MissingEdge:
    """Return the edge from the ranks at fault to the first cores that they hold up."""
    does = f"has {cause.found}" if cause.found else "does not make that call"
    at_fault = Side(numbered("rank", cause.ranks), does, next(iter(cause.places or ()), None))
    held = (stall.edge.target for _, stall in stalls if stall.edge)
    waiting = next(held, Side("the servers", "cannot finish the call"))
    name = str(cause.expected or "the same call on every rank")
    if cause.code.has(Trait.MISMATCH):
        name = f"the others' {cause.code.removesuffix('-mismatch')}, {name}"
    return MissingEdge(at_fault, waiting, name)


def with_queue_causes(
    queues: ScheduleQueues, waiting: Sequence[CoreWaiting], stalls: list[Stall]
) -> list[Stall]:
    """Add the servers' stalls to the cores'. Whichever only follow from the others are marked."""
    causes = sorted(_causes(queues), key=lambda finding: doubtfulness(finding.code))
    if not causes:
        return stalls
    held = _held_ranks(queues, waiting)
    # A poll may well wait for a peer that the queue holds up.
    polling = {core.at.rank for core in waiting if held and core.kind == WaitKind.POLL}
    for _, finding in stalls:
        finding.consequence |= set(finding.ranks) <= held | polling
    has_root = any(not finding.consequence for _, finding in stalls)
    for finding in causes:
        is_knock_on = finding.group != causes[0].group and finding.code in (
            Code.SYNC_STALL,
            Code.MISSING_FINALIZE,
        )
        finding.consequence = has_root or is_knock_on
        finding.edge = _edge(finding, stalls)
    servers = [(Actor("server", rank), finding) for finding in causes for rank in finding.ranks]
    return [*servers, *stalls]
