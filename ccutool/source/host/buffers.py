"""A buffer that the program and the simulator share, and the host's own accesses to it."""

from collections.abc import Callable

import numpy as np

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, MissingEdge, error
from ccutool.sim.ccu.accesses import CcuAccess, Reporter
from ccutool.sim.ccu.lanes import Tick
from ccutool.sim.ccu.steps import CcuFault, place_finding
from ccutool.sim.ccu.stores import ByteStore, RangeAccess
from ccutool.sim.memory.buffers import BufferSpec
from ccutool.sim.memory.data import Array
from ccutool.sim.memory.shadow import Shadow
from ccutool.source.build.sites import Site

Observer = Callable[["DeviceBuffer", RangeAccess], None]


class DeviceBuffer(ByteStore):
    """An allocation of device memory. Tasks write it in place, where the program sees it."""

    def __init__(
        self, rank: int, name: str, address: int, spec: BufferSpec, data: Array, reporter: Reporter
    ) -> None:
        super().__init__(rank, name, data, reporter)
        self.address, self.spec = address, spec
        self.has_dtype = False  # a driver gave it one
        self.is_used = False  # by a task of the present batch
        self.freed_by: CcuAccess | None = None
        self.watcher: Callable[[RangeAccess], None] | None = None  # told before each task's access
        self.observer: Observer | None = None  # told after it
        self.made_at = Site()  # if its name does not say
        self._written_by_cores: list[RangeAccess] = []
        # Those made while tasks were queued, which tasks that are yet to run may race with.
        self._host_accesses: Shadow[RangeAccess] | None = None

    def begin_launch(self, begin: Tick) -> None:
        super().begin_launch(begin)
        self.is_used, self._host_accesses = False, None

    def note_cores(self, access: RangeAccess) -> None:
        """Take an access of the AI Cores, which have their own checker."""
        self.is_used = True
        if access.writes:
            self._written_by_cores.append(access)
        if self.watcher:
            self.watcher(access)

    def last_write(self, offset: int) -> CcuAccess | None:
        writes = (w.touch for w in reversed(self._written_by_cores) if w.start <= offset < w.end)
        return next(writes, None) or super().last_write(offset)

    def writable(self) -> Array:
        if self.as_found is self.data and not self.is_scratch:
            self.as_found = np.array(self.data)
        return self.data

    def host_race(self, host: RangeAccess, task: RangeAccess) -> Finding:
        shared = self.full_text(max(host.start, task.start), min(host.end, task.end))
        verb = "frees" if host.touch is self.freed_by else f"{host.verb}s"
        text = (
            f"On rank {self.rank}'s host, {host.touch.step} {verb} {shared}, and "
            f"{self._reporter.name(task.touch)} {task.verb}s it: the host has not synchronised "
            "with that task"
        )
        sides = (
            self._reporter.side(task.touch, f"{task.verb}s"),
            self._reporter.side(host.touch, verb),
        )
        finding = error(Code.HOST_RACE, text, edge=MissingEdge(*sides, "a synchronisation"))
        return place_finding(finding, [host.touch.step, task.touch.step], None)

    def task_rivals(self, host: RangeAccess) -> list[RangeAccess]:
        """Return the accesses of tasks that have run, with which a host's access races."""
        return self._shadow.rivals(host)

    def remember(self, host: RangeAccess) -> None:
        """Keep a host's access, for the tasks that have not yet run."""
        self._host_accesses = self._host_accesses or Shadow()
        self._host_accesses.record(host)

    def note(self, access: RangeAccess) -> None:
        rivals = self._host_accesses.rivals(access) if self._host_accesses else []
        if self.freed_by and not any(rival.touch is self.freed_by for rival in rivals):
            text = f"rank {self.rank}'s {self.name} has been freed, by {self.freed_by.step}"
            raise CcuFault(Code.UNMAPPED_MEMORY, text)
        for rival in rivals:
            finding = self.host_race(rival, access)
            self._reporter.run.add(tuple(finding.places or ()), finding, rival.touch.actor)
        self.is_used = True
        if self.watcher:
            self.watcher(access)
        super().note(access)
        if self.observer:
            self.observer(self, access)
