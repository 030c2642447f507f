"""The lines with which cores of different ranks order their accesses to each other's windows."""

from typing import Annotated

from ccutool.core.values import U32, integer
from ccutool.sim.cores.access_calls import OnPeer, TouchesMemory
from ccutool.sim.cores.core import Core, Synchronising
from ccutool.sim.cores.device import DeviceState
from ccutool.sim.cores.signal_words import AwaitedWord, SignalWords
from ccutool.sim.engine.scheduler import Body, Reason, Wait
from ccutool.sim.memory.accesses import BufferName
from ccutool.sim.memory.guarded import in_bounds, touch

_WORD = 4


def _word_value(text: str, key: str, scope: object) -> int:
    """Parse a 32-bit value, and return it as the signed int32 that a workspace holds."""
    return (integer(text, key, -(1 << 31), U32) + (1 << 31) & U32) - (1 << 31)


class OnWord(Synchronising, TouchesMemory):
    """A call on one 32-bit word of a buffer."""

    buffer: BufferName
    offset: int
    value: Annotated[int, _word_value]

    def reach(self, core: Core, owner: DeviceState, offset: int) -> SignalWords | None:
        buffer = owner.memory.buffers[self.buffer]
        if not in_bounds(core.run, core, buffer, offset, _WORD, f"the {self.word}"):
            return None
        return owner.signal_words(self.buffer)


class SignalWord(OnWord, OnPeer, word="signal"):
    """Store a word in a rank's window, after this core's earlier accesses."""

    def run(self, core: Core) -> None:
        owner, offset = self.owner(core), self.offset_from(core.rank or 0)
        if not (owner and (words := self.reach(core, owner, offset))):
            return
        buffer = owner.memory.buffers[self.buffer]
        # As a read: the word is meant to be shared, but a plain write must not race with it.
        touch(core.run, core, buffer, offset, _WORD, writes=False, needs_value=False)
        if buffer.data is not None:
            buffer.data[offset : offset + _WORD] = list(
                (self.value & U32).to_bytes(_WORD, "little")
            )
        words.signal(core, offset, self.value)


class AwaitWord(OnWord, OnPeer, word="await"):
    """Poll a word of this rank's window, or of a peer's."""

    at_least: bool = False

    def awaited(self, own: int, ranks: int) -> AwaitedWord:
        """Return what this line waits for when rank `own` runs it."""
        rank, offset = self.target(own, ranks), self.offset_from(own)
        return AwaitedWord(rank, self.buffer, offset, self.value, self.at_least)

    def run(self, core: Core) -> Body:
        owner, offset = self.owner(core), self.offset_from(core.rank or 0)
        if not (owner and (words := self.reach(core, owner, offset))):
            return
        buffer = owner.memory.buffers[self.buffer]
        word = self.awaited(core.rank or 0, len(core.device.peers))

        def why() -> Reason:
            whose = "" if owner is core.device else f"rank {buffer.rank}'s "
            what = (
                f"{whose}{self.buffer}[{offset}] to be {'at least ' * self.at_least}{self.value} "
                f"(it holds {words.value(offset)})"
            )
            return Reason(what, [f"rank{rank}" for rank in core.device.signallers(word)])

        yield Wait(words.changed, lambda: word.accepts(words.value(offset)), why)
        words.observe(core, offset, word.accepts)
        touch(core.run, core, buffer, offset, _WORD, writes=False, needs_value=False)
