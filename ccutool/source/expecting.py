"""Checks a program's buffers against a collective, as a scenario's `expect` does."""

from collections.abc import Sequence

import numpy as np

from ccutool.core.errors import CcuToolError, located
from ccutool.core.findings import Finding, Record
from ccutool.formats.ccu import isa
from ccutool.formats.enums import DTYPE
from ccutool.sim.ccu.arithmetic import transfer_fold
from ccutool.sim.ccu.expect import REDUCING, Expectation
from ccutool.sim.ccu.machine import CcuMachine
from ccutool.sim.memory.buffers import BufferSpec, sized_dtype
from ccutool.sim.memory.data import Array, initial_values, numpy_type
from ccutool.sim.memory.guarded import Buffer
from ccutool.source.devices import Device


def _reduced_dtype(devices: Sequence[Device]) -> str:
    """Return the dtype in which the kernels reduce, for buffers that have no dtype."""
    found = set()
    for instruction in (step.instruction for device in devices for step in device.steps.values()):
        if fold := transfer_fold(instruction):
            found.add(fold[0])
        elif instruction.buffer_fields:
            found.add(isa.ADD_TYPES[instruction.fields["dataType"]])
    if len(found) != 1:
        raise CcuToolError("these buffers have no type: add one, as in `,dtype=fp32`")
    return found.pop()


class ProgramExpectation:
    """The collective that a program's buffers are checked against.

    It is parsed from `COLLECTIVE,SEND,RECV`, which an op, `root=N` and `dtype=T` may follow.
    """

    def __init__(self, text: str) -> None:
        parts = [part.strip() for part in text.split(",")]
        if len(parts) < 3:
            raise CcuToolError("expect takes COLLECTIVE,SEND,RECV, as in allgather,buf0,buf1")
        self.values: Record = dict(zip(("collective", "send", "recv"), parts, strict=False))
        for key, _, value in (part.rpartition("=") for part in parts[3:]):
            self.values[key or "op"] = value
        self._dtype = self.values.pop("dtype", None)
        self.specs: dict[str, BufferSpec] = {}
        self.findings: list[Finding] | None = None  # after the latest tasks
        self._sent: list[Array] = []
        self._send_after_tasks: list[Array] = []  # `send` as those tasks left it

    def _specs(self, devices: Sequence[Device]) -> dict[str, BufferSpec]:
        specs = {}
        for name in (self.values["send"], self.values["recv"]):
            own = [device.buffers[name] for device in devices]
            if len({buffer.spec for buffer in own}) > 1:
                raise CcuToolError(f"{name} differs in size or type from rank to rank")
            dtype = self._dtype
            if not (dtype or own[0].is_named) and self.values["collective"] in REDUCING:
                dtype = _reduced_dtype(devices)
            specs[name] = own[0].spec._replace(dtype=sized_dtype(dtype)) if dtype else own[0].spec
        return specs

    def _fill(self, devices: Sequence[Device]) -> None:
        """Fill a driver's `send` buffer with test data, if it is all zeros on every rank."""
        name = self.values["send"]
        spec, own = self.specs[name], [device.buffers[name] for device in devices]
        if own[0].is_named and not any(buffer.data.any() for buffer in own):
            pattern = "index" if spec.dtype == DTYPE["int32"] else "random"
            for rank, buffer in enumerate(own):
                values = initial_values(Buffer(name, spec.size, 0, spec.dtype, pattern), rank)
                buffer.data.view(numpy_type(spec.dtype))[:] = values

    def applies(self, devices: Sequence[Device]) -> bool:
        return all(self.values[key] in d.buffers for d in devices for key in ("send", "recv"))

    def before_tasks(self, devices: Sequence[Device]) -> None:
        with located("expect"):
            self.specs = self._specs(devices)
            self._expectation = Expectation(self.values, self.specs, len(devices))
        if not self._sent:
            self._fill(devices)
        present = [device.buffers[self.values["send"]].data for device in devices]
        if not (
            self._send_after_tasks and all(map(np.array_equal, present, self._send_after_tasks))
        ):  # the host wrote
            self._sent = [np.array(data) for data in present]

    def after_tasks(self, machine: CcuMachine) -> None:
        send, recv = (
            [machine.buffer(rank, self.values[key]) for rank in range(len(self._sent))]
            for key in ("send", "recv")
        )
        self._send_after_tasks = [np.array(store.data) for store in send]
        self.findings = list(self._expectation.findings(self._sent, recv, None))
