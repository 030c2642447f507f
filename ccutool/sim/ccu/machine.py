"""Every rank's dies, flags and mapped memory. They last from one launch to the next."""

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Mapping
from copy import copy
from operator import itemgetter

from ccutool.core.codes import Code
from ccutool.core.findings import Record
from ccutool.formats.ccu import isa
from ccutool.formats.ccu.isa import Space
from ccutool.sim.ccu.accesses import CcuAccess, Reporter
from ccutool.sim.ccu.cost import Traffic
from ccutool.sim.ccu.flags import CkeFlags
from ccutool.sim.ccu.lanes import LaneClock, Lanes
from ccutool.sim.ccu.steps import CcuFault, CcuStep
from ccutool.sim.ccu.stores import ByteStore, MsStore, Registers, Store, XnWindow
from ccutool.sim.engine.run import Run


class Die:
    """One die's registers, flags and on-chip buffers."""

    def __init__(self, rank: int, number: int, reporter: Reporter) -> None:
        self.rank, self.number = rank, number
        self.x, self.g = Registers(rank, Space.X, reporter), Registers(rank, Space.G, reporter)
        self.flags = CkeFlags(rank, reporter)
        self.ms = MsStore(rank, reporter)
        self.loop_engines = 0  # the most that ran at once
        self.counts = dict(isa.COUNTS)

    def grow(self, counts: Mapping[Space, int]) -> None:
        """Hold at least these many of each resource: `run` keeps all kernels' registers apart."""
        self.counts = {space: max(n, counts.get(space, 0)) for space, n in self.counts.items()}
        self.ms.grow(self.counts[Space.MS])

    def forked(self, reporter: Reporter) -> "Die":
        twin = copy(self)
        twin.x, twin.g = self.x.forked(reporter), self.g.forked(reporter)
        twin.flags, twin.ms = self.flags.forked(reporter), self.ms.forked(reporter)
        return twin

    def used(self) -> dict[str, int]:
        """Return how many of each resource the die has used."""
        return {
            "x": self.x.used,
            "g": self.g.used,
            "cke": len(self.flags.values),
            "ms": len(self.ms.used),
            "loop": self.loop_engines,
        }

    def record(self) -> Record:
        spaces = {"xn": self.x.values, "gsa": self.g.values, "cke": self.flags.values}
        return {"rank": self.rank} | {
            name: {str(number): hex(value) for number, value in sorted(values.items()) if value}
            for name, values in spaces.items()
        }


