"""Lowers the control macros, functions and loop groups."""

from typing import NamedTuple

from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.core.wording import counted
from ccutool.formats.ccu import isa
from ccutool.source.ccu import statements
from ccutool.source.ccu.assembling import CodeSection, JumpTarget
from ccutool.source.ccu.pools import Resource
from ccutool.source.ccu.registers import Register
from ccutool.source.ccu.writer import (
    FUNCTION,
    LOOP_BODY,
    BodyScope,
    Condition,
    KernelWriter,
    OpenBlock,
)
from ccutool.source.host.complaints import Misuse
from ccutool.source.host.steps import CppStatement


class Callee(NamedTuple):
    """A function or a loop's body."""

    statement: CppStatement
    parameters: list[Register]
    first: JumpTarget
    last: JumpTarget


def _word(layout: isa.Bits, **fields: int) -> int:
    try:
        return layout.pack(fields)
    except CcuToolError as error:
        raise Misuse(Code.BAD_LOOP, f"its config does not fit the machine: {error}") from None


class ControlFlow:
    """Emits the jumps and labels for one kernel's control macros, functions and loop groups."""

    def __init__(self, writer: KernelWriter) -> None:
        self._writer = writer
        self.sections: dict[str, list[CodeSection]] = {LOOP_BODY: [], FUNCTION: []}
        self._callees: dict[int, Callee] = {}
        self._recording: list[Callee] = []
        self.most_loops = 0

    def close_finished_block(self) -> None:
        """Emit the end label of a finished CCU_IF, now that no CCU_ELSE can follow it.

        Raises Misuse if the finished block is a CCU_DO, which needed its CCU_WHILE here.
        """
        writer = self._writer
        block, writer.scope.finished = writer.scope.finished, None
        if block and block.statement.name == "CCU_DO":
            text = f"the CCU_DO at {block.statement.site} is not followed at once by its CCU_WHILE"
            raise Misuse(Code.OPEN_BLOCK, text, block.statement.site)
        if block:
            present, writer.statement = writer.statement, block.statement
            writer.label(block.end)
            writer.statement = present

    def _open(self) -> OpenBlock:
        """Push a new block. It emits nothing at its end unless the caller clears `is_plain`."""
        block = OpenBlock(self._writer.statement, is_plain=True)
        self._writer.scope.blocks.append(block)
        self._writer.refuse_in(LOOP_BODY)
        return block

    def _condition(self, test: statements.TestingBlock) -> Condition:
        return Condition(self._writer.register(test.variable), test.number, bool(test.equals))

    def begin_if(self, test: statements.CcuIf) -> None:
        block, writer = self._open(), self._writer
        self.close_finished_block()
        writer.goto_if(self._condition(test).negated(), block.end, writer.own("jump"))
        block.is_plain = False

    def begin_else(self, _: statements.CcuElse) -> None:
        block, writer = self._open(), self._writer
        before = writer.scope.finished
        if before is None or before.statement.name != "CCU_IF":
            text = "no CCU_IF is open here, and the vendor silently drops this CCU_ELSE's body"
            raise Misuse(Code.ORPHAN_ELSE, text)
        writer.goto(block.end, writer.own("jump"))
        self.close_finished_block()
        block.is_plain = False

    def begin_do(self, _: statements.CcuDo) -> None:
        block = self._open()
        self.close_finished_block()
        self._writer.label(block.top)
        block.is_plain = False

    def begin_while(self, test: statements.CcuWhile) -> None:
        block, writer = self._open(), self._writer
        before = writer.scope.finished
        if before and before.statement.name == "CCU_DO":
            writer.scope.finished = None
            writer.goto_if(self._condition(test), before.top, writer.new())
            return
        self.close_finished_block()
        writer.label(block.top)
        writer.goto_if(self._condition(test).negated(), block.end, writer.new())
        block.is_plain = False

    def end(self, _: statements.CcuBlockEnd) -> None:
        writer = self._writer
        block = writer.scope.blocks.pop()
        writer.statement = block.statement
        self.close_finished_block()
        if block.is_plain:
            return
        if block.statement.name in ("CCU_IF", "CCU_DO"):
            writer.scope.finished = block
            return
        if block.statement.name == "CCU_WHILE":
            writer.goto(block.top, writer.new())
        writer.label(block.end)

    def refuse_early_exit(self, _: statements.CcuBlockLeft) -> None:
        """Refuse a block that a C++ `return` or `break` left before its end."""
        block = self._writer.scope.blocks.pop()
        self._writer.statement = block.statement
        text = f"a return or a break leaves this {block.statement.name}, which is so never closed"
        raise Misuse(Code.OPEN_BLOCK, text)

    def _begin_body(self, kind: str, head: statements.BodyHead) -> Callee:
        writer, callee = (
            self._writer,
            Callee(self._writer.statement, [], JumpTarget(), JumpTarget()),
        )
        self._callees[head.id] = callee
        self._recording.append(callee)
        try:
            writer.refuse_in(LOOP_BODY, FUNCTION)
        finally:  # a body that is refused is still read, to its end
            writer.scopes.append(BodyScope(kind))
        callee.parameters.extend(map(writer.register, head.parameters))
        return callee

    def begin_function(self, head: statements.CcuFuncBody) -> None:
        self._writer.label(self._begin_body(FUNCTION, head).first)
        for _ in head.parameters:  # the vendor takes two for each
            self._writer.new()

    def begin_loop(self, head: statements.CcuLoopBody) -> None:
        callee = self._begin_body(LOOP_BODY, head)
        self._writer.scope.section.mark(callee.first)
        if head.parameters:
            text = f"a loop's body takes no parameters, and this one has {len(head.parameters)}"
            raise Misuse(Code.PARAMETER_COUNT, text)

    def end_body(self, _: statements.CcuBodyEnd) -> None:
        writer, callee = self._writer, self._recording.pop()
        scope, writer.statement = writer.scope, callee.statement
        self.sections[scope.kind].append(scope.section)
        try:
            self.close_finished_block()
            if scope.kind == FUNCTION:
                writer.jump_through(writer.own("return"))
            elif not scope.section.lines:
                raise Misuse(Code.BAD_LOOP, "this loop's body has no statement")
            scope.section.mark(callee.last, -1)
        finally:
            writer.scopes.pop()

    def _callee(self, id_: int) -> Callee:
        if id_ not in self._callees:
            raise Misuse(Code.OUTSIDE_KERNEL, "it uses a Loop that this kernel did not make")
        return self._callees[id_]

    def call(self, call: statements.CcuCallFunc) -> None:
        writer, callee, back = self._writer, self._callee(call.id), JumpTarget()
        handles = call.arguments
        writer.refuse_in(LOOP_BODY, FUNCTION)
        if len(handles) != len(callee.parameters):
            takes = counted(len(callee.parameters), "parameter")
            raise Misuse(Code.PARAMETER_COUNT, f"the function takes {takes}, not {len(handles)}")
        for parameter, handle in zip(callee.parameters, handles, strict=True):
            writer.move(parameter, writer.register(handle))
        writer.emit(f"{writer.own('call')} = {{}}", callee.first)
        writer.emit(f"{writer.own('return')} = {{}}", back)
        writer.jump_through(writer.own("call"))
        writer.label(back)

    def _load_constant(self, value: int) -> Register:
        """Return a new register that is loaded with `value`."""
        register = self._writer.new()
        self._writer.emit(f"{register} = {value:#x}")
        return register

    def _loop_word(self, engine: int, handle: int, step: int, iterations: int) -> Register:
        writer = self._writer
        if not handle:
            return self._load_constant(
                _word(isa.LOOP_WORD, iterations=iterations, step=step, engine=engine)
            )
        word = writer.register(handle)
        writer.emit(f"{writer.zero} = {_word(isa.LOOP_WORD, engine=engine):#x}")
        writer.emit(f"{word} = {word} + {writer.zero}")
        return word

    def _reserve_loop_engines(self, most: int, count: int) -> None:
        more, self.most_loops = max(most - self.most_loops, 0), max(most, self.most_loops)
        self._writer.resources.charge(Resource.LOOP, more)
        if not (most and count):
            raise Misuse(Code.BAD_LOOP, "its maxLoops is 0" if count else "it has no loops")
        if count > self.most_loops:
            text = f"it has {count} loops, and the largest maxLoops so far is {self.most_loops}"
            raise Misuse(Code.BAD_LOOP, text)

    def group(self, group: statements.CcuLoopGroup) -> None:
        writer = self._writer
        writer.refuse_in(LOOP_BODY, FUNCTION)
        self._reserve_loop_engines(group.most_loops, len(group.bodies))
        loops = zip(group.words, group.steps, group.iterations, strict=True)
        words = [self._loop_word(engine, *loop) for engine, loop in enumerate(loops)]
        if group.group:
            shape, steps = writer.register(group.group), writer.register(group.offsets)
        else:
            shape = self._load_constant(
                _word(
                    isa.GROUP_WORD, loops=len(words), first=group.first_cloned, clones=group.clones
                )
            )
            steps = self._load_constant(
                _word(
                    isa.OFFSETS_WORD,
                    addr=group.address_offset,
                    ms=group.buffer_offset,
                    cke=group.event_offset,
                )
            )
        listed, after = JumpTarget(), JumpTarget()
        writer.emit(f"group {{}} with {shape}, {steps}", listed)
        writer.goto(after, writer.zero)
        writer.scope.section.mark(listed)
        for id_, word in zip(group.bodies, words, strict=True):
            body = self._callee(id_)
            writer.emit(f"loop {{}}..{{}} with {word}", body.first, body.last)
        # As the vendor's does, the jump lands past this, so the zero register keeps its target.
        writer.emit(f"{writer.zero} = 0")
        writer.scope.section.mark(after)
        writer.scope.zero_is_stale = True
