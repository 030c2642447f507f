"""Starts a rank's cores and servers, and says what holds them up in a deadlock."""

from ccutool.sim.cores.signal_words import AwaitedWord
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.run import Run
from ccutool.sim.hccl.calls import Iterate, QueueCall, WaitTurn
from ccutool.sim.hccl.plan import Plan
from ccutool.sim.hccl.preflight import callers, issuers
from ccutool.sim.hccl.rank import QueueSetup, Rank
from ccutool.sim.hccl.windows import Windows
from ccutool.sim.hccl.working_core import check_working_core
from ccutool.sim.memory.guarded import Memory


class RankKernel(Rank):
    """A rank that runs its part of a plan."""

    def __init__(self, run: Run, plan: Plan, number: int, memory: Memory, windows: Windows) -> None:
        own = plan.ranks[number]
        setup = QueueSetup(
            plan.queues, plan.debug, {group: issuers(plan, own, group) for group in own.groups}
        )
        super().__init__(run, plan.topology, own.programs, memory, number, own.lone, setup)
        self._plan, self._number, self._windows = plan, number, windows

    @property
    def actors(self) -> list[Actor]:
        return [*super().actors, *(server.stream for server in self.servers.values())]

    @property
    def needs_order(self) -> bool:
        own = self._plan.ranks[self._number]
        several_wait = len(self.cores) > 1 and any(
            core not in cores[:1]
            for group, cores in self.setup.issuers.items()
            for kind in (WaitTurn, Iterate)
            for core in callers(own, group, kind)
        )
        return (
            super().needs_order
            or several_wait
            or bool(self._plan.buffers.specs and len(self.servers) > 1)
        )

    def signallers(self, word: AwaitedWord) -> list[int]:
        return self._windows.signallers(word)

    def start(self) -> None:
        for group, cores in self.setup.issuers.items():
            check_working_core(self.run, self._plan, self._number, group, cores)
        super().start()
        for server in self.servers.values():
            server.siblings = {group: other.port for group, other in self.servers.items()}
            server.start()

    @property
    def held_by_queue(self) -> bool:
        """True if cores at a barrier here are only waiting for a core blocked on the queue."""
        waiting = {
            id_
            for id_, core in self.cores.items()
            if core.wait and isinstance(core.call, QueueCall)
        }
        writers = {cores[0] for cores in self.setup.issuers.values() if cores}
        in_turn = any(server.current and not server.uncommitted for server in self.servers.values())
        return bool(waiting & writers or (waiting and in_turn))

    @property
    def waits_on_zeroed_counter(self) -> bool:
        stuck = [core.call for core in self.cores.values() if core.wait]
        return any(
            isinstance(call, WaitTurn | Iterate) and self.servers[call.group].port.zeroed
            for call in stuck
        )
