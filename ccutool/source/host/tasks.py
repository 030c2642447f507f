"""The tasks that need no kernel: copies, threads' notifies, and events."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, error
from ccutool.core.wording import counted
from ccutool.formats.ccu.isa import Space
from ccutool.sim.ccu.arithmetic import folded_bytes
from ccutool.sim.ccu.flags import FlagSet
from ccutool.sim.ccu.steps import CcuFault, place_finding
from ccutool.sim.engine.run import actor_names
from ccutool.sim.engine.scheduler import Body, Wait
from ccutool.sim.memory.data import Array
from ccutool.sim.memory.shadow import Sharing
from ccutool.source.host.process import HostProcess
from ccutool.source.host.queues import QueuedTask, StreamActor
from ccutool.source.host.steps import HostStep

_NOTIFY_BIT = 1


class DeviceSide(NamedTuple):
    """A copy's source or destination in device memory."""

    rank: int
    address: int


@dataclass
class HostSide:
    """A copy's source or destination in the program's own memory."""

    process: HostProcess
    address: int
    data: Array | None = None  # a source's bytes, once they have been read

    def _fault(self, size: int) -> CcuFault:
        text = f"the program has no {counted(size, 'byte')} of its own at {self.address:#x}"
        return CcuFault(Code.UNMAPPED_MEMORY, text)

    def read(self, size: int) -> Array:
        if self.data is None:
            self.data = self.process.read_own_memory(self.address, size)
        if self.data is None:
            raise self._fault(size)
        return self.data

    def write(self, data: Array) -> None:
        if not self.process.write_own_memory(self.address, data):
            raise self._fault(len(data))


class CopyTask(QueuedTask):
    """Copies, fills or reduces a range. A source that is a number is the byte to fill with."""

    def __init__(
        self,
        step: HostStep,
        to: DeviceSide | HostSide,
        source: DeviceSide | HostSide | int,
        size: int,
        fold: tuple[str, str] | None = None,  # a dtype and an op
    ) -> None:
        super().__init__(step)
        self.to, self.source, self.size, self.fold = to, source, size, fold
        step.is_upload = not isinstance(source, DeviceSide)

    def _read(self, actor: StreamActor) -> tuple[Array, str]:
        """Return the source's bytes, and its name."""
        if isinstance(self.source, int):
            return np.full(self.size, self.source, np.uint8), hex(self.source)
        if isinstance(self.source, HostSide):
            return self.source.read(self.size), "the host"
        store, start = actor.machine.locate(*self.source, self.size)
        return store.read(start, self.size, actor.touch()), store.range_text(
            start, start + self.size
        )

    def _write(self, actor: StreamActor, data: Array) -> str:
        """Write the destination, and return its name."""
        if isinstance(self.to, HostSide):
            if not actor.queues.is_relaunch:
                self.to.write(data)
            return "the host"
        store, start = actor.machine.locate(*self.to, self.size)
        sharing = None
        if self.fold:
            data = folded_bytes([store.peek(start, self.size), data], *self.fold)
            sharing = Sharing(self.fold, is_repeatable=False)
        store.write(start, data, actor.touch(), sharing)
        return store.range_text(start, start + self.size)

    def run(self, actor: StreamActor) -> Body:
        data, source = self._read(actor)
        target = self._write(actor, data)
        device = actor.stream.device
        actor.machine.traffic.add(device, None, device, transfers=1, bytes_written=self.size)
        verb = f"reduce ({self.fold[1]})" if self.fold else "copy"
        moved = {"to": target, "from": source, "bytes": self.size}
        actor.spend("=", f"{verb} {target} <- {source}", moved)
        yield None


def _blocked(actor: StreamActor, what: str, why: str, steps: list[HostStep]) -> Finding:
    text = f"{actor_names([actor])}, {steps[0]}: waiting for {what}. {why}"
    finding = error(Code.BLOCKED, text, ranks=[actor.stream.device], expected=what)
    finding.likeness = (what, why, steps[0].file, steps[0].number)
    return place_finding(finding, steps, None)


class NotifyTask(QueuedTask):
    """A task on one notify of a communication thread. The notify is a flag of one bit."""

    def __init__(self, step: HostStep, flag: int) -> None:
        super().__init__(step)
        self.flag = flag

    def flag_name(self, actor: StreamActor) -> str:
        return actor.machine.reporter.naming(actor.rank).one(Space.CKE, self.flag)


class NotifyRecordTask(NotifyTask):
    """Sets a notify."""

    def run(self, actor: StreamActor) -> Body:
        made = FlagSet(actor.touch(), actor.lane_clock.release(), actor.time)
        actor.machine.notifies[actor.stream.device].set(self.flag, _NOTIFY_BIT, made, by_peer=True)
        actor.spend("n", f"set {self.flag_name(actor)}")
        yield None


class NotifyWaitTask(NotifyTask):
    """Waits for a notify, and clears it."""

    def __init__(self, step: HostStep, flag: int, siblings: range) -> None:
        """`siblings` has the flags of all its thread's notifies."""
        super().__init__(step, flag)
        self._siblings = siblings

    def run(self, actor: StreamActor) -> Body:
        flags = actor.machine.notifies[actor.stream.device]
        yield Wait(flags.signals[self.flag], lambda: flags.values[self.flag], lambda: None)
        wait = actor.touch()
        released_by = flags.pass_wait(self.flag, _NOTIFY_BIT, wait, keeps=False)
        flags.take(self.flag, _NOTIFY_BIT, wait, by_wait=True)
        if actor.machine.describes:
            flags.draw_arrows(released_by, wait)
        actor.spend(
            "w", f"wait {self.flag_name(actor)}, set by {released_by[0].touch.step.short_name}"
        )

    def stall(self, actor: StreamActor) -> Finding:
        what = self.flag_name(actor)
        for other in actor.queues.actors(actor.stream.device):
            for task, _ in other.tasks:
                if isinstance(task, NotifyRecordTask) and task.flag == self.flag:
                    why = (
                        f"{task.step} should set it, and is queued behind {other.tasks[0][0].step}"
                    )
                    finding = _blocked(actor, what, why, [self.step, task.step])
                    finding.consequence = other is not actor
                    return finding
        flags = actor.machine.notifies[actor.stream.device]
        for flag in self._siblings:
            if made := flags.epochs[flag, _NOTIFY_BIT].first:
                assert isinstance(made.touch.step, HostStep)
                why = (
                    f"Nothing sets it; {made.touch.step} sets notify {flag - self._siblings.start}"
                )
                return _blocked(actor, what, why, [self.step, made.touch.step])
        return _blocked(actor, what, "No task that is queued sets it", [self.step])


class EventRecordTask(QueuedTask):
    """Marks a place in a stream. An event stands for the end of its latest one."""

    def run(self, actor: StreamActor) -> Body:
        actor.spend("n", "record the event")
        yield None


class EventWaitTask(QueuedTask):
    """Holds a stream until one record of an event has run."""

    def __init__(self, step: HostStep, record: EventRecordTask) -> None:
        super().__init__(step)
        self.record = record

    def run(self, actor: StreamActor) -> Body:
        yield from actor.queues.wait_for([self.record], actor.lane_clock)
        actor.spend("w", f"wait for the event, recorded at {self.record.step.short_name}")

    def stall(self, actor: StreamActor) -> Finding:
        ahead = actor.queues.actor(self.record.stream).tasks[0][0]
        why = f"{self.record.step} is queued behind {ahead.step}"
        finding = _blocked(actor, "an event", why, [self.step, self.record.step])
        finding.consequence = True
        return finding
