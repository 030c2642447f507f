"""The lines that only check their arguments, and store or return a value."""

from ccutool.core.codes import Code
from ccutool.core.spelling import squash
from ccutool.sim.cores.core import Core
from ccutool.sim.cores.registers import CTRL_DEFAULTS, CoreState
from ccutool.sim.engine.calls import Call
from ccutool.sim.engine.scheduler import Body, Reason, Signal, Wait

_ATOMIC_TYPES = ("none", "f32", "f16", "s16", "s32", "s8", "bf16")
_SATURATE_BIT = 48
_WRITABLE_BITS = (45, 48, 50, 53, 59, 60)
_EVENT_MEMORIES = {
    "mte1m": ("l0a", "l0b", "bias"),
    "mmte1": ("l0a", "l0b", "bias"),
    "mfix": ("l0c",),
    "fixm": ("l0c",),
}
_ACCESS_KINDS = tuple(
    f"{unit}_{way}" for unit in ("scalar", "vector", "mte") for way in ("read", "write")
)
_UB_UNIT = 32


class _BadArgument(Exception):
    pass


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise _BadArgument(otherwise)


class StateCall(Call):
    """A call that reads or changes only its own core's registers."""

    def apply(self, core: Core, state: CoreState) -> object:
        """The call's value, if it has one."""
        return None

    def run(self, core: Core) -> Body | None:
        state = core.device.states[core.id]
        state.calls[type(self)] += 1
        try:
            if (value := self.apply(core, state)) is not None:
                core.run.value(core, value)
        except _BadArgument as refusal:
            core.error(Code.BAD_ARGUMENT, str(refusal))
        return None


class GetBlockIdx(StateCall, word="get_block_idx"):
    """Report the core's index."""

    def apply(self, core: Core, state: CoreState) -> int:
        return core.id.number


class GetBlockNum(StateCall, word="get_block_num"):
    """Report the block count."""

    def apply(self, core: Core, state: CoreState) -> int:
        return core.topology.block_num or core.topology.blocks


class GetSubBlockIdx(StateCall, word="get_sub_block_idx"):
    """Report the AIV's index within its block."""

    def apply(self, core: Core, state: CoreState) -> int:
        return core.id.number % core.topology.ratio(core.id.kind)


class GetTaskRatio(StateCall, word="get_task_ratio"):
    """Report the number of AIVs in a block, or 1 on an AIC."""

    def apply(self, core: Core, state: CoreState) -> int:
        return core.topology.ratio(core.id.kind)


class GetTaskRation(GetTaskRatio, word="get_task_ration"):
    """The vendor's older spelling of `get_task_ratio`."""


class SetNextTaskStart(StateCall, word="set_next_task_start"):
    """Let the next sub-kernel of a SuperKernel start."""


class WaitPreTaskEnd(StateCall, word="wait_pre_task_end"):
    """Wait for the previous sub-kernel of a SuperKernel."""


class DataCachePreload(StateCall, word="data_cache_preload"):
    """Preload the data cache, which has no effect here."""

    offset: int = 0

    def apply(self, core: Core, state: CoreState) -> None:
        _require(self.offset >= 0, "the argument may not be negative")


class IcachePreload(StateCall, word="icache_preload"):
    """Preload the instruction cache, which has no effect here."""

    length: int = 0

    def apply(self, core: Core, state: CoreState) -> None:
        _require(self.length >= 0, "the argument may not be negative")


class GetIcachePreloadStatus(StateCall, word="get_icache_preload_status"):
    """Report whether a preload is busy: always 0 here."""

    def apply(self, core: Core, state: CoreState) -> int:
        return 0  # a preload takes no time here, so it is never busy


class Nop(StateCall, word="nop"):
    """Do nothing (3510)."""

    def apply(self, core: Core, state: CoreState) -> object:
        _require(core.topology.arch == 3510, "only arch 3510 has this call")
        return None


class ClearSpr(Nop, word="clear_spr"):
    """Zero register AR (3510)."""


class GetSpr(Nop, word="get_spr"):
    """Read register AR (3510)."""

    def apply(self, core: Core, state: CoreState) -> int:
        super().apply(core, state)
        return 0  # only vector instructions, which are not modelled, change AR


class SetStoreAtomicConfig(StateCall, word="set_store_atomic_config"):
    """Set the atomic type and op."""

    type: str
    op: str = "sum"

    def apply(self, core: Core, state: CoreState) -> None:
        types = {
            key: index for index, name in enumerate(_ATOMIC_TYPES) for key in (name, str(index))
        }
        type_, op = (text.lower().removeprefix("atomic_") for text in (self.type, self.op))
        _require(type_ in types, f"the type is 0-6, or one of {', '.join(_ATOMIC_TYPES)}")
        _require(op in ("0", "sum"), "the only op is 0, sum")
        state.atomic = types[type_]  # sum is 0, so the op's bits stay clear on both architectures


