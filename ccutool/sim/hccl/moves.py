"""Which bytes one turn of a collective moves, and where to."""

from collections.abc import Sequence
from typing import NamedTuple

from ccutool.formats import enums
from ccutool.sim.hccl.footprint import Piece, peers, piece
from ccutool.sim.hccl.port import Port, Work
from ccutool.sim.memory.collectives import PieceOrigin, origins

# A group's ranks in order, each with its call.
Members = Sequence[tuple[Port, Work]]


class Move(NamedTuple):
    """Sources that are reduced in order, and the targets that get the result. Both are by rank."""

    sources: dict[int, Piece]
    targets: dict[int, Piece]


def has_data(members: Members) -> bool:
    """Return whether every rank's buffers are known, and hold what its call needs."""
    return all(len(work.sent.tracked) == 2 for _, work in members)


def moves(members: Members, turn: int) -> list[Move]:
    """Return a turn's moves. All must be read before any is written: a call may work in place."""
    found: dict[PieceOrigin, Move] = {}
    for own, (port, work) in enumerate(members):
        repeat, heard = peers(port, work, "recv", turn)
        call, pieces = work.sent.call, origins(work.message.name, own, len(members))
        skips_own = (
            call and call.skips_own and work.message.type in (enums.ALLGATHER, enums.ALLTOALL)
        )
        for peer in heard:
            if skips_own and peer == own:
                continue
            origin = pieces[peer]
            if origin not in found:
                sources = {
                    r: piece(*members[r], "send", origin.piece, repeat) for r in origin.senders
                }
                found[origin] = Move(sources, {})
            found[origin].targets[own] = piece(port, work, "recv", peer, repeat)
    return list(found.values())
