"""Happens-before, by vector clocks.

A clock is never changed in place, so a reference to one is a snapshot. Where nothing touches
memory the clocks are empty, and cost nothing.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.program import Line

Clock = Sequence[int]


class Moment(NamedTuple):
    """A point in one actor's run, and all that is known to come before it."""

    actor: Actor
    clock: Clock
    line: Line | None

    def __str__(self) -> str:
        return f"{self.actor.label}, {self.line}"

    @property
    def place(self) -> str:
        return self.line.short_name if self.line else "an unknown line"

    def precedes(self, clock: Clock) -> bool:
        return self.clock[self.actor.index] <= clock[self.actor.index]


def unordered(earlier: Moment | None, actor: Actor) -> bool:
    """True if `earlier` is not ordered before the actor's present step. False if untracked."""
    return bool(earlier and actor.clock and not earlier.precedes(actor.clock))


def track(actors: Sequence[Actor]) -> None:
    """Give clocks to actors that share one memory."""
    for index, actor in enumerate(actors):
        actor.index = index
        actor.clock = [int(other == index) for other in range(len(actors))]


def now(actor: Actor) -> Moment:
    return Moment(actor, actor.clock, actor.line)


def release(actor: Actor) -> Clock:
    """Return the actor's clock, for another actor to acquire, and advance it."""
    clock = actor.clock
    if clock:
        later = list(clock)
        later[actor.index] += 1
        actor.clock = later
    return clock


def merged(clocks: Iterable[Clock]) -> Clock:
    known = [clock for clock in clocks if clock]
    if len(known) > 1:
        return list(map(max, *known))
    return known[0] if known else ()


def acquire(actor: Actor, clock: Clock) -> None:
    if clock:
        actor.heard(clock)
        actor.clock = [a if a > b else b for a, b in zip(actor.clock, clock, strict=True)]
