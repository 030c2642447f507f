"""The devices' memory: allocating it, freeing it, and the host's reads and writes."""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np

from ccutool.core import limits
from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.core.wording import byte_size, quote
from ccutool.formats.enums import DTYPE
from ccutool.sim.ccu.machine import CcuMachine
from ccutool.sim.ccu.steps import CcuFault
from ccutool.sim.ccu.stores import RangeAccess
from ccutool.sim.memory.buffers import BufferSpec
from ccutool.source.host import messages
from ccutool.source.host.batches import Batches
from ccutool.source.host.buffers import DeviceBuffer
from ccutool.source.host.calls import Answer, Caller, answers, refusal
from ccutool.source.host.complaints import Misuse
from ccutool.source.host.process import HostProcess
from ccutool.source.host.steps import HostStep
from ccutool.source.host.wire import Allocation

_FIRST_ADDRESS, _DEVICE_SPACING = 0x2000_0000_0000, 1 << 38
_GAP = 1 << 21  # also a multiple of any page size


def untyped(size: int) -> BufferSpec:
    return BufferSpec(size, DTYPE["uint8"], None)


class DeviceMemory:
    """Every device's buffers. Addresses differ by device, are never reused, and have gaps."""

    def __init__(self, process: HostProcess, machine: CcuMachine, batches: Batches) -> None:
        self._process, self._machine, self._batches = process, machine, batches
        self.buffers: list[dict[str, DeviceBuffer]] = [{} for _ in batches.hosts]  # the live ones
        self.at_latest_run: list[list[DeviceBuffer]] = []  # by device
        self._addresses_used: Counter[int] = Counter()
        self._mallocs: Counter[int] = Counter()
        self._bytes = 0
        self._freed: list[DeviceBuffer] = []  # a batch that is open may still use them
        self.before_host_access: Callable[[DeviceBuffer, bool], None] = lambda buffer, writes: None

    def allocate(
        self, device: int, name: str, spec: BufferSpec, is_sparse: bool = False
    ) -> DeviceBuffer:
        """Return a new buffer. One that `is_sparse` is never freed, and counts toward no limit."""
        if not re.fullmatch(r"[^\W\d]\w{0,63}", name) or name in self.buffers[device]:
            raise CcuToolError(
                f"a buffer needs a name of its own, of letters and digits, not {quote(name)}"
            )
        address = _FIRST_ADDRESS + device * _DEVICE_SPACING + self._addresses_used[device]
        self._addresses_used[device] += spec.size + -spec.size % _GAP + _GAP
        self._bytes += 0 if is_sparse else spec.size
        if self._bytes > limits.DATA_BYTES or self._addresses_used[device] > _DEVICE_SPACING:
            limit = byte_size(limits.DATA_BYTES)
            raise CcuToolError(f"the ranks' buffers pass the limit of {limit} in all")
        data = self._process.device_memory(address, spec.size)
        buffer = DeviceBuffer(device, name, address, spec, data, self._machine.reporter)
        buffer.is_scratch = is_sparse
        buffer.begin = self._batches.begin_of(device)
        buffer.observer = self._batches.observer
        self._machine.map(address, buffer)
        self.buffers[device][name] = buffer
        return buffer

    def owner(self, address: int) -> int | None:
        """Return the device in whose range an address lies, or None for the host's."""
        device = (address - _FIRST_ADDRESS) // _DEVICE_SPACING
        return device if 0 <= device < len(self.buffers) else None

    def holder(self, device: int, address: int, size: int) -> DeviceBuffer:
        """Return the live buffer of a device that holds a range. Refuse a range that has none."""
        try:
            store, _ = self._machine.locate(device, address, size)
        except CcuFault as fault:
            raise Misuse(fault.code, fault.text) from None
        if not isinstance(store, DeviceBuffer) or store.freed_by:
            raise Misuse(
                Code.UNMAPPED_MEMORY, f"{address:#x} is in no live buffer of rank {device}"
            )
        return store

    def touch(self, address: int, size: int, writes: bool, step: HostStep) -> None:
        """Note a host's access. It counts as that of the buffer's owner."""
        device = self.owner(address)
        if device is not None and size:
            buffer = self.holder(device, address, size)
            self.before_host_access(buffer, writes)
            start, touch = address - buffer.address, self._batches.host_touch(device, step)
            self._batches.access(buffer, RangeAccess(touch, writes, start, start + size))

    def free(self, buffer: DeviceBuffer, step: HostStep) -> None:
        buffer.freed_by = self._batches.host_touch(buffer.rank, step)
        if buffer.size:
            self._batches.access(buffer, RangeAccess(buffer.freed_by, True, 0, buffer.size))
        del self.buffers[buffer.rank][buffer.name]
        self._bytes -= buffer.size
        self._freed.append(buffer)
        if not self._batches.is_open:
            self.release_freed()

    def note_run(self) -> None:
        """Remember which buffers the tasks that are about to run can reach."""
        mapped = self._machine.buffers.values()
        self.at_latest_run = [[s for _, s in own if isinstance(s, DeviceBuffer)] for own in mapped]

    def release_freed(self) -> None:
        for buffer in self._freed:
            if buffer.watcher:  # `expect` still needs its bytes
                buffer.data = np.array(buffer.data)
            self._machine.unmap(buffer.address, buffer)
            self._process.release(buffer.address, buffer.size)
        self._freed.clear()

    @answers(messages.AclrtMalloc)
    def _malloc(self, call: messages.AclrtMalloc, caller: Caller) -> Answer:
        device = caller.device
        if not call.size:
            raise refusal("its size is 0")
        buffer = self.allocate(device, f"buf{self._mallocs[device]}", untyped(call.size))
        buffer.made_at = caller.site
        self._mallocs[device] += 1
        return [Allocation(buffer.address, buffer.size)]

    @answers(messages.AclrtFree)
    def _free(self, call: messages.AclrtFree, caller: Caller) -> Answer:
        device = self.owner(call.address)
        for buffer in () if device is None else self.buffers[device].values():
            if buffer.address == call.address and not buffer.is_scratch:
                self.free(buffer, caller.step())
                return [Allocation(buffer.address, buffer.size)]
        if call.address:
            text = f"{call.address:#x} is not the start of live memory that the program allocated"
            raise Misuse(Code.BAD_FREE, text)
        return None
