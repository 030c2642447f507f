"""One rank: its cores, and for each group the clients that their queue calls go to."""

from typing import NamedTuple

from ccutool.sim.cores.core import Core
from ccutool.sim.cores.device import Programs
from ccutool.sim.cores.kernel import Kernel
from ccutool.sim.cores.topology import CoreId, Topology
from ccutool.sim.engine.run import Run
from ccutool.sim.hccl.client import Client
from ccutool.sim.hccl.sender import Sender
from ccutool.sim.hccl.server import Server
from ccutool.sim.memory.guarded import Memory


class QueueSetup(NamedTuple):
    """How a rank's cores use the message queue."""

    queues: int  # batch-write queues for each block; 0 for the single-queue layout
    debug: bool
    issuers: dict[int, list[CoreId]]  # by group index, the working core first


class Rank(Kernel):
    """A device with the servers and clients that queue calls act on."""

    def __init__(
        self,
        run: Run,
        topology: Topology,
        programs: Programs,
        memory: Memory,
        number: int,
        lone: bool,
        setup: QueueSetup,
    ) -> None:
        super().__init__(run, topology, programs, memory, number, lone)
        self.setup = setup
        self.servers: dict[int, Server] = {}  # by group index
        self._clients: dict[tuple[int, CoreId], Client] = {}  # of this launch, by group and core

    def queues(self, group: int) -> list[int] | None:
        count, blocks = (
            self.setup.queues,
            [core.number for core in self.setup.issuers[group]] or [0],
        )
        return [block * count + queue for block in blocks for queue in range(count)] or None

    def begin_launch(self) -> None:
        super().begin_launch()
        self._clients = {}
        for server in self.servers.values():
            server.port.begin_launch(self.launch)

    def client(self, core: Core, group: int) -> Client:
        """Return the core's client for this group and launch. Each has its own handles."""
        if (client := self._clients.get((group, core.id))) is None:
            setup, server, cores = self.setup, self.servers[group], self.setup.issuers[group]
            is_working = core.id in cores[:1]
            writes = is_working or bool(setup.queues and core.id in cores)
            sender = Sender(
                self.run,
                server.port,
                self.topology.arch,
                setup.queues,
                core.id.number,
                writes,
                is_working,
            )
            client = self._clients[group, core.id] = Client(
                self.run, sender, setup.debug, server.blockers
            )
        return client
