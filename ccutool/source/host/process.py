"""The user's program as a child process: its messages, our replies, and its memory."""

import mmap
import os
import select
import signal
import struct
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from ccutool.core.errors import CcuToolError, os_cause
from ccutool.sim.memory.data import Array

ADDRESS_SPACE = 1 << 46
_LENGTH = struct.Struct("=I")
_READ_BYTES = 1 << 16
# Threads that poll through our calls never leave us waiting, so each call costs the program this.
_CALL_SECONDS = 20e-6


class ProgramOutput(NamedTuple):
    """The descriptors for a program's own output. None is ours."""

    stdout: int | None = None
    stderr: int | None = None


class HostProcess:
    """The running program. cpp/host/wire.cc is the other end of its pipes."""

    def __init__(
        self, process: "subprocess.Popen[bytes]", messages: int, replies: str, memory: int
    ) -> None:
        self._process, self._memory = process, memory
        self._messages, self._replies = messages, replies
        self.pid = process.pid
        self.status: int | None = None  # once it has ended, and its messages are all read
        self.seconds = 0.0  # for which we have waited for it: our own work is not its time
        self._partial = b""
        self._poll = select.poll()
        self._poll.register(messages, select.POLLIN)

    def has_unread(self) -> bool:
        return bool(self._partial or self._poll.poll(0))

    def _whole_messages(self, data: bytes) -> list[bytes]:
        data, at, messages = self._partial + data, 0, []
        while at + _LENGTH.size <= len(data):
            start = at + _LENGTH.size
            end = start + _LENGTH.unpack_from(data, at)[0]
            if end > len(data):
                break
            messages.append(data[start:end])
            at = end
        self._partial = data[at:]
        return messages

    def receive(self, seconds: float) -> list[bytes]:
        """Return the messages that have come, after waiting up to `seconds` for any."""
        began = time.monotonic()
        # Its children may hold the pipe open, so its end is asked for and not read.
        status = self._process.poll()
        is_ready = self._poll.poll(1000 * seconds if status is None else 0)
        data = os.read(self._messages, _READ_BYTES) if is_ready else b""
        if not data and status is not None:
            self.status = status
        elif not data and is_ready:  # it has closed the pipe, and is about to end
            time.sleep(0.001)
        self.seconds += time.monotonic() - began
        return self._whole_messages(data)

    def reply(self, thread: int, status: int = 0, numbers: Sequence[int] = ()) -> None:
        self.seconds += _CALL_SECONDS
        data = struct.pack(f"={2 + len(numbers)}Q", status, len(numbers), *numbers)
        with suppress(OSError):  # the thread has gone
            fifo = os.open(f"{self._replies}/{thread}", os.O_WRONLY | os.O_NONBLOCK)
            try:
                os.set_blocking(fifo, True)
                os.write(fifo, data)
            finally:
                os.close(fifo)

    def device_memory(self, address: int, size: int) -> Array:
        """Return the shared bytes that the program sees at a device address."""
        return np.frombuffer(mmap.mmap(self._memory, max(size, 1), offset=address), np.uint8)[:size]

    def release(self, address: int, size: int) -> None:
        """Give the pages of freed device memory back to the system."""
        with mmap.mmap(self._memory, max(size, 1), offset=address) as pages, suppress(OSError):
            pages.madvise(mmap.MADV_REMOVE)

    def _transfer_own_memory(self, address: int, data: Array, writes: bool) -> bool:
        try:
            memory = os.open(f"/proc/{self.pid}/mem", os.O_RDWR)
        except OSError as error:
            if self._process.poll() is not None:
                return True  # nobody is left to see it
            raise CcuToolError(f"cannot reach the program's memory: {os_cause(error)}") from None
        try:
            return (os.pwritev if writes else os.preadv)(memory, [data.data], address) == len(data)
        except (OSError, OverflowError):
            return False
        finally:
            os.close(memory)

    def read_own_memory(self, address: int, size: int) -> Array | None:
        """Return bytes of the program's own memory, or None if it has none there."""
        data = np.zeros(size, np.uint8)
        return data if self._transfer_own_memory(address, data, writes=False) else None

    def write_own_memory(self, address: int, data: Array) -> bool:
        """Write the program's own memory. Return False if it has none there."""
        return self._transfer_own_memory(address, data, writes=True)


def _kill_process_group(process: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextmanager
def hosted(
    program: Path, scratch: Path, variables: Mapping[str, str], output: ProgramOutput
) -> Iterator[HostProcess]:
    """Start the program with these environment variables. Kill it and its children on exit."""
    with ExitStack() as stack:
        replies = stack.enter_context(TemporaryDirectory(dir=scratch))
        messages, their_messages = os.pipe()
        memory = os.memfd_create("device memory")
        stack.callback(os.close, messages)
        stack.callback(os.close, memory)
        os.ftruncate(memory, ADDRESS_SPACE)
        settings = {"MESSAGES": str(their_messages), "MEMORY": str(memory), "REPLIES": replies}
        try:
            process = subprocess.Popen(
                [program],
                stdin=subprocess.DEVNULL,
                stdout=output.stdout,
                stderr=output.stderr,
                env={**os.environ, **variables} | {f"CCUTOOL_{k}": v for k, v in settings.items()},
                pass_fds=(their_messages, memory),
                start_new_session=True,
            )
            stack.callback(_kill_process_group, process)
        finally:
            os.close(their_messages)
        yield HostProcess(process, messages, replies, memory)
