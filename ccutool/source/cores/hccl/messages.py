"""The messages by which a kernel's `Hccl<>` reaches the clients and servers of `sim/hccl`."""

from enum import IntEnum, auto
from typing import NamedTuple

from ccutool.source.host.wire import WireNotice, WireRequest


class HcclVerb(IntEnum):
    """The queue calls other than a prepare. A comment says what `argument` holds."""

    COMMIT = 0
    WAIT = auto()
    QUERY = auto()  # the group's latest turn that the core knows to be done
    ITERATE = auto()  # whether it waits. It is for one slice
    FINALIZE = auto()  # whether it waits
    AWAIT_FINALIZE = auto()  # at the kernel's end, after a Finalize that did not wait
    GROUP_SYNC = auto()  # the other group
    BARRIER = auto()  # the queue


class HcclCaller(NamedTuple):
    """The core and the Hccl object that make a call."""

    call: int  # its number, under which the runtime keeps the core's clock
    group: int
    rank: int
    kind: int
    number: int
    launch: int
    object: int  # among the core's for this group, from 1
    is_configured: int  # the object's configuration names this core
    queues: int  # for each block; 0 for the single-queue layout
    blocks: int  # that have queues


class HcclArguments(NamedTuple):
    """What a prepare asks for."""

    type: int
    op: int
    send: int
    recv: int
    elements: int
    stride: int
    dtype: int
    repeat: int
    version: int
    tiling: int
    step: int
    skips_own: int
    commits: int
    queue: int


class HcclEvent(NamedTuple):
    """A call that has returned and may acquire a turn; or, with `call` 0, a turn that is due."""

    call: int
    result: int  # 0 if it was refused, or else 1 more than its value
    is_written: int  # its core is one that writes messages
    group: int
    turn: int  # among all of its group's, from 1


class HcclCall(WireRequest):
    """A queue call. Its reply has all that follows from it, on any rank."""

    caller: HcclCaller
    name: bytes

    row = HcclEvent


class HcclPrepare(HcclCall):
    arguments: HcclArguments
    lists: list[int]  # an alltoallv's four, one after another


class HcclOnHandle(HcclCall):
    verb: HcclVerb
    handle: int
    argument: int


class TurnRank(NamedTuple):
    """One rank's part in a turn."""

    prepare: int  # the numbers of these calls
    commit: int
    turn: int  # within its collective
    other_groups_turn: int  # the latest that it follows, or 0
    dtype: int
    op: int


class TurnRanks(WireRequest):
    """Asks for a row for each rank."""

    group: int
    turn: int

    row = TurnRank


class TurnAccess(NamedTuple):
    """A read into a parcel, which is reduced if it holds data already, or a write from one."""

    rank: int
    writes: int
    address: int
    size: int
    parcel: int


class TurnAccesses(WireRequest):
    """Asks for the reads, and then the writes."""

    group: int
    turn: int

    row = TurnAccess


class LateWaits(WireNotice):
    """The cores whose latest Wait or Query is not ordered before a Finalize that has returned."""

    caller: HcclCaller
    cores: list[int]  # a kind and a number for each
