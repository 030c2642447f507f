"""What each host did during a batch of tasks, kept so that a second launch can repeat it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ccutool.sim.ccu.endings import check_ends
from ccutool.sim.ccu.lanes import LaneClock
from ccutool.sim.ccu.machine import CcuMachine
from ccutool.sim.ccu.stores import ByteStore
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.run import Run
from ccutool.sim.engine.scheduler import Body
from ccutool.sim.memory.data import Array
from ccutool.source.host.buffers import DeviceBuffer
from ccutool.source.host.queues import QueuedTask, StreamQueues


class Synchronisation(NamedTuple):
    """The host waited for these tasks."""

    tasks: Sequence[QueuedTask]


@dataclass
class JournalWrite:
    """The host changed a buffer that the batch's tasks had already used."""

    buffer: DeviceBuffer
    start: int
    size: int
    data: Array | None = None  # read once the program has written it


JournalEntry = QueuedTask | Synchronisation | JournalWrite


def _repeated(entries: Sequence[JournalEntry], device: int, queues: StreamQueues) -> Body:
    """Act as a device's host did, on other queues."""
    for entry in entries:
        if isinstance(entry, QueuedTask):
            queues.submit(entry)
            queues.start([queues.actor(entry.stream)])
        elif isinstance(entry, Synchronisation):
            yield from queues.wait_for(entry.tasks, queues.machine.host(device))
        else:
            store, start = queues.machine.locate(
                device, entry.buffer.address + entry.start, entry.size
            )
            assert isinstance(store, ByteStore)
            store.writable()[start : start + entry.size] = entry.data


def relaunched(
    machine: CcuMachine,
    first: StreamQueues,
    journal: Mapping[int, Sequence[JournalEntry]],
    ends: Mapping[int, LaneClock],
) -> StreamQueues:
    """Launch a batch a second time, on a copy of the machine, and return the stopped queues."""
    second = machine.forked(ends)
    second.begin_launch(Run(None, None, trace=False))
    queues = StreamQueues(second, first)
    for device, entries in sorted(journal.items()):
        second.run.scheduler.spawn(Actor("host", device), _repeated(entries, device, queues))
    second.run.scheduler.run()
    if not any(actor.tasks for actor in queues.actors()):
        check_ends(second, {device: queues.end_clock(device) for device in ends})
    return queues
