"""The messages of cpp/cores, which runs kernels in a thread of the program and checks them."""

from enum import IntEnum, auto
from typing import NamedTuple

from ccutool.source.host.wire import WireNotice, WireRequest


class CoreKind(IntEnum):
    """Who makes an access."""

    AIV = 0
    AIC = auto()
    SERVER = auto()  # a rank's HCCL server


class CorePipe(IntEnum):
    """A core's pipes. On an AIV, FIX stands for the cube core that serves its Matmul."""

    S = 0
    V = auto()
    MTE2 = auto()
    MTE3 = auto()
    FIX = auto()
    M = auto()
    MTE1 = auto()


class CoreLane(IntEnum):
    """The parts of a core whose work is ordered apart."""

    SCALAR_READ = 0
    SCALAR_WRITE = auto()
    V = auto()
    MTE2 = auto()
    MTE3 = auto()
    FIX = auto()
    SERVER = auto()


class FaultKind(IntEnum):
    """What the checker saw. A comment says what the record's `numbers` or `other` hold."""

    RACE = 0  # `other` came first
    EARLY_SIGNAL = auto()  # a race in which a later flag of `other`'s core did arrive
    SET_ON_OTHER_PIPE = auto()  # a race across the cross-core set in `sync`; its pipe
    WAIT_ON_OTHER_PIPE = auto()  # the same across a wait
    SEND_REWRITTEN = auto()  # a race of a server's read with a write that follows the commit
    AUTO_SYNC = auto()  # a race within a core, which auto-sync would close
    STALE_LINE = auto()  # `other` is the write that the cache lacks
    DIRTY_LINE = auto()  # `other` is the store that is still in a cache
    SHARED_LINE = auto()  # `other` wrote the rest of the line
    OVERRUN = auto()
    PAST_UB = auto()  # UB's size
    UNKNOWN_ADDRESS = auto()
    NEVER_ALLOCATED = auto()
    NO_PIPE = auto()
    MISALIGNED = auto()
    BAD_MASK = auto()  # the mask, and the elements in a repeat
    FLAG_SET_TWICE = auto()  # for all of these: the two pipes, and the id
    FLAG_NOT_SET = auto()
    FLAG_LEFT_SET = auto()
    BAD_FLAG_ID = auto()
    NO_FLAG_ID = auto()
    MUTEX_MISUSE = auto()  # the id
    NO_FREE_SLOT = auto()  # how many there are; `other` took the one that is next
    QUEUE_EMPTY = auto()
    QUEUE_FULL = auto()  # its depth
    NOT_HELD = auto()
    BAD_SLOT = auto()  # the block, the event, and how many blocks there are
    TOO_MANY_USED = auto()  # usedCores, and how many there are
    NOT_AMONG_USED = auto()  # usedCores
    COUNTER_OVERFLOW = auto()  # the id; `other` is the receiver's latest wait
    BAD_FLAG_MODE = auto()  # the mode
    BAD_FLAG_PIPE = auto()  # the mode, and whether it is PIPE_ALL
    BAD_BARRIER_PIPE = auto()
    BAD_CROSS_ID = auto()  # the id, and how many there are
    WRAPPED_ID = auto()  # for all of these: the id
    HIGH_ID = auto()
    RESERVED_ID = auto()  # `other` is the SyncAll
    MATMULS_ID = auto()  # and how many ids those use
    MODE_CHANGED = auto()  # and the two modes
    CREDIT_LEFT = auto()  # and whether every sender has set it
    LONE_MODE_ONE = auto()
    DROPPED_FLAG = auto()
    BAD_TILING = auto()  # the value of the field that `text` names
    UNDECLARED_TRANSPOSE = auto()
    MATMUL_MISUSE = auto()  # `text` is the call that is missing
    HCCL_MISUSE = auto()  # `text` is the call that is missing
    ASSERTION = auto()
    CRASH = auto()  # the signal
    ENDLESS = auto()  # milliseconds
    TIMEOUT = auto()


class WaitKind(IntEnum):
    """Where a core stands when nothing can move."""

    POLL = 0
    FLAG = auto()  # `words` has the id
    BARRIER = auto()  # the same within SyncAll
    QUEUE = auto()  # in a call of Hccl
    QUERY = auto()  # `words` has what it returns
    BATCH_WRITES = auto()  # at its end, for a queue that is held at a barrier
    PRODUCT = auto()  # in WaitIterateAll
    CUBE = auto()  # for a cube core to serve its Matmul
    CLIENTS = auto()  # a cube core that serves Matmuls, in a kernel with no vector cores
    RETURNED = auto()


ENUMS = (CoreKind, CorePipe, CoreLane, FaultKind, WaitKind)


class CoreName(NamedTuple):
    """A core of some launch."""

    rank: int
    kind: int
    number: int  # among those of its kind