class CcuMachine:
    """The simulated hardware of all ranks: dies, mapped buffers and host clocks."""

    def __init__(self, most_steps: int) -> None:
        self.most_steps = most_steps
        self.alone = False  # one rank, with no memory and no peers: what needs them does nothing
        self.doubts_addresses = False  # nothing states that the ranks' addresses are equal
        self.describes = False  # each step's operands are wanted
        self.reporter = Reporter(Run(None, None, trace=False))
        self.traffic = Traffic()
        self.dies: dict[tuple[int, int], Die] = {}
        self.buffers: dict[int, list[tuple[int, ByteStore]]] = defaultdict(list)  # by address
        self.notifies: dict[int, CkeFlags] = {}  # of each rank's communication threads
        self.tokens: dict[int, int] = {}  # each rank's, where they are checked
        self.fetched: set[CcuStep] = set()  # every instruction that has ever run
        self._windows: dict[int, tuple[int, int]] = {}  # by rank: a die, and its Xn's address
        self._lanes = Lanes()
        self._hosts: dict[int, LaneClock] = {}
        self.begin_launch(self.run)

    @property
    def run(self) -> Run:
        return self.reporter.run

    def host(self, rank: int) -> LaneClock:
        """Return the clock of a rank's host."""
        if rank not in self._hosts:
            self._hosts[rank] = LaneClock(self._lanes)
        return self._hosts[rank]

    def open_window(self, rank: int, die: int, xn_base: int) -> None:
        """Let a rank's transfers reach the Xn of one of its dies as memory."""
        self._windows[rank] = self.die(rank, die).number, xn_base

    def begin_launch(self, run: Run) -> None:
        self.reporter.begin_launch(run)
        self.steps = 0
        self.reached: set[tuple[int, CcuStep]] = set()  # the handshakes that ran, by rank
        self.transfers: dict[int, dict[int, CcuAccess]] = defaultdict(
            dict
        )  # a rank's latest, by lane
        for rank, buffers in self.buffers.items():
            for _, store in buffers:
                store.begin_launch(self.host(rank).now)

    def forked(self, ends: Mapping[int, LaneClock]) -> "CcuMachine":
        """Return a copy for a trial launch, with buffers as they were before the last launch.

        Scratch buffers keep their contents. Each host knows what its rank's end knew.
        """
        twin, reporter = copy(self), self.reporter.forked()
        twin.reporter, twin.traffic, twin.describes = reporter, Traffic(), False
        twin.dies = {key: die.forked(reporter) for key, die in self.dies.items()}
        twin.notifies = {rank: flags.forked(reporter) for rank, flags in self.notifies.items()}
        twin._lanes, twin.fetched = Lanes(self._lanes.used), set()
        twin._hosts = {rank: end.successor(twin._lanes) for rank, end in ends.items()}
        twin.buffers = defaultdict(list)
        for rank, buffers in self.buffers.items():
            twin.buffers[rank] = [(address, store.forked(reporter)) for address, store in buffers]
        return twin

    def die(self, rank: int, number: int) -> Die:
        if (rank, number) not in self.dies:
            self.dies[rank, number] = Die(rank, number, self.reporter)
        return self.dies[rank, number]

    def map(self, address: int, store: ByteStore) -> ByteStore:
        insort(self.buffers[store.rank], (address, store), key=itemgetter(0))
        return store

    def unmap(self, address: int, store: ByteStore) -> None:
        self.buffers[store.rank].remove((address, store))

    def _at_or_below(self, rank: int, address: int) -> tuple[int, Store | None]:
        if rank in self._windows:
            number, base = self._windows[rank]
            die = self.dies[rank, number]
            if 0 <= address - base < 8 * die.counts[Space.X]:
                return base, XnWindow(die.x, die.counts[Space.X])
        index = bisect_right(self.buffers[rank], address, key=itemgetter(0)) - 1
        return self.buffers[rank][index] if index >= 0 else (0, None)

    def _holder(self, address: int) -> tuple[ByteStore, int] | None:
        """The first buffer of any rank that holds an address, and the offset in it."""
        for buffers in self.buffers.values():
            for base, store in buffers:
                if base <= address < base + store.size:
                    return store, address - base
        return None

    def value_text(self, value: int, rank: int) -> str:
        """A value, with the buffer that it points into: the rank's own, or else another's."""
        base, store = self._at_or_below(rank, value)
        found = (
            (store, value - base) if store and value - base < store.size else self._holder(value)
        )
        if found is None:
            return hex(value)
        owner = "" if found[0].rank == rank else f"rank {found[0].rank}'s "
        return f"{value:#x} ({owner}{found[0].name}+{found[1]})"

    def locate(self, rank: int, address: int, length: int) -> tuple[Store, int]:
        """The store that holds a range of a rank's memory, and the range's offset in it."""
        base, store = self._at_or_below(rank, address)
        offset = address - base
        if store and offset + length <= store.size:
            return store, offset
        if store and offset <= store.size:
            text = (
                f"bytes {offset} to {offset + length} run past the end of rank {rank}'s "
                f"{store.name}, which has {store.size}"
            )
        else:
            text = f"the address {address:#x} is in no buffer of rank {rank}"
            if holder := self._holder(address):
                text += f": it is that of rank {holder[0].rank}'s {holder[0].name}"
        raise CcuFault(Code.UNMAPPED_MEMORY, text)
