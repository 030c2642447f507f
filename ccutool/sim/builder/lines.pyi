# Generated from the `Call` classes by `python -m ccutool.sim.builder.stubs`. Do not edit.

from ccutool.sim.builder.argument_types import Address, Key, Number, Numbers
from ccutool.sim.builder.recorder import Recorder

class LineMethods(Recorder):
    def allgather(
        self,
        *,
        group: Key | None = None,
        send: Address | None = None,
        count: Number | None = None,
        tiling: Number | None = None,
        name: str | None = None,
        recv: Address | None = None,
        dtype: Key | None = None,
        op: Key | None = None,
        stride: Number | None = None,
        repeat: Number | None = None,
        commit: bool = False,
    ) -> str:
        """Prepare an allgather.

        Returns its handle.
        """

    def alloc(
        self,
        name: str,
        size: Number | None = None,
        *,
        engine: Key | None = None,
        notifies: Number | Numbers | None = None,
        fail: str | None = None,
        count: Number | None = None,
        type: Key | None = None,
    ) -> str:
        """Allocates a named buffer.

        Allocate threads, named by the prefix and a number.
        """

    def alloc_stream(
        self,
        prefix: str,
        *,
        engine: Key | None = None,
        notifies: Number | Numbers | None = None,
        fail: str | None = None,
    ) -> str:
        """Wrap a caller's stream in a thread."""

    def allreduce(
        self,
        *,
        group: Key | None = None,
        send: Address | None = None,
        count: Number | None = None,
        tiling: Number | None = None,
        name: str | None = None,
        recv: Address | None = None,
        dtype: Key | None = None,
        op: Key | None = None,
        stride: Number | None = None,
        repeat: Number | None = None,
        commit: bool = False,
    ) -> str:
        """Prepare an allreduce.

        Returns its handle.
        """

    def alltoall(
        self,
        *,
        group: Key | None = None,
        send: Address | None = None,
        count: Number | None = None,
        tiling: Number | None = None,
        name: str | None = None,
        recv: Address | None = None,
        dtype: Key | None = None,
        op: Key | None = None,
        stride: Number | None = None,
        repeat: Number | None = None,
        commit: bool = False,
    ) -> str:
        """Prepare an alltoall.

        Returns its handle.
        """

    def alltoallv(
        self,
        *,
        group: Key | None = None,
        send: Address | None = None,
        count: Number | None = None,
        tiling: Number | None = None,
        name: str | None = None,
        recv: Address | None = None,
        dtype: Key | None = None,
        op: Key | None = None,
        stride: Number | None = None,
        repeat: Number | None = None,
        step: Number | None = None,
        send_counts: Numbers | None = None,
        send_offsets: Numbers | None = None,
        recv_counts: Numbers | None = None,
        recv_offsets: Numbers | None = None,
        commit: bool = False,
    ) -> str:
        """Prepare an alltoallv.

        Returns its handle.
        """

    def await_(
        self,
        buffer: str,
        offset: Number,
        value: Number,
        *,
        rank: Key | None = None,
        per_rank: Number | None = None,
        at_least: bool = False,
    ) -> str:
        """Poll a word of this rank's window, or of a peer's."""

    def barrier(self, *, group: Key | None = None, queue: Number | None = None) -> str:
        """Put a barrier on a batch-write queue."""

    def batch_write(
        self,
        *,
        group: Key | None = None,
        send: Address | None = None,
        count: Number | None = None,
        tiling: Number | None = None,
        name: str | None = None,
        queue: Number | None = None,
        commit: bool = False,
    ) -> str:
        """Prepare a batch write on one of several queues.

        Returns its handle.
        """

    def callback(self, thread: str, present: bool) -> str:
        """Set or remove the thread's report callback."""

    def check_local_memory_ia(self, entry: Number, start: Number, end: Number, *kinds: str) -> str:
        """Watch a range of UB."""

    def clear_spr(self) -> str:
        """Zero register AR (3510)."""

    def commit(self, handle: Key, *, group: Key | None = None) -> str:
        """Release the handle's next turn."""

    def copy(self, bytes: Number, *, dst: Address | None = None, src: Address | None = None) -> str:
        """Copy bytes within the device."""

    def core_type(self, type: Number) -> str:
        """Returns the name of a core type's number."""

    def cross_set(self, mode: Number, flag: Number, *, pipe: str | None = None) -> str:
        """CrossCoreSetFlag: set a hardware flag for other cores."""

    def cross_wait(
        self,
        flag: Number,
        *,
        pipe: str | None = None,
        mode: Number | None = None,
    ) -> str:
        """CrossCoreWaitFlag: wait for a hardware flag."""

    def data_cache_preload(self, offset: Number | None = None) -> str:
        """Preload the data cache, which has no effect here."""

    def device(self, number: Number) -> str:
        """Make a device current."""

    def exp(self, pointer: Address) -> str:
        """Records an address as an expression of the names given so far."""

    def finalize(self, *, group: Key | None = None) -> str:
        """Wait for the last handle, and end the launch."""

    def free(self, *names: Address, fail: str | None = None) -> str:
        """Frees the buffer that starts at a pointer.

        Free threads.
        """

    def get_arg_info(self, name: str) -> str:
        """Returns what `set_arg_info` recorded for an argument."""

    def get_block_idx(self) -> str:
        """Report the core's index."""

    def get_block_num(self) -> str:
        """Report the block count."""

    def get_ctrl_spr(self, low: Number, high: Number) -> str:
        """Read a field of CTRL."""

    def get_icache_preload_status(self) -> str:
        """Report whether a preload is busy: always 0 here."""

    def get_name(self, name: str) -> str:
        """Returns the address that has a name."""

    def get_spr(self) -> str:
        """Read register AR (3510)."""

    def get_store_atomic_config(self) -> str:
        """Read the atomic type and op."""

    def get_sub_block_idx(self) -> str:
        """Report the AIV's index within its block."""

    def get_task_ratio(self) -> str:
        """Report the number of AIVs in a block, or 1 on an AIC."""

    def get_task_ration(self) -> str:
        """The vendor's older spelling of `get_task_ratio`."""

    def hset_flag(self, event: str, id: Number, memory: str) -> str:
        """HSetFlag, whose arguments are checked."""

    def hwait_flag(self, event: str, id: Number, memory: str) -> str:
        """HWaitFlag, which blocks if there was no HSetFlag."""

    def ib_set(
        self,
        block: Number,
        event: Number,
        *,
        gm: str | None = None,
        ub: Number | None = None,
        mix: bool = False,
    ) -> str:
        """IBSet: wait for 0 in a slot, and store 1."""

    def ib_wait(
        self,
        block: Number,
        event: Number,
        *,
        gm: str | None = None,
        ub: Number | None = None,
        mix: bool = False,
    ) -> str:
        """IBWait: wait for 1 in a slot, and store 0."""

    def icache_preload(self, length: Number | None = None) -> str:
        """Preload the instruction cache, which has no effect here."""

    def init_output(
        self,
        buffer: str,
        count: Number,
        value: float,
        *,
        dtype: Key | None = None,
        offset: Number | None = None,
    ) -> str:
        """Fill elements with a value."""

    def init_soc_state(self) -> str:
        """Reset the atomics and CTRL."""

    def inter_group_sync(self, other: Key, handle: Key, *, group: Key | None = None) -> str:
        """Hold later messages until another group's handle has finished."""

    def iterate(
        self,
        handle: Key,
        slices: Number | None = None,
        *,
        group: Key | None = None,
        no_wait: bool = False,
    ) -> str:
        """Report the peers of a stepped alltoallv's next steps."""

    def kernel_mode(self, mode: Key) -> str:
        """Sets the kernel mode that later launches are checked in."""

    def launch(self, blocks: Number | None = None, *arguments: Address) -> str:
        """Start the next launch.

        Checks a launch's block count and arguments, without running anything.
        """

    def local_access(self, kind: str, offset: Number, length: Number) -> str:
        """Touch a range of UB, as any instruction on those bytes would."""

    def lookup(self, thread: str, engine: Key) -> str:
        """Report the thread's handle on that engine."""

    def map(self, thread: str, engine: Key, handle: Number) -> str:
        """Give a thread its handle on another engine."""

    def name(self, name: str, pointer: Address) -> str:
        """Gives an address a name."""

    def nop(self) -> str:
        """Do nothing (3510)."""

    def notify_event(
        self,
        flag: Number,
        *,
        pipe: str | None = None,
        mode: Number | None = None,
    ) -> str:
        """NotifyEvent: set a hardware flag, in mode 2 by default."""

    def pipe_barrier(self) -> str:
        """Wait until all of the core's pipes are idle. Each pipe is already in order here."""

    def query(self, handle: Key, *, group: Key | None = None) -> str:
        """Read the finished counter."""

    def read(
        self,
        buffer: str,
        offset: Number,
        length: Number,
        *,
        dtype: Key | None = None,
        align: Number | None = None,
        rank: Key | None = None,
        per_rank: Number | None = None,
        pipe: str | None = None,
        per_core: Number | None = None,
        core: str | None = None,
    ) -> str:
        """Read a range of a buffer.

        Reads a range of a buffer, checking its bounds.
        """

    def record(self, thread: str, index: Number) -> str:
        """Set one of a thread's notifies."""

    def reduce(
        self,
        count: Number,
        type: Key,
        op: Key,
        *,
        dst: Address | None = None,
        src: Address | None = None,
    ) -> str:
        """Reduce `src` into `dst` within the device."""

    def reduce_scatter(
        self,
        *,
        group: Key | None = None,
        send: Address | None = None,
        count: Number | None = None,
        tiling: Number | None = None,
        name: str | None = None,
        recv: Address | None = None,
        dtype: Key | None = None,
        op: Key | None = None,
        stride: Number | None = None,
        repeat: Number | None = None,
        commit: bool = False,
    ) -> str:
        """Prepare a reduce_scatter.

        Returns its handle.
        """

    def reset_ctrl_spr(self, low: Number, high: Number) -> str:
        """Put a field of CTRL back to its default."""

    def reset_seq(self, *, group: Key | None = None) -> str:
        """Set `resetSeq` in the control block."""

    def set_arg_info(self, name: str, kind: str, *pointers: Address) -> str:
        """Records a kernel argument's kind and addresses."""

    def set_ctrl_spr(self, low: Number, high: Number, bits: Number) -> str:
        """Write a field of CTRL."""

    def set_flag(self, event: str, id: Number) -> str:
        """SetFlag, from one pipe of the core to another."""

    def set_next_task_start(self) -> str:
        """Let the next sub-kernel of a SuperKernel start."""

    def set_store_atomic_config(self, type: Key, op: Key | None = None) -> str:
        """Set the atomic type and op."""

    def signal(
        self,
        buffer: str,
        offset: Number,
        value: Number,
        *,
        rank: Key | None = None,
        per_rank: Number | None = None,
    ) -> str:
        """Store a word in a rank's window, after this core's earlier accesses."""

    def soft_sync(
        self,
        used: Number | None = None,
        *,
        gm: str | None = None,
        ub: Number | None = None,
    ) -> str:
        """The barrier through global memory."""

    def sync_all(
        self,
        *,
        trigger: str | None = None,
        wait: str | None = None,
        mix: bool = False,
    ) -> str:
        """The hard barrier of the AIVs, or with `mix` of all cores."""

    def user_size(self, pointer: Address) -> str:
        """Returns the bytes from a pointer to the end of its buffer, or 0 if it is in none."""

    def wait(self, handle: Key, timeout: Number | None = None, *, group: Key | None = None) -> str:
        """Wait for the handle's next turn.

        In a thread, wait for its notify of that index.
        """

    def wait_event(
        self,
        flag: Number,
        *,
        pipe: str | None = None,
        mode: Number | None = None,
    ) -> str:
        """WaitEvent: wait for a hardware flag."""

    def wait_flag(self, event: str, id: Number) -> str:
        """WaitFlag: wait for a `set_flag` from another pipe of the core."""

    def wait_pre_task_end(self) -> str:
        """Wait for the previous sub-kernel of a SuperKernel."""

    def write(
        self,
        buffer: str,
        offset: Number,
        length: Number,
        *,
        dtype: Key | None = None,
        align: Number | None = None,
        rank: Key | None = None,
        per_rank: Number | None = None,
        pipe: str | None = None,
        per_core: Number | None = None,
        value: float | None = None,
        core: str | None = None,
    ) -> str:
        """Write a range of a buffer.

        Writes a range of a buffer, checking its bounds.
        """
