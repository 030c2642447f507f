"""The methods of `Program` for the lines that cores run."""

from ccutool.sim.builder.recorder import Key, Number, Recorder, line_method


class CoreLines(Recorder):
    @line_method
    def cross_set(self, mode: Number, flag: Number, *, pipe: str | None = None) -> None:
        """CrossCoreSetFlag."""

    @line_method
    def cross_wait(
        self, flag: Number, *, mode: Number | None = None, pipe: str | None = None
    ) -> None:
        """CrossCoreWaitFlag."""

    @line_method
    def notify_event(
        self, flag: Number, *, mode: Number | None = None, pipe: str | None = None
    ) -> None:
        """NotifyEvent: a set, in mode 2 by default."""

    @line_method
    def wait_event(
        self, flag: Number, *, mode: Number | None = None, pipe: str | None = None
    ) -> None:
        """WaitEvent: a wait."""

    @line_method
    def sync_all(
        self, *, mix: bool = False, trigger: str | None = None, wait: str | None = None
    ) -> None:
        """The hard barrier of the AIVs, or with `mix` of all cores."""

    @line_method
    def soft_sync(
        self, used: Number | None = None, *, gm: str | None = None, ub: Number | None = None
    ) -> None:
        """The barrier through global memory."""

    @line_method
    def ib_set(
        self,
        block: Number,
        event: Number,
        *,
        mix: bool = False,
        gm: str | None = None,
        ub: Number | None = None,
    ) -> None:
        """IBSet: wait for 0 in a slot, and store 1."""

    @line_method
    def ib_wait(
        self,
        block: Number,
        event: Number,
        *,
        mix: bool = False,
        gm: str | None = None,
        ub: Number | None = None,
    ) -> None:
        """IBWait: wait for 1 in a slot, and store 0."""

    @line_method
    def read(
        self,
        buffer: str,
        offset: Number,
        length: Number,
        *,
        dtype: Key | None = None,
        align: Number | None = None,
        per_core: Number | None = None,
        pipe: str | None = None,
        core: str | None = None,
        rank: Key | None = None,
        per_rank: Number | None = None,
    ) -> None:
        """Read a range of a buffer. `core` is for memory steps only."""

    @line_method
    def write(
        self,
        buffer: str,
        offset: Number,
        length: Number,
        *,
        dtype: Key | None = None,
        align: Number | None = None,
        per_core: Number | None = None,
        pipe: str | None = None,
        core: str | None = None,
        value: float | None = None,
        rank: Key | None = None,
        per_rank: Number | None = None,
    ) -> None:
        """Write a range of a buffer. `core` is for memory steps only."""

    @line_method
    def signal(
        self,
        buffer: str,
        offset: Number,
        value: Number,
        *,
        rank: Key | None = None,
        per_rank: Number | None = None,
    ) -> None:
        """Store a word in a rank's window, after this core's earlier accesses."""

    @line_method
    def await_(
        self,
        buffer: str,
        offset: Number,
        value: Number,
        *,
        rank: Key | None = None,
        per_rank: Number | None = None,
        at_least: bool = False,
    ) -> None:
        """Poll a word of this rank's window, or of a peer's."""

    @line_method
    def set_flag(self, event: str, id: Number) -> None:
        """SetFlag, from one pipe of the core to another."""

    @line_method
    def wait_flag(self, event: str, id: Number) -> None:
        """WaitFlag."""

    @line_method
    def pipe_barrier(self) -> None:
        """Wait until all of the core's pipes are idle."""

    @line_method
    def init_output(
        self,
        buffer: str,
        count: Number,
        value: float,
        *,
        dtype: Key | None = None,
        offset: Number | None = None,
    ) -> None:
        """Fill elements with a value."""

    @line_method
    def get_block_idx(self) -> None:
        """The core's index."""

    @line_method
    def get_block_num(self) -> None:
        """The block count."""

    @line_method
    def get_sub_block_idx(self) -> None:
        """The AIV's index within its block."""

    @line_method
    def get_task_ratio(self) -> None:
        """AIVs a block, or 1 on an AIC."""

    @line_method
    def get_task_ration(self) -> None:
        """The vendor's older spelling of `get_task_ratio`."""

    @line_method
    def set_next_task_start(self) -> None:
        """Let the next sub-kernel of a SuperKernel start."""

    @line_method
    def wait_pre_task_end(self) -> None:
        """Wait for the sub-kernel before."""

    @line_method
    def get_icache_preload_status(self) -> None:
        """Always 0: done."""

    @line_method
    def nop(self) -> None:
        """Do nothing (3510)."""

    @line_method
    def get_spr(self) -> None:
        """Read register AR (3510)."""

    @line_method
    def clear_spr(self) -> None:
        """Zero register AR (3510)."""

    @line_method
    def init_soc_state(self) -> None:
        """Reset the atomics and CTRL."""

    @line_method
    def get_store_atomic_config(self) -> None:
        """Read the atomic type and op."""

    @line_method
    def data_cache_preload(self, offset: Number | None = None) -> None:
        """No effect here."""

    @line_method
    def icache_preload(self, length: Number | None = None) -> None:
        """No effect here."""

    @line_method
    def set_store_atomic_config(self, type: Key, op: Key | None = None) -> None:
        """Set the atomic type and op."""

    @line_method
    def set_ctrl_spr(self, low: Number, high: Number, bits: Number) -> None:
        """Write a field of CTRL."""

    @line_method
    def get_ctrl_spr(self, low: Number, high: Number) -> None:
        """Read a field of CTRL."""

    @line_method
    def reset_ctrl_spr(self, low: Number, high: Number) -> None:
        """Put a field of CTRL back to its default."""

    @line_method
    def hset_flag(self, event: str, id: Number, memory: str) -> None:
        """HSetFlag, whose arguments are checked."""

    @line_method
    def hwait_flag(self, event: str, id: Number, memory: str) -> None:
        """HWaitFlag, which blocks if there was no HSetFlag."""

    @line_method
    def check_local_memory_ia(self, entry: Number, start: Number, end: Number, *kinds: str) -> None:
        """Watch a range of UB."""

    @line_method
    def local_access(self, kind: str, offset: Number, length: Number) -> None:
        """Touch a range of UB."""
