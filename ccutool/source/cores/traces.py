"""What the cores did, for `expect` and for the timeline."""

from functools import cache

from ccutool.core import limits
from ccutool.sim.ccu.accesses import CcuAccess
from ccutool.sim.ccu.stores import RangeAccess
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.run import Span
from ccutool.source.cores import messages
from ccutool.source.cores.messages import CoreKind, CorePipe
from ccutool.source.cores.sources import KernelSources, core_id
from ccutool.source.host.calls import Answer, Caller, answers
from ccutool.source.host.steps import HostStep
from ccutool.source.host.world import HostWorld


class PipeActor(Actor):
    """One pipe of one core, as a track of the timeline."""

    in_timeline = False


def _track_name(step: messages.CoreStep) -> str:
    if step.at.kind == CoreKind.SERVER:
        return "server"
    is_request = (step.at.kind, step.pipe) == (CoreKind.AIV, CorePipe.FIX)
    return f"{core_id(step.at.kind, step.at.number)}.{'cube' if is_request else step.pipe.name}"


class CoreTraces:
    """Receives the runtime's records of accesses and of instructions."""

    def __init__(self, world: HostWorld, sources: KernelSources) -> None:
        self._world, self._sources = world, sources
        self._track = cache(PipeActor)
        self.room = limits.RUN_CORE_STEPS if world.machine.describes else 0

    @answers(messages.CoreFootprint)
    def _footprint(self, call: messages.CoreFootprint, caller: Caller) -> Answer:
        statement, rank = self._sources.statement(call.at.site), call.at.rank
        host = self._world.batches.host_touch(rank, HostStep.of(statement.name, statement.site))
        touch = CcuAccess(host.tick, Actor("", rank), host.step, host.lane_clock, host.launch)
        for start, end in zip(call.bounds[::2], call.bounds[1::2], strict=True):
            if buffer := self._sources.buffer_at(start):
                offsets = start - buffer.address, end - buffer.address
                buffer.note_cores(RangeAccess(touch, bool(call.at.writes), *offsets))
        return None

    @answers(messages.CoreStep)
    def _step(self, call: messages.CoreStep, caller: Caller) -> Answer:
        statement = self._sources.statement(call.at.site)
        track = self._track(_track_name(call), call.at.rank)
        details = {"instruction": None, "at": str(statement.site), "does": statement.name}
        span = Span(
            track, statement.title, call.start, call.start + 1, details | {"launch": call.at.launch}
        )
        self._world.machine.run.spans.append(span)
        self.room -= 1
        return None
