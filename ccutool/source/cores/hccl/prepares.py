"""Turns a kernel's prepare into the call that a scenario's line would give."""

from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.formats import enums
from ccutool.formats.enums import ELEMENT_BYTES
from ccutool.formats.queue import ext
from ccutool.formats.queue.calls import assemble
from ccutool.rules.checks import oddities
from ccutool.sim.engine.program import Pointer
from ccutool.sim.engine.run import Run
from ccutool.sim.hccl.prepared import Prepared
from ccutool.sim.memory.guarded import Buffer
from ccutool.source.cores.hccl.callers import QueueCore
from ccutool.source.cores.hccl.messages import HcclPrepare
from ccutool.source.cores.sources import KernelSources


class ProgramBuffer(Buffer):
    """One of the program's buffers, which starts at its base and has no guard page."""

    @property
    def address(self) -> int:
        return self.base

    def region(self, offset: int) -> str:
        return "past its end"


def _pointer(core: QueueCore, address: int, sources: KernelSources) -> Pointer | None:
    """Return an address as a buffer of the core's port and an offset, or None if none holds it."""
    held = sources.buffer_at(address)
    if held is None or held.freed_by or address > held.address + held.size:
        return None
    name = held.name if held.rank == core.rank else f"rank {held.rank}'s {held.name}"
    core.port.memory.buffers[name] = ProgramBuffer(name, held.size, held.address)
    return Pointer(name, address - held.address)


def _checked_pointer(
    run: Run, core: QueueCore, side: str, address: int, is_used: bool, sources: KernelSources
) -> Pointer | None:
    if pointer := _pointer(core, address, sources):
        return pointer
    if is_used:
        run.error(
            Code.UNKNOWN_BUFFER, core, f"its {side} address {address:#x} is in no live buffer"
        )
        return None
    core.port.memory.buffers["nothing"] = ProgramBuffer("nothing", 0, 0)
    return Pointer("nothing", 0)


def prepared(
    run: Run, core: QueueCore, call: HcclPrepare, is_sent: bool, sources: KernelSources
) -> Prepared:
    """Return the call. If this core sends it, report each address that is in no buffer."""
    given, ranks = call.arguments, len(core.port.members)
    keys = ("op", "send", "recv", "stride", "dtype", "repeat", "version")
    values = {key: getattr(given, key) for key in keys} | {"count": given.elements}
    if given.version:
        values["tiling"] = given.tiling
    for index, name in enumerate(ext.ARRAYS if call.lists else ()):
        values[name] = call.lists[index * ranks : (index + 1) * ranks]
    message, extension = assemble(given.type, values)
    if given.step and ranks % given.step:
        raise CcuToolError(f"a stepSize of {given.step} does not divide the {ranks} ranks")

    is_collective, sides = given.type != enums.BATCH_WRITE, {}
    if is_collective and is_sent and given.repeat:
        if given.dtype not in ELEMENT_BYTES:
            raise CcuToolError(f"ccutool does not know the size of HcclDataType {given.dtype}")
        for side in ("send", "recv"):
            is_used = any(getattr(extension, f"{side}_counts")) if extension else given.elements > 0
            sides[side] = _checked_pointer(run, core, side, values[side], is_used, sources)
    return Prepared(
        word=message.name,
        message=message,
        ext=extension.sealed() if extension else None,
        name=None,
        commit=bool(given.commits),
        queue=given.queue,
        step=given.step,
        is_collective=is_collective,
        send=sides.get("send"),
        recv=sides.get("recv"),
        ignored=(),
        oddities=[found for found in oddities(message) if found.code != Code.ZERO_REPEAT],
        skips_own=bool(given.skips_own),
    )
