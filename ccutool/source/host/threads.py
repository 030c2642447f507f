"""The program's threads, and whether any of them could still queue a task.

A thread waits if it is in one of our blocking calls, or if the kernel has it in a futex with no
timeout, as a join, a lock, a condition variable and a barrier all do.
"""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from ccutool.source.host.process import HostProcess

_FUTEX_TIMEOUT = 4  # its place in /proc's `syscall`, after the call's number


@dataclass(eq=False)
class ProgramThread:
    """One of the program's threads."""

    id: int
    device: int | None = None
    is_waiting: bool = False  # in a call that we have not yet answered


class ThreadActivity(Enum):
    """What the kernel says that a thread is doing."""

    RUNNING = auto()
    SLEEPING = auto()  # it may wake by itself
    BLOCKED = auto()  # only another thread can wake it


class ProgramState(Enum):
    """How far the whole program has come to rest."""

    BUSY = auto()  # a thread may be about to queue a task
    WAITING = auto()  # every thread with a device waits, though some other may yet act
    STUCK = auto()  # no thread moves until we answer one


class ThreadState(NamedTuple):
    """A thread's activity, and a count that shows whether it has run between two looks."""

    activity: ThreadActivity
    switches: bytes = b""


class ProgramThreads:
    """All the program's threads, with or without a device."""

    def __init__(self, process: HostProcess, devices: int) -> None:
        self._process, self._devices = process, devices
        self._threads: dict[int, ProgramThread] = {}
        self._latest: dict[int, ProgramThread] = {}  # to call, on each device
        self.futex_call = -1

    def calling(self, id_: int) -> ProgramThread:
        """Return the thread that is making a call."""
        thread = self._threads.get(id_) or self._threads.setdefault(id_, ProgramThread(id_))
        if thread.device is not None:
            self._latest[thread.device] = thread
        return thread

    def set_device(self, thread: ProgramThread, device: int) -> None:
        thread.device, self._latest[device] = device, thread

    def release(self, thread: ProgramThread, status: int = 0, *numbers: int) -> None:
        """Answer the call in which a thread waits."""
        thread.is_waiting = False
        self._process.reply(thread.id, status, numbers)

    def _driven_device(self, id_: int) -> int | None:
        """Return the device on which a thread may queue tasks.

        The main thread often sets a device, and then leaves it to a thread of the device's own.
        """
        thread = self._threads.get(id_)
        if thread is None or thread.device is None:
            return None
        has_handed_over = id_ == self._process.pid and self._latest[thread.device] is not thread
        return None if has_handed_over else thread.device

    def _observe(self, id_: int) -> ThreadState | None:
        """Return what a thread is doing, or None if it has ended."""
        folder = Path(f"/proc/{self._process.pid}/task/{id_}")
        try:
            status = (folder / "status").read_bytes()
        except OSError:
            return None
        if re.search(rb"State:\s+[ZX]", status):
            return None
        if not re.search(rb"State:\s+S", status):
            return ThreadState(ThreadActivity.RUNNING)
        blocked = ThreadState(ThreadActivity.BLOCKED, status.partition(b"voluntary_ctxt")[2])
        # Only once it sleeps: just after its call, it may hold a lock that others wait for.
        if (thread := self._threads.get(id_)) and thread.is_waiting:
            return blocked
        with suppress(OSError):
            call = (folder / "syscall").read_text().split()
            if call[0] == "running":
                return ThreadState(ThreadActivity.RUNNING)
            if int(call[0]) == self.futex_call and not int(call[_FUTEX_TIMEOUT], 16):
                return blocked
        return ThreadState(ThreadActivity.SLEEPING)

    def _observe_all(self) -> dict[int, ThreadState]:
        try:
            ids = list(map(int, os.listdir(f"/proc/{self._process.pid}/task")))
        except OSError:
            ids = []
        return {id_: observation for id_ in ids if (observation := self._observe(id_))}

    def _late(self, observations: dict[int, ThreadState]) -> set[int]:
        driven = {id_: self._driven_device(id_) for id_ in observations}
        activities = {id_: each.activity for id_, each in observations.items()}
        late = {
            device for id_, device in driven.items() if activities[id_] != ThreadActivity.BLOCKED
        }
        # A running thread with no device may be about to take one that has no thread.
        if any(driven[id_] is None and activities[id_] == ThreadActivity.RUNNING for id_ in driven):
            late |= set(range(self._devices)) - set(driven.values())
        return {device for device in late if device is not None}

    def late_devices(self) -> list[int]:
        """Return the devices on which a thread may be about to queue a task."""
        return sorted(self._late(self._observe_all()))

    def state(self) -> ProgramState:
        first = self._observe_all()
        # Threads are looked at in turn, so only two equal looks show one moment.
        if self._late(first) or self._observe_all() != first or self._process.has_unread():
            return ProgramState.BUSY
        is_stuck = all(each.activity == ThreadActivity.BLOCKED for each in first.values())
        return ProgramState.STUCK if is_stuck else ProgramState.WAITING
