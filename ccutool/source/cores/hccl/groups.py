"""One group's servers, and its turns as orders for the runtime, which moves the data."""

from collections.abc import Callable, Iterator, Mapping

from ccutool.core.errors import CcuToolError
from ccutool.formats.queue.area_layout import QUEUES
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.program import Line
from ccutool.sim.engine.run import Run
from ccutool.sim.hccl.communicator import Communicator
from ccutool.sim.hccl.moves import Members, moves
from ccutool.sim.hccl.port import Port, Position, Work
from ccutool.sim.hccl.server import Server
from ccutool.sim.hccl.transfer import can_move
from ccutool.sim.memory.guarded import Memory
from ccutool.source.cores.hccl.callers import QueueStep
from ccutool.source.cores.hccl.messages import HcclCaller, TurnAccess, TurnRank
from ccutool.source.cores.hccl.ranks import RankQueue


def _call_number(line: Line | None) -> int:
    assert isinstance(line, QueueStep)
    return line.call_number


def _accesses(members: Members, turn: int) -> Iterator[TurnAccess]:
    found = moves(members, turn)
    for writes in (False, True):
        for parcel, move in enumerate(found):
            for rank, (buffer, start, size) in (move.targets if writes else move.sources).items():
                if size:
                    yield TurnAccess(rank, writes, buffer.address + start, size, parcel)


def queue_count(caller: HcclCaller) -> int:
    """Return how many batch-write queues a rank has."""
    count = caller.queues * caller.blocks
    if count > QUEUES:
        raise CcuToolError(f"queueNum x commBlockNum is {count}, and an area has {QUEUES} queues")
    return count


class GroupQueues:
    """Every rank is in the group. Turns are numbered from 1, in the order in which they end."""

    def __init__(
        self, run: Run, first: HcclCaller, ranks: int, arch: int, on_turn: Callable[[int], None]
    ) -> None:
        self._run, self._on_turn = run, on_turn
        self.layout = first.queues, queue_count(first)
        ports = [Port(rank, tuple(range(ranks)), Memory(), []) for rank in range(ranks)]
        self.communicator = Communicator(run, None, ports, self._add_turn, False)
        queues = list(range(queue_count(first))) or None
        servers = [Server(run, port, self.communicator, queues) for port in ports]
        self.ranks = [RankQueue(run, server, arch) for server in servers]
        self.turns: dict[Position, int] = {}
        # What the runtime is about to ask for, by turn.
        self.turn_ranks: dict[int, list[TurnRank]] = {}
        self.turn_accesses: dict[int, list[TurnAccess]] = {}
        self.other: GroupQueues | None = None
        self._syncs: dict[tuple[int, int], dict[int, int]] = {}  # by rank and launch: slot, handle
        for server in servers:
            server.start()

    @property
    def servers(self) -> dict[int, Server]:
        return {number: rank.server for number, rank in enumerate(self.ranks)}

    @property
    def is_idle(self) -> bool:
        return all(rank.is_idle for rank in self.ranks)

    def note_sync(self, port: Port, slot: int, handle: int) -> None:
        """Keep an InterHcclGroupSync, which later slots follow."""
        self._syncs.setdefault((port.rank, port.launch), {})[slot] = handle

    def _other_groups_turn(self, rank: int, position: Position) -> int:
        """Return the latest turn of the other group that a rank's syncs put before a turn."""
        syncs: Mapping[int, int] = self._syncs.get((rank, position.launch), {})
        client = self.other.ranks[rank].working_client if self.other and syncs else None
        latest = 0
        for slot, number in syncs.items():
            if (
                self.other
                and client
                and slot < position.slot
                and (handle := client.names.get(number))
            ):
                launch = self.other.ranks[rank].port.launch
                latest = max(
                    latest, self.other.turns.get(Position(launch, handle.slot, handle.turns), 0)
                )
        return latest

    def _turn_rank(self, port: Port, work: Work, position: Position) -> TurnRank:
        sent, message = work.sent, work.message
        # A counter that an earlier launch has left can release a turn with no commit.
        commit = next((at.line for total, at in sent.commits if total >= position.turn), sent.line)
        follows = self._other_groups_turn(port.rank, position)
        calls = _call_number(sent.line), _call_number(commit)
        return TurnRank(*calls, position.turn, follows, message.dtype, message.op)

    def _add_turn(self, stream: Actor, members: Members, position: Position) -> None:
        number = self.turns[position] = len(self.turns) + 1
        self.turn_ranks[number] = [self._turn_rank(*member, position) for member in members]
        has_data = can_move(self._run, stream, members, position)
        self.turn_accesses[number] = list(_accesses(members, position.turn)) if has_data else []
        self._on_turn(number)
