"""The messages of the host's calls. A class with a vendor's name has that function's arguments."""

from typing import NamedTuple

from ccutool.source.host.wire import Allocation, WireNotice, WireRequest


class EndpointRow(NamedTuple):
    """An endpoint, as a row of a reply."""

    eid: int  # its first eight bytes; the rest are 0
    device: int
    server: int


# The process


class ProgramStarted(WireNotice):
    futex_call: int  # the number of that system call on this machine


class Crash(WireNotice):
    pass


class UndefinedFunction(WireRequest):
    address: int  # of its stand-in


class Unsupported(WireRequest):
    what: bytes


class NoEntryPoint(WireRequest):
    pass


class NullPointer(WireRequest):
    shown = "the call"


# Devices and memory


class AclrtGetDeviceCount(WireRequest):
    pass


class AclrtSetDevice(WireRequest):
    device: int


class AclrtGetDevice(WireRequest):
    pass


class AclrtMalloc(WireRequest):
    size: int

    row = Allocation


class AclrtFree(WireRequest):
    address: int

    row = Allocation


class AclrtFreeHost(WireRequest):
    """The program itself frees, once this has passed."""

    address: int
    size: int


class AclrtMemcpy(WireRequest):
    """The program itself copies, once this has passed."""

    to: int
    room: int
    source: int
    size: int


class AclrtMemset(WireRequest):
    to: int
    room: int
    size: int


# Streams and events


class AclrtCreateStream(WireRequest):
    pass


class AclrtDestroyStream(WireRequest):
    stream: int


class AclrtSynchronizeStream(WireRequest):
    stream: int


class AclrtSynchronizeDevice(WireRequest):
    pass


class AclrtMemcpyAsync(WireRequest):
    to: int
    room: int
    source: int
    size: int
    stream: int


class AclrtMemsetAsync(WireRequest):
    to: int
    room: int
    value: int
    size: int
    stream: int


class AclrtCreateEvent(WireRequest):
    pass


class AclrtDestroyEvent(WireRequest):
    event: int


class AclrtRecordEvent(WireRequest):
    event: int
    stream: int


class AclrtStreamWaitEvent(WireRequest):
    stream: int
    event: int


class AclrtSynchronizeEvent(WireRequest):
    event: int


# Communicators


class HcclGetRootInfo(WireRequest):
    pass


class HcclCommInitRootInfo(WireRequest):
    root: int
    size: int
    rank: int
    name: bytes


class HcclCommInitAll(WireRequest):
    devices: list[int]


class HcclCreateSubCommConfig(WireRequest):
    parent: int
    ranks: list[int]  # in the parent
    id: int
    rank: int
    name: bytes


class CommRequest(WireRequest):
    """A request about one communicator."""

    comm: int


class HcclCommDestroy(CommRequest):
    pass


class HcclGetRankId(CommRequest):
    pass


class HcclGetRankSize(CommRequest):
    pass


class HcclGetCommName(CommRequest):
    """The reply has a row for each byte of the name, and one for its NUL."""


class HcclGetHcclBuffer(CommRequest):
    row = Allocation


class HcclChannelAcquire(CommRequest):
    """The lists have an item for each channel."""

    engine: int
    initialised: list[int]
    peers: list[int]
    local_eids: list[int]
    remote_eids: list[int]


# Contexts


class ContextRequest(CommRequest):
    """A request about one of a communicator's contexts."""

    engine: int
    tag: bytes


class HcclEngineCtxCreate(ContextRequest):
    address: int  # of memory that the fake has allocated
    size: int


class HcclEngineCtxGet(ContextRequest):
    row = Allocation


class HcclEngineCtxCopy(ContextRequest):
    """The reply is the address to copy to."""

    offset: int
    size: int


class HcclEngineCtxDestroy(ContextRequest):
    """The reply is the address to free."""


# The rank graph


class HcclGetHeterogMode(CommRequest):
    pass


class HcclRankGraphGetLayers(CommRequest):
    pass


class HcclRankGraphGetRanksByLayer(CommRequest):
    layer: int


class HcclRankGraphGetTopoTypeByLayer(CommRequest):
    layer: int


class HcclRankGraphGetInstSizeListByLayer(CommRequest):
    layer: int


class HcclRankGraphGetTopoInstsByLayer(CommRequest):
    layer: int


class HcclRankGraphGetTopoType(CommRequest):
    layer: int
    instance: int


class HcclRankGraphGetRanksByTopoInst(CommRequest):
    layer: int
    instance: int


class HcclRankGraphGetLinks(CommRequest):
    """The reply has two rows for each link: its source's endpoint, then its target's."""

    layer: int
    source: int
    target: int

    row = EndpointRow


class HcclRankGraphGetEndpointDesc(CommRequest):
    layer: int
    instance: int

    row = EndpointRow


class HcclRankGraphGetEndpointInfo(CommRequest):
    rank: int
    eid: int
    attribute: int


# Communication threads


class HcclThreadAcquire(CommRequest):
    engine: int
    count: int
    notifies: int


class HcclThreadAcquireWithStream(CommRequest):
    engine: int
    stream: int
    notifies: int


class HcommLocalCopyOnThread(WireRequest):
    thread: int
    to: int
    source: int
    size: int


class HcommLocalReduceOnThread(WireRequest):
    thread: int
    to: int
    source: int
    count: int
    dtype: int
    op: int


class HcommThreadNotifyRecordOnThread(WireRequest):
    thread: int
    target: int
    notify: int


class HcommThreadNotifyWaitOnThread(WireRequest):
    thread: int
    notify: int
