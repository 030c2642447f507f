"""The lines with which a core reads and writes global memory."""

from dataclasses import KW_ONLY
from typing import Annotated, NamedTuple

from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.formats.enums import ELEMENT_BYTES
from ccutool.sim.cores.core import Core, OnPipe
from ccutool.sim.cores.device import DeviceState
from ccutool.sim.engine.calls import Call, any_number
from ccutool.sim.memory.accesses import BufferName, RangeCall, SizedDtype, access
from ccutool.sim.memory.guarded import Buffer
from ccutool.sim.memory.races import AccessOrdering
from ccutool.sim.memory.shadow import Sharing


class TouchesMemory(Call):
    """A call that accesses global memory, so the run must track ordering."""


class PeerRank(NamedTuple):
    """A `rank=` argument: a rank, or a distance from the caller's own."""

    number: int
    relative: bool


def _peer_rank(text: str, key: str, scope: object) -> PeerRank:
    """Parse a rank, or `self+N`, which wraps round."""
    if text.lower().startswith("self"):
        return PeerRank(any_number(text[len("self") :] or "0", key), True)
    return PeerRank(any_number(text, key), False)


class OnPeer(Call):
    """A call that can reach into another rank's copy of a buffer."""

    _: KW_ONLY
    rank: Annotated[PeerRank, _peer_rank] | None = None
    per_rank: int | None = None

    def target(self, own: int, ranks: int) -> int:
        if self.rank is None:
            return own
        return (own + self.rank.number) % ranks if self.rank.relative else self.rank.number

    def offset_from(self, own: int) -> int:
        return int(vars(self)["offset"]) + (self.per_rank or 0) * own

    def owner(self, core: Core) -> DeviceState | None:
        peers = core.device.peers
        if 0 <= (rank := self.target(core.rank or 0, len(peers))) < len(peers):
            return peers[rank]
        core.error(Code.BAD_ARGUMENT, f"there is no rank {rank}: the last is {len(peers) - 1}")
        return None


def _stored_value(buffer: Buffer, start: int, value: float, dtype: int | None) -> Sharing:
    """Return a key that is equal for stores of the same bytes. Zero is zero in any type."""
    dtype = buffer.dtype if dtype is None else dtype
    return Sharing(value and (value, dtype, start % ELEMENT_BYTES[dtype]), is_repeatable=True)


def _store(
    core: Core, buffer: Buffer, start: int, length: int, value: float, dtype: int | None
) -> None:
    """Store a written value in the buffer's data, sync slots and signal words."""
    if buffer.data is not None:
        from ccutool.sim.memory import data

        try:
            data.store(buffer, start, length, value, dtype)
        except CcuToolError as error:
            core.error(Code.BAD_ARGUMENT, error.cause)
    if not length:
        return
    owner = core.device.peers[buffer.rank or 0]
    for words in (owner.workspaces.get(buffer.name), owner.signal_words(buffer.name)):
        if words:
            words.fill(start, start + length, value, buffer.dtype if dtype is None else dtype)
            core.run.scheduler.fire(words.changed)


class Read(TouchesMemory, OnPipe, OnPeer, RangeCall, word="read"):
    """Read a range of a buffer."""

    _: KW_ONLY
    per_core: int | None = None

    def sharing(self, buffer: Buffer, start: int) -> Sharing | None:
        return None

    def access(self, core: Core) -> tuple[Buffer, int, int | None]:
        """Make the access. Return its buffer, start and length (None if it was refused)."""
        owner = self.owner(core)
        buffer, hint = (owner or core.device).memory.buffers[self.buffer], ""
        start = self.offset_from(core.rank or 0) + (self.per_core or 0) * core.id.number
        if self.per_core is not None and core.id.number >= core.topology.blocks:
            hint = "in a mix kernel the AIV index runs to twice GetBlockNum"
        on_pipe = core.writes.begin(self.pipe) if self.writes else None
        clock = core.writes.as_seen_by(self.pipe, core.clock)
        ordering = AccessOrdering(clock, on_pipe, self.sharing(buffer, start))
        return (
            buffer,
            start,
            self.perform(core.run, core, buffer, start, hint, ordering) if owner else None,
        )

    def run(self, core: Core) -> None:
        self.access(core)


class Write(Read, word="write"):
    """Write a range of a buffer."""

    _: KW_ONLY
    value: float | None = None

    writes = True

    def sharing(self, buffer: Buffer, start: int) -> Sharing | None:
        return None if self.value is None else _stored_value(buffer, start, self.value, self.dtype)

    def run(self, core: Core) -> None:
        buffer, start, length = self.access(core)
        if length is not None and self.value is not None:
            _store(core, buffer, start, length, self.value, self.dtype)


class InitOutput(TouchesMemory, word="init_output"):
    """Fill elements with a value."""

    buffer: BufferName
    count: int
    value: float
    _: KW_ONLY
    dtype: SizedDtype | None = None
    offset: int = 0

    def run(self, core: Core) -> None:
        if core.id.kind == "aic":
            return
        buffer = core.device.memory.buffers[self.buffer]
        count = self.count * (buffer.element if self.dtype is None else 1)
        length = access(core.run, core, buffer, self.offset, count, True, self.dtype)
        if length is not None:
            _store(core, buffer, self.offset, length, self.value, self.dtype)
