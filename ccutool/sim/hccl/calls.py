"""The queue calls of an `hccl` program. A prepare is turned into its message when it is read."""

from dataclasses import KW_ONLY
from functools import partial
from typing import Annotated, cast

from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.core.spelling import choose
from ccutool.core.values import integer, is_integer
from ccutool.formats import enums
from ccutool.formats.enums import DTYPE, OP, TYPE
from ccutool.formats.queue import area_layout, ext
from ccutool.formats.queue.calls import assemble
from ccutool.formats.queue.message import Message
from ccutool.rules.checks import oddities
from ccutool.sim.cores.core import Core, Draining
from ccutool.sim.engine.calls import Call, within
from ccutool.sim.engine.program import Pointer
from ccutool.sim.engine.scheduler import Body
from ccutool.sim.hccl.client import Client
from ccutool.sim.hccl.prepared import Prepared
from ccutool.sim.hccl.rank import Rank
from ccutool.sim.memory.accesses import BufferPointer
from ccutool.sim.memory.buffers import Scope

_MESSAGE_KEYS = ("send", "recv", "count", "dtype", "op", "stride", "repeat", "tiling")


def _group(text: str, key: str, scope: Scope) -> int:
    if is_integer(text):
        return integer(text, "the group", 0, len(scope.groups) - 1)
    return scope.groups.index(choose(text, "group", scope.groups))


def _handle(text: str, key: str, scope: Scope) -> int | str:
    return integer(text, key, -128, 1 << 32) if is_integer(text) else text.lower()


def _handle_name(text: str, key: str, scope: Scope) -> str:
    if not text or is_integer(text):
        raise CcuToolError("a handle's name may not be empty or a number")
    return text.lower()


GroupIndex = Annotated[int, _group]
HandleKey = Annotated[int | str, _handle]
QueueIndex = Annotated[int, within(0, area_layout.QUEUES - 1)]
AnyDtype = Annotated[int, lambda text, key, scope: DTYPE.parse(text)]
ReduceOp = Annotated[int, lambda text, key, scope: OP.parse(text)]


def _rank(core: Core) -> Rank:
    return cast(Rank, core.device)


class NextLaunch(Draining, word="launch"):
    """Start the next launch."""

    def run(self, core: Core) -> Body:
        return _rank(core).next_launch(core)


class QueueCall(Call):
    """A call on the message queue of one group."""

    _: KW_ONLY
    group: GroupIndex = 0

    queue = 0

    def client(self, core: Core) -> Client:
        return _rank(core).client(core, self.group)


class Prepare(QueueCall):
    """A call that sends a message and gives a handle for it."""

    _: KW_ONLY
    send: BufferPointer | None = None
    count: int | None = None
    tiling: int | None = None
    name: Annotated[str, _handle_name] | None = None
    commit: bool = False

    step = 0

    def fixed(self) -> dict[str, int]:
        """Return the message fields that this call sets itself, whatever the line says."""
        return {}

    def given(self, scope: Scope) -> dict[str, object]:
        """The message's fields as the line gives them, with pointers as addresses."""
        values = {
            key: vars(self)[key] for key in (*_MESSAGE_KEYS, *ext.ARRAYS) if key in vars(self)
        }
        for key, at in values.items():
            if isinstance(at, Pointer):
                base = scope.buffers.layout.buffers[at.name].address if at.name else 0
                values[key] = integer(base + at.offset, f"the address of {key}")
        return values if scope.version is None else values | {"version": scope.version}

    def settle(self, scope: Scope) -> None:
        values, fixed = self.given(scope), self.fixed()
        message, extension = assemble(TYPE[self.word], values | fixed)
        self.prepared = Prepared(
            word=self.word,
            message=message,
            ext=extension.sealed() if extension else None,
            name=self.name,
            commit=self.commit,
            queue=self.queue,
            step=self.step,
            is_collective=isinstance(self, Collective),
            send=self.send,
            recv=self.recv if isinstance(self, Collective) else None,
            ignored=[key for key, value in fixed.items() if values.get(key, value) != value],
            oddities=[found for found in oddities(message) if found.code != Code.ZERO_REPEAT],
        )

    def run(self, core: Core) -> Body:
        return self.client(core).prepare(core, self.prepared)


