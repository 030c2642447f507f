"""The loops that a LoopGroup runs, read from its registers."""

from collections.abc import Iterator
from typing import NamedTuple

from ccutool.core.codes import Code
from ccutool.formats.ccu import isa
from ccutool.sim.ccu.accesses import CcuAccess
from ccutool.sim.ccu.machine import Die
from ccutool.sim.ccu.operands import Shift
from ccutool.sim.ccu.steps import CcuFault, RankProgram


class GroupLoop(NamedTuple):
    """One loop of a LoopGroup: its body, its counts, and how its operands shift."""

    body: range  # its instructions' ids
    copies: int
    iterations: int
    per_copy: Shift
    per_iteration: int  # added to the addresses

    def shift(self, copy: int, iteration: int) -> Shift:
        address, ms, cke = (copy * step for step in self.per_copy)
        return Shift(address + iteration * self.per_iteration, ms, cke)


def loops_of(program: RankProgram, die: Die, touch: CcuAccess) -> Iterator[GroupLoop]:
    """Yield the loops of the LoopGroup that `touch` executes."""
    fields = program.steps[touch.step.id].instruction.fields
    group = isa.GROUP_WORD.unpack(die.x.read(fields["xnId"], touch))
    offsets = isa.OFFSETS_WORD.unpack(die.x.read(fields["xmId"], touch))
    per_copy = Shift(offsets["addr"], offsets["ms"], offsets["cke"])
    for number in range(group["loops"]):
        loop = program.steps.get(at := fields["startLoopInstrId"] + number)
        if loop is None or loop.instruction.name != "Loop":
            raise CcuFault(Code.BAD_LOOP, f"it runs id {at} as a Loop, and that is none")
        if loop.fault:
            raise CcuFault(*loop.fault)
        own = loop.instruction.fields
        body = range(own["startInstrId"], own["endInstrId"] + 1)
        if not body:
            raise CcuFault(Code.BAD_LOOP, f"the body of its Loop {at} ends before it starts")
        word = isa.LOOP_WORD.unpack(die.x.read(own["xnId"], touch))
        copies = group["clones"] + 1 if number >= group["first"] else 1
        yield GroupLoop(body, copies, word["iterations"], per_copy, word["step"])
