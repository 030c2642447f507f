"""Moves and reduces one turn's real data."""

from collections.abc import Sequence

from ccutool.formats import enums
from ccutool.sim.hccl.footprint import peers, piece
from ccutool.sim.hccl.port import Port, Work
from ccutool.sim.memory import data


def _view(port: Port, work: Work, side: str, peer: int, repeat: int) -> data.Array:
    buffer, start, length = piece(port, work, side, peer, repeat)
    view: data.Array = buffer.data[start : start + length]
    return view


def transfer(members: Sequence[tuple[Port, Work]], turn: int) -> bool:
    """Move a turn's data among `members`, in group order. False if it cannot be reduced."""
    call = members[0][1].message
    reduces = call.type in enums.REDUCTIONS
    if reduces and not data.can_reduce(call.dtype, call.op):
        return False
    # Everything is read before anything is written, since a call may work in place.
    arriving: list[tuple[data.Array, data.Array]] = []
    shared: dict[int, data.Array] = {}
    for own, (port, work) in enumerate(members):
        repeat, senders = peers(port, work, "recv", turn)
        for sender in senders:
            same_for_all = call.type in (enums.ALLREDUCE, enums.ALLGATHER)
            if not (same_for_all and sender in shared):
                sources = members if reduces else [members[sender]]
                parts = [_view(*source, "send", own, repeat) for source in sources]
                shared[sender] = (
                    data.reduced(parts, call.dtype, call.op) if reduces else parts[0].copy()
                )
            arriving.append((_view(port, work, "recv", sender, repeat), shared[sender]))
    for target, values in arriving:
        target[:] = values
    return True
