"""A kernel: instructions at absolute ids, and what its shape tells without running it."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Place
from ccutool.formats.ccu import isa
from ccutool.formats.ccu.instruction import Instruction
from ccutool.formats.ccu.sqe import ARG_WORDS
from ccutool.formats.ccu.vendor_text import SecondVersion

FILL_IN = "FILL-IN"  # in a scenario, what a kernel needs to run and a log does not hold
_PROLOGUE = ["LoadImdToXn", "LoadImdToGSA", "SetCKE"]
_V2_NOP = 0x0009
_IN_BOTH_VERSIONS = (0x0001, 0x0002, 0x0802, 0x0804, 0x0805)  # and none of them reads a g register


@dataclass(eq=False)
class CcuKernel:
    """A kernel's instructions by absolute id, and where each was read."""

    code: dict[int, Instruction]  # by id, in order
    places: dict[int, Place]
    start: int
    end: int  # the id after its last
    stated_entry: int | None = None
    ids_stated: bool = True  # false for bare bytes, whose ids only count from `start`
    die: int | None = None
    source: str = ""  # which of several in a file it is

    @property
    def missing(self) -> list[int]:
        return [at for at in range(self.start, self.end) if at not in self.code]

    def name_at(self, at: int) -> str | None:
        return self.code[at].name if at in self.code else None

    def named(self, name: str) -> dict[int, dict[str, int]]:
        """The fields of each instruction of one op."""
        return {at: each.fields for at, each in self.code.items() if each.name == name}

    def _after_arg_loads(self, at: int) -> int:
        while (self.name_at(at) or "").startswith("LoadSqeArgs"):
            at += 1
        return at

    @cached_property
    def entry(self) -> int:
        """Where a task begins. The vendor puts loop bodies and functions before that."""
        if self.stated_entry is not None:
            return self.stated_entry
        for at in self.code:
            names = [self.name_at(at + step) for step in range(3)]
            if names == _PROLOGUE and self.code[at + 2].fields["setCKEMask"] == 0xFFFF:
                first = at
                while self.name_at(first - 1) == "LoadSqeArgsToXn":
                    first -= 1
                if self._only_callees_precede(first):
                    return first
        entry = self.start
        for first, last in sorted(
            (f["startInstrId"], f["endInstrId"]) for f in self.named("Loop").values()
        ):
            entry = last + 1 if first == entry <= last < self.end - 1 else entry
        return entry

    def _only_callees_precede(self, entry: int) -> bool:
        """True if the code before `entry` can be only loop bodies and functions.

        Those load no arguments.
        """
        before = [self.name_at(at) or "" for at in range(self.start, entry)]
        loops_back = any(f["startInstrId"] < entry for f in self.named("Loop").values())
        has_callees = (
            not before
            or loops_back
            or "Jmp" in before
            or not all(n.startswith("Load") for n in before)
        )
        return has_callees and not any(name.startswith("LoadSqeArgs") for name in before)

    @cached_property
    def arg_count(self) -> int:
        """The number of arguments that the kernel loads.

        That is the count of its leading loads if they are in order, as the vendor emits them, and
        otherwise the highest slot read plus 1.
        """
        slots = [
            each.fields["sqeArgsId"] for each in self.code.values() if "sqeArgsId" in each.fields
        ]
        leading = self._after_arg_loads(self.entry) - self.entry
        in_order = slots == [number % ARG_WORDS for number in range(leading)]
        return leading if in_order else max(slots) + 1

    @property
    def may_be_second_version(self) -> bool:
        """True if bare bytes have only opcodes shared with v2, and load g registers unread.

        In v2 that code loads an x register. Only a whole kernel's last instruction tells the two.
        """
        is_shared = all(each.header in _IN_BOTH_VERSIONS for each in self.code.values())
        loads_g = bool(self.named("LoadImdToGSA"))
        return is_shared and loads_g and len(self.code) > 1 and not self.ids_stated

    def likely_start(self) -> int:
        """Guess the first id from the absolute targets in the vendor's jump and loop idioms."""
        votes: Counter[int] = Counter()
        for at, each in self.code.items():
            following = [self.name_at(at + step) for step in range(1, 4)]
            if each.name == "LoopGroup" and following == ["LoadImdToXn", "Jmp", "Loop"]:
                votes[each.fields["startLoopInstrId"] - (at - self.start + 3)] += 1
            elif each.name == "LoadImdToXn" and following == ["Jmp", "LoadImdToXn", "Jmp"]:
                jumps_over = self.code[at + 1].fields["dstInstrXnId"] == each.fields["xnId"]
                if jumps_over and self.code[at + 3].fields["expectData"] == 1:
                    votes[each.fields["immediate"] - (at - self.start + 4)] += 1
        likely = [start for start, _ in votes.most_common() if 0 <= start < isa.INSTRUCTIONS]
        return (
            likely[0]
            if likely and self.name_at(self.entry) != "Jmp" and self._has_prologue()
            else self.start
        )

    def _has_prologue(self) -> bool:
        after = self._after_arg_loads(self.entry)
        return [self.name_at(after + step) for step in range(3)] == _PROLOGUE

    def placed(self, start: int | None) -> "CcuKernel":
        """Return the kernel starting at `start`, or if None at the id that its jumps suggest.

        A kernel that states its ids cannot be moved.
        """
        if self.ids_stated:
            if start not in (None, self.start):
                raise CcuToolError(
                    f"the instructions state their ids, from {self.start}; jumps are absolute, so "
                    f"they cannot start at {start}"
                )
            return self
        first = self.likely_start() if start is None else start
        return consecutive(
            list(self.code.values()), list(self.places.values()), first, start is not None
        )


def consecutive(
    instructions: list[Instruction], places: list[Place], start: int, ids_stated: bool
) -> CcuKernel:
    if len(instructions) > 1 and instructions[-1].header == _V2_NOP:
        raise SecondVersion("it ends in Nop, 0x0009")
    code = dict(enumerate(instructions, start))
    return CcuKernel(
        code, dict(enumerate(places, start)), start, start + len(code), None, ids_stated
    )
