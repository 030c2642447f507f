"""Which bytes of its buffers each turn of a collective reads and writes."""

import operator
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from ccutool.core.codes import Code
from ccutool.core.wording import counted
from ccutool.formats import enums
from ccutool.formats.enums import ELEMENT_BYTES
from ccutool.formats.queue.ext import Ext
from ccutool.formats.queue.message import Message
from ccutool.rules.checks import receive_overlap
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.ordering import Moment
from ccutool.sim.engine.run import Run
from ccutool.sim.hccl.port import Port, Work
from ccutool.sim.hccl.prepared import Prepared
from ccutool.sim.memory.guarded import Buffer, in_bounds, touch
from ccutool.sim.memory.races import Turn

_STRIDED = {
    "send": (enums.REDUCE_SCATTER, enums.ALLTOALL),
    "recv": (enums.ALLGATHER, enums.ALLTOALL),
}


class Piece(NamedTuple):
    """The bytes of a buffer that one turn sends to one peer, or receives from it."""

    buffer: Buffer
    start: int
    length: int


def _stride(msg: Message) -> int:
    return msg.stride or msg.count * (1 if msg.type == enums.ALLTOALL else msg.repeat)


def _elements(msg: Message, ext: Ext | None, side: str, peer: int) -> tuple[int, int]:
    """The offset and count, in the first turn, of what goes to or comes from a peer."""
    if ext:
        counts, offsets = ext.arrays[:2] if side == "send" else ext.arrays[2:]
        return offsets[peer], counts[peer]
    return (peer * _stride(msg) if msg.type in _STRIDED[side] else 0), msg.count


def piece(port: Port, work: Work, side: str, peer: int, repeat: int) -> Piece:
    at, size = getattr(work.sent.call, side), ELEMENT_BYTES[work.message.dtype]
    offset, count = _elements(work.message, work.ext, side, peer)
    return Piece(
        port.memory.buffers[at.name], at.offset + (offset + repeat * count) * size, count * size
    )


def peers(port: Port, work: Work, side: str, turn: int) -> tuple[int, range]:
    """The repeat that a turn belongs to, and the peers that it has a piece for."""
    size = len(port.members)
    if work.stepped:
        repeat, step = divmod(turn - 1, size)
        peer = (port.own + (step if side == "send" else -step)) % size
        return repeat, range(peer, peer + 1)
    return turn - 1, range(size if work.ext or work.message.type in _STRIDED[side] else 1)


def _addresses(call: Prepared, side: str, peers: Iterable[int]) -> list[tuple[int, int]]:
    """Return the address ranges that all the call's turns cover for these peers."""
    msg, element = call.message, ELEMENT_BYTES[call.message.dtype]
    spans = {_elements(msg, call.ext, side, peer) for peer in peers}
    base = getattr(msg, side)
    return sorted(
        (base + at * element, base + (at + count * msg.repeat) * element)
        for at, count in spans
        if count
    )


def _first_overlap(
    first: list[tuple[int, int]], second: list[tuple[int, int]]
) -> tuple[int, int] | None:
    """The first stretch that two sorted lists of ranges both cover."""
    left, right = deque(first), deque(second)
    while left and right:
        start, end = max(left[0][0], right[0][0]), min(left[0][1], right[0][1])
        if start < end:
            return start, end
        (left if left[0][1] <= right[0][1] else right).popleft()
    return None


def _is_in_place(msg: Message, own: int) -> bool:
    """True for the in-place forms of allreduce, allgather and reduce_scatter."""
    own_block = own * _stride(msg) * ELEMENT_BYTES[msg.dtype]
    distances = {enums.ALLREDUCE: 0, enums.ALLGATHER: own_block, enums.REDUCE_SCATTER: -own_block}
    return distances.get(msg.type) == msg.send - msg.recv


def _check_send_and_recv(run: Run, actor: Actor, port: Port, call: Prepared) -> None:
    msg, size = call.message, len(port.members)
    if not (msg.send and msg.recv) or len({at and at.name for at in (call.send, call.recv)}) > 1:
        return
    reach = (size * _stride(msg) + msg.count * msg.repeat) * ELEMENT_BYTES[msg.dtype]
    if (abs(msg.send - msg.recv) >= reach and not call.ext) or _is_in_place(msg, port.own):
        return
    if shared := _first_overlap(
        _addresses(call, "send", range(size)), _addresses(call, "recv", range(size))
    ):
        text = f"its send and receive ranges overlap, from byte {shared[0] - msg.send} of send"
        run.warn(Code.SEND_RECV_OVERLAP, actor, text)


