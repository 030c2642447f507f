"""The messages of the calls that make CCU instances, and register and launch their kernels."""

from ccutool.source.host.messages import CommRequest
from ccutool.source.host.wire import WireRequest

# Descriptors and instances


class HcommCcuInsResDescCreate(WireRequest):
    die: int


class HcommCcuInsResDescDestroy(WireRequest):
    descriptor: int


class HcommCcuInsResDescSetNum(WireRequest):
    descriptor: int
    resource: int
    count: int


class HcommCcuInsResDescQueryNum(WireRequest):
    descriptor: int
    resource: int


class HcommCcuInsResDescQueryDieId(WireRequest):
    descriptor: int


class HcommCcuQueryRemainResDesc(WireRequest):
    descriptor: int


class HcommCcuInsCreate(WireRequest):
    descriptors: list[int]


class HcommCcuInsCreateDefault(WireRequest):
    pass


class HcommCcuInsQueryResDesc(WireRequest):
    instance: int
    descriptor: int


class HcommCcuInsDestroy(WireRequest):
    instance: int


class HcclCommQueryCcuIns(CommRequest):
    pass


class HcclCommQueryAssignedCcuIns(CommRequest):
    pass


class HcclCommAssignCcuIns(CommRequest):
    instance: int


class HcommCcuGetMemToken(WireRequest):
    address: int
    size: int


# Registering and launching


class HcommCcuKernelRegisterStart(WireRequest):
    instance: int


class HcommCcuKernelRegister(WireRequest):
    """If it passes, the kernel's statements follow, and then KernelRecorded."""

    instance: int
    die: int
    function: int
    pointers: int  # how many the kernel is given

    is_needed_to_run = True


class KernelRecorded(WireRequest):
    """The reply is the kernel's handle."""

    result: int

    shown = "the registration"
    is_needed_to_run = True


class IndexOutsideArray(WireRequest):
    """It ends the run, and so gets no reply."""

    index: int
    size: int


class HcommCcuKernelRegisterEnd(WireRequest):
    instance: int


class HcommCcuGetTaskArgsNum(WireRequest):
    kernel: int


class HcommCcuKernelLaunch(WireRequest):
    thread: int
    kernel: int
    words: list[int]

    is_needed_to_run = True


# The launch in one call, as by <<<>>>


class HashTag(WireRequest):
    tag: bytes


class BeginHostLaunch(WireRequest):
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
    is_needed_to_run = True


class FinishHostLaunch(WireRequest):
    kernel: int
    words: list[int]

    shown = "the launch"
    is_needed_to_run = True
