"""Finds unordered accesses to one range, whichever of them happened to run first."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ccutool.core.codes import Code
from ccutool.sim.engine.ordering import Clock, Moment
from ccutool.sim.engine.run import actor_names
from ccutool.sim.memory.shadow import Sharing


class Turn(NamedTuple):
    """The turn of a collective on whose behalf a server touches memory."""

    name: str
    commit: Moment
    # Says how its receive range runs into an earlier collective's, within a range of bytes.
    overlap: Callable[[int, int], str | None]


class AccessOrdering(NamedTuple):
    """The pipe ordering and write sharing of a core's access, where it is not a plain one."""

    clock: Clock = ()  # what its pipe knows, where that is less than its core does
    on_pipe: Moment | None = None
    sharing: Sharing | None = None


PLAIN = AccessOrdering()


class Access(NamedTuple):
    """A read or a write of a range of a buffer."""

    moment: Moment
    writes: bool
    start: int
    end: int
    turn: Turn | None = None
    on_pipe: Moment | None = None  # on 2201, a write's end as its own pipe sees it
    sharing: Sharing | None = None

    @property
    def reader(self) -> int:
        return self.moment.actor.index

    def follows(self, earlier: "Access") -> bool:
        clock = self.moment.clock
        return not clock or (earlier.on_pipe or earlier.moment).precedes(clock)

    def describe(self, buffer: str) -> str:
        actor, line = self.moment.actor, self.moment.line
        who = self.turn.name if self.turn else f"{actor_names([actor])}, {line}"
        return f"{who} {'writes' if self.writes else 'reads'} {buffer}[{self.start}:{self.end}]"


class Race(NamedTuple):
    """Two unordered accesses. `edge` explains the race, usually by the missing synchronisation."""

    code: Code
    first: Access  # a core's, where the other is a turn's
    second: Access
    edge: str


def races(access: Access, rivals: list[Access]) -> Iterator[Race]:
    for rival in {id(rival): rival for rival in rivals}.values():
        # The same order under every schedule, so that the same race reads the same.
        first, second = sorted(
            (rival, access), key=lambda a: (a.turn is not None, a.moment.actor.index)
        )
        yield (
            _with_turn(first, second, second.turn)
            if second.turn and not first.turn
            else _between_peers(first, second)
        )


def _between_peers(first: Access, second: Access) -> Race:
    code = Code.RACE_WRITE_WRITE if first.writes and second.writes else Code.RACE_READ_WRITE
    if first.moment.actor is second.moment.actor:
        edge = "they are on different pipes, and no set_flag and wait_flag order the two"
        return Race(code, first, second, edge)
    return Race(code, first, second, "no barrier, flag, notify or wait orders the two")


def turn_race(
    core_writes: bool, turn_writes: bool, follows_commit: bool, core: str, commit: str
) -> tuple[Code, str]:
    """Return the code of a race between a core and a turn, and the edge that it lacks."""
    no_wait = f"no wait for that turn comes before the access, on {core} or through a barrier"
    if turn_writes:
        return Code.RACE_WRITE_WRITE if core_writes else Code.RACE_READ_BEFORE_WAIT, no_wait
    if follows_commit:
        return Code.RACE_SEND_REWRITTEN, f"the write follows the commit at {commit}, and {no_wait}"
    edge = f"no barrier or flag leads from the write to the commit at {commit}"
    return Code.RACE_COMMIT_BEFORE_WRITE, edge


def _with_turn(core: Access, server: Access, turn: Turn) -> Race:
    shared, commit = (max(core.start, server.start), min(core.end, server.end)), turn.commit
    if server.writes and (overlap := turn.overlap(*shared)):
        return Race(Code.TURN_OVERLAP, core, server, overlap)
    code, edge = turn_race(
        core.writes,
        server.writes,
        not server.writes and commit.precedes(core.moment.clock),
        core.moment.actor.name or "the core",
        f"{commit.line} on {commit.actor.name or 'this rank'}",
    )
    return Race(code, core, server, edge)
