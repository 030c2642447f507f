"""Moves and reduces one turn's real data."""

from ccutool.core.codes import Code
from ccutool.formats import enums
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.run import Run
from ccutool.sim.hccl.footprint import Piece
from ccutool.sim.hccl.moves import Members, has_data, moves
from ccutool.sim.hccl.port import Position
from ccutool.sim.memory import data


def _view(piece: Piece) -> data.Array:
    view: data.Array = piece.buffer.data[piece.start : piece.start + piece.length]
    return view


def can_move(run: Run, stream: Actor, members: Members, position: Position) -> bool:
    """Return whether a turn has data that can be moved. Report a reduction that is impossible."""
    call = members[0][1].message
    if not has_data(members):
        return False
    if call.type in enums.REDUCTIONS and not data.can_reduce(call.dtype, call.op):
        text = f"the data of slot {position.slot} cannot be reduced with that dtype and op"
        run.error(Code.BAD_ARGUMENT, stream, text)
        return False
    return True


def transfer(run: Run, stream: Actor, members: Members, position: Position) -> None:
    if not can_move(run, stream, members, position):
        return
    call, arriving = members[0][1].message, []
    for sources, targets in moves(members, position.turn):
        parts = list(map(_view, sources.values()))
        reduces = call.type in enums.REDUCTIONS
        values = data.reduced(parts, call.dtype, call.op) if reduces else parts[0].copy()
        arriving += [(target, values) for target in targets.values()]
    for target, values in arriving:
        _view(target)[:] = values
