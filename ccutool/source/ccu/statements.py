"""The messages that a kernel's body sends while it is recorded. Objects go by their handles."""

from ccutool.source.host.wire import WireNotice


class KernelMessage(WireNotice):
    """Anything that a kernel's body sends."""


class Declaration(KernelMessage):
    """It makes objects, or opens or closes a block. A finished CCU_IF stays open across it."""


class Effect(KernelMessage):
    """A statement that lowers to instructions. It closes a finished CCU_IF."""


# Objects


class CcuNewObjects(Declaration):
    kind: int  # as objects.h numbers them
    first: int  # of consecutive handles
    count: int
    is_array: int


class CcuNewPair(Declaration):
    """A LocalAddr or a RemoteAddr. Its token's handle follows its address's."""

    address: int
    is_remote: int


class CcuGetResByChannel(Declaration):
    handle: int
    channel: int
    slot: int


class CcuLaterChip(Declaration):
    """An operation that only the chip after Ascend 950 has."""

    sign: bytes


# Arithmetic and signals


class CcuAssign(Effect):
    to: int
    number: int

    shown = "the assignment"


class CcuMove(Effect):
    to: int
    source: int

    shown = "the move"


class CcuAdd(Effect):
    to: int
    left: int
    right: int

    shown = "the sum"


class CcuLoadArg(Effect):
    to: int
    index: int


class EventEffect(Effect):
    event: int  # 0 for a tag
    tag: bytes
    mask: int


class CcuEventRecord(EventEffect):
    pass


class CcuEventWait(EventEffect):
    pass


class CcuNotifyRecord(Effect):
    channel: int
    slot: int
    mask: int


class CcuNotifyWait(Effect):
    channel: int
    slot: int
    mask: int


class CcuWriteVariableWithNotify(Effect):
    channel: int
    value: int
    variable_slot: int
    notify_slot: int
    mask: int


# Data


class TransferEffect(Effect):
    """A transfer. A local one has no channel, and a plain one no dtype or op."""

    channel: int
    to: int
    source: int
    length: int
    event: int
    mask: int
    dtype: int
    op: int


class CcuLocalCopy(TransferEffect):
    pass


class CcuLocalReduce(TransferEffect):
    pass


class CcuRead(TransferEffect):
    pass


class CcuReadReduce(TransferEffect):
    pass


class CcuWrite(TransferEffect):
    pass


class CcuWriteReduce(TransferEffect):
    pass


class CcuReduceBuffers(Effect):
    count: int
    dtype: int
    result_dtype: int
    op: int
    length: int
    event: int
    mask: int
    buffers: list[int]

    shown = "LocalReduce"


class WindowEffect(Effect):
    """A move between memory and consecutive Variables."""

    address_variable: int  # or 0
    address: int
    first: int
    count: int
    room: int  # how many Variables there are


class CcuLoad(WindowEffect):
    pass


class CcuStore(WindowEffect):
    pass


# Control flow


class TestingBlock(Declaration):
    """The head of a block, with its condition."""

    variable: int
    number: int
    equals: int


class CcuIf(TestingBlock):
    shown = "CCU_IF"


class CcuWhile(TestingBlock):
    shown = "CCU_WHILE"


class CcuElse(Declaration):
    shown = "CCU_ELSE"


class CcuDo(Declaration):
    shown = "CCU_DO"


class CcuBlockEnd(Declaration):
    pass


class CcuBlockLeft(Declaration):
    """A return or a break has left a block."""


class BodyHead(Declaration):
    """The start of a body that is recorded out of line."""

    id: int
    parameters: list[int]


class CcuFuncBody(BodyHead):
    shown = "CallFunc"


class CcuLoopBody(BodyHead):
    shown = "Loop"


class CcuBodyEnd(Declaration):
    pass


class CcuCallFunc(Effect):
    id: int
    arguments: list[int]


class CcuLoopGroup(Effect):
    """The lists have an item for each loop."""

    most_loops: int
    group: int  # a Variable, or 0 if the config serves
    offsets: int
    clones: int
    first_cloned: int
    address_offset: int
    buffer_offset: int
    event_offset: int
    bodies: list[int]
    words: list[int]  # Variables, or 0 where the step and iterations serve
    steps: list[int]
    iterations: list[int]
