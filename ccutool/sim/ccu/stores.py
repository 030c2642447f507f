"""Registers and memory that record their accesses and report races."""

from collections import defaultdict

import numpy as np
from msgspec import Struct

from ccutool.core.codes import Code
from ccutool.core.findings import Severity
from ccutool.formats.ccu import isa
from ccutool.formats.ccu.isa import Space
from ccutool.sim.ccu.accesses import CcuAccess, Reporter
from ccutool.sim.ccu.lanes import Tick
from ccutool.sim.ccu.naming import Naming
from ccutool.sim.engine.scheduler import Signal
from ccutool.sim.memory.data import Array
from ccutool.sim.memory.shadow import Shadow, Sharing

NOBODY: frozenset[int] = frozenset()


class RangeAccess(Struct):
    """A read or a write of a range of bytes."""

    touch: CcuAccess
    writes: bool
    start: int
    end: int
    sharing: Sharing | None = None  # a reducing transfer's op and type

    @property
    def reader(self) -> int:
        """The lane of the access, whether it reads or writes."""
        return self.touch.tick.lane

    @property
    def verb(self) -> str:
        return "write" if self.writes else "read"

    def follows(self, earlier: "RangeAccess") -> bool:
        """True if this access is ordered after `earlier` (happens-before)."""
        return self.touch.happens_after(earlier.touch)


class Registers:
    """A die's Xn or GSA registers. Reports reads and writes that race."""

    def __init__(self, rank: int, space: Space, reporter: Reporter) -> None:
        self.rank, self.space = rank, space
        self.values: dict[int, int] = {}
        self.senders: dict[int, frozenset[int]] = {}  # the peers whose values went into each
        self.changed = Signal()
        self._reporter = reporter
        self._written: dict[int, CcuAccess] = {}
        self._read: dict[int, dict[int, CcuAccess]] = defaultdict(dict)
        self._read_unwritten: dict[int, CcuAccess] = {}

    def forked(self, reporter: Reporter) -> "Registers":
        twin = Registers(self.rank, self.space, reporter)
        twin.values, twin.senders = dict(self.values), dict(self.senders)
        twin._written = dict(self._written)
        twin._read.update({number: dict(reads) for number, reads in self._read.items()})
        return twin

    @property
    def used(self) -> int:
        return len(self.values.keys() | self._read.keys())

    @property
    def naming(self) -> Naming:
        return self._reporter.naming(self.rank)

    def _name(self, number: int) -> str:
        return self.naming.on_rank(self.naming.one(self.space, number), self.rank)

    def read(self, number: int, touch: CcuAccess) -> int:
        if (write := self._written.get(number)) is None:
            self._read_unwritten.setdefault(number, touch)
        elif not touch.happens_after(write):
            self._reporter.race(self._name(number), write, True, touch, False)
        self._read[number][touch.tick.lane] = touch
        return self.values.get(number, 0)

    def write(
        self, number: int, value: int, touch: CcuAccess, senders: frozenset[int] = NOBODY
    ) -> None:
        write, reads = self._written.get(number), self._read.pop(number, {})
        if write and not touch.happens_after(write):
            self._reporter.race(self._name(number), write, True, touch, True)
        for lane, read in reads.items():
            if not touch.happens_after(read):
                self._reporter.race(self._name(number), read, False, touch, True)
                if self._reporter.run.allow:  # an allowed race must not hide the next one
                    self._read[number][lane] = read
        self._written[number], self.values[number], self.senders[number] = touch, value, senders
        if self.changed.waiters:
            self._reporter.run.scheduler.fire(self.changed)

    def warn_of_leftovers(self) -> None:
        for number, read in self._read_unwritten.items():
            if value := self.values.get(number):
                text = (
                    f"{self._reporter.name(read)} reads {self.naming.one(self.space, number)} "
                    f"before anything writes it, and the kernel leaves {value:#x} there for its "
                    "next launch"
                )
                self._reporter.warn(Code.STALE_REGISTER, [read, self._written[number]], text)
        self._read_unwritten.clear()


