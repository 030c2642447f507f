"""The user's program as a child process: its messages, our replies, and the shared memory."""

import json
import mmap
import os
import select
import signal
import struct
import subprocess
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ccutool.sim.memory.data import Array

ADDRESS_SPACE = 1 << 46
_POLL_SECONDS = 0.05


class HostMessage(NamedTuple):
    """A call or an event that the user's program reports to us."""

    name: str
    thread: int
    rank: int  # -1 before the thread has set a device
    numbers: list[int]
    frames: tuple[int, ...]
    text: str | None


def _parsed(line: bytes) -> HostMessage | None:
    """Parse a message. Return None for a line that a crash cut short."""
    try:
        name, thread, rank, numbers, frames, text = json.loads(line)
    except ValueError:
        return None
    text = None if text is None else bytes(text).decode(errors="surrogateescape")
    return HostMessage(name, thread, rank, numbers, tuple(frames), text)


class HostProcess:
    """The running program: its message and reply pipes, and its shared device memory."""

    def __init__(
        self, process: "subprocess.Popen[bytes]", pipes: tuple[int, int], memory: int
    ) -> None:
        self._process, (self._messages, self._replies), self._memory = process, pipes, memory
        self.main_thread = process.pid
        self.status: int | None = None  # once it has ended, and its messages are all read
        self._unread: deque[bytes] = deque()
        self._partial = b""

    def receive(self, seconds: float) -> HostMessage | None:
        """Return the next message, or None on a timeout or once the program has ended."""
        deadline = time.monotonic() + seconds
        while self.status is None:
            while self._unread:
                if message := _parsed(self._unread.popleft()):
                    return message
            # Its children may hold the pipe open, so its end is asked for and not read.
            status = self._process.poll()
            is_ready = select.select([self._messages], [], [], _POLL_SECONDS * (status is None))[0]
            if data := os.read(self._messages, 1 << 16) if is_ready else b"":
                *lines, self._partial = (self._partial + data).split(b"\n")
                self._unread += lines
            elif status is not None:
                self.status = status
            elif time.monotonic() > deadline:
                break
            elif is_ready:
                time.sleep(_POLL_SECONDS / 50)
        return None

    def reply(self, thread: int, status: int = 0, value: int = 0) -> None:
        with suppress(BrokenPipeError):
            os.write(self._replies, struct.pack("=3Q", thread, status, value))

    def memory(self, address: int, size: int) -> Array:
        """The bytes that the program sees at that address."""
        return np.frombuffer(mmap.mmap(self._memory, max(size, 1), offset=address), np.uint8)[:size]

    def release(self, address: int, size: int) -> None:
        """Gives the pages of freed memory back to the system."""
        with mmap.mmap(self._memory, max(size, 1), offset=address) as pages, suppress(OSError):
            pages.madvise(mmap.MADV_REMOVE)


def _kill_process_group(process: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextmanager
def hosted(program: Path, output: int | None) -> Iterator[HostProcess]:
    """Start the program with its stdout on `output`. Kill it and its children on exit."""
    with ExitStack() as stack:
        messages, their_messages = os.pipe()
        their_replies, replies = os.pipe()
        memory = os.memfd_create("device memory")
        for descriptor in (messages, replies, memory):
            stack.callback(os.close, descriptor)
        os.ftruncate(memory, ADDRESS_SPACE)
        theirs = {"MESSAGES": their_messages, "REPLIES": their_replies, "MEMORY": memory}
        try:
            process = subprocess.Popen(
                [program],
                stdin=subprocess.DEVNULL,
                stdout=output,
                env=os.environ | {f"CCUTOOL_{name}": str(fd) for name, fd in theirs.items()},
                pass_fds=list(theirs.values()),
                start_new_session=True,
            )
            stack.callback(_kill_process_group, process)
        finally:
            os.close(their_messages)
            os.close(their_replies)
        yield HostProcess(process, (messages, replies), memory)
