"""The messages of the calls that make CCU instances, and register and launch their kernels."""

from ccutool.source.host.messages import CommRequest
from ccutool.source.host.wire import Request

# Descriptors and instances


class HcommCcuInsResDescCreate(Request):
    die: int


class HcommCcuInsResDescDestroy(Request):
    descriptor: int


class HcommCcuInsResDescSetNum(Request):
    descriptor: int
    resource: int
    count: int


class HcommCcuInsResDescQueryNum(Request):
    descriptor: int
    resource: int


class HcommCcuInsResDescQueryDieId(Request):
    descriptor: int


class HcommCcuQueryRemainResDesc(Request):
    descriptor: int


class HcommCcuInsCreate(Request):
    descriptors: list[int]


class HcommCcuInsCreateDefault(Request):
    pass


class HcommCcuInsQueryResDesc(Request):
    instance: int
    descriptor: int


class HcommCcuInsDestroy(Request):
    instance: int


class HcclCommQueryCcuIns(CommRequest):
    pass


class HcclCommQueryAssignedCcuIns(CommRequest):
    pass


class HcclCommAssignCcuIns(CommRequest):
    instance: int


class HcommCcuGetMemToken(Request):
    address: int
    size: int


# Registering and launching


class HcommCcuKernelRegisterStart(Request):
    instance: int


class HcommCcuKernelRegister(Request):
    """If it passes, the kernel's statements follow, and then KernelRecorded."""

    instance: int
    die: int
    function: int
    pointers: int  # how many the kernel is given


class KernelRecorded(Request):
    """The reply is the kernel's handle."""

    result: int

    shown = "the registration"


class IndexOutsideArray(Request):
    """It ends the run, and so gets no reply."""

    index: int
    size: int


class HcommCcuKernelRegisterEnd(Request):
    instance: int


class HcommCcuGetTaskArgsNum(Request):
    kernel: int


class HcommCcuKernelLaunch(Request):
    thread: int
    kernel: int
    words: list[int]


# The launch in one call, as by <<<>>>


class HashTag(Request):
    tag: bytes


class BeginHostLaunch(Request):
    """The reply is the cached kernel's handle, or 0 if the kernel's statements must follow."""

    function: int
    has_config: int
    has_args: int
    num_blocks: int
    die_mask: int
    cache_tag: int
    instance: int
    stream: int

    shown = "the launch"


class FinishHostLaunch(Request):
    kernel: int
    words: list[int]

    shown = "the launch"
