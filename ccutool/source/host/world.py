"""What all the handlers of one run share."""

from ccutool.core import limits
from ccutool.sim.ccu.flags import CkeFlags
from ccutool.sim.ccu.machine import CcuMachine
from ccutool.sim.engine.run import Run
from ccutool.source.build.sites import Sites
from ccutool.source.host import messages
from ccutool.source.host.allowances import Allowances
from ccutool.source.host.batches import Batches
from ccutool.source.host.calls import Answer, Caller, CallFailed, answers, refusal
from ccutool.source.host.complaints import Complaints
from ccutool.source.host.handles import Handles
from ccutool.source.host.memory import DeviceMemory
from ccutool.source.host.naming import SourceNaming
from ccutool.source.host.process import HostProcess
from ccutool.source.host.threads import ProgramThreads

_ACL_ERROR_RT_CONTEXT_NULL = 107002


def _token_of(device: int) -> int:
    """Return a device's token: not 0, unlike any other's, and with bits 53 and 54 clear."""
    return 1 << 52 | (device + 1) << 32 | 1


class HostWorld:
    """The devices of one run, with their simulator, their handles and the program's threads."""

    def __init__(
        self,
        process: HostProcess,
        sites: Sites,
        devices: int,
        launches: int | None,
        run: Run,
        allowances: Allowances,
    ) -> None:
        self.process, self.sites, self.devices = process, sites, devices
        machine = self.machine = CcuMachine(limits.CCU_STEPS)
        machine.begin_launch(run)
        self.namings = [SourceNaming() for _ in range(devices)]
        for device, naming in enumerate(self.namings):
            machine.reporter.namings[device] = naming
            machine.notifies[device] = CkeFlags(device, machine.reporter)
            machine.tokens[device] = _token_of(device)
            machine.buffers[device] = []
        self.allowances, run.allow = allowances, allowances.apply if allowances else None
        self.complaints = Complaints(allowances)
        self.handles = Handles(self.complaints)
        self.threads = ProgramThreads(process, devices)
        self.batches = Batches(machine, devices, self.complaints, launches)
        self.memory = DeviceMemory(process, machine, self.batches)
        self.rank_orders: set[tuple[int, ...]] = set()  # the devices of each full communicator
        self.has_work = False  # a kernel or a copy has been queued
        self.reduced_dtypes: set[str] = set()  # in which the queued tasks reduce

    def require_device(self, device: int) -> None:
        if device >= self.devices:
            raise refusal(f"there is no device {device}: --ranks is {self.devices}")

    @answers(messages.AclrtGetDeviceCount)
    def _device_count(self, call: messages.AclrtGetDeviceCount, caller: Caller) -> Answer:
        return self.devices

    @answers(messages.AclrtSetDevice)
    def _set_device(self, call: messages.AclrtSetDevice, caller: Caller) -> Answer:
        self.require_device(call.device)
        self.threads.set_device(caller.thread, call.device)
        return None

    @answers(messages.AclrtGetDevice)
    def _get_device(self, call: messages.AclrtGetDevice, caller: Caller) -> Answer:
        if caller.thread.device is None:  # programs ask in order to learn whether to set one
            raise CallFailed(_ACL_ERROR_RT_CONTEXT_NULL)
        return caller.thread.device
