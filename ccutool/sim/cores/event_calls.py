"""The lines that order one core's pipes: SetFlag, WaitFlag and PipeBarrier."""

from collections.abc import Sequence
from typing import Annotated

from ccutool.core.codes import Code
from ccutool.core.spelling import choose
from ccutool.sim.cores.core import Core, Draining, Piped
from ccutool.sim.cores.registers import PipeEvent
from ccutool.sim.cores.topology import PIPES
from ccutool.sim.engine.ordering import acquire, now, release, unordered
from ccutool.sim.engine.scheduler import Body, Reason, Wait

_LAST_ID = 7


def _pipe_pair(text: str, key: str, scope: object) -> tuple[str, str]:
    source, _, target = text.lower().removeprefix("hardevent::").partition("_")
    return choose(source, "pipe", PIPES[:-1]), choose(target, "pipe", PIPES[:-1])


class EventCall(Piped):
    """A call on the event with this id between two pipes of a core."""

    event: Annotated[Sequence[str], _pipe_pair]
    id: int

    def bit(self, core: Core) -> PipeEvent | None:
        """Return the event; None for a bad id, or if the core lacks a pipe (a no-op call)."""
        if not 0 <= self.id <= _LAST_ID:
            core.error(Code.BAD_ARGUMENT, f"the id is 0-{_LAST_ID}")
        elif all(map(core.id.has_pipe, self.event)):
            return core.device.pipe_events[core.id][self.event[0], self.event[1], self.id]
        return None


class SetFlag(EventCall, word="set_flag"):
    """SetFlag, from one pipe of the core to another."""

    def pipe_name(self) -> str:
        return self.event[0]

    def run(self, core: Core) -> None:
        if not (bit := self.bit(core)):
            return
        if bit.held or unordered(bit.last_wait, core):
            core.warn(
                Code.FLAG_MISUSE, "it can be set again before it is waited for, and it is one bit"
            )
        bit.held = bit.held or (now(core), core.writes.seen_by(self.event[0]))
        release(core)
        core.run.scheduler.fire(bit.changed)


class WaitFlag(EventCall, word="wait_flag"):
    """WaitFlag: wait for a `set_flag` from another pipe of the core."""

    def pipe_name(self) -> str:
        return self.event[1]

    def run(self, core: Core) -> Body:
        if bit := self.bit(core):
            what = f"a set_flag {'_'.join(self.event).upper()} {self.id} of its own core"
            yield Wait(bit.changed, lambda: bit.held, lambda: Reason(what))
            assert bit.held
            (moment, seen), bit.held = bit.held, None
            if moment.actor is not core:
                acquire(core, moment.clock)
            core.writes.pass_on(seen, self.event[1])
            bit.last_wait = now(core)


class PipeBarrier(Draining, word="pipe_barrier"):
    """Wait until all of the core's pipes are idle. Each pipe is already in order here."""

    def run(self, core: Core) -> None:
        """Do nothing: the pipes are drained before any `Draining` call runs."""
