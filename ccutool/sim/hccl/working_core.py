"""Warnings and notes about which core of a rank writes to the queue."""

from ccutool.core.codes import Code
from ccutool.sim.cores.topology import CoreId
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.program import calls_of
from ccutool.sim.engine.run import Run
from ccutool.sim.hccl.calls import Prepare, QueueCall
from ccutool.sim.hccl.plan import Plan, RankPlan
from ccutool.sim.hccl.preflight import callers


def _prepares(rank: RankPlan, core: CoreId, group: int) -> list[Prepare]:
    return [call for call in calls_of(Prepare, rank.programs.get(core, ())) if call.group == group]


def _shape(call: Prepare) -> tuple[int, int, int]:
    return call.prepared.message.type, call.prepared.message.repeat, call.step


def warn_of_two_writers(run: Run, actor: Actor, block: int, working: CoreId) -> None:
    text = (
        f"aic{block} and aiv{block} both have block index {block}, so on a device both write to "
        f"the queue; here only {working} does"
    )
    run.warn(Code.WORKING_CORE, actor, text)


def check_working_core(run: Run, plan: Plan, number: int, group: int, cores: list[CoreId]) -> None:
    rank = plan.ranks[number]
    if rank.lone or plan.queues or not cores:
        return
    actor, (working, *others) = Actor("", number), cores
    if group not in plan.working_cores:
        if sum(core.number == 0 for core in callers(rank, group, QueueCall)) > 1:
            warn_of_two_writers(run, actor, 0, working)
        elif working.number:
            text = (
                f"{working} makes the calls, so the kernel must configure it as the working core: "
                f'say working_core = "{working}"'
            )
            run.note(Code.WORKING_CORE, actor, text)
    written = _prepares(rank, working, group)
    for core in others:
        own = _prepares(rank, core, group)
        if len(own) > len(written) or any(
            _shape(a) != _shape(b) for a, b in zip(own, written, strict=False)
        ):
            text = (
                f"{core} prepares other calls than {working}, the working core: only those of "
                f"{working} are sent"
            )
            run.warn(Code.WORKING_CORE, actor, text)
            return