class GetStoreAtomicConfig(StateCall, word="get_store_atomic_config"):
    """Read the atomic type and op."""

    def apply(self, core: Core, state: CoreState) -> dict[str, object]:
        return {"type": _ATOMIC_TYPES[state.atomic], "op": "sum", "register": state.atomic}


class CtrlCall(StateCall):
    """A call on bits `low` to `high` of the CTRL register."""

    low: int
    high: int

    def mask(self, core: Core, writing: bool) -> int:
        low, high = self.low, self.high
        _require(0 <= low <= high <= 63, "the bits must satisfy 0 <= low <= high <= 63")
        if core.topology.arch != 3510:
            _require(
                low == high == _SATURATE_BIT, f"arch 2201 gives access to bit {_SATURATE_BIT} only"
            )
        elif writing:
            allowed = 6 <= low <= high <= 10 or (low == high and low in _WRITABLE_BITS)
            _require(allowed, f"the writable bits are within 6-10, or one of {_WRITABLE_BITS}")
        return (1 << high + 1) - (1 << low)


class SetCtrlSpr(CtrlCall, word="set_ctrl_spr"):
    """Write a field of CTRL."""

    bits: int

    def apply(self, core: Core, state: CoreState) -> None:
        mask = self.mask(core, writing=True)
        _require(0 <= self.bits <= mask >> self.low, "the value does not fit those bits")
        state.ctrl = state.ctrl & ~mask | self.bits << self.low


class GetCtrlSpr(CtrlCall, word="get_ctrl_spr"):
    """Read a field of CTRL."""

    def apply(self, core: Core, state: CoreState) -> int:
        return (state.ctrl & self.mask(core, writing=False)) >> self.low


class ResetCtrlSpr(CtrlCall, word="reset_ctrl_spr"):
    """Put a field of CTRL back to its default."""

    def apply(self, core: Core, state: CoreState) -> None:
        _require(core.topology.arch == 3510, "arch 2201 can set and get CTRL, but not reset it")
        mask = self.mask(core, writing=True)
        state.ctrl = state.ctrl & ~mask | CTRL_DEFAULTS[3510] & mask


class InitSocState(StateCall, word="init_soc_state"):
    """Reset the atomics and CTRL."""

    def apply(self, core: Core, state: CoreState) -> None:
        state.atomic = 0
        if core.topology.arch == 3510:
            state.ctrl = CTRL_DEFAULTS[3510] | state.ctrl & 1 << _SATURATE_BIT


class HsetFlag(StateCall, word="hset_flag"):
    """HSetFlag, whose arguments are checked."""

    event: str
    id: int
    memory: str

    change = 1

    def apply(self, core: Core, state: CoreState) -> None:
        if core.id.kind == "aic":
            memories = _EVENT_MEMORIES.get(squash(self.event), ())
            _require(memories, "the event is MTE1_M, M_MTE1, M_FIX or FIX_M")
            _require(0 <= self.id <= 7, "the id is 0-7")
            _require(
                self.memory.lower() in memories, f"that event takes {', '.join(memories).upper()}"
            )
            state.hard_flags[squash(self.event), self.id] += self.change


class HwaitFlag(HsetFlag, word="hwait_flag"):
    """HWaitFlag, which blocks if there was no HSetFlag."""

    change = -1

    def run(self, core: Core) -> Body:
        super().run(core)
        if core.device.states[core.id].hard_flags[squash(self.event), self.id] < 0:
            what = f"an hset_flag {self.event.upper()} {self.id} of its own core"
            yield Wait(Signal(), lambda: False, lambda: Reason(what))


def _access_kind(text: str) -> str:
    _require(text.lower() in _ACCESS_KINDS, f"the kinds of access are {', '.join(_ACCESS_KINDS)}")
    return text.lower()


class CheckLocalMemoryIa(StateCall, word="check_local_memory_ia"):
    """Watch a range of UB."""

    entry: int
    start: int
    end: int
    kinds: tuple[str, ...]

    def apply(self, core: Core, state: CoreState) -> None:
        _require(core.topology.arch != 3510, "arch 3510 does not have this call")
        _require(0 <= self.entry <= 3, "the entry is 0-3")
        _require(0 <= self.start <= self.end, "the range must satisfy 0 <= start <= end")
        kinds = [_access_kind(kind) for kind in self.kinds or _ACCESS_KINDS]
        state.watches[self.entry] = self.start, self.end, kinds


class LocalAccess(StateCall, word="local_access"):
    """Touch a range of UB, as any instruction on those bytes would."""

    kind: str
    offset: int
    length: int

    def apply(self, core: Core, state: CoreState) -> None:
        kind = _access_kind(self.kind)
        _require(
            self.offset >= 0 and self.length > 0,
            "the offset must be at least 0, and the length above 0",
        )
        first, last = self.offset // _UB_UNIT, (self.offset + self.length - 1) // _UB_UNIT
        for entry, (start, end, kinds) in state.watches.items():
            if kind in kinds and max(first, start + 1) <= min(last, end):
                core.error(
                    Code.WATCH_HIT, f"this {kind} hits watch {entry}, over units ({start}, {end}]"
                )
                return
