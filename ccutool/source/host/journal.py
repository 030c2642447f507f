"""What each host did during a batch of tasks, kept so that a second launch can repeat it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ccutool.sim.ccu.stores import ByteStore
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


def repeated(entries: Sequence[JournalEntry], device: int, queues: StreamQueues) -> Body:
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
