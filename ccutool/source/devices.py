"""Each rank's memory, kernels and queued tasks, as its host program has made them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ccutool.formats.ccu.isa import Space
from ccutool.sim.ccu.steps import CcuStep, CcuTask, RankProgram, default_xn_base, vendor_tasks
from ccutool.sim.memory.buffers import BufferSpec
from ccutool.sim.memory.data import Array
from ccutool.source.assembling import LoweredKernel
from ccutool.source.resources import LOOPBACK, SLOTS, RankResources

HCCL_BUFFER = "hccl_buffer"
FIRST_ADDRESS, RANK_SPACING = 0x2000_0000_0000, 1 << 38
_GAP = 1 << 21  # also a multiple of any page size


class DeviceBuffer(NamedTuple):
    """An allocation of device memory."""

    name: str
    address: int
    spec: BufferSpec
    data: Array  # shared with the program
    is_named: bool  # by a driver


@dataclass(eq=False)
class Device:
    """One rank's buffers, registered instructions and queued tasks."""

    rank: int
    resources: RankResources
    buffers: dict[str, DeviceBuffer] = field(default_factory=dict)
    steps: dict[int, CcuStep] = field(default_factory=dict)
    tasks: list[CcuTask] = field(default_factory=list)
    allocations: int = 0  # that were not named
    streams: int = 0
    instances: int = 1
    _used: int = 0

    def next_address(self, size: int) -> int:
        """Allocate an address. Addresses differ by rank, are never reused, and have gaps."""
        address = FIRST_ADDRESS + self.rank * RANK_SPACING + self._used
        self._used += size + -size % _GAP + _GAP
        return address

    @property
    def has_addresses_left(self) -> bool:
        return self._used <= RANK_SPACING

    def queue(self, kernel: LoweredKernel, mission: int, words: Sequence[int]) -> None:
        self.steps |= kernel.steps
        self.tasks += [task._replace(mission=mission) for task in vendor_tasks(kernel.code, words)]

    def program(self, is_running: bool) -> RankProgram:
        channels = {end.number: (end.peer, 0) for end in self.resources.channels.values()}
        flag_names = {
            end.slot(Space.CKE, index).id: f"notify {index} from rank {end.peer}"
            for end in self.resources.channels.values()
            for index in range(SLOTS)
        }
        return RankProgram(
            self.rank,
            0,
            dict(sorted(self.steps.items())),
            list(self.tasks) if is_running else [],
            default_xn_base(0),
            {LOOPBACK: (self.rank, 0)} | channels,
            {name: buffer.address for name, buffer in self.buffers.items()},
            flag_names,
        )
