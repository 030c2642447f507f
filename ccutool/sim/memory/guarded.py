"""Guarded global memory. A buffer is only bookkeeping until data is asked for."""

from dataclasses import dataclass, field
from typing import Any

from ccutool.core.codes import Code
from ccutool.core.findings import Record
from ccutool.core.wording import counted
from ccutool.formats.enums import DTYPE, ELEMENT_BYTES
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.ordering import Moment
from ccutool.sim.engine.run import Run
from ccutool.sim.memory.races import PLAIN, Access, AccessOrdering, Turn, races
from ccutool.sim.memory.shadow import Shadow

PAGE = 4096
LARGEST = (1 << 64) - 3 * PAGE
BLOCK = 32
_FIRST_ADDRESS = 0x12C000000000


@dataclass(eq=False)
class Buffer:
    """An allocation: a header page, slack, the user's bytes, and a guard page right after them."""

    name: str
    size: int
    base: int
    dtype: int = DTYPE["uint8"]
    init: Any = None
    rank: int | None = None
    live: bool = True
    shadow: Shadow[Access] = field(default_factory=Shadow)
    data: Any = None  # its bytes as a numpy array, with data on

    @property
    def slack(self) -> int:
        return -self.size % PAGE

    @property
    def mapped(self) -> int:
        return self.size + self.slack + 2 * PAGE

    @property
    def address(self) -> int:
        return self.base + PAGE + self.slack

    @property
    def element(self) -> int:
        return ELEMENT_BYTES[self.dtype]

    def record(self) -> Record:
        layout = {"mapped": self.mapped, "user_offset": PAGE + self.slack, "slack": self.slack}
        return {"name": self.name, "size": self.size, **layout}

    def region(self, offset: int) -> str:
        """What lies at an offset outside the buffer, and what the vendor's simulator does there."""
        if offset >= self.size + PAGE:
            return "far past the guard page, where another mapping may be hit silently"
        if offset >= self.size:
            return "in the guard page"
        if offset >= -self.slack:
            return "in the slack before it"
        return "in its header page" if offset >= -self.slack - PAGE else "far before its header"


class Memory:
    """One device's buffers. Addresses are never reused."""

    def __init__(self) -> None:
        self.buffers: dict[str, Buffer] = {}
        self._next = _FIRST_ADDRESS

    def alloc(self, name: str, size: int, **details: Any) -> Buffer:
        buffer = self.buffers[name] = Buffer(name, size, self._next, **details)
        self._next += buffer.mapped
        return buffer

    def containing(self, address: int) -> Buffer | None:
        live = (buffer for buffer in self.buffers.values() if buffer.live)
        return next((b for b in live if b.address <= address < b.address + max(b.size, 1)), None)


def in_bounds(
    run: Run, actor: Actor, buffer: Buffer, start: int, length: int, what: str, hint: str = ""
) -> bool:
    """Whether an access may go ahead; if not, the mistake is reported."""
    end = start + length
    access = f"{what} of {counted(length, 'byte')} at offset {start} of {buffer.name}"
    if length < 0:
        run.error(Code.BAD_ARGUMENT, actor, f"{access} has a negative length")
    elif not buffer.live:
        run.error(Code.USE_AFTER_FREE, actor, f"{access}, which is already freed", offset=start)
    elif length and (start < 0 or end > buffer.size):
        outside = start if start < 0 else max(start, buffer.size)
        text = f"{access} ({buffer.size} bytes) lands {buffer.region(outside)}"
        if start >= 0 and not hint and end % BLOCK == 0 and end - buffer.size < BLOCK:
            hint = "the tail was copied as a whole 32-byte block, which a device can hide"
        code = Code.BUFFER_UNDERRUN if start < 0 else Code.BUFFER_OVERRUN
        run.error(
            code,
            actor,
            text + (f"; {hint}" if hint else ""),
            offset=start,
            expected=f"[0:{buffer.size}]",
            found=f"[{start}:{end}]",
        )
    else:
        return True
    return False


def touch(
    run: Run,
    actor: Actor,
    buffer: Buffer,
    start: int,
    length: int,
    writes: bool,
    turn: Turn | None = None,
    needs_value: bool = True,
    ordering: AccessOrdering = PLAIN,
) -> None:
    """Note an access that is in bounds, and report what it races with."""
    if not length:
        return
    moment = Moment(actor, ordering.clock or actor.clock, actor.line)
    access = Access(moment, writes, start, start + length, turn, ordering.on_pipe, ordering.sharing)
    rivals, unwritten = buffer.shadow.record(access)
    only_by_pipe = [
        rival
        for rival in rivals
        if rival.moment.actor is not actor and rival.moment.precedes(actor.clock)
    ]
    for rival in only_by_pipe:
        text = (
            f"{rival.describe(buffer.name)}, and the flag that orders this access after it is set "
            f"on another pipe"
        )
        run.warn(Code.FLAG_ON_OTHER_PIPE, actor, text, key=buffer.name, offset=rival.start)
    for race in races(access, [rival for rival in rivals if rival not in only_by_pipe]):
        is_remote = {race.first.moment.actor.rank, race.second.moment.actor.rank} - {
            None,
            buffer.rank,
        }
        name = f"rank {buffer.rank}'s {buffer.name}" if is_remote else buffer.name
        both = [side.describe(name) for side in (race.first, race.second)]
        # A server has no line of its own, so its side is the commit that released the turn.
        second = race.second.turn.commit if race.second.turn else race.second.moment
        run.race(
            race.code,
            (race.first.moment, second),
            buffer.name,
            f"{both[0]}, while {both[1]}: {race.edge}",
            max(race.first.start, race.second.start),
        )
    if needs_value and not writes and unwritten is not None and buffer.init is None:
        text = f"{buffer.name} is read at offset {unwritten} before anything wrote there"
        run.warn(Code.UNINITIALISED_READ, actor, text, key=buffer.name, offset=unwritten)