class BatchWrite(Prepare, word="batch_write"):
    """Prepare a batch write on one of several queues."""

    _: KW_ONLY
    queue: QueueIndex = 0


class Collective(Prepare):
    """A prepare in which every rank of the group takes part."""

    _: KW_ONLY
    recv: BufferPointer | None = None
    dtype: AnyDtype | None = None
    op: ReduceOp | None = None
    stride: int | None = None
    repeat: int | None = None

    def given(self, scope: Scope) -> dict[str, object]:
        values = super().given(scope)
        for at in (self.send, self.recv):
            if at and at.name:
                values.setdefault("dtype", scope.buffers.specs[at.name].dtype)
        return values


class Allreduce(Collective, word="allreduce"):
    """Prepare an allreduce."""

    def fixed(self) -> dict[str, int]:
        return {"stride": 0}


class ReduceScatter(Collective, word="reduce_scatter"):
    """Prepare a reduce_scatter."""


class Allgather(Collective, word="allgather"):
    """Prepare an allgather."""

    def fixed(self) -> dict[str, int]:
        return {"op": enums.NO_OP}


class Alltoall(Allgather, word="alltoall"):
    """Prepare an alltoall."""


class Alltoallv(Collective, word="alltoallv"):
    """Prepare an alltoallv."""

    _: KW_ONLY
    step: Annotated[int, within(0, 255)] = 0
    send_counts: str | None = None
    send_offsets: str | None = None
    recv_counts: str | None = None
    recv_offsets: str | None = None

    def fixed(self) -> dict[str, int]:
        return {"op": enums.NO_OP, "count": 0, "stride": 0}


class OnHandle(QueueCall):
    """A call on the handle that an earlier prepare gave."""

    handle: HandleKey


class Commit(OnHandle, word="commit"):
    """Release the handle's next turn."""

    def run(self, core: Core) -> Body:
        client = self.client(core)
        return client.use_handle(core, self.handle, client.commit)


class WaitTurn(OnHandle, word="wait"):
    """Wait for the handle's next turn."""

    def run(self, core: Core) -> Body:
        client = self.client(core)
        return client.use_handle(core, self.handle, client.wait)


class Query(OnHandle, word="query"):
    """Read the finished counter."""

    def run(self, core: Core) -> Body:
        client = self.client(core)
        return client.use_handle(core, self.handle, client.query)


class Iterate(OnHandle, word="iterate"):
    """Report the peers of a stepped alltoallv's next steps."""

    slices: Annotated[int, within(1, 0xFFFF)] | None = None
    _: KW_ONLY
    no_wait: bool = False

    def run(self, core: Core) -> Body:
        client = self.client(core)
        return client.use_handle(
            core, self.handle, partial(client.iterate, slices=self.slices, waits=not self.no_wait)
        )


class Finalize(QueueCall, word="finalize"):
    """Wait for the last handle, and end the launch."""

    def run(self, core: Core) -> Body:
        return self.client(core).finalize(core)


class InterGroupSync(QueueCall, word="inter_group_sync"):
    """Hold later messages until another group's handle has finished."""

    other: GroupIndex
    handle: HandleKey

    def run(self, core: Core) -> Body | None:
        number = self.handle
        if isinstance(number, str):
            if (handle := _rank(core).client(core, self.other).names.get(number)) is None:
                core.error(Code.REFUSED_CALL, f"refused: no prepare has given handle {number}")
                return None
            number = handle.number
        sync = Message(type=enums.GROUP_SYNC, dep_group=self.other, dep_handle=min(number, 127))
        return self.client(core).control(core, sync)


class Barrier(QueueCall, word="barrier"):
    """Put a barrier on a batch-write queue."""

    _: KW_ONLY
    queue: QueueIndex = 0

    def run(self, core: Core) -> Body:
        return self.client(core).barrier(core, self.queue)


class ResetSeq(QueueCall, word="reset_seq"):
    """Set `resetSeq` in the control block."""

    def run(self, core: Core) -> None:
        self.client(core).reset_seq()
