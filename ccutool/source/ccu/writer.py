"""Writes one kernel's instructions with the vendor's idioms for moves, labels and jumps."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from ccutool.core.codes import Code
from ccutool.formats.ccu.isa import Space
from ccutool.source.ccu.assembling import CodeSection, Emitted, JumpTarget
from ccutool.source.ccu.registers import Register
from ccutool.source.ccu.resources import KernelResources
from ccutool.source.host.complaints import Misuse
from ccutool.source.host.steps import CppStatement

MAIN, FUNCTION, LOOP_BODY = "kernel", "function", "loop's body"


class Condition(NamedTuple):
    """A test of whether a register equals, or differs from, a number."""

    variable: Register
    number: int
    equals: bool

    def negated(self) -> "Condition":
        return self._replace(equals=not self.equals)


@dataclass
class OpenBlock:
    """The body of a control macro."""

    statement: CppStatement
    top: JumpTarget = field(default_factory=JumpTarget)
    end: JumpTarget = field(default_factory=JumpTarget)
    is_plain: bool = False  # it needs nothing at its end


@dataclass
class BodyScope:
    """The state of the body being written: the kernel's, a function's or a loop's."""

    kind: str
    section: CodeSection = field(default_factory=CodeSection)
    blocks: list[OpenBlock] = field(default_factory=list)
    finished: OpenBlock | None = None  # an if that an else may follow, or a do before its test
    zero_is_stale: bool = False


class KernelWriter:
    """Emits one kernel's instructions, and maps its C++ objects to registers."""

    def __init__(
        self, resources: KernelResources, start: CppStatement, warn: Callable[[Code, str], None]
    ) -> None:
        """`warn` reports a warning at the present statement."""
        self.resources, self.statement, self.warn = resources, start, warn
        self._kernel = start.name
        self.scopes = [BodyScope(MAIN)]
        self.objects: dict[int, Register] = {}  # by handle
        self._own: dict[str, Register] = {}
        self.zero, self.zero_address = self.own("zero"), self.own("zero address", Space.G)
        self.ones = self.own("ones", Space.CKE)

    @property
    def scope(self) -> BodyScope:
        return self.scopes[-1]

    def own(self, purpose: str, space: Space = Space.X) -> Register:
        """Return the kernel's scratch register for `purpose`. No pool is charged for it."""
        if purpose not in self._own:
            self._own[purpose] = self.resources.registers.reserve(
                space, 1, f"the hidden `{purpose}` register of {self._kernel}"
            )
        return self._own[purpose]

    def new(self) -> Register:
        """Return a Variable that the present statement needs for itself."""
        return self.resources.new(Space.X, 1, f"a hidden Variable of {self.statement.site}")

    def register(self, handle: int) -> Register:
        if handle not in self.objects:
            raise Misuse(Code.OUTSIDE_KERNEL, "it uses an object that this kernel did not make")
        return self.objects[handle]

    def refuse_in(self, *kinds: str) -> None:
        if self.scope.kind in kinds:
            raise Misuse(
                Code.NOT_IN_BODY, f"{self.statement.name} is refused in a {self.scope.kind}"
            )

    def emit(self, text: str, *targets: JumpTarget, needs_tokens: bool = False) -> None:
        self.scope.section.lines.append(Emitted(text, targets, self.statement, needs_tokens))

    def label(self, target: JumpTarget) -> None:
        self.scope.section.mark(target)
        self.emit(f"{self.zero} = 0")
        self.scope.zero_is_stale = False

    def move(self, to: Register, source: Register) -> None:
        if to.space == Space.G:
            parts = (
                (source, self.zero_address)
                if source.space == Space.G
                else (self.zero_address, source)
            )
            self.emit(f"{to} = {parts[0]} + {parts[1]}")
            return
        if self.scope.zero_is_stale or self.scope.kind == LOOP_BODY:
            when = (
                "in a loop body" if self.scope.kind == LOOP_BODY else "straight after a LoopGroup"
            )
            self.warn(
                Code.STALE_ZERO, f"this move comes {when}, where the register that it adds is not 0"
            )
        self.emit(f"{to} = {source} + {self.zero}")

    def jump_through(self, register: Register) -> None:
        self.emit(f"jump {register} if {self.zero} != 1")

    def goto(self, target: JumpTarget, through: Register) -> None:
        self.emit(f"{through} = {{}}", target)
        self.jump_through(through)

    def goto_if(self, test: Condition, target: JumpTarget, through: Register) -> None:
        """Emit a conditional jump. The machine has only `!=`, so `==` is a jump over a goto."""
        if test.equals:
            past = JumpTarget()
            self.goto_if(test.negated(), past, through)
            self.goto(target, through)
            self.label(past)
        else:
            self.emit(f"{through} = {{}}", target)
            self.emit(f"jump {through} if {test.variable} != {test.number}")

    def wait(self, flag: Register, mask: int) -> None:
        self.emit(f"wait {flag}:{mask:#x}" + " (by clear)" * (self.scope.kind == LOOP_BODY))
