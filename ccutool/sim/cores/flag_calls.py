"""The lines that set and wait for hardware flags, and the hard barrier built from them."""

from dataclasses import KW_ONLY

from ccutool.core.codes import Code
from ccutool.sim.cores.core import Core, Draining, OnPipe, PipeName, Synchronising
from ccutool.sim.cores.flags import AIC_AND_AIVS, ALL_OF_A_KIND, BLOCK_AIVS, IDS, ONE_AIV, Setter
from ccutool.sim.cores.topology import Topology
from ccutool.sim.engine.scheduler import Body

_RESERVED = range(11, 15)
_LAST_FREE_ID = 10
_AICS_MEET, _AIVS_ARRIVE, _AIVS_GO, _ONE_KIND_MEETS = _RESERVED


class HardwareSync(Synchronising):
    """A call that synchronises cores through hardware flags."""


def _refusal(core: Core, mode: int, pipe: str | None) -> str | None:
    topology = core.topology
    if mode not in (ALL_OF_A_KIND, BLOCK_AIVS, AIC_AND_AIVS, ONE_AIV):
        return f"mode {mode} does not exist; the modes are 0, 1, 2 and 4"
    if mode == BLOCK_AIVS and core.id.kind == "aic":
        return "mode 1 joins a block's AIVs, and this is an AIC"
    if mode == AIC_AND_AIVS and not topology.is_mixed:
        return f"mode 2 joins an AIC and its AIVs, and the kernel mode is {topology.mode}"
    if mode == ONE_AIV and (topology.arch, topology.mode) != (3510, "mix"):
        return "mode 4 needs arch 3510 and kernel mode mix"
    if pipe == "all" or (pipe == "s" and mode != ONE_AIV):
        return f"a set in mode {mode} may not use PIPE_{pipe.upper()}"
    return None


def _id_warning(core: Core, mode: int, flag: int) -> str | None:
    matmul_flags = 2 * core.topology.matmuls
    if mode != ONE_AIV and flag >= IDS:
        return f"only the low 4 bits count, so {flag} is flag {flag % IDS}"
    if mode == ONE_AIV and flag % IDS > _LAST_FREE_ID:
        return f"in mode 4, ids should be 0-{_LAST_FREE_ID}"
    if flag in _RESERVED and (core.topology.super_kernel or core.device.uses(SyncAll)):
        return f"SyncAll and SuperKernels use flag {flag} themselves"
    if flag % IDS < matmul_flags:
        return f"the Matmul objects use flags 0-{matmul_flags - 1}"
    return None


def _issued_id(core: Core, mode: int, flag: int, pipe: str | None) -> int | None:
    """Return the id that the hardware would use, or None if nothing is issued."""
    if core.topology.arch == 3510 and pipe and pipe != "all" and not core.id.has_pipe(pipe):
        core.warn(
            Code.DROPPED_CALL, f"an {core.id.kind.upper()} has no such pipe, so nothing is issued"
        )
        return None
    ids = 2 * IDS if mode == ONE_AIV and core.id.kind == "aic" else IDS
    if flag < 0 or (mode == ONE_AIV and flag >= ids):
        core.error(Code.BAD_ARGUMENT, f"flag {flag} is outside 0-{ids - 1}")
        return None
    if warning := _id_warning(core, mode, flag):
        core.warn(Code.FLAG_MISUSE, warning)
    return flag % ids


class CrossSet(HardwareSync, OnPipe, word="cross_set"):
    """CrossCoreSetFlag: set a hardware flag for other cores."""

    mode: int
    flag: int

    def mode_on(self, topology: Topology) -> int:
        return self.mode

    def run(self, core: Core) -> None:
        flags, mode = core.device.flags, self.mode_on(core.topology)
        if refusal := _refusal(core, mode, self.pipe):
            core.error(Code.BAD_ARGUMENT, refusal)
            return
        if (flag := _issued_id(core, mode, self.flag, self.pipe)) is None:
            return
        if mode == BLOCK_AIVS and core.topology.mode != "mix":
            core.warn(Code.FLAG_MISUSE, "mode 1 outside a mix kernel is unconfirmed")
        last = flags.last_used.get((core.id, flag))
        if last and last.mode != mode and (last.pending or flags.holders(last)):
            core.warn(
                Code.FLAG_MISUSE,
                f"flag {flag} changes from mode {last.mode} to {mode} before it has drained",
            )
        flags.last_used[core.id, flag] = flags.channel(core.id, mode, flag)
        flags.set(core, mode, flag, self.pipe)


class NotifyEvent(CrossSet, word="notify_event"):
    """NotifyEvent: set a hardware flag, in mode 2 by default."""

    _: KW_ONLY
    mode: int = AIC_AND_AIVS

    def mode_on(self, topology: Topology) -> int:
        return self.mode if topology.arch == 3510 else AIC_AND_AIVS


class CrossWait(HardwareSync, OnPipe, word="cross_wait"):
    """CrossCoreWaitFlag: wait for a hardware flag."""

    flag: int
    _: KW_ONLY
    mode: int = ALL_OF_A_KIND

    def run(self, core: Core) -> Body:
        mode = self.mode if core.topology.arch == 3510 else ALL_OF_A_KIND  # 2201 ignores it
        shares_counters = mode in (ALL_OF_A_KIND, BLOCK_AIVS, AIC_AND_AIVS)
        if not shares_counters and (refusal := _refusal(core, mode, None)):
            core.error(Code.BAD_ARGUMENT, refusal)
        elif (flag := _issued_id(core, mode, self.flag, self.pipe)) is not None:
            yield from core.device.flags.wait(core, mode, flag)


class WaitEvent(CrossWait, word="wait_event"):
    """WaitEvent: wait for a hardware flag."""


class SyncAll(HardwareSync, Draining, word="sync_all"):
    """The hard barrier of the AIVs, or with `mix` of all cores."""

    _: KW_ONLY
    mix: bool = False
    trigger: PipeName | None = None
    wait: PipeName | None = None

    def run(self, core: Core) -> Body:
        flags, topology, kind = core.device.flags, core.topology, core.id.kind
        for pipe in filter(None, (self.trigger, self.wait)):
            if topology.arch != 3510 or pipe not in ("mte2", "mte3", "all"):
                core.error(Code.BAD_ARGUMENT, "only 3510 takes pipes here: MTE2, MTE3 or ALL")
        mode = ONE_AIV if (topology.arch, topology.mode) == (3510, "mix") else AIC_AND_AIVS
        sub_blocks = (0, IDS) if mode == ONE_AIV else (0,)
        if not self.mix:
            if kind == "aiv" or topology.arch != 3510:
                flags.set(core, ALL_OF_A_KIND, _ONE_KIND_MEETS)
                yield from flags.wait(
                    core, ALL_OF_A_KIND, _ONE_KIND_MEETS, Setter(kind, ALL_OF_A_KIND)
                )
        elif kind == "aiv":
            flags.set(core, mode, _AIVS_ARRIVE)
            yield from flags.wait(core, mode, _AIVS_GO, Setter("aic", mode))
        else:
            for shift in sub_blocks:
                yield from flags.wait(core, mode, _AIVS_ARRIVE + shift, Setter("aiv", mode))
            flags.set(core, ALL_OF_A_KIND, _AICS_MEET)
            yield from flags.wait(core, ALL_OF_A_KIND, _AICS_MEET, Setter("aic", ALL_OF_A_KIND))
            for shift in sub_blocks:
                flags.set(core, mode, _AIVS_GO + shift)
