"""Lays a kernel's instructions out, each with the C++ statement that it comes from."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from ccutool.core.codes import Code
from ccutool.formats.ccu import isa
from ccutool.formats.ccu.instruction import Instruction
from ccutool.formats.ccu.kernel import CcuKernel
from ccutool.formats.ccu.readable import parse_instruction
from ccutool.rules.kernels import instruction_fault
from ccutool.sim.ccu.steps import CcuStep, Execute
from ccutool.source.complaints import Misuse
from ccutool.source.resources import RankResources
from ccutool.source.sites import Site


class CppStatement(NamedTuple):
    """A C++ statement: its name in messages, and its call site."""

    name: str
    site: Site


class JumpTarget:
    """An instruction's id, which is known once the kernel is laid out."""

    id = 0


class Emitted(NamedTuple):
    """An instruction's text before its jump targets are known, and the statement it came from."""

    text: str  # with {} for each of its targets
    targets: tuple[JumpTarget, ...]
    statement: CppStatement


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
class SourceStep(CcuStep):
    """An instruction that findings name by the C++ statement it came from."""

    statement: CppStatement

    def __str__(self) -> str:
        return f"{self.statement.name} at {self.statement.site}"

    @property
    def short_name(self) -> str:
        return str(self.statement.site)

    @property
    def title(self) -> str:
        return str(self)

    def loop_text(self, target: int) -> str:
        return f"it went round the loop at {self.statement.site}"

    def places(self, scenario: str | None) -> list[str]:
        return self.statement.site.places()


class LoweredKernel(NamedTuple):
    """A recorded kernel, turned into instructions for one rank."""

    name: str
    rank: int
    code: CcuKernel
    steps: dict[int, SourceStep]
    arg_count: int


@lru_cache(maxsize=1 << 16)  # the ranks' kernels are much alike
def _instruction(text: str) -> Instruction:
    return parse_instruction(text)


def _step(at: int, line: Emitted) -> SourceStep:
    text = line.text.format(*(target.id for target in line.targets))
    instruction, lines = _instruction(text), line.statement.site.lines
    file, number = (lines[0].file, lines[0].number) if lines else (None, None)
    return SourceStep(
        Execute(),
        text,
        number or 0,
        file,
        number,
        id=at,
        instruction=instruction,
        fault=instruction_fault(instruction),
        statement=line.statement,
    )


def laid_out(
    name: str, resources: RankResources, sections: list[CodeSection], entry: JumpTarget, args: int
) -> LoweredKernel:
    """Return the kernel made by placing the sections end to end, after the rank's earlier ones."""
    start, lines = resources.next_instruction, list[Emitted]()
    for section in sections:
        for target, offset in section.marks:
            target.id = start + len(lines) + offset
        lines += section.lines
    if (end := start + len(lines)) > isa.INSTRUCTIONS:
        text = f"its instructions would end at {end:,}, and a die holds {isa.INSTRUCTIONS:,}"
        raise Misuse(Code.TOO_MANY_RESOURCES, text)
    resources.next_instruction = end
    steps = {at: _step(at, line) for at, line in enumerate(lines, start)}
    code = CcuKernel({at: step.instruction for at, step in steps.items()}, {}, start, end, entry.id)
    return LoweredKernel(name, resources.rank, code, steps, args)
