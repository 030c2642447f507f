"""Every rank's dies, flags and mapped memory. They last from one launch to the next."""

from bisect import bisect_right, insort
from collections import defaultdict
from copy import copy, deepcopy
from itertools import count
from operator import itemgetter

from ccutool.core.codes import Code
from ccutool.core.findings import Record
from ccutool.sim.ccu.cost import Traffic
from ccutool.sim.ccu.flags import CkeFlags
from ccutool.sim.ccu.lanes import LaneClock
from ccutool.sim.ccu.steps import CcuFault, RankProgram
from ccutool.sim.ccu.stores import ByteStore, MsStore, Registers, Store, XnWindow
from ccutool.sim.ccu.touches import Reporter, Touch
from ccutool.sim.engine.run import Run
from ccutool.sim.memory.data import Array


class Die:
    """One die's registers, flags and on-chip buffers."""

    def __init__(self, rank: int, number: int, reporter: Reporter) -> None:
        self.rank, self.number = rank, number
        self.x, self.g = Registers(rank, "x", reporter), Registers(rank, "g", reporter)
        self.flags = CkeFlags(rank, reporter)
        self.ms = MsStore(rank, reporter)
        self.loop_engines = 0  # the most that ran at once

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
        lanes = count()
        self.hosts: dict[int, LaneClock] = defaultdict(lambda: LaneClock(lanes))
        self.begin_launch(self.run, [])

    @property
    def run(self) -> Run:
        return self.reporter.run

    def begin_launch(self, run: Run, programs: list[RankProgram]) -> None:
        self.reporter.begin_launch(run)
        self.steps = 0
        self.reached: set[tuple[int, int]] = set()  # the handshakes that ran, as rank and id
        self.transfers: dict[int, dict[int, Touch]] = defaultdict(dict)  # a rank's latest, by lane
        self._windows = {p.rank: (p.xn_base, XnWindow(self.die(p.rank, p.die).x)) for p in programs}
        for rank, buffers in self.buffers.items():
            for _, store in buffers:
                store.begin_launch(self.hosts[rank].now)

    def forked(self) -> "CcuMachine":
        """Return a copy for a trial launch, with buffers as they were before the last launch.

        Scratch buffers keep their contents.
        """
        twin, reporter = copy(self), Reporter(self.run, self.reporter.launch)
        twin.reporter, twin.traffic, twin.describes = reporter, Traffic(), False
        twin.dies = {key: die.forked(reporter) for key, die in self.dies.items()}
        twin.hosts, twin.buffers = copy(self.hosts), defaultdict(list)
        twin.hosts.update({rank: host.successor() for rank, host in self.hosts.items()})
        for rank, buffers in self.buffers.items():
            twin.buffers[rank] = [(address, store.forked(reporter)) for address, store in buffers]
        return twin

    def saved(self) -> "CcuMachine":
        """Return a copy to roll back to. Call it between launches."""
        twin = self.forked()
        twin.traffic, twin.describes = deepcopy(self.traffic), self.describes
        return twin

    def buffer(self, rank: int, name: str) -> ByteStore:
        return next(store for _, store in self.buffers[rank] if store.name == name)

    def die(self, rank: int, number: int) -> Die:
        if (rank, number) not in self.dies:
            self.dies[rank, number] = Die(rank, number, self.reporter)
        return self.dies[rank, number]

    def map(self, rank: int, address: int, name: str, data: Array, is_scratch: bool) -> ByteStore:
        store = ByteStore(rank, name, data, self.reporter, is_scratch)
        insort(self.buffers[rank], (address, store), key=itemgetter(0))
        return store

    def _at_or_below(self, rank: int, address: int) -> tuple[int, Store | None]:
        base, window = self._windows.get(rank, (0, None))
        if window and base <= address < base + window.size:
            return base, window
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
