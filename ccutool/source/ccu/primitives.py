"""Lowers the statements that make objects, compute, signal and move data."""

from itertools import pairwise

from ccutool.core.codes import Code
from ccutool.formats.ccu import isa
from ccutool.formats.ccu.isa import Space
from ccutool.formats.enums import DTYPE, OP
from ccutool.sim.ccu.steps import default_xn_base
from ccutool.source.ccu import statements
from ccutool.source.ccu.registers import FIELD_IDS, LOOPBACK, Register, register
from ccutool.source.ccu.writer import LOOP_BODY, KernelWriter
from ccutool.source.host.complaints import Misuse

# As objects.h numbers them.
_KINDS = (
    (Space.X, "Variable"),
    (Space.G, "Address"),
    (Space.CKE, "Event"),
    (Space.MS, "CcuBuffer"),
)
_WIDENING = ("int8", "hif8", "fp8e4m3", "fp8e5m2")
_REDUCING = (statements.CcuLocalReduce, statements.CcuReadReduce, statements.CcuWriteReduce)


def _dtype(number: int, known: dict[int, str]) -> str:
    name = str(DTYPE.name(number) or number).replace("bfp16", "bf16")
    if name not in known.values():
        raise Misuse(Code.BAD_REDUCE, f"its type is {name}, not one of {', '.join(known.values())}")
    return name


def _op(number: int) -> str:
    if (name := str(OP.name(number) or number)) not in isa.TRANSFER_OPS.values():
        raise Misuse(Code.BAD_REDUCE, f"its op is {name}, not sum, max or min")
    return name


