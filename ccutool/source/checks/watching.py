"""Follows how tasks use one rank's `send` and `recv`."""

from bisect import bisect_left, bisect_right

import numpy as np

from ccutool.sim.ccu.accesses import CcuAccess
from ccutool.sim.ccu.stores import RangeAccess
from ccutool.sim.memory.data import Array
from ccutool.source.host.buffers import DeviceBuffer
from ccutool.source.host.messages import AclrtMemcpyAsync
from ccutool.source.host.steps import HostStep


class ByteRanges:
    """A set of bytes.

    >>> ranges = ByteRanges()
    >>> ranges.add(0, 4), ranges.add(8, 12), ranges.covers(2, 10)
    (None, None, False)
    >>> ranges.add(4, 8), ranges.covers(2, 10), ranges.covers(2, 13)
    (None, True, False)
    """

    def __init__(self) -> None:
        self._bounds: list[int] = []  # starts and ends, in turn

    def add(self, start: int, end: int) -> None:
        first, last = bisect_left(self._bounds, start), bisect_right(self._bounds, end)
        # A bound that falls inside a range, or touches it, joins that range.
        self._bounds[first:last] = [start] * (first % 2 == 0) + [end] * (last % 2 == 0)

    def covers(self, start: int, end: int) -> bool:
        index = bisect_right(self._bounds, start)
        return index % 2 == 1 and end <= self._bounds[index]


class BufferWatch:
    """One rank's two buffers. They may be the same one."""

    def __init__(self, send: DeviceBuffer, recv: DeviceBuffer) -> None:
        self.send, self.recv = send, recv
        self.overwriter: CcuAccess | None = None  # a task that wrote `send`, if that is not `recv`
        self._input: Array | None = None
        self.is_test_data = False  # ccutool has filled `send`
        self._supplier: CcuAccess | None = None  # a task that has made `send` newer than `_input`
        self._supplied = ByteRanges()
        self._left_by_tasks: Array | None = None
        self.begin_batch()
        send.watcher, recv.watcher = self._on_send, self._on_recv
        if send is recv:
            send.watcher = self._on_both

    def begin_batch(self) -> None:
        self.has_read_send = False
        self.has_read_old_result = False  # bytes of `recv` that this batch had not yet written
        self.written = ByteRanges()

    @property
    def input(self) -> Array:
        """What `send` held when the host last supplied it."""
        if self._input is None:
            self._input = np.array(self.send.data)
        return self._input

    def before_tasks(self) -> None:
        if self._left_by_tasks is not None and not np.array_equal(
            self.send.data, self._left_by_tasks
        ):
            self._input, self.overwriter = None, None  # the host has written a new input

    def after_tasks(self) -> None:
        is_unchanged = np.array_equal(self.send.data, self.input)
        self._left_by_tasks = self.input if is_unchanged else np.array(self.send.data)

    def _supplies_input(self, access: RangeAccess) -> bool:
        step = access.touch.step
        if not (access.writes and isinstance(step, HostStep)):
            return False
        is_staging = step.statement.name == AclrtMemcpyAsync.title() and not self.has_read_send
        return step.is_upload or is_staging

    def settle_input(self) -> None:
        """Take a new `send` as the input, unless tasks have only spoilt a part of our test data."""
        if self._input is not None and not self._supplier:
            return
        is_whole = self._supplied.covers(0, self.send.size) or self.send is self.recv
        if self._supplier and self.is_test_data and not is_whole:
            self.overwriter = self.overwriter or self._supplier
        else:
            self._input = np.array(self.send.data)
            self.is_test_data &= self._supplier is None
        self._supplier = None

    def _on_send(self, access: RangeAccess) -> None:
        if self._supplies_input(access):
            self._supplier = self._supplier or access.touch
            self._supplied.add(access.start, access.end)
            if self._input is None:
                self._input = np.array(self.send.data)
            return
        self.settle_input()
        self.has_read_send |= not access.writes
        if access.writes and self.send is not self.recv:
            self.overwriter = self.overwriter or access.touch

    def _on_recv(self, access: RangeAccess) -> None:
        if access.writes and not access.sharing:
            self.written.add(access.start, access.end)
        elif not self.written.covers(access.start, access.end):
            self.has_read_old_result = True

    def _on_both(self, access: RangeAccess) -> None:
        self._on_send(access)
        self._on_recv(access)
