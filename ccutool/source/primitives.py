"""Lowers the statements that compute, signal and move data."""

from ccutool.core.codes import Code
from ccutool.formats.ccu import isa
from ccutool.formats.ccu.isa import Space
from ccutool.formats.enums import DTYPE, OP
from ccutool.sim.ccu.steps import default_xn_base
from ccutool.source.complaints import Misuse
from ccutool.source.resources import LOOPBACK, Register
from ccutool.source.writer import LOOP_BODY, KernelWriter

_SPACES = (Space.X, Space.G, Space.CKE, Space.MS)  # as wire.h numbers them
_WIDENING = ("int8", "hif8", "fp8e4m3", "fp8e5m2")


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

    def new(self, kind: int, handle: int, count: int) -> None:
        writer, space = self._writer, _SPACES[kind]
        try:
            first = writer.new(space, count).id
        except Misuse:  # later statements that use these are not at fault
            writer.objects |= dict.fromkeys(
                range(handle, handle + min(count, 1 << 16)), Register(space, 0)
            )
            raise
        writer.objects |= {handle + at: Register(space, first + at) for at in range(count)}

    def channel_variable(self, handle: int, channel: int, slot: int) -> None:
        self._writer.objects[handle] = self._writer.zero  # stands in if the slot is refused
        self._writer.objects[handle] = self._resources.channel(channel).slot(Space.X, slot)

    def assign(self, to: int, number: int) -> None:
        self._writer.emit(f"{self._of(to)} = {number:#x}")

    def move(self, to: int, source: int) -> None:
        self._writer.move(self._of(to), self._of(source))

    def add(self, to: int, left: int, right: int) -> None:
        self._writer.emit(f"{self._of(to)} = {self._of(left)} + {self._of(right)}")

    def event(self, handle: int, tag: str | None) -> Register:
        return self._of(handle) if tag is None else self._resources.tagged_event(tag)

    def record_event(self, event: Register, mask: int) -> None:
        self._writer.refuse_in(LOOP_BODY)
        self._writer.emit(f"set {event}:{mask:#x}")

    def notify(self, channel: int, slot: int, mask: int) -> None:
        self._writer.refuse_in(LOOP_BODY)
        end = self._resources.channel(channel)
        flag = end.slot(Space.CKE, slot, of_peer=True)
        self._writer.emit(f"notify ch{end.number}.{flag} <- {self._writer.ones}:{mask:#x}")

    def await_notify(self, channel: int, slot: int, mask: int) -> None:
        self._writer.wait(self._resources.channel(channel).slot(Space.CKE, slot), mask)

    def send(
        self, channel: int, value: int, variable_slot: int, notify_slot: int, mask: int
    ) -> None:
        self._writer.refuse_in(LOOP_BODY)
        end = self._resources.channel(channel)
        to, flag = end.slot(Space.X, variable_slot, True), end.slot(Space.CKE, notify_slot, True)
        self._writer.emit(f"send ch{end.number}.{to} <- {self._of(value)} signal={flag}:{mask:#x}")

    def _transfer_operand(self, handle: int) -> str:
        """Return a transfer operand's text: a buffer, or an address and its token (handle + 1)."""
        register = self._of(handle)
        return (
            str(register) if register.space == Space.MS else f"[{register}, {self._of(handle + 1)}]"
        )

    def transfer(
        self, channel: int, to: int, source: int, length: int, event: int, mask: int, *fold: int
    ) -> None:
        name, target, origin = (
            self._writer.statement.name,
            self._transfer_operand(to),
            self._transfer_operand(source),
        )
        if name == "LocalReduce":
            target = f"ch{LOOPBACK}{target}"
        elif name.startswith("Write"):
            target = f"ch{self._resources.channel(channel).number}{target}"
        elif name.startswith("Read"):
            origin = f"ch{self._resources.channel(channel).number}{origin}"
        text = f"copy {target} <- {origin} len={self._of(length)} set={self._of(event)}:{mask:#x}"
        if name.endswith("Reduce"):
            text += f" reduce={_op(fold[1])}:{_dtype(fold[0], isa.TRANSFER_TYPES)}"
        self._writer.emit(text)

    def reduce_buffers(self, count: int, dtype: int, result: int, op: int, *numbers: int) -> None:
        length, event, mask, *buffers = numbers
        if not 2 <= count <= isa.MOST_BUFFERS or not buffers:
            raise Misuse(Code.BAD_REDUCE, f"it folds 2 to {isa.MOST_BUFFERS} buffers, not {count}")
        is_sum = _op(op) == "sum"
        name = _dtype(dtype, isa.ADD_TYPES if is_sum else isa.EXTREME_TYPES)
        cast = ""
        if is_sum and name in _WIDENING:
            cast = f" cast={_dtype(result, isa.CAST_TYPES)}"
        elif result != dtype:
            raise Misuse(Code.BAD_REDUCE, f"its result must be {name}, as its input is")
        listed = ", ".join(str(self._of(buffer)) for buffer in buffers)
        self._writer.emit(
            f"{'add' if is_sum else _op(op)} {listed} dtype={name}{cast} len={self._of(length)} "
            f"set={self._of(event)}:{mask:#x}"
        )

    def copy_and_wait(self, to: int | Register, source: int | Register, length: int) -> None:
        """Emit a local copy and a wait for it. Each address is a number or is in a register."""
        writer, ends = self._writer, []
        for side, address in (("to", to), ("from", source)):
            register, token = writer.own(side, Space.G), writer.own(f"{side} token")
            if isinstance(address, Register):
                writer.move(register, address)
            else:
                writer.emit(f"{register} = {address:#x}")
            writer.emit(f"{token} = 0")
            ends.append(f"[{register}, {token}]")
        size, flag = writer.own("length"), writer.own("copied", Space.CKE)
        writer.emit(f"{size} = {length}")
        writer.emit(f"copy {ends[0]} <- {ends[1]} len={size} set={flag}:0x1")
        writer.wait(flag, 1)

    def load_or_store(self, variable: int, number: int, first: int, count: int, room: int) -> None:
        if not 0 < count <= room:
            raise Misuse(Code.BAD_ARGUMENT, f"its count is {count}, and the Array has {room}")
        memory: int | Register = self._of(variable) if variable else number
        window = default_xn_base(0) + 8 * self._of(first).id
        if self._writer.statement.name == "Load":
            self.copy_and_wait(window, memory, 8 * count)
        else:
            self.copy_and_wait(memory, window, 8 * count)
