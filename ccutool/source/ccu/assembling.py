"""Lays a kernel's instructions out, each with the C++ statement that it comes from."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ccutool.core.codes import Code
from ccutool.formats.ccu import isa
from ccutool.formats.ccu.kernel import CcuKernel
from ccutool.sim.ccu.steps import CcuStep
from ccutool.source.ccu.forms import instruction_of
from ccutool.source.ccu.registers import DeviceRegisters
from ccutool.source.host.complaints import Misuse
from ccutool.source.host.steps import EXECUTE, AtStatement, CppStatement


class JumpTarget:
    """An instruction's id, which is known once the kernel is laid out."""

    id = 0


class Emitted(NamedTuple):
    """An instruction's text before its jump targets are known, and the statement it came from."""

    text: str  # with {} for each of its targets
    targets: tuple[JumpTarget, ...]
    statement: CppStatement
    needs_tokens: bool = False


@dataclass
class CodeSection:
    """The main body, a function or a loop's body."""

    lines: list[Emitted] = field(default_factory=list)
    marks: list[tuple[JumpTarget, int]] = field(default_factory=list)

    def mark(self, target: JumpTarget, offset: int = 0) -> JumpTarget:
        """Point `target` at the next instruction to be emitted, plus `offset`."""
        self.marks.append((target, len(self.lines) + offset))
        return target


@dataclass(slots=True, eq=False, kw_only=True)
class SourceStep(AtStatement, CcuStep):
    """An instruction that findings name by the C++ statement it came from."""

    statement: CppStatement

    def loop_text(self, target: int) -> str:
        return f"it went round the loop at {self.statement.site}"


class LoweredKernel(NamedTuple):
    """A recorded kernel, turned into instructions for one device."""

    start: CppStatement  # its name and first line
    code: CcuKernel
    steps: dict[int, SourceStep]
    arg_count: int
    reduced_dtypes: set[str]

    @property
    def name(self) -> str:
        return self.start.name


def _step(at: int, line: Emitted) -> SourceStep:
    text = line.text.format(*(target.id for target in line.targets)) if line.targets else line.text
    return SourceStep(
        EXECUTE,
        text,
        *line.statement.position,
        id=at,
        instruction=instruction_of(text),
        needs_tokens=line.needs_tokens,
        statement=line.statement,
    )


def laid_out(
    registers: DeviceRegisters, sections: list[CodeSection], entry: JumpTarget
) -> tuple[CcuKernel, dict[int, SourceStep]]:
    """Return the kernel made by placing the sections end to end, and its steps by id."""
    count = sum(len(section.lines) for section in sections)
    if count > isa.INSTRUCTIONS:
        text = f"it has {count:,} instructions, and a die holds {isa.INSTRUCTIONS:,}"
        raise Misuse(Code.TOO_MANY_RESOURCES, text)
    start, lines = registers.place_instructions(count), list[Emitted]()
    for section in sections:
        for target, offset in section.marks:
            target.id = start + len(lines) + offset
        lines += section.lines
    steps = {at: _step(at, line) for at, line in enumerate(lines, start)}
    instructions = {at: step.instruction for at, step in steps.items()}
    return CcuKernel(instructions, {}, start, start + count, entry.id), steps
