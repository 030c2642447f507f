"""Streams as lasting actors: each runs its tasks in order, side by side with all the others."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar
from weakref import WeakKeyDictionary

from ccutool.core.findings import Finding, Record
from ccutool.sim.ccu.accesses import CcuAccess
from ccutool.sim.ccu.lanes import ClockSnapshot, LaneClock, Tick
from ccutool.sim.ccu.machine import CcuMachine
from ccutool.sim.ccu.steps import CcuFault
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.scheduler import Body, Signal, Wait
from ccutool.source.host.handles import HandleObject
from ccutool.source.host.steps import HostStep

CCU, AI_CORES = "the CCU", "the AI Cores"


class QueuedTask(ABC):
    """Work that a host has queued on a stream. A second launch runs the same task again."""

    engine: ClassVar[str | None] = None  # that runs it, if it is a kernel
    stream: "StreamHandle"  # once it is queued
    tick: Tick | None = None  # of its first end

    def __init__(self, step: HostStep) -> None:
        self.step = step

    @abstractmethod
    def run(self, actor: "StreamActor") -> Body: ...

    def stall(self, actor: "StreamActor") -> Finding | None:
        """Return why the task is blocked, unless another actor's finding tells that."""
        return None


@dataclass(eq=False)
class StreamHandle(HandleObject):
    """A stream: a program's own, or that of a communication thread."""

    noun = "a stream"

    number: int  # among its device's
    name: str  # in findings; the device's first stream needs none
    last: QueuedTask | None = None


class StreamActor(Actor):
    """Runs one stream's tasks."""

    def __init__(self, queues: "StreamQueues", stream: StreamHandle, clock: LaneClock) -> None:
        super().__init__(stream.name, stream.device)
        self.queues, self.machine = queues, queues.machine
        self.stream, self.lane_clock = stream, clock
        self.tasks: deque[tuple[QueuedTask, ClockSnapshot]] = deque()  # with what the host knew
        self.is_running = False
        self.faulted = False
        self.task_ended = Signal()
        self.engine: Actor | None = None  # what runs its kernels

    def touch(self) -> CcuAccess:
        """Return the present task, as the maker of an access."""
        clock, step = self.lane_clock, self.tasks[0][0].step
        return CcuAccess(clock.now, self, step, clock, self.machine.reporter.launch)

    def spend(self, mark: str, does: str, more: Record | None = None) -> None:
        """End the present task's step in the timeline."""
        step = self.tasks[0][0].step
        details = {"instruction": None, "at": step.short_name, "does": does} | (more or {})
        self.machine.run.spend(self, step.title, details if self.machine.describes else None, mark)

    def run_tasks(self) -> Body:
        while self.tasks:
            task, host_knew = self.tasks[0]
            self.lane_clock.learn([host_knew])
            self.line, self.began = task.step, self.time
            try:
                yield from task.run(self)
            except CcuFault as fault:
                self.faulted = True
                self.machine.run.error(fault.code, self, fault.text, is_fatal=True)
                return
            self.tasks.popleft()
            task.tick = task.tick or self.lane_clock.now
            self.queues.ends[task] = self.lane_clock.release()
            self.machine.run.scheduler.fire(self.task_ended)
        self.is_running = False


class StreamQueues:
    """The streams of every device, on one machine."""

    def __init__(self, machine: CcuMachine, first: "StreamQueues | None" = None) -> None:
        """`first` is given for a second launch, which repeats that one's tasks."""
        self.machine, self.is_relaunch = machine, first is not None
        self._actors: dict[int, dict[StreamHandle, StreamActor]] = {}  # by device
        # What each task knew as it ended.
        self.ends: WeakKeyDictionary[QueuedTask, ClockSnapshot] = WeakKeyDictionary()
        self.ends.update(first.ends if first else {})

    def actor(self, stream: StreamHandle) -> StreamActor:
        own = self._actors.setdefault(stream.device, {})
        if stream not in own:
            own[stream] = StreamActor(self, stream, self.machine.host(stream.device).successor())
            self.machine.run.scheduler.actors.append(own[stream])
        return own[stream]

    def actors(self, device: int | None = None) -> list[StreamActor]:
        """Return one device's streams or all, in an order that no timing of threads changes."""
        devices = sorted(self._actors) if device is None else [device]
        found = (actor for each in devices for actor in self._actors.get(each, {}).values())
        return sorted(found, key=lambda actor: (actor.stream.device, actor.stream.number))

    def submit(self, task: QueuedTask) -> None:
        self.ends.pop(task, None)
        actor = self.actor(task.stream)
        actor.tasks.append((task, self.machine.host(task.stream.device).release()))

    def start(self, actors: Iterable[StreamActor], time: int = 0) -> None:
        """Set going those of the streams that have tasks and stand still."""
        for actor in actors:
            if actor.tasks and not actor.is_running:
                actor.is_running, actor.time = True, max(actor.time, time)
                self.machine.run.scheduler.restart(actor, actor.run_tasks())

    def has_ended(self, task: QueuedTask) -> bool:
        return task in self.ends

    def wait_for(self, tasks: Sequence[QueuedTask], clock: LaneClock) -> Body:
        """Block until the tasks have ended, and then order `clock` after them."""
        for task in tasks:
            if not self.has_ended(task):
                ended = self.actor(task.stream).task_ended
                yield Wait(ended, partial(self.has_ended, task), lambda: None)
        clock.learn([self.ends[task] for task in tasks])

    def end_clock(self, device: int) -> LaneClock:
        """Return the clock of a rank's end, which joins its host and all its streams."""
        end = self.machine.host(device).successor()
        end.learn([actor.lane_clock.release() for actor in self.actors(device)])
        return end
