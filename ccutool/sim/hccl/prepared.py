"""What a prepare asks of the queue, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass

from ccutool.core.findings import Finding
from ccutool.formats.queue.ext import Ext
from ccutool.formats.queue.message import Message
from ccutool.sim.engine.program import Pointer


@dataclass(frozen=True, eq=False)
class Prepared:
    """A prepare's message, and the arguments that the message does not hold."""

    word: str
    message: Message
    ext: Ext | None
    name: str | None  # of its handle
    commit: bool
    queue: int
    step: int  # 0 unless it is a stepped alltoallv
    is_collective: bool  # False for a batch write
    send: Pointer | None
    recv: Pointer | None
    ignored: Sequence[str]  # arguments that the line gives and the client's call does not have
    oddities: Sequence[Finding]
    skips_own: bool = False  # its tiling has skipLocalRankCopy

    @property
    def named_sides(self) -> dict[str, Pointer]:
        """The pointers among `send` and `recv` that are in a declared buffer."""
        sides = {"send": self.send, "recv": self.recv}
        return {side: at for side, at in sides.items() if at and at.name}

    def turns(self, ranks: int) -> int:
        """Return the number of turns: one for each repeat, times the ranks if it is stepped."""
        return self.message.repeat * (ranks if self.step else 1)
