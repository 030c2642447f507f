"""What the `read` and `write` lines share, in `memory` scenarios and on cores."""

from dataclasses import KW_ONLY
from typing import Annotated

from ccutool.formats.enums import ELEMENT_BYTES
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.calls import Call, within
from ccutool.sim.engine.program import Pointer
from ccutool.sim.engine.run import Run
from ccutool.sim.memory.buffers import sized_dtype
from ccutool.sim.memory.guarded import Buffer, in_bounds, touch
from ccutool.sim.memory.races import PLAIN, AccessOrdering

SizedDtype = Annotated[int, lambda text, key, scope: sized_dtype(text)]
BufferName = Annotated[str, lambda text, key, scope: scope.buffers.name(text, key)]
BufferPointer = Annotated[Pointer, lambda text, key, scope: scope.buffers.pointer(text, key)]


class RangeCall(Call):
    """The base of the lines that read or write a range of a buffer."""

    buffer: BufferName
    offset: int
    length: int
    _: KW_ONLY
    dtype: SizedDtype | None = None
    align: Annotated[int, within(1)] = 1

    writes = False

    def perform(
        self,
        run: Run,
        actor: Actor,
        buffer: Buffer,
        start: int,
        hint: str = "",
        ordering: AccessOrdering = PLAIN,
    ) -> int | None:
        """Check and make the access. Gives its length in bytes, or None if it was refused."""
        return access(
            run,
            actor,
            buffer,
            start,
            self.length,
            self.writes,
            self.dtype,
            self.align,
            hint,
            ordering,
        )


def access(
    run: Run,
    actor: Actor,
    buffer: Buffer,
    start: int,
    count: int,
    writes: bool,
    dtype: int | None,
    align: int = 1,
    hint: str = "",
    ordering: AccessOrdering = PLAIN,
) -> int | None:
    """Check and record an access. Return its length in bytes, or None if it was refused.

    `count` is in bytes, or in elements if there is a dtype.
    """
    length = count * (1 if dtype is None else ELEMENT_BYTES[dtype])
    if not hint and 0 <= start + count <= buffer.size < start + length:
        hint = f"{count} bytes would fit: elements and bytes may be confused"
    length += -length % align
    if not in_bounds(run, actor, buffer, start, length, "a write" if writes else "a read", hint):
        return None
    touch(run, actor, buffer, start, length, writes, ordering=ordering)
    return length