class CoreAccess(NamedTuple):
    """Who did something, and where in the source. `site` is 0 if nobody did."""

    site: int
    rank: int
    kind: int
    number: int  # for a server, the turn of its collective from 1, or 0 for a batch write
    launch: int  # among its rank's, from 1
    lane: int
    writes: int
    outside: int  # or else the number of an OutsideAccess

    @property
    def core(self) -> CoreName:
        return CoreName(self.rank, self.kind, self.number)

    def is_on_core_of(self, other: "CoreAccess") -> bool:
        return (self.core, self.launch) == (other.core, other.launch)


class ByteSpan(NamedTuple):
    """Addresses in GM or in a core's UB. The region is that of the tensor in UB, if known."""

    start: int
    end: int
    is_local: int
    region_site: int
    region_start: int
    region_end: int


class CoreLaunch(WireRequest):
    stream: int
    blocks: int
    cubes: int  # in each block
    vectors: int
    groups: list[int]  # those of HCCL whose context the program asks for
    uses_workspace: int  # it calls GetSysWorkSpacePtr
    kernel: int  # its function
    body: int  # the function with its arguments, which only the runtime can read

    shown = "the launch"
    is_needed_to_run = True


class ProgramExiting(WireRequest):
    """The last moment at which queued launches can run."""

    status: int


class OutOfCoreMemory(WireRequest):
    """The process has passed the limit in CoreSettings."""


class NoSecondSchedule(WireRequest):
    """The copy of the process could not be made, or was killed."""


class CoreSettings(NamedTuple):
    """How the cores are to run."""

    arch: int
    ranks: int
    adds_auto_sync: int
    seconds: int
    memory_limit: int
    steps_kept: int  # for the timeline
    forgets: int  # every host has synchronised with everything so far
    has_allowances: int  # so a race may be allowed, and must not hide a later one


class CoresIdle(WireRequest):
    """The cores' thread waits for work."""

    is_settled: int  # what still waits will wait until something new is queued

    row = CoreSettings


class GlobalBuffer(NamedTuple):
    """A buffer that kernels can reach."""

    address: int
    size: int
    is_unmapped: int  # the program has freed it, or has never been given it
    is_watched: int  # its accesses are to be told, as CoreFootprints


class CoreBuffers(WireRequest):
    row = GlobalBuffer


class HandedLaunch(NamedTuple):
    """A launch that may start when its rank's previous one has ended."""

    rank: int
    number: int
    blocks: int
    cubes: int
    vectors: int
    body: int
    kernel: int
    cube_kernel: int  # its copy for the cube cores
    first_context: int
    second_context: int
    system_workspace: int


class CoreLaunches(WireRequest):
    row = HandedLaunch


class RankWindows(NamedTuple):
    """What the getters of Hccl give for one rank."""

    group: int
    rank: int
    windows_in: int
    windows_out: int


class HcclWindows(WireRequest):
    row = RankWindows


class OutsideAccess(NamedTuple):
    """An access by a host or a copy, placed among its rank's launches."""

    number: int
    rank: int
    start: int
    end: int
    writes: int
    is_host: int
    after_launch: int  # the latest that has ended before it, or 0
    before_launch: int  # the first that follows it, or 0 if none is known to


class OutsideAccesses(WireRequest):
    """Asks for the new ones, and for those whose `before_launch` has changed."""

    row = OutsideAccess


class CoreSite(WireNotice):
    """Describes a site before its first use: a call of the API, with its whole stack."""

    site: int
    call: bytes
    frames: list[int]


class CorePoll(WireNotice):
    site: int


class CoreFault(WireNotice):
    """The first of the faults of one kind at one pair of sites."""

    kind: FaultKind
    at: CoreAccess
    other: CoreAccess
    sync: CoreAccess  # a flag that should have ordered the two
    commit: CoreAccess  # if one of the two is a server's
    span: ByteSpan
    numbers: list[int]
    text: bytes
    cores: list[int]  # the fields of a CoreName for each
    stops_core: int


class CoreWaiting(WireNotice):
    """One core of a launch that cannot end."""

    kind: WaitKind
    at: CoreAccess
    span: ByteSpan
    words: list[int]  # the first 32-bit words that it reads
    writer: CoreAccess  # the latest of those bytes
    is_dirty: int  # that write is still in a cache
    usual_writer: int  # the site of a write that has ended this wait before, or 0
    usual_writes: list[int]  # how often each rank has run that site
    suppliers: list[int]  # a kind and a number for each core that has not set its flag


class CoreFootprint(WireNotice):
    """What one site has read or written of a watched buffer."""

    at: CoreAccess
    bounds: list[int]  # starts and ends, in turn


class CoreStep(WireNotice):
    """An instruction in the timeline."""

    at: CoreAccess
    pipe: CorePipe
    start: int


class LaunchEnded(WireNotice):
    rank: int
    number: int
