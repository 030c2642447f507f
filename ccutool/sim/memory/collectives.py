"""What each collective gives. A buffer is taken as equal pieces, one for each rank or just one."""

from typing import NamedTuple

REDUCING = ("allreduce", "reduce_scatter", "reduce")
SPLITTING = ("reduce_scatter", "alltoall", "alltoallv", "scatter")  # send has a piece for each rank
_GATHERING = ("allgather", "alltoall", "alltoallv")  # recv has


class PieceOrigin(NamedTuple):
    """Where a piece of a result comes from: one piece of send, reduced over these ranks."""

    senders: range
    piece: int


def origins(collective: str, receiver: int, ranks: int, root: int = 0) -> list[PieceOrigin]:
    """Return the origin of each piece of a rank's result.

    >>> origins("reduce_scatter", 1, 2)
    [PieceOrigin(senders=range(0, 2), piece=1)]
    """
    piece = receiver if collective in SPLITTING else 0
    if collective in REDUCING:
        return [PieceOrigin(range(ranks), piece)]
    senders = range(ranks) if collective in _GATHERING else [root]
    return [PieceOrigin(range(sender, sender + 1), piece) for sender in senders]
