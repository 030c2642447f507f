"""The words of one buffer that are signalled and awaited, with every store to each."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from ccutool.core.codes import Code
from ccutool.sim.cores.actor import CoreActor
from ccutool.sim.cores.workspace import Workspace
from ccutool.sim.engine.ordering import Moment, acquire, now, release, unordered
from ccutool.sim.memory.guarded import Buffer


class AwaitedWord(NamedTuple):
    """The word that an await polls, and the value that it waits for."""

    rank: int  # whose copy of the buffer
    buffer: str
    offset: int
    value: int
    at_least: bool

    def accepts(self, value: int) -> bool:
        return value >= self.value if self.at_least else value == self.value


class WordStore(NamedTuple):
    """A value that a signal stored, and when."""

    value: int
    moment: Moment


class PassedAwait(NamedTuple):
    """An await that has passed."""

    moment: Moment
    accepts: Callable[[int], bool]


class SignalWords:
    """The history of one buffer's signal words, used to order awaits and find lost signals."""

    def __init__(self, buffer: Buffer) -> None:
        self._unsignalled = Workspace(buffer, slot_bytes=1)
        self.changed = self._unsignalled.changed
        self._name = buffer.name
        self._stores: dict[int, list[WordStore]] = defaultdict(list)
        self._seen: dict[int, list[PassedAwait]] = defaultdict(list)  # that still hold

    def value(self, offset: int) -> int:
        stores = self._stores[offset]
        return stores[-1].value if stores else self._unsignalled[offset]

    def fill(self, start: int, end: int, value: float, dtype: int) -> None:
        self._unsignalled.fill(start, end, value, dtype)
        for offset in [offset for offset in self._stores if start <= offset < end]:
            del self._stores[offset]
            self._seen.pop(offset, None)

    def signal(self, core: CoreActor, offset: int, value: int) -> None:
        stores, word = self._stores[offset], f"{self._name}[{offset}]"
        if stores and unordered(stores[-1].moment, core):
            other = f"{stores[-1].moment} also signals {word}, and nothing orders the two"
            if stores[-1].value == value:
                core.warn(
                    Code.EITHER_SETTER, f"{other}: an await cannot tell which came", key=self._name
                )
            else:
                core.error(
                    Code.SIGNAL_OVERWRITTEN, f"{other}: either value can be lost", key=self._name
                )
        for seen in self._seen[offset]:
            if not seen.accepts(value) and unordered(seen.moment, core):
                text = f"it can change {word} before {seen.moment} has seen it"
                core.error(Code.SIGNAL_OVERWRITTEN, text, key=self._name)
        self._seen[offset] = [seen for seen in self._seen[offset] if seen.accepts(value)]
        stores.append(WordStore(value, now(core)))
        release(core)
        core.run.scheduler.fire(self.changed)

    def observe(self, core: CoreActor, offset: int, accepts: Callable[[int], bool]) -> None:
        """Order the core after the earliest store that could have satisfied its wait."""
        earliest = None
        for store in reversed(self._stores[offset]):
            earliest = store if accepts(store.value) else earliest
            if not unordered(store.moment, core):
                break
        else:
            earliest = None if accepts(self._unsignalled[offset]) else earliest
        if earliest:
            acquire(core, earliest.moment.clock)
        self._seen[offset].append(PassedAwait(now(core), accepts))