class ByteStore:
    """A buffer that reports races. A launch writes to a copy, so `as_found` keeps its input."""

    def __init__(
        self, rank: int, name: str, data: Array, reporter: Reporter, is_scratch: bool = False
    ) -> None:
        self.rank, self.name, self.size, self.is_scratch = rank, name, len(data), is_scratch
        self.data = self.as_found = data
        self.visits: dict[int, RangeAccess] = {}  # the peers' latest accesses, by lane
        self.begin: Tick | None = None  # the owner's, which a peer's access must follow
        self._reporter = reporter
        self._shadow: Shadow[RangeAccess] = Shadow()

    def forked(self, reporter: Reporter) -> "ByteStore":
        """Return a copy with the access history, reset to `as_found` unless it is scratch."""
        data = self.data if self.is_scratch else self.as_found
        twin = ByteStore(self.rank, self.name, data, reporter, self.is_scratch)
        twin._shadow = self._shadow.copy()
        return twin

    def begin_launch(self, begin: Tick) -> None:
        self.as_found, self.visits = self.data, {}
        self.begin = begin

    def range_text(self, start: int, end: int, naming: Naming | None = None) -> str:
        """Return a range's name. `naming` replaces the rank's own, where a store has ids."""
        return f"{self.name}[{start}:{end}]"

    def full_text(self, start: int, end: int) -> str:
        return f"rank {self.rank}'s {self.range_text(start, end)}"

    def last_write(self, offset: int) -> CcuAccess | None:
        write = self._shadow.last_write(offset)
        return write.touch if write else None

    def _record_peer_access(self, access: RangeAccess, begin: Tick) -> None:
        """Record a peer's access, and warn if it can come before the owner's kernel begins."""
        self.visits[access.reader] = access
        if not access.touch.lane_clock.knows(begin):
            text = (
                f"{self._reporter.name(access.touch)} can {access.verb} "
                f"{self.full_text(access.start, access.end)} before that rank's kernel has begun, "
                "while earlier work still uses the buffer"
            )
            code, touches = Code.ACCESS_BEFORE_START, [access.touch]
            self._reporter.report(code, touches, text, severity=Severity.WARNING, key=self.name)

    def note(self, access: RangeAccess) -> None:
        """Records an access, and reports what it races with."""
        touch, reporter = access.touch, self._reporter
        for rival in self._shadow.record(access, reporter.run.allow is not None)[0]:
            shared = self.full_text(max(rival.start, access.start), min(rival.end, access.end))
            if access.sharing and access.sharing == rival.sharing:
                both = f"{reporter.name(rival.touch)} and {reporter.name(touch)}"
                text = f"{both} reduce into {shared} at the same time"
                reporter.warn(Code.CONCURRENT_REDUCE, [touch, rival.touch], text)
            else:
                reporter.race(shared, rival.touch, rival.writes, touch, access.writes)
        if self.begin and touch.actor.rank != self.rank and not self.is_scratch:
            self._record_peer_access(access, self.begin)

    def _copy_of_data(self) -> Array:
        return np.array(self.data)

    def writable(self) -> Array:
        if self.data is self.as_found:
            self.data = self._copy_of_data()
        return self.data

    def peek(self, start: int, length: int) -> Array:
        return self.data[start : start + length]

    def read(self, start: int, length: int, touch: CcuAccess) -> Array:
        self.note(RangeAccess(touch, False, start, start + length))
        return self.peek(start, length)

    def write(
        self, start: int, data: Array, touch: CcuAccess, sharing: Sharing | None = None
    ) -> None:
        self.note(RangeAccess(touch, True, start, start + len(data), sharing))
        self.writable()[start : start + len(data)] = data


class MsStore(ByteStore):
    """A die's on-chip buffers, end to end."""

    def __init__(self, rank: int, reporter: Reporter, data: Array | None = None) -> None:
        if data is None:
            data = np.zeros(isa.COUNTS[Space.MS] * isa.MS_BYTES, np.uint8)
        super().__init__(rank, "ms", data, reporter, is_scratch=True)
        self.used: set[int] = set()

    def forked(self, reporter: Reporter) -> "MsStore":
        twin = MsStore(self.rank, reporter, self.data)
        twin._shadow, twin.used = self._shadow.copy(), set(self.used)
        return twin

    def grow(self, buffers: int) -> None:
        """Make room for at least this many buffers."""
        if buffers * isa.MS_BYTES > self.size:
            self.size = buffers * isa.MS_BYTES
            self.data = self._copy_of_data()

    def range_text(self, start: int, end: int, naming: Naming | None = None) -> str:
        first, last = start // isa.MS_BYTES, (end - 1) // isa.MS_BYTES
        return (naming or self._reporter.naming(self.rank)).several(Space.MS, first, last)

    def full_text(self, start: int, end: int) -> str:
        return self._reporter.naming(self.rank).on_rank(self.range_text(start, end), self.rank)

    def note(self, access: RangeAccess) -> None:
        self.used.update(range(access.start // isa.MS_BYTES, -(-access.end // isa.MS_BYTES)))
        super().note(access)

    def _copy_of_data(self) -> Array:
        # Pages that are never touched take no memory.
        data, end = np.zeros(self.size, np.uint8), (max(self.used, default=0) + 1) * isa.MS_BYTES
        data[:end] = self.data[:end]
        return data


class XnWindow:
    """The Xn registers, seen as memory."""

    name, size = "Xn window", 8 * isa.COUNTS[Space.X]

    def __init__(self, registers: Registers, count: int) -> None:
        self.rank, self._registers, self.size = registers.rank, registers, 8 * count

    def range_text(self, start: int, end: int, naming: Naming | None = None) -> str:
        first, last = start // 8, (end - 1) // 8
        return (naming or self._registers.naming).several(Space.X, first, last)

    def full_text(self, start: int, end: int) -> str:
        return self._registers.naming.on_rank(self.range_text(start, end), self.rank)

    def _words(self, start: int, length: int) -> tuple[range, Array]:
        numbers = range(start // 8, (start + length + 7) // 8)
        return numbers, np.array([self._registers.values.get(n, 0) for n in numbers], "<u8")

    def peek(self, start: int, length: int) -> Array:
        return self._words(start, length)[1].view(np.uint8)[start % 8 :][:length]

    def read(self, start: int, length: int, touch: CcuAccess) -> Array:
        for number in self._words(start, length)[0]:
            self._registers.read(number, touch)
        return self.peek(start, length)

    def write(
        self, start: int, data: Array, touch: CcuAccess, sharing: Sharing | None = None
    ) -> None:
        numbers, words = self._words(start, len(data))
        words.view(np.uint8)[start % 8 :][: len(data)] = data
        for number, word in zip(numbers, words.tolist(), strict=True):
            self._registers.write(number, word, touch)


Store = ByteStore | XnWindow
