"""Turns a recorded kernel's statements into real instructions, and checks them on the way."""

from collections.abc import Callable, Sequence

from ccutool.core.codes import Code
from ccutool.core.findings import warning
from ccutool.formats.ccu.sqe import ARG_WORDS
from ccutool.source.assembling import (
    CodeSection,
    CppStatement,
    Emitted,
    JumpTarget,
    LoweredKernel,
    laid_out,
)
from ccutool.source.complaints import Complaints, Misuse
from ccutool.source.control_flow import ControlFlow
from ccutool.source.hosting import HostMessage
from ccutool.source.primitives import Primitives
from ccutool.source.resources import RankResources
from ccutool.source.sites import Site
from ccutool.source.writer import FUNCTION, LOOP_BODY, KernelWriter

_TRANSFERS = ("LocalCopy", "Read", "Write", "ReadReduce", "WriteReduce", "LocalReduce")
_SHOWN_AS = {
    "assign": "the assignment",
    "move": "the move",
    "add": "the sum",
    "Func": "CallFunc",
    "LocalReduce of buffers": "LocalReduce",
}


class Lowering:
    """Turns one kernel's recorded statements into instructions: `add` each, then `finish`."""

    def __init__(
        self, resources: RankResources, instance: int, start: CppStatement, complaints: Complaints
    ) -> None:
        """`start` is the kernel's name and first line."""
        self._start, self._complaints, self._rank = start, complaints, resources.rank
        writer = self._writer = KernelWriter(resources, instance, start, self._warn_of_stale_zero)
        flow, plain = self._flow, self.primitives = ControlFlow(writer), Primitives(writer)
        self._loads: list[tuple[int, Emitted]] = []
        self._text: str | None = None
        self._has_failed = False
        # These leave a finished CCU_IF open, or close it themselves.
        self._structure: dict[str, Callable[..., None]] = {
            "new": plain.new,
            "GetResByChannel": plain.channel_variable,
            "v2-only": self._refuse_later_chip,
            "CCU_IF": flow.begin_if,
            "CCU_ELSE": flow.begin_else,
            "CCU_WHILE": flow.begin_while,
            "CCU_DO": flow.begin_do,
            "end": flow.end,
            "left": flow.refuse_early_exit,
            "Func": flow.begin_function,
            "Loop": flow.begin_loop,
            "body-end": flow.end_body,
        }
        self._statements: dict[str, Callable[..., None]] = {
            "assign": plain.assign,
            "move": plain.move,
            "add": plain.add,
            "LoadArg": self._load_arg,
            "EventRecord": lambda e, mask: plain.record_event(plain.event(e, self._text), mask),
            "EventWait": lambda e, mask: writer.wait(plain.event(e, self._text), mask),
            "NotifyRecord": plain.notify,
            "NotifyWait": plain.await_notify,
            "WriteVariableWithNotify": plain.send,
            **dict.fromkeys(_TRANSFERS, plain.transfer),
            "LocalReduce of buffers": plain.reduce_buffers,
            "Load": plain.load_or_store,
            "Store": plain.load_or_store,
            "CallFunc": flow.call,
            "LoopGroup": flow.group,
        }

    def _warn_of_stale_zero(self) -> None:
        is_in_body = self._writer.scope.kind == LOOP_BODY
        text = (
            f"this move comes {'in a loop body' if is_in_body else 'straight after a LoopGroup'}, "
            "where the register that it adds is not 0"
        )
        self._complaints.add(
            warning(Code.STALE_ZERO, text), self._rank, self._writer.statement.site
        )

    def _refuse_later_chip(self) -> None:
        raise Misuse(Code.V2_ONLY, f"this use of `{self._text}` needs the chip after Ascend 950")

    def _load_arg(self, handle: int, id_: int) -> None:
        text = f"{self._writer.register(handle)} = arg{id_ % ARG_WORDS}"
        self._loads.append((id_, Emitted(text, (), self._writer.statement)))

    def _try(self, step: Callable[..., None], *numbers: int) -> None:
        try:
            step(*numbers)
        except Misuse as misuse:
            self._has_failed = True
            self._complaints.misuse(misuse, self._rank, self._writer.statement.site)

    def add(self, message: HostMessage, site: Site) -> None:
        name, self._text = message.name, message.text
        self._writer.statement = CppStatement(_SHOWN_AS.get(name, name), site)
        if name in self._statements:
            self._try(self._flow.close_finished_block)
        self._try((self._statements.get(name) or self._structure[name]), *message.numbers)

    def _argument_count(self) -> int:
        """How many arguments the kernel loads. Their ids must have no gap."""
        ids = sorted({id_ for id_, _ in self._loads})
        past_a_gap = [line for id_, line in self._loads if id_ != ids.index(id_)]
        if past_a_gap:
            shown = ", ".join(map(str, ids[:30]))
            text = f"{self._start.name} loads the arguments {shown}: their ids must have no gap"
            raise Misuse(Code.ARGUMENT_COUNT, text, past_a_gap[0].statement.site)
        if len(self._loads) > len(ids) > ARG_WORDS:  # tasks are cut after every 13 loads
            text = f"with over {ARG_WORDS} arguments, {self._start.name} must load each just once"
            raise Misuse(Code.ARGUMENT_COUNT, text)
        return len(ids)

    def finish(self, registered_at: Site) -> LoweredKernel | None:
        """Return the kernel, or None if a statement was refused.

        Raises Misuse for a fault of the kernel as a whole.
        """
        writer, entry = self._writer, JumpTarget()
        writer.statement = CppStatement(self._start.name, registered_at)
        self._try(self._flow.close_finished_block)
        if self._has_failed:
            return None
        self._loads.sort(key=lambda load: load[0])
        arg_count = self._argument_count()
        writer.statement = self._start
        writer.label(JumpTarget())
        prologue = (f"{writer.zero} = 0", f"{writer.zero_address} = 0", f"set {writer.ones}:0xffff")
        lines = [line for _, line in self._loads] + [Emitted(t, (), self._start) for t in prologue]
        bodies: Sequence[CodeSection] = [
            *self._flow.sections[LOOP_BODY],
            *self._flow.sections[FUNCTION],
        ]
        sections = [*bodies, CodeSection(lines, [(entry, 0)]), writer.scope.section]
        return laid_out(self._start.name, writer.resources, sections, entry, arg_count)
