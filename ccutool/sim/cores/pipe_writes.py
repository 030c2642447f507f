"""On 2201 a core's lines run in order here, but a write ends only when its own pipe gets to it.

Each pipe that is written on has an entry of its own in the clocks. A flag on one pipe passes on
only those writes that this pipe is sure to come after.
"""

from collections import defaultdict

from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.ordering import Clock, Moment

Seen = dict[Actor, int]  # how many writes of each pipe


class PipeWrites:
    """Tracks which of a core's writes each of its pipes is ordered after."""

    def __init__(self, core: Actor) -> None:
        self.entries: dict[str, Actor] = {}
        self._core = core
        self._seen: dict[str, Seen] = defaultdict(dict)  # what the scalar pipe has seen, all have

    def _add(self, pipe: str, seen: Seen) -> None:
        own = self._seen[pipe]
        own |= {entry: max(count, own.get(entry, 0)) for entry, count in seen.items()}

    def begin(self, pipe: str | None) -> Moment | None:
        if pipe not in self.entries or not self._core.clock:
            return None
        entry, clock = self.entries[pipe], list(self._core.clock)
        clock[entry.index] += 1
        self._core.clock = clock
        self._add(pipe, {entry: clock[entry.index]})
        return Moment(entry, clock, self._core.line)

    def seen_by(self, pipe: str) -> Seen:
        self._add(pipe, self._seen["s"])
        return dict(self._seen[pipe])

    def pass_on(self, seen: Seen, pipe: str) -> None:
        self._add(pipe, seen)

    def confirm(self, clock: Clock) -> None:
        """Mark the writes that this clock covers as complete for every pipe."""
        if clock and self.entries:
            self._add("s", {entry: clock[entry.index] for entry in self.entries.values()})

    def drain(self) -> None:
        self.confirm(self._core.clock)

    def as_seen_by(self, pipe: str | None, clock: Clock) -> Clock:
        """Return the clock without the writes that this pipe may overtake."""
        if pipe is None or not (self.entries and clock):
            return clock
        seen, masked = self.seen_by(pipe), list(clock)
        for entry in self.entries.values():
            masked[entry.index] = seen.get(entry, 0)
        return masked
