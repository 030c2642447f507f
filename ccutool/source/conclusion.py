"""Turns queues that have stopped into a result: who is blocked and why, and the timeline."""

from collections.abc import Iterable, Sequence

from ccutool.core.findings import Finding
from ccutool.sim.ccu.halt import Halt, OtherStall
from ccutool.sim.ccu.steps import RankProgram
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.result import Simulation
from ccutool.sim.engine.run import Arrow
from ccutool.sim.engine.scheduler import Reason
from ccutool.source.host.queues import StreamQueues
from ccutool.source.host.steps import AtStatement


def _stall(actor: Actor, finding: Finding) -> OtherStall:
    return actor, Reason(str(finding.expected)), finding


def queues_result(
    queues: StreamQueues,
    halt: Halt,
    programs: Sequence[RankProgram],
    busy: Sequence[int],
    host_stalls: Iterable[tuple[Actor, Finding]] = (),
) -> Simulation:
    """Return the verdict and findings. A task that only waits behind another comes last."""
    stalls = [_stall(*each) for each in host_stalls]
    for actor in queues.actors() if halt.is_final else ():
        halt.has_fault |= actor.faulted
        if actor.wait and (finding := actor.tasks[0][0].stall(actor)):
            stalls.append(_stall(actor, finding))
    causes = [stall for stall in stalls if not stall[2].consequence]
    effects = [stall for stall in stalls if stall[2].consequence]
    return halt.result(programs, busy, causes, effects)


def join_tracks(result: Simulation) -> None:
    """Give a stream and its kernels one track of the timeline, in the words of the source."""
    tracks: dict[str, Actor] = {}

    def track(actor: Actor) -> Actor:
        return tracks.setdefault(actor.label, actor)

    spans = []
    for span in sorted(result.spans, key=lambda span: span.end):
        if span.blocked and span.details and isinstance(step := span.actor.line, AtStatement):
            span = span._replace(
                name=f"BLOCKED: {step}", details=span.details | {"call": step.statement.name}
            )
        spans.append(
            span if track(span.actor) is span.actor else span._replace(actor=track(span.actor))
        )
    result.spans = spans
    result.arrows = [
        Arrow(track(a.setter), a.set_at, track(a.waiter), a.taken_at) for a in result.arrows
    ]
