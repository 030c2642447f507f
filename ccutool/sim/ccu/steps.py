"""What a rank is given to run: its instructions, its tasks and its channels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ccutool.core.codes import Code
from ccutool.core.findings import Finding
from ccutool.formats.ccu.instruction import Instruction
from ccutool.formats.ccu.kernel import CcuKernel
from ccutool.formats.ccu.listing import Disassembly
from ccutool.formats.ccu.sqe import ARG_WORDS
from ccutool.rules.kernels import instruction_fault
from ccutool.sim.engine.calls import Call
from ccutool.sim.engine.program import Line, file_line

_XN_BASE, _DIE_STRIDE = 0x300000908000, 0x10000000


class CcuFault(Exception):
    """Raised when an instruction cannot be executed. It stops the mission."""

    def __init__(self, code: Code, text: str) -> None:
        self.code, self.text = code, text


class Execute(Call):
    """Stands for an instruction where the engine expects a call."""


@dataclass(slots=True, eq=False, kw_only=True)
class Operation(Line):
    """Anything that touches memory or flags: an instruction, or a call that a host makes."""

    id: int = 0

    def places(self, scenario: str | None) -> list[str]:
        """Where it is written, as FILE:LINE."""
        return list(filter(None, [self.place(scenario)]))

    def locate(self, finding: Finding, scenario: str | None) -> Finding:
        finding.places = self.places(scenario)
        return Line.locate(self, finding, scenario)


@dataclass(slots=True, eq=False, kw_only=True)
class CcuStep(Operation):
    """One instruction of a rank's program, with its id and where it is written."""

    instruction: Instruction
    fault: tuple[Code, str] | None = None
    needs_tokens: bool = False  # a listing's tokens are not checked

    def __str__(self) -> str:
        return f"instruction {self.id} ({self.text})"

    @property
    def short_name(self) -> str:
        return f"instruction {self.id}"

    @property
    def title(self) -> str:
        """What the timeline calls it."""
        return f"{self.id}: {self.text}"

    def loop_text(self, target: int) -> str:
        """Describe the loop made by this instruction's jump back to `target`."""
        return f"it went round instructions {target} to {self.id}"


def place_finding(finding: Finding, steps: Sequence[Operation], scenario: str | None) -> Finding:
    """Place a finding at the first step, and list where all the steps are written."""
    steps[0].locate(finding, scenario)
    finding.places = list(dict.fromkeys(at for step in steps for at in step.places(scenario)))
    return finding


def steps_of(kernel: CcuKernel, code: object = None) -> dict[int, CcuStep]:
    """Return a kernel's steps by id. `code` is the scenario's `code` value, if it has one."""
    texts, call = Disassembly(kernel).texts, Execute()
    return {
        at: CcuStep(
            call,
            texts[at],
            kernel.places[at].line or at - kernel.start + 1,
            kernel.places[at].file,
            kernel.places[at].line
            if code is None
            else file_line(code, (kernel.places[at].line or 1) - 1),
            id=at,
            instruction=instruction,
            fault=instruction_fault(instruction),
        )
        for at, instruction in kernel.code.items()
    }


class PeerAddress(int):
    """An argument that the host took from a peer."""

    rank: int


class CcuTask(NamedTuple):
    """A range of instructions to run on a mission, with its argument words."""

    mission: int
    start: int
    length: int
    args: tuple[int, ...]  # all 13


def padded(args: Sequence[int]) -> tuple[int, ...]:
    return (*args, *[0] * (ARG_WORDS - len(args)))


def vendor_tasks(kernel: CcuKernel, args: Sequence[int]) -> list[CcuTask]:
    """Split a launch into tasks as the vendor does: all but the last only load 13 arguments."""
    firsts = range(0, max(len(args), kernel.arg_count, 1), ARG_WORDS)
    return [
        CcuTask(
            0,
            kernel.entry + first,
            kernel.end - kernel.entry - first if first == firsts[-1] else ARG_WORDS,
            padded(args[first : first + ARG_WORDS]),
        )
        for first in firsts
    ]


def default_xn_base(die: int) -> int:
    return _XN_BASE + die * _DIE_STRIDE


@dataclass
class RankProgram:
    """One rank's instructions, tasks, channels and buffer addresses."""

    rank: int
    die: int
    steps: Mapping[int, CcuStep]
    tasks: list[CcuTask]
    xn_base: int
    channels: dict[int, tuple[int, int]] = field(default_factory=dict)  # to a rank and a die
    addresses: dict[str, int] = field(default_factory=dict)
    most_loops: int | None = None  # the copies that a group may run, where the source states it