def receive_clash(port: Port, work: Work, commit: Moment, start: int, end: int) -> str | None:
    """Describe an earlier collective that also receives into these bytes, or return None."""
    call, everyone = work.sent.call, range(len(port.members))
    assert call and call.recv
    base = call.message.recv - call.recv.offset
    for slot in reversed(range(work.slot)):
        sent = port.sent[0, slot]
        if not ((earlier := sent.call) and earlier.recv and sent.line and "recv" in sent.tracked):
            continue
        theirs = _addresses(earlier, "recv", everyone)
        was_awaited = bool(sent.finishes) and all(map(operator.le, sent.finishes[-1], commit.clock))
        reused = was_awaited and earlier.message.recv == call.message.recv
        if not reused and _first_overlap(theirs, [(base + start, base + end)]):
            return (
                f"its receive range ({_describe_recv(call)}) overlaps that of the {earlier.word} "
                f"from line {sent.line.number} ({_describe_recv(earlier)}), so one of those is "
                f"wrong"
            )
    return None


def _describe_recv(call: Prepared) -> str:
    strided = call.message.type in _STRIDED["recv"]
    return f"offset {call.recv and call.recv.offset}" + (
        f", stride {_stride(call.message)}" if strided else ""
    )


def check_call(run: Run, actor: Actor, port: Port, call: Prepared) -> list[str]:
    """Report a call that leaves its buffers or overwrites itself. Gives the sides to track."""
    msg, ext, size = call.message, call.ext, len(port.members)
    if not call.is_collective:
        return []
    named = call.named_sides if msg.dtype in ELEMENT_BYTES else {}
    if port.memory.buffers and len(named) < 2:
        why = (
            "it is not in a declared buffer"
            if msg.dtype in ELEMENT_BYTES
            else "the dtype has no known size"
        )
        unchecked = " or ".join(side for side in ("send", "recv") if side not in named)
        run.note(
            Code.NOT_CHECKED, actor, f"bounds and races are not checked for its {unchecked}: {why}"
        )
    if msg.dtype in ELEMENT_BYTES:
        _check_send_and_recv(run, actor, port, call)
    if not named:
        return []
    element, tracked = ELEMENT_BYTES[msg.dtype], []
    for side, at in named.items():
        spans = [
            _elements(msg, ext, side, peer) for peer in (range(size) if ext else (0, size - 1))
        ]
        first = min((offset for offset, count in spans if count), default=0)
        end = max((offset + count * msg.repeat for offset, count in spans if count), default=0)
        buffer = port.memory.buffers[at.name or ""]
        if in_bounds(
            run,
            actor,
            buffer,
            at.offset + first * element,
            (end - first) * element,
            f"the {side} range",
        ):
            tracked.append(side)
    if ext and (
        overlap := receive_overlap(
            replace(ext, recv_counts=[n * msg.repeat for n in ext.recv_counts])
        )
    ):
        run.error(
            Code.TURN_OVERLAP,
            actor,
            f"over its {counted(msg.repeat, 'turn')}: {overlap.message.lower()}",
            expected=overlap.expected,
            found=overlap.found,
        )
    elif (
        not ext
        and size > 1
        and msg.type in _STRIDED["recv"]
        and _stride(msg) < msg.count * msg.repeat
    ):
        text = (
            f"each rank's turns fill {msg.count * msg.repeat} elements, and the next rank's start "
            f"{_stride(msg)} on"
        )
        run.error(
            Code.TURN_OVERLAP, actor, text, expected=msg.count * msg.repeat, found=_stride(msg)
        )
    return tracked


def touch_turn(run: Run, actor: Actor, port: Port, work: Work, turn: int, about: Turn) -> None:
    for side in work.sent.tracked:
        repeat, others = peers(port, work, side, turn)
        for peer in others:
            buffer, start, length = piece(port, work, side, peer, repeat)
            touch(
                run,
                actor,
                buffer,
                start,
                length,
                side == "recv",
                about,
                needs_value=buffer.data is not None,
            )
