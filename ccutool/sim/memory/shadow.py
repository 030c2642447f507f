"""For each stretch of a memory, the accesses that a later one could race with."""

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Sequence
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

_MOST_UNAWAITED = 64


class Sharing(NamedTuple):
    """Marks writes that may overlap unordered: they store one value, or reduce with one op."""

    key: Hashable
    is_repeatable: bool  # a second such write changes nothing


class Ranged(Protocol):
    """What `Shadow` needs to know of an access."""

    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...
    @property
    def writes(self) -> bool: ...
    @property
    def sharing(self) -> Sharing | None: ...
    @property
    def reader(self) -> Hashable: ...
    def follows(self, earlier: Any) -> bool: ...


RangedT = TypeVar("RangedT", bound=Ranged)


class Stretch(Generic[RangedT]):
    """Bytes with one history: their last plain write, and each actor's latest accesses since."""

    __slots__ = ("last", "reads", "shared", "unawaited", "write")

    def __init__(self, write: RangedT | None = None, unawaited: Sequence[RangedT] = ()) -> None:
        self.write = write
        self.unawaited = unawaited  # the accesses that `write` has raced with
        self.last = write  # of either kind
        self.reads: dict[Hashable, RangedT] = {}
        # Two of different kinds are enough: a later write can share with only one of them.
        self.shared: dict[Hashable, list[RangedT]] = {}

    def copy(self) -> "Stretch[RangedT]":
        twin = Stretch(self.write, self.unawaited)
        twin.last, twin.reads, twin.shared = self.last, dict(self.reads), dict(self.shared)
        return twin

    def rivals(self, access: RangedT) -> list[RangedT]:
        earlier = [self.write] if self.write else []
        if self.shared:
            shared = [write for writes in self.shared.values() for write in writes]
            # A read that follows one store of a value sees it, whenever the others land.
            seen = [access] if access.writes else filter(access.follows, shared)
            harmless = {a.sharing for a in seen if a.sharing and a.sharing.is_repeatable}
            earlier += [write for write in shared if write.sharing not in harmless]
        if access.writes:
            earlier += self.reads.values()
        if self.unawaited:
            earlier += [other for other in self.unawaited if other.writes or access.writes]
        return [other for other in earlier if not access.follows(other)]

    def add_shared(self, write: RangedT) -> None:
        others = [w for w in self.shared.get(write.reader, ()) if w.sharing != write.sharing]
        self.shared[write.reader], self.last = [*others[-1:], write], write


class Shadow(Generic[RangedT]):
    """The access history of one memory, kept by range, for finding races."""

    def __init__(self) -> None:
        self._starts = [0]
        self._stretches: list[Stretch[RangedT]] = [Stretch()]

    def copy(self) -> "Shadow[RangedT]":
        twin: Shadow[RangedT] = Shadow()
        twin._starts = list(self._starts)
        twin._stretches = [stretch.copy() for stretch in self._stretches]
        return twin

    def _split(self, at: int) -> int:
        index = bisect_right(self._starts, at) - 1
        if self._starts[index] != at:
            self._starts.insert(index + 1, at)
            self._stretches.insert(index + 1, self._stretches[index].copy())
            index += 1
        return index

    def last_write(self, offset: int) -> RangedT | None:
        return self._stretches[bisect_right(self._starts, offset) - 1].last

    def rivals(self, access: RangedT) -> list[RangedT]:
        """Return the accesses that one would race with, without recording it."""
        first = bisect_right(self._starts, access.start) - 1
        last = bisect_left(self._starts, access.end)
        return [rival for each in self._stretches[first:last] for rival in each.rivals(access)]

    def record(
        self, access: RangedT, keeps_rivals: bool = False
    ) -> tuple[list[RangedT], int | None]:
        """Record an access. Return the accesses it races with, and its first unwritten offset.

        With `keeps_rivals`, later accesses are checked against those too, in case it is allowed.
        """
        first, last = self._split(access.start), self._split(access.end)
        rivals: list[RangedT] = []
        unwritten = None
        for index in range(first, last):
            stretch = self._stretches[index]
            if stretch.last is None and unwritten is None:
                unwritten = self._starts[index]
            rivals += (own_rivals := stretch.rivals(access))
            if not access.writes:
                stretch.reads[access.reader] = access
            elif access.sharing:
                stretch.add_shared(access)
            elif keeps_rivals:
                self._stretches[index] = Stretch(access, own_rivals[:_MOST_UNAWAITED])
        if access.writes and not access.sharing and not (keeps_rivals and rivals):
            self._starts[first:last] = [access.start]
            self._stretches[first:last] = [Stretch(access)]
        return rivals, unwritten
