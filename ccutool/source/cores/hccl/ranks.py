"""One rank's side of one group: which core works, and which client each core's calls go to."""

from ccutool.core.errors import CcuToolError
from ccutool.sim.cores.topology import CoreId
from ccutool.sim.engine.run import Run
from ccutool.sim.hccl.client import Client
from ccutool.sim.hccl.sender import Sender
from ccutool.sim.hccl.server import Server
from ccutool.sim.hccl.working_core import warn_of_two_writers
from ccutool.source.cores.hccl.callers import QueueCore, QueueStep
from ccutool.source.cores.hccl.messages import HcclCaller
from ccutool.source.cores.sources import core_id


class RankQueue:
    """A queue launch begins with a kernel's first queue call, or with that of a new object."""

    def __init__(self, run: Run, server: Server, arch: int) -> None:
        self._run, self._arch = run, arch
        self.server, self.port = server, server.port
        self.port.launch = -1
        self.cores: dict[CoreId, QueueCore] = {}
        self.latest_step: QueueStep | None = None  # of a core that writes
        self._kernel_launch = self._object = 0
        self._clients: dict[tuple[CoreId, int], Client] = {}  # by core and object
        self._writers: dict[int, tuple[CoreId, Client]] = {}  # by block; 0 with a single queue

    @property
    def working_client(self) -> Client | None:
        return next((client for _, client in self._writers.values()), None)

    @property
    def has_blocked_writer(self) -> bool:
        return any(self.cores[core].wait for core, _ in self._writers.values())

    @property
    def is_idle(self) -> bool:
        """Whether its server has ended every launch, and no core is in a call."""
        has_read_all = all(reader.launch > self.port.launch for reader in self.server.readers)
        return has_read_all and not (self.server.current or self.has_blocked_writer)

    def actor(self, core: CoreId) -> QueueCore:
        if core not in self.cores:
            self.cores[core] = QueueCore(str(core), self.port)
            self._run.scheduler.actors.append(self.cores[core])
        return self.cores[core]

    def _begin_launch(self, caller: HcclCaller) -> None:
        for _, client in self._writers.values():
            client.zero_counters()  # a Finalize that did not wait has left them
        if caller.launch != self._kernel_launch:
            self._clients = {}
        self._kernel_launch, self._object, self._writers = caller.launch, caller.object, {}
        self.port.begin_launch(self.port.launch + 1)

    def _new_client(self, core: CoreId, caller: HcclCaller) -> Client:
        block = caller.number if caller.queues else 0
        writes = caller.number < caller.blocks if caller.queues else bool(caller.is_configured)
        if writes and block in self._writers:
            first, _ = self._writers[block]
            if first == core:
                raise CcuToolError(
                    "ccutool does not model a second Hccl object on a group before the first "
                    "one's Finalize"
                )
            warn_of_two_writers(self._run, self.actor(core), caller.number, first)
            writes = False
        is_working = writes and bool(caller.is_configured)
        sender = Sender(self._run, self.port, self._arch, caller.queues, block, writes, is_working)
        client = Client(self._run, sender, False, self.server.blockers, from_source=True)
        if writes:
            self._writers[block] = core, client
        return client

    def client(self, caller: HcclCaller) -> Client:
        if caller.launch != self._kernel_launch or (caller.object > self._object and self.is_idle):
            self._begin_launch(caller)
        core = core_id(caller.kind, caller.number)
        if (core, caller.object) not in self._clients:
            self._clients[core, caller.object] = self._new_client(core, caller)
        return self._clients[core, caller.object]
