"""Runs the queues for the hosts that wait, and checks each batch of tasks once it has ended.

A rank *begins* when a task is queued while it has none, and *ends* at a synchronisation that
leaves it none. A *batch* lasts from the first begin until every rank has ended.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ccutool.core import limits
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Finding
from ccutool.sim.ccu.accesses import CcuAccess
from ccutool.sim.ccu.endings import check_ends, relaunch_findings, warn_of_leftovers
from ccutool.sim.ccu.lanes import LaneClock, Tick
from ccutool.sim.ccu.machine import CcuMachine
from ccutool.sim.ccu.stores import RangeAccess
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.result import Simulation
from ccutool.sim.engine.scheduler import Body
from ccutool.source.host.buffers import DeviceBuffer, Observer
from ccutool.source.host.complaints import Complaints
from ccutool.source.host.journal import JournalEntry, JournalWrite, Synchronisation, relaunched
from ccutool.source.host.queues import AI_CORES, QueuedTask, StreamQueues
from ccutool.source.host.steps import HostStep

# Returns the result of queues that will move no further, for the ranks that were given tasks.
Concluder = Callable[[StreamQueues, Sequence[int]], Simulation]


class HostWait(NamedTuple):
    """A host thread in a synchronisation."""

    device: int
    tasks: Sequence[QueuedTask]
    release: Callable[[], None]


class Batches:
    """The hosts' side of the simulation: queuing, synchronising and touching memory."""

    def __init__(
        self, machine: CcuMachine, devices: int, complaints: Complaints, launches: int | None
    ) -> None:
        self._machine, self._complaints, self._launches = machine, complaints, launches
        self.queues = StreamQueues(machine)
        self.hosts = [Actor("host", device) for device in range(devices)]
        self.waits: dict[Actor, HostWait] = {}  # by the thread's actor
        self.journal: dict[int, list[JournalEntry]] = {}  # of the latest batch, by device
        self.is_open = False
        self.needs_run = False  # something may move that could not at the last run
        self.engines: set[str] = set()  # whose kernels the latest batch has
        self.observer: Observer | None = None  # of hosts' and copies' accesses
        self.runs = 0
        self.instructions_run = 0  # in earlier batches
        self.relaunch_findings: dict[object, Finding] = {}
        self._active: set[int] = set()  # the ranks that have begun and not ended
        self._begins: dict[int, Tick] = {}
        self._ends: dict[int, LaneClock] = {}
        self._thread_actors: dict[int, list[Actor]] = defaultdict(list)
        self._unstarted: list[Actor] = []
        self._done: list[Actor] = []
        self._unread_writes: list[JournalWrite] = []
        self._queued = 0

    def is_active(self, device: int) -> bool:
        return device in self._active

    def has_begun(self, device: int) -> bool:
        return self.is_open and device in self._begins

    @property
    def busy(self) -> list[int]:
        """The ranks that were given tasks in the latest batch."""
        return list(self._begins)

    def begin_of(self, device: int) -> Tick:
        """Return what a peer must know before it uses a new buffer of this device."""
        return self._begins[device] if device in self._active else self._machine.host(device).now

    def _begin(self, device: int) -> None:
        machine = self._machine
        if not self.is_open:
            self.instructions_run += machine.steps
            self.is_open, self.journal, self._begins, self._queued = True, {}, {}, 0
            self.engines = set()
            machine.begin_launch(machine.run)
        elif device in self._begins:  # other ranks have kept the batch open past this one's end
            check_ends(machine, {device: self._ends[device]})
        self._active.add(device)
        self.journal.setdefault(device, [])
        self._begins[device] = machine.host(device).now
        for _, store in machine.buffers[device]:
            store.begin = self._begins[device]

    def submit(self, task: QueuedTask) -> None:
        device = task.stream.device
        if device not in self._active:
            self._begin(device)
        self._queued += 1
        if self._queued > limits.HOST_TASKS:
            raise CcuToolError(
                f"the ranks have queued over {limits.HOST_TASKS:,} tasks at a stretch"
            )
        self.engines.update(filter(None, [task.engine]))
        if len(self.engines) > 1:
            raise CcuToolError(
                "ccutool does not model AI Core launches beside CCU tasks: synchronise every "
                "rank between them"
            )
        self.journal[device].append(task)
        self.queues.submit(task)
        task.stream.last, self.needs_run = task, True

    def _synchronisation(self, device: int, tasks: Sequence[QueuedTask]) -> Body:
        yield from self.queues.wait_for(tasks, self._machine.host(device))
        if self.has_begun(device):
            self.journal[device].append(Synchronisation(tasks))

    def _thread_actor(self, device: int) -> Actor:
        """Return an actor for one more of a device's threads to wait as."""
        actors = self._thread_actors[device]
        if all(actor in self.waits for actor in actors):
            actors.append(Actor(f"host{len(actors)}", device))
        return next(actor for actor in actors if actor not in self.waits)

    def synchronize(self, wait: HostWait) -> None:
        """Release the host once the tasks have ended: now, or after some later `run`."""
        if wait.device in self._active:
            actor = self._thread_actor(wait.device)
            self.waits[actor], self.needs_run = wait, True
            self._unstarted.append(actor)
        else:  # every task has ended, so nothing blocks
            list(self._synchronisation(wait.device, wait.tasks))
            wait.release()

    def is_awaited(self, task: QueuedTask) -> bool:
        """Return whether the host that queued a task has synchronised with its end."""
        return task.tick is not None and self._machine.host(task.stream.device).knows(task.tick)

    def host_touch(self, device: int, step: HostStep) -> CcuAccess:
        clock = self._machine.host(device)
        return CcuAccess(clock.now, self.hosts[device], step, clock, self._machine.reporter.launch)

    def access(self, buffer: DeviceBuffer, access: RangeAccess) -> None:
        """Check a host's access against the tasks that have run, and those that are yet to."""
        device, end = buffer.rank, self._ends.get(buffer.rank)
        for rival in buffer.task_rivals(access):
            # A peer's access outside the owner's begin and end has findings of its own.
            is_inside = self.is_active(device) or (end and end.knows(rival.touch.tick))
            if is_inside or rival.touch.actor.rank == device:
                self._complaints.add_placed(buffer.host_race(access, rival), device)
        if self.is_active(device):
            buffer.remember(access)
        if self.observer:
            self.observer(buffer, access)
        if access.writes and self.is_open and buffer.is_used and not buffer.freed_by:
            buffer.writable()
            write = JournalWrite(buffer, access.start, access.end - access.start)
            self.journal.setdefault(device, []).append(write)
            self._unread_writes.append(write)

    def _waiting_thread(self, actor: Actor) -> Body:
        wait = self.waits[actor]
        yield from self._synchronisation(wait.device, wait.tasks)
        self._done.append(actor)

    def run(self) -> list[HostWait]:
        """Run every queue as far as it goes, and return the hosts that may now be released."""
        scheduler = self._machine.run.scheduler
        for write in self._unread_writes:
            write.data = np.array(write.buffer.peek(write.start, write.size))
        self._unread_writes.clear()
        if AI_CORES in self.engines:  # these clocks miss their polls, so cannot place a peer's copy
            for _, store in chain(*self._machine.buffers.values()):
                store.begin = None
        streams = self.queues.actors()
        self.runs += any(actor.tasks for actor in streams)
        self.queues.start(streams, max((actor.time for actor in streams), default=0))
        for actor in sorted(self._unstarted, key=lambda actor: actor.label):
            scheduler.restart(actor, self._waiting_thread(actor))
        return self.resume()

    def resume(self) -> list[HostWait]:
        """Go on with a `run`, after tasks have ended elsewhere."""
        while self._machine.run.scheduler.step():
            pass
        done = [self.waits.pop(actor) for actor in self._done]
        self._unstarted, self._done, self.needs_run = [], [], False
        self.end_ranks([wait.device for wait in done])
        return done

    def end_ranks(self, devices: Sequence[int]) -> None:
        """End those of the ranks that have no tasks left."""
        for device in devices:
            if not any(actor.tasks for actor in self.queues.actors(device)):
                self._active.discard(device)
                self._ends[device] = self.queues.end_clock(device)

    @property
    def has_ended(self) -> bool:
        return self.is_open and not self._active

    def close(self, conclude: Concluder) -> None:
        """Check how a batch has ended and, if it has no error, try it a second time."""
        machine, self.is_open = self._machine, False
        self._ends = {device: self.queues.end_clock(device) for device in range(len(self.hosts))}
        check_ends(machine, self._ends)
        if self._launches == 1 or AI_CORES in self.engines:
            return
        warn_of_leftovers(machine)
        if not machine.run.has_error:
            queues = relaunched(machine, self.queues, self.journal, self._ends)
            found = conclude(queues, self.busy).findings
            for finding in relaunch_findings(machine, queues.machine, found, self._launches):
                key = (*(finding.places or ()), finding.allowance)
                self.relaunch_findings.setdefault(key, finding)
            queues.machine.buffers.clear()  # large copies, in cycles that are collected late