class Primitives:
    """Emits the instructions for statements that compute, signal and move data."""

    def __init__(self, writer: KernelWriter) -> None:
        self._writer, self._resources, self._of = writer, writer.resources, writer.register
        self.reduced_dtypes: set[str] = set()

    def _make(self, space: Space, handle: int, count: int, what: str, item: str = "") -> None:
        objects, name = self._writer.objects, f"{what} made at {self._writer.statement.site}"
        try:
            first = self._resources.new(space, count, name, item).id
        except Misuse:  # later statements that use these are not at fault
            objects |= dict.fromkeys(
                range(handle, handle + min(count, FIELD_IDS)), register(space, 0)
            )
            raise
        objects |= {handle + at: register(space, first + at) for at in range(count)}

    def new_objects(self, new: statements.CcuNewObjects) -> None:
        space, kind = _KINDS[new.kind]
        if new.is_array:
            self._make(space, new.first, new.count, f"the Array<{kind}>", "item {} of")
        else:
            self._make(space, new.first, 1, f"the {kind}")

    def new_pair(self, new: statements.CcuNewPair) -> None:
        kind = "RemoteAddr" if new.is_remote else "LocalAddr"
        try:
            self._make(Space.G, new.address, 1, f"the address of the {kind}")
        finally:
            self._make(Space.X, new.address + 1, 1, f"the token of the {kind}")

    def channel_variable(self, get: statements.CcuGetResByChannel) -> None:
        objects = self._writer.objects
        objects[get.handle] = self._writer.zero  # stands in if the slot is refused
        objects[get.handle] = self._resources.channel(get.channel).slot(Space.X, get.slot)

    def assign(self, assign: statements.CcuAssign) -> None:
        self._writer.emit(f"{self._of(assign.to)} = {assign.number:#x}")

    def move(self, move: statements.CcuMove) -> None:
        self._writer.move(self._of(move.to), self._of(move.source))

    def add(self, add: statements.CcuAdd) -> None:
        self._writer.emit(f"{self._of(add.to)} = {self._of(add.left)} + {self._of(add.right)}")

    def record_event(self, record: statements.CcuEventRecord) -> None:
        self._writer.refuse_in(LOOP_BODY)
        site = self._writer.statement.site
        flag = (
            self._of(record.event)
            if record.event
            else self._resources.recorded_tag(record.tag, site)
        )
        self._writer.emit(f"set {flag}:{record.mask:#x}")

    def await_event(self, wait: statements.CcuEventWait) -> None:
        flag = self._of(wait.event) if wait.event else self._resources.awaited_tag(wait.tag)
        self._writer.wait(flag, wait.mask)

    def notify(self, notify: statements.CcuNotifyRecord) -> None:
        self._writer.refuse_in(LOOP_BODY)
        end = self._resources.channel(notify.channel)
        flag = end.slot(Space.CKE, notify.slot, of_peer=True)
        self._writer.emit(f"notify ch{end.number}.{flag} <- {self._writer.ones}:{notify.mask:#x}")

    def await_notify(self, wait: statements.CcuNotifyWait) -> None:
        self._writer.wait(
            self._resources.channel(wait.channel).slot(Space.CKE, wait.slot), wait.mask
        )

    def send(self, send: statements.CcuWriteVariableWithNotify) -> None:
        self._writer.refuse_in(LOOP_BODY)
        end = self._resources.channel(send.channel)
        to = end.slot(Space.X, send.variable_slot, of_peer=True)
        flag = end.slot(Space.CKE, send.notify_slot, of_peer=True)
        self._writer.emit(
            f"send ch{end.number}.{to} <- {self._of(send.value)} signal={flag}:{send.mask:#x}"
        )

    def _transfer_operand(self, handle: int) -> str:
        """Return a transfer operand's text: a buffer, or an address and its token (handle + 1)."""
        first = self._of(handle)
        return first if first.space == Space.MS else f"[{first}, {self._of(handle + 1)}]"

    def transfer(self, move: statements.TransferEffect) -> None:
        target, origin = self._transfer_operand(move.to), self._transfer_operand(move.source)
        if isinstance(move, statements.CcuLocalReduce):
            target = f"ch{LOOPBACK}{target}"
        elif isinstance(move, statements.CcuWrite | statements.CcuWriteReduce):
            target = f"ch{self._resources.channel(move.channel).number}{target}"
        elif isinstance(move, statements.CcuRead | statements.CcuReadReduce):
            origin = f"ch{self._resources.channel(move.channel).number}{origin}"
        text = (
            f"copy {target} <- {origin} len={self._of(move.length)} "
            f"set={self._of(move.event)}:{move.mask:#x}"
        )
        if isinstance(move, _REDUCING):
            op, dtype = _op(move.op), _dtype(move.dtype, isa.TRANSFER_TYPES)
            self.reduced_dtypes.add(dtype)
            text += f" reduce={op}:{dtype}"
        self._writer.emit(text, needs_tokens=True)

    def reduce_buffers(self, reduce: statements.CcuReduceBuffers) -> None:
        if not 2 <= reduce.count <= isa.MOST_BUFFERS or not reduce.buffers:
            raise Misuse(
                Code.BAD_REDUCE, f"it folds 2 to {isa.MOST_BUFFERS} buffers, not {reduce.count}"
            )
        op = _op(reduce.op)
        dtype = _dtype(reduce.dtype, isa.ADD_TYPES if op == "sum" else isa.EXTREME_TYPES)
        cast = ""
        if op == "sum" and dtype in _WIDENING:
            cast = f" cast={_dtype(reduce.result_dtype, isa.CAST_TYPES)}"
        elif reduce.result_dtype != reduce.dtype:
            raise Misuse(Code.BAD_REDUCE, f"its result must be {dtype}, as its input is")
        self.reduced_dtypes.add(dtype)
        buffers = list(map(self._of, reduce.buffers))
        if any(second.id != first.id + 1 for first, second in pairwise(buffers)):
            self._writer.warn(
                Code.SCATTERED_BUFFERS, "the buffers of this LocalReduce are not consecutive"
            )
        self._writer.emit(
            f"{'add' if op == 'sum' else op} {', '.join(buffers)} dtype={dtype}{cast} "
            f"len={self._of(reduce.length)} set={self._of(reduce.event)}:{reduce.mask:#x}"
        )

    def _copy_and_wait(self, to: int | Register, source: int | Register, length: int) -> None:
        """Emit a local copy and a wait for it. Each address is a number or is in a register."""
        writer, ends = self._writer, []
        for side, address in (("to", to), ("from", source)):
            held, token = writer.own(side, Space.G), writer.own(f"{side} token")
            if isinstance(address, Register):
                writer.move(held, address)
            else:
                writer.emit(f"{held} = {address:#x}")
            writer.emit(f"{token} = 0")
            ends.append(f"[{held}, {token}]")
        size, flag = writer.own("length"), writer.own("copied", Space.CKE)
        writer.emit(f"{size} = {length}")
        writer.emit(f"copy {ends[0]} <- {ends[1]} len={size} set={flag}:0x1")
        writer.wait(flag, 1)

    def load_or_store(self, move: statements.WindowEffect) -> None:
        if not 0 < move.count <= move.room:
            raise Misuse(
                Code.BAD_ARGUMENT, f"its count is {move.count}, and the Array has {move.room}"
            )
        memory = self._of(move.address_variable) if move.address_variable else move.address
        window = default_xn_base(0) + 8 * self._of(move.first).id
        if isinstance(move, statements.CcuLoad):
            self._copy_and_wait(window, memory, 8 * move.count)
        else:
            self._copy_and_wait(memory, window, 8 * move.count)
