"""Turns a recorded kernel's statements into real instructions, and checks them on the way."""

from collections.abc import Callable
from typing import Any

from ccutool.core.codes import Code
from ccutool.core.findings import warning
from ccutool.formats.ccu.sqe import ARG_WORDS
from ccutool.source.build.sites import Site
from ccutool.source.ccu import statements
from ccutool.source.ccu.assembling import CodeSection, Emitted, JumpTarget, LoweredKernel, laid_out
from ccutool.source.ccu.control_flow import ControlFlow
from ccutool.source.ccu.primitives import Primitives
from ccutool.source.ccu.resources import KernelResources
from ccutool.source.ccu.writer import FUNCTION, LOOP_BODY, KernelWriter
from ccutool.source.host.calls import text_of
from ccutool.source.host.complaints import Complaints, Misuse
from ccutool.source.host.steps import CppStatement


class Lowering:
    """Turns one kernel's recorded statements into instructions: `add` each, then `finish`."""

    def __init__(
        self, resources: KernelResources, start: CppStatement, complaints: Complaints
    ) -> None:
        """`start` is the kernel's name and first line."""
        self.resources, self._start, self._complaints = resources, start, complaints
        self.faults: set[Code] = set()
        self._rank = resources.registers.device
        writer = self._writer = KernelWriter(resources, start, self._warn)
        flow, plain = ControlFlow(writer), Primitives(writer)
        self._flow, self._primitives = flow, plain
        self._loads: list[tuple[int, Emitted]] = []
        self._lowerers: dict[type[statements.KernelMessage], Callable[[Any], None]] = {
            statements.CcuNewObjects: plain.new_objects,
            statements.CcuNewPair: plain.new_pair,
            statements.CcuGetResByChannel: plain.channel_variable,
            statements.CcuLaterChip: self._refuse_later_chip,
            statements.CcuAssign: plain.assign,
            statements.CcuMove: plain.move,
            statements.CcuAdd: plain.add,
            statements.CcuLoadArg: self._load_arg,
            statements.CcuEventRecord: plain.record_event,
            statements.CcuEventWait: plain.await_event,
            statements.CcuNotifyRecord: plain.notify,
            statements.CcuNotifyWait: plain.await_notify,
            statements.CcuWriteVariableWithNotify: plain.send,
            **dict.fromkeys(statements.TransferEffect.__subclasses__(), plain.transfer),
            statements.CcuReduceBuffers: plain.reduce_buffers,
            statements.CcuLoad: plain.load_or_store,
            statements.CcuStore: plain.load_or_store,
            statements.CcuIf: flow.begin_if,
            statements.CcuElse: flow.begin_else,
            statements.CcuWhile: flow.begin_while,
            statements.CcuDo: flow.begin_do,
            statements.CcuBlockEnd: flow.end,
            statements.CcuBlockLeft: flow.refuse_early_exit,
            statements.CcuFuncBody: flow.begin_function,
            statements.CcuLoopBody: flow.begin_loop,
            statements.CcuBodyEnd: flow.end_body,
            statements.CcuCallFunc: flow.call,
            statements.CcuLoopGroup: flow.group,
        }

    @property
    def most_loops(self) -> int:
        return self._flow.most_loops

    def _warn(self, code: Code, text: str) -> None:
        self._complaints.add(warning(code, text), self._rank, self._writer.statement.site)

    def _refuse_later_chip(self, use: statements.CcuLaterChip) -> None:
        raise Misuse(
            Code.V2_ONLY, f"this use of `{text_of(use.sign)}` needs the chip after Ascend 950"
        )

    def _load_arg(self, load: statements.CcuLoadArg) -> None:
        text = f"{self._writer.register(load.to)} = arg{load.index % ARG_WORDS}"
        self._loads.append((load.index, Emitted(text, (), self._writer.statement)))

    def _try(self, step: Callable[..., None], *arguments: object) -> None:
        try:
            step(*arguments)
        except Misuse as misuse:
            # Once a pool has run out, every later object would say so again.
            if not (misuse.code == Code.TOO_MANY_RESOURCES and misuse.code in self.faults):
                self._complaints.misuse(misuse, self._rank, self._writer.statement.site)
            self.faults.add(misuse.code)

    def add(self, message: statements.KernelMessage, statement: CppStatement) -> None:
        self._writer.statement = statement
        if self._writer.scope.finished and isinstance(message, statements.Effect):
            self._try(self._flow.close_finished_block)
        self._try(self._lowerers[type(message)], message)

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
        if self.faults:
            return None
        self._loads.sort(key=lambda load: load[0])
        arg_count = self._argument_count()
        writer.statement = self._start
        writer.label(JumpTarget())
        prologue = (f"{writer.zero} = 0", f"{writer.zero_address} = 0", f"set {writer.ones}:0xffff")
        lines = [line for _, line in self._loads] + [Emitted(t, (), self._start) for t in prologue]
        bodies = [*self._flow.sections[LOOP_BODY], *self._flow.sections[FUNCTION]]
        sections = [*bodies, CodeSection(lines, [(entry, 0)]), writer.scope.section]
        code, steps = laid_out(self.resources.registers, sections, entry)
        return LoweredKernel(self._start, code, steps, arg_count, self._primitives.reduced_dtypes)
