"""The lines that synchronise through global memory: soft SyncAll, IBSet and IBWait."""

from dataclasses import KW_ONLY

from ccutool.core.codes import Code
from ccutool.sim.cores.core import Core, Draining, Synchronising
from ccutool.sim.cores.topology import Topology
from ccutool.sim.cores.workspace import SLOT, Workspace
from ccutool.sim.engine.ordering import acquire, merged, now, unordered
from ccutool.sim.engine.program import calls_of
from ccutool.sim.engine.scheduler import Body, Reason, Wait
from ccutool.sim.memory.accesses import BufferName
from ccutool.sim.memory.guarded import in_bounds, touch


class ThroughWorkspace(Synchronising):
    """A call that synchronises cores through slots in global memory."""

    _: KW_ONLY
    gm: BufferName | None = None
    ub: int | None = None

    def open(self, core: Core, slots: range, implicit: str) -> Workspace | None:
        """The call's workspace, if it and the local buffer are large enough."""
        start, length = slots.start * SLOT, len(slots) * SLOT
        if self.ub is not None and self.ub < length:
            core.error(Code.BAD_ARGUMENT, f"the ub workspace needs {length} bytes")
            return None
        device = core.device
        workspace = device.workspaces[self.gm] if self.gm else device.implicit_workspaces[implicit]
        if buffer := workspace.buffer:
            what, hint = "the sync slots' access", "the workspace is too small"
            if not in_bounds(core.run, core, buffer, start, length, what, hint):
                return None
            # As reads: slots are meant to be shared, but a plain write must not race with them.
            touch(core.run, core, buffer, start, length, writes=False)
        return workspace


class SoftSync(ThroughWorkspace, Draining, word="soft_sync"):
    """The barrier through global memory."""

    used: int = 0

    def run(self, core: Core) -> Body:
        if core.id.kind == "aic":
            return
        own, aivs = core.id.number, len(core.topology.by_kind["aiv"])
        used = self.used or aivs
        if not 0 < used <= aivs:
            core.error(Code.BAD_ARGUMENT, f"usedCores is {used}, and there are {aivs} AIVs")
            return
        if own >= used:
            core.warn(
                Code.SYNC_MISUSE, f"only the first {used} AIVs take part, and this one calls it too"
            )
        elif core.topology.mode != "aiv":
            core.warn(Code.SYNC_MISUSE, "on a device, the AIVs of a mixed block may share one slot")
        if not (workspace := self.open(core, range(max(used, own + 1)), "soft")):
            return
        turn = workspace[own] + 1
        workspace.store(core, own, turn)
        core.run.scheduler.fire(workspace.changed)

        def why() -> Reason:
            late = [f"aiv{slot}" for slot in range(used) if workspace[slot] < turn]
            return Reason(f"round {turn} of the soft barrier", late)

        yield Wait(workspace.changed, lambda: workspace.total(used) >= used * turn, why)
        acquire(core, workspace.round_clock(len(workspace.published[own]), used))


class IbCall(ThroughWorkspace):
    """Waits until its slot holds `awaited`, and stores the other of 0 and 1."""

    block: int
    event: int
    _: KW_ONLY
    mix: bool = False

    awaited = 0

    def stride(self, topology: Topology) -> int:
        return (topology.block_num or topology.blocks) * (2 if self.mix else 1)

    def slot(self, topology: Topology) -> int | None:
        stride = self.stride(topology)
        return (
            stride * self.event + self.block
            if 0 <= self.block < stride and self.event >= 0
            else None
        )

    def run(self, core: Core) -> Body:
        if core.id.kind == "aic":
            return
        if (slot := self.slot(core.topology)) is None:
            core.error(
                Code.BAD_ARGUMENT,
                f"the block must be 0-{self.stride(core.topology) - 1}, and the event at least 0",
            )
        elif workspace := self.open(core, range(slot, slot + 1), "ib"):
            yield Wait(
                workspace.changed,
                lambda: workspace[slot] == self.awaited,
                lambda: self._why(core, workspace, slot),
            )
            if unordered(rival := workspace.last_calls.get((slot, self.word)), core):
                effect = "either can take a set" if self.awaited else "either can satisfy a wait"
                core.warn(
                    Code.EITHER_SETTER,
                    f"{rival} uses slot {slot} too, and nothing orders the two: {effect}",
                    key=f"ib {slot}",
                )
            workspace.last_calls[slot, self.word] = now(core)
            acquire(core, merged(workspace.published[slot][-1:]))
            workspace.store(core, slot, 1 - self.awaited)
            core.run.scheduler.fire(workspace.changed)

    def _why(self, core: Core, workspace: Workspace, slot: int) -> Reason:
        partner = IbSet if self.awaited else IbWait
        what = f"an {partner.word} on slot {slot}"
        if workspace[slot] not in (0, 1):
            return Reason(f"{what}, which holds {workspace[slot]}: the workspace was not zeroed")
        suppliers = [
            str(other)
            for other, lines in core.device.programs.items()
            if other.kind == "aiv"
            and any(
                (call.slot(core.topology), call.gm) == (slot, self.gm)
                for call in calls_of(partner, lines)
            )
        ]
        return Reason(what if suppliers else f"{what}, which no AIV names", suppliers)


class IbSet(IbCall, word="ib_set"):
    """IBSet: wait for 0 in a slot, and store 1."""


class IbWait(IbCall, word="ib_wait"):
    """IBWait: wait for 1 in a slot, and store 0."""

    awaited = 1
