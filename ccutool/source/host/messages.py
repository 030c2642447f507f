"""The messages of the host's calls. A class with a vendor's name has that function's arguments."""

from typing import NamedTuple

from ccutool.source.host.wire import Allocation, Notice, Request


class EndpointRow(NamedTuple):
    """An endpoint, as a row of a reply."""

    eid: int  # its first eight bytes; the rest are 0
    device: int
    server: int


# The process


class ProgramStarted(Notice):
    futex_call: int  # the number of that system call on this machine


class Crash(Notice):
    pass


class UndefinedFunction(Request):
    address: int  # of its stand-in


class Unsupported(Request):
    what: bytes


class NoEntryPoint(Request):
    pass


class NullPointer(Request):
    shown = "the call"


# Devices and memory


class AclrtGetDeviceCount(Request):
    pass


class AclrtSetDevice(Request):
    device: int


class AclrtGetDevice(Request):
    pass


class AclrtMalloc(Request):
    size: int

    row = Allocation


class AclrtFree(Request):
    address: int

    row = Allocation


class AclrtMemcpy(Request):
    """The program itself copies, once this has passed."""

    to: int
    room: int
    source: int
    size: int


class AclrtMemset(Request):
    to: int
    room: int
    size: int


# Streams and events


class AclrtCreateStream(Request):
    pass


class AclrtDestroyStream(Request):
    stream: int


class AclrtSynchronizeStream(Request):
    stream: int


class AclrtSynchronizeDevice(Request):
    pass


class AclrtMemcpyAsync(Request):
    to: int
    room: int
    source: int
    size: int
    stream: int


class AclrtMemsetAsync(Request):
    to: int
    room: int
    value: int
    size: int
    stream: int


class AclrtCreateEvent(Request):
    pass


class AclrtDestroyEvent(Request):
    event: int


class AclrtRecordEvent(Request):
    event: int
    stream: int


class AclrtStreamWaitEvent(Request):
    stream: int
    event: int


class AclrtSynchronizeEvent(Request):
    event: int


# Communicators


class HcclGetRootInfo(Request):
    pass


class HcclCommInitRootInfo(Request):
    root: int
    size: int
    rank: int
    name: bytes


class HcclCommInitAll(Request):
    devices: list[int]


class HcclCreateSubCommConfig(Request):
    parent: int
    ranks: list[int]  # in the parent
    id: int
    rank: int
    name: bytes


class CommRequest(Request):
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


class HcommLocalCopyOnThread(Request):
    thread: int
    to: int
    source: int
    size: int


class HcommLocalReduceOnThread(Request):
    thread: int
    to: int
    source: int
    count: int
    dtype: int
    op: int


class HcommThreadNotifyRecordOnThread(Request):
    thread: int
    target: int
    notify: int


class HcommThreadNotifyWaitOnThread(Request):
    thread: int
    notify: int
