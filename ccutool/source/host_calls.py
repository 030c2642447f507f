"""Answers the calls that the user's program makes of the fake ACL and HCCL."""

import re
from collections.abc import Callable, Mapping

from ccutool.core import limits
from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.core.wording import byte_size, quote
from ccutool.formats.ccu.tags import hash_tag
from ccutool.formats.enums import ELEMENT_BYTES
from ccutool.sim.memory.buffers import BufferSpec, sized_dtype
from ccutool.source.complaints import Misuse
from ccutool.source.devices import FIRST_ADDRESS, RANK_SPACING, Device, DeviceBuffer
from ccutool.source.hosting import HostMessage, HostProcess
from ccutool.source.resources import LOOPS
from ccutool.source.sites import Sites

# Each gives the reply's value. A Misuse becomes a finding, and a failure in the program.
Handler = Callable[[HostMessage], int | None]

_POOL_OF_TYPE = dict(enumerate((LOOPS, "ms", "x", "g", "cke")))  # by HcommCcuResType
_STREAM_MARK = 0x57 << 56


class HostCalls:
    """The handlers of the host calls for groups, streams, memory, channels and resources."""

    def __init__(
        self, host: HostProcess, devices: list[Device], sites: Sites, params: Mapping[str, int]
    ) -> None:
        self._host, self.devices, self._sites, self._params = host, devices, sites, params
        self.params_read: set[str] = set()
        self.has_group = False
        self._streams: dict[int, tuple[Device, int]] = {}  # by handle, with its mission
        self.handlers: dict[str, Handler] = {
            "ranks": lambda message: len(devices),
            "join-group": self._join_group,
            "new-stream": self._new_stream,
            "allocate": self._allocate,
            "find-buffer": self._find_buffer,
            "hccl-buffer-size": lambda message: limits.HCCL_BUFFER_BYTES,
            "bytes-of": self._bytes_of,
            "free": self._free,
            "host-access": self._check_access,
            "channel": self._channel,
            "want-resources": self._want_resources,
            "new-instance": self._new_instance,
            "hash-tag": lambda message: hash_tag(message.text),
            "param": self._param,
        }

    def device(self, message: HostMessage) -> Device:
        if message.rank < 0:
            raise Misuse(Code.BAD_HOST_CALL, "this thread has not called aclrtSetDevice")
        return self.devices[message.rank]

    def stream(self, handle: int) -> tuple[Device, int]:
        if handle not in self._streams:
            raise Misuse(Code.BAD_HOST_CALL, f"{handle:#x} is not a stream, or a thread on one")
        return self._streams[handle]

    def _join_group(self, message: HostMessage) -> int:
        ranks, rank = message.numbers
        if ranks != len(self.devices):
            raise CcuToolError(
                f"the program makes a group of {ranks} ranks, and there are {len(self.devices)}: "
                f"give --ranks {ranks}. Several groups are not modelled"
            )
        if rank != self.device(message).rank:
            raise CcuToolError(
                f"device {message.rank} joins as rank {rank}: here the two must be equal"
            )
        self.has_group = True
        return rank + 1

    def _new_stream(self, message: HostMessage) -> int:
        device = self.device(message)
        handle = _STREAM_MARK | device.rank << 32 | device.streams
        self._streams[handle] = device, device.streams
        device.streams += 1
        return handle

    def _bytes_of(self, message: HostMessage) -> int:
        count, dtype = message.numbers
        return min(count * ELEMENT_BYTES[sized_dtype(dtype)], 1 << 63)

    def _allocate(self, message: HostMessage) -> int:
        device, (size, dtype), name = self.device(message), message.numbers, message.text
        if name is None:
            name, device.allocations = f"buf{device.allocations}", device.allocations + 1
        if not re.fullmatch(r"[^\W\d]\w{0,63}", name) or name in device.buffers:
            raise CcuToolError(
                f"a buffer needs a name of its own, of letters and digits, not {quote(name)}"
            )
        total = size + sum(b.spec.size for each in self.devices for b in each.buffers.values())
        address = device.next_address(size)
        if total > limits.DATA_BYTES or not device.has_addresses_left:
            limit = byte_size(limits.DATA_BYTES)
            raise CcuToolError(f"the ranks' buffers pass the limit of {limit} in all")
        spec, data = BufferSpec(size, dtype, None), self._host.memory(address, size)
        device.buffers[name] = DeviceBuffer(name, address, spec, data, message.text is not None)
        return address

    def _find_buffer(self, message: HostMessage) -> int:
        buffer = self.device(message).buffers.get(message.text or "")
        return buffer.address if buffer else 0

    def _owner(self, address: int) -> Device | None:
        rank = (address - FIRST_ADDRESS) // RANK_SPACING
        return self.devices[rank] if 0 <= rank < len(self.devices) else None

    def _free(self, message: HostMessage) -> int:
        (address,) = message.numbers
        device = self._owner(address)
        if device:
            for name, buffer in device.buffers.items():
                if buffer.address == address:
                    del device.buffers[name]
                    self._host.release(address, buffer.spec.size)
                    return max(buffer.spec.size, 1)
        if address:
            raise Misuse(Code.BAD_FREE, f"{address:#x} is not the start of live device memory")
        return 0

    def _check_access(self, message: HostMessage) -> None:
        size, room, *addresses = message.numbers
        if size > room:
            raise Misuse(
                Code.BAD_HOST_CALL, f"it writes {size} bytes, and says there is room for {room}"
            )
        if not size:
            return
        for address in addresses:
            if device := self._owner(address):
                spans = ((b.address, b.address + b.spec.size) for b in device.buffers.values())
                if not any(start <= address <= end - size for start, end in spans):
                    text = (
                        f"{size} bytes at {address:#x} are not within a buffer of rank "
                        f"{device.rank}"
                    )
                    raise Misuse(Code.UNMAPPED_MEMORY, text)

    def _channel(self, message: HostMessage) -> int:
        rank, peer, nth = message.numbers
        if rank >= len(self.devices):
            raise Misuse(Code.BAD_HOST_CALL, "its communicator is not one that was made")
        return self.devices[rank].resources.acquire_channel(
            peer, nth, self._sites.of(message.frames)
        )

    def _want_resources(self, message: HostMessage) -> None:
        """Grow a resource pool to the size that the program asks for, if that is larger."""
        pools, (kind, count) = self.device(message).resources.pools, message.numbers
        if name := _POOL_OF_TYPE.get(kind):
            pools[name] = max(pools[name], count)

    def _new_instance(self, message: HostMessage) -> int:
        device = self.device(message)
        device.instances += 1
        return device.rank << 16 | device.instances

    def _param(self, message: HostMessage) -> int:
        self.params_read.add(name := message.text or "")
        return self._params.get(name, message.numbers[0])
