"""A kernel's cores as actors of `sim/hccl`, and their findings at C++ lines."""

from collections.abc import Hashable
from dataclasses import dataclass

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, MissingEdge
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.run import Run
from ccutool.sim.hccl.client import Handle
from ccutool.sim.hccl.port import Port
from ccutool.source.host.steps import HostStep


@dataclass(slots=True, eq=False, kw_only=True)
class QueueStep(HostStep):
    """One execution of a queue call."""

    call_number: int = 0  # under which the runtime keeps the core's clock


class QueueCore(Actor):
    """A core that makes queue calls. It has no clock here: the runtime finds its races."""

    def __init__(self, name: str, port: Port) -> None:
        super().__init__(name, port.rank)
        self.port = port
        self.returned: object = None  # by its latest Query or Iterate
        self.queried: dict[int, Handle] = {}  # by number


class QueueRun(Run):
    """One schedule's run of the queues."""

    def __init__(self) -> None:
        super().__init__(None, None, False)

    def value(self, actor: Actor, value: object) -> None:
        assert isinstance(actor, QueueCore)
        actor.returned = value

    def add(self, key: Hashable, finding: Finding, actor: Actor) -> None:
        """Add a finding, with one for each stack of calls."""
        if finding.code == Code.NOT_CHECKED:  # an address in no buffer, which is an error here
            return
        if finding.code == Code.WORKING_CORE:
            finding.advice = (
                "Name one kind of core in Hccl's HcclServerConfig, or call it from one."
            )
        finding.places = finding.places or []
        finalize = actor.port.zeroed if isinstance(actor, QueueCore) else None
        if finding.code == Code.WAIT_AFTER_FINALIZE and finalize:
            assert isinstance(finalize.line, QueueStep)
            finding.places += finalize.line.places(None)
            waits = self.side(actor, actor.line, str(actor.line))
            finalizes = self.side(finalize.actor, finalize.line, str(finalize.line))
            finding.edge = MissingEdge(waits, finalizes, "a barrier")
        super().add(tuple(finding.places) or key, finding, actor)
