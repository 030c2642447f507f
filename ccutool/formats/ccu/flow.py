"""Follows immediates to the jumps and loops that read them from registers."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator

from ccutool.formats.ccu.instruction import Instruction
from ccutool.formats.ccu.kernel import CcuKernel

_MOST_PARTS = 8
_ROLES = {"LoopGroup": {"xnId": "group", "xmId": "offsets"}, "Loop": {"xnId": "loop"}}


def _written(instruction: Instruction) -> int | None:
    field = {"LoadImdToXn": "xnId", "LoadSqeArgsToXn": "xnId", "LoadXX": "xdId"}.get(
        instruction.name or ""
    )
    return instruction.fields[field] if field else None


class Flow:
    """A static analysis of a kernel: its jump targets, constant registers and loop words."""

    def __init__(self, kernel: CcuKernel) -> None:
        self._kernel = kernel
        self._writers: dict[int, list[int]] = defaultdict(list)
        for at, instruction in kernel.code.items():
            if (register := _written(instruction)) is not None:
                self._writers[register].append(at)
        self._immediates = {at: f["immediate"] for at, f in kernel.named("LoadImdToXn").items()}
        jumps = {at: fields["dstInstrXnId"] for at, fields in kernel.named("Jmp").items()}
        loads = {at: self._last_load(at, register) for at, register in jumps.items()}
        # A function returns through a register that each of its callers loads.
        returns = {jumps[at] for at, load in loads.items() if load is None}
        self.target_loads = {load for load in loads.values() if load is not None} | {
            at for register in returns for at in self._writers[register] if at in self._immediates
        }
        self._joins = sorted({self._immediates[at] for at in self.target_loads})
        self.targets = {
            at: target
            for at, register in jumps.items()
            if (target := self.constant(at, register)) is not None
        }

    def _last_load(self, at: int, register: int) -> int | None:
        """The nearest write of the register before `at`, if it is of an immediate."""
        writers = self._writers[register]
        index = bisect_left(writers, at) - 1
        return writers[index] if index >= 0 and writers[index] in self._immediates else None

    def constant(self, at: int, register: int) -> int | None:
        """The register's value at an instruction, where no other path can change it."""
        if (load := self._last_load(at, register)) is None:
            return None
        joins_between = bisect_right(self._joins, at) > bisect_right(self._joins, load)
        return (
            None if joins_between and len(self._writers[register]) > 1 else self._immediates[load]
        )

    def loop_words(self) -> Iterator[tuple[int, str]]:
        """Each immediate that is a loop word or is added into one, with the word's kind."""
        parts: dict[int, list[int]] = defaultdict(list)
        for at, instruction in self._kernel.code.items():
            fields = instruction.fields
            if instruction.name == "LoadXX":
                parts[fields["xdId"]] = (parts[fields["xmId"]] + parts[fields["xnId"]])[
                    -_MOST_PARTS:
                ]
            elif (register := _written(instruction)) is not None:
                parts[register] = [at] if fields.get("immediate") else []
            for field, kind in _ROLES.get(instruction.name or "", {}).items():
                yield from ((load, kind) for load in parts[fields[field]])
