"""`kind: "hccl"`: every rank's cores, client and server in one process."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, warning
from ccutool.rules.causes import doubtfulness
from ccutool.sim.cores.core import Core, Synchronising
from ccutool.sim.cores.window_calls import AwaitWord
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.ordering import track
from ccutool.sim.engine.result import FinalArea, Simulation, conclude
from ccutool.sim.engine.run import Run
from ccutool.sim.engine.scheduler import Reason
from ccutool.sim.hccl.calls import QueueCall
from ccutool.sim.hccl.communicator import Communicator
from ccutool.sim.hccl.plan import Plan
from ccutool.sim.hccl.port import Port
from ccutool.sim.hccl.preflight import check_plan
from ccutool.sim.hccl.rank_kernel import RankKernel
from ccutool.sim.hccl.server import Server
from ccutool.sim.hccl.stalls import Servers, stall_causes
from ccutool.sim.hccl.windows import Windows, uses_windows
from ccutool.sim.memory.buffers import Options
from ccutool.sim.memory.guarded import Memory

_MOST_TRACKED = 2048  # with windows, each actor's clock has an entry for every other of any rank

Blocked = list[tuple[Actor, Reason]]


class HcclScenario:
    """A parsed and checked `hccl` scenario, which can be run with any seed."""

    def __init__(self, values: Mapping[str, Any], options: Options) -> None:
        self.options = options
        self.plan = Plan(values, options)
        check_plan(self.plan)
        self._windows, self._across_ranks = Windows(self.plan), uses_windows(self.plan)

    def _track(self, run: Run, ranks: list[RankKernel]) -> None:
        if not self._across_ranks:
            for rank in ranks:
                track(rank.actors if rank.needs_order else [])
        elif len(everyone := [actor for rank in ranks for actor in rank.actors]) <= _MOST_TRACKED:
            track(everyone)
        else:
            text = (
                f"Races are not checked: with windows that takes at most {_MOST_TRACKED:,} cores "
                f"and servers, and there are {len(everyone):,}"
            )
            run.note(Code.NOT_CHECKED, Actor(""), text)

    def _connect(self, run: Run, ranks: list[RankKernel], memories: list[Memory]) -> list[Servers]:
        plan, groups, mover = self.plan, [], None
        if plan.buffers.with_data:
            from ccutool.sim.hccl.transfer import transfer

            mover = partial(transfer, run)
        for index, (name, parts) in enumerate(plan.groups.items()):
            faults = [fault for fault in plan.faults if fault.group == index]
            for number, members in enumerate(parts):
                label = None
                if plan.has_groups:
                    label = name if len(parts) == 1 else f"{name}.{number}"
                ports = [Port(rank, members, memories[rank], faults) for rank in members]
                communicator = Communicator(run, label, ports, mover, self._across_ranks)
                for port in ports:
                    rank = ranks[port.rank]
                    rank.servers[index] = Server(run, port, communicator, rank.queues(index))
                groups.append({port.own: ranks[port.rank].servers[index] for port in ports})
        return groups

    def run(self, seed: int | None) -> Simulation:
        plan, run = self.plan, Run(self.options.file, seed, self.options.trace)
        if refusal := plan.topology.refusal:
            run.error(Code.LAUNCH_LIMIT, Actor(""), refusal)
            return conclude(run, [])
        memories = plan.buffers.memories()
        ranks = [
            RankKernel(run, plan, number, memory, self._windows)
            for number, memory in enumerate(memories)
        ]
        # A kernel that only uses windows has no server to finalize.
        only_windows = self._across_ranks and not any(rank.uses(QueueCall) for rank in ranks)
        groups = [] if only_windows else self._connect(run, ranks, memories)
        self._track(run, ranks)
        for rank in ranks:
            rank.peers = ranks
            rank.start()
        blocked = _without_idle_readers(run.scheduler.run())
        result = conclude(
            run, blocked, _causes(run, self._windows, ranks, groups, blocked) if blocked else []
        )
        _lead_with_early_finalize(result, ranks)
        servers = [server for group in groups for server in group.values()]
        result.findings += self._unused_faults(servers)
        result.areas = [
            FinalArea(s.communicator.name, s.port.own, len(s.port.members), s.port.image)
            for s in servers
        ]
        result.read_arrays = lambda: plan.buffers.arrays(memories, by_rank=True)
        return result

    def _unused_faults(self, servers: list[Server]) -> list[Finding]:
        fired = {fault for server in servers for fault in server.port.fired}
        return [
            warning(
                Code.UNUSED_FAULT,
                f"The {fault.name} fault had no effect: slot {fault.slot} of launch "
                f"{fault.launch} was not reached",
                slot=fault.slot,
                file=self.options.file,
            )
            for fault in self.plan.faults
            if fault not in fired
        ]


def _lead_with_early_finalize(result: Simulation, ranks: list[RankKernel]) -> None:
    """If a finalize zeroed a blocked wait's counter, put that first and mark its consequences."""
    if any(rank.waits_on_zeroed_counter for rank in ranks):
        result.findings.sort(key=lambda finding: finding.code != Code.WAIT_AFTER_FINALIZE)
        for finding in result.findings:
            finding.consequence |= finding.code == Code.BLOCKED or finding.slot is not None


def _causes(
    run: Run, windows: Windows, ranks: list[RankKernel], groups: list[Servers], blocked: Blocked
) -> list[Finding]:
    """Return a deadlock's causes: cores blocked on each other first, then queue stalls."""
    held = {number for number, rank in enumerate(ranks) if rank.held_by_queue}
    in_sync = [
        (actor, reason) for actor, reason in blocked if isinstance(actor.call, Synchronising)
    ]
    stuck_ranks = {actor.rank for actor, _ in blocked if isinstance(actor, Core)}
    roots = windows.causes([actor for actor, _ in in_sync], stuck_ranks, run.file)
    if not roots:
        # An await only follows from a peer that the queue holds up.
        free = [
            (a, reason)
            for a, reason in in_sync
            if a.rank not in held and not (held and isinstance(a.call, AwaitWord))
        ]
        roots = run.blocked_findings(
            sorted(free, key=lambda item: isinstance(item[0].call, AwaitWord))
        )
    queue = [finding for group in groups for finding in stall_causes(group, run.file)]
    queue.sort(key=lambda finding: doubtfulness(finding.code))
    for finding in queue:
        knock_on = (
            finding.code in (Code.SYNC_STALL, Code.MISSING_FINALIZE)
            and finding.group != queue[0].group
        )
        finding.consequence = bool(roots or (held and knock_on))
    return [*roots, *queue]


def _without_idle_readers(blocked: Blocked) -> Blocked:
    """Drop the readers that only wait for a message from their own blocked kernel."""
    kernels = {actor.rank for actor, _ in blocked if isinstance(actor, Core)}
    return [
        (actor, reason)
        for actor, reason in blocked
        if not (reason.routine and actor.rank in kernels)
    ]
