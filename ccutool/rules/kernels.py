"""Static checks of a CCU kernel."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, error, warning
from ccutool.core.wording import joined
from ccutool.formats.ccu import isa
from ccutool.formats.ccu.flow import Flow
from ccutool.formats.ccu.instruction import Instruction
from ccutool.formats.ccu.isa import Space
from ccutool.formats.ccu.kernel import CcuKernel
from ccutool.formats.ccu.sqe import ARG_WORDS

# The pools of the larger instance, CCU_MS, on one die.
POOLS = {Space.X: 400, Space.G: 400, Space.CKE: 160, Space.MS: 1024}
LOOP_ENGINES = 128
# Those of the smaller one, CCU_SCHED.
SCHED_POOLS = {Space.X: 400, Space.G: 400, Space.CKE: 48, Space.MS: 128}
SCHED_LOOP_ENGINES = 16
DIE_LOOP_ENGINES = 200
_OF_THE_MISSION = {Space.X: 9, Space.G: 3, Space.CKE: 2}
_OF_A_CHANNEL = {Space.X: 4, Space.CKE: 4}
NOT_IN_A_BODY = ("Loop", "LoopGroup", "Jmp")


def instruction_fault(instruction: Instruction) -> tuple[Code, str] | None:
    """Return why an instruction is invalid in any position, or None if it is valid."""
    op, fields = instruction.op, instruction.fields
    if op is None:
        return Code.UNKNOWN_OPCODE, f"no instruction has the header {instruction.header:#06x}"
    for space, number, _ in instruction.operands():
        index = number & isa.MS_INDEX if space == Space.MS else number
        if index >= isa.COUNTS[space]:
            return (
                Code.BAD_OPERAND,
                f"there is no {space}{index}: the last is {space}{isa.COUNTS[space] - 1}",
            )
    choices: dict[str, Mapping[int, str]] = {}
    if fields.get("reduceEn"):
        choices = {"reduceOpCode": isa.TRANSFER_OPS, "reduceDataType": isa.TRANSFER_TYPES}
    elif op.name == "Add":
        choices = {"dataType": isa.ADD_TYPES, "castEn": isa.CAST_TYPES}
    elif op.is_reduction:
        choices = {"dataType": isa.EXTREME_TYPES}
    for name, known in choices.items():
        if fields[name] not in known:
            return Code.BAD_OPERAND, f"{name} {fields[name]} is none that {op.name} takes"
    if op.is_reduction and not instruction.buffer_fields:
        return Code.BAD_OPERAND, f"a reduction takes at most {isa.MOST_BUFFERS} buffers"
    return None


def demand(kernel: CcuKernel) -> dict[Space, int]:
    """Return a lower bound on what a kernel takes from the pools, from the ids that it names."""
    used: dict[Space, set[int]] = defaultdict(set)
    for instruction in kernel.code.values():
        for space, number, remote in instruction.operands():
            if not remote and (space != Space.CHANNEL or instruction.is_remote):
                used[space].add(number)
    channels = len(used[Space.CHANNEL])
    return {
        space: max(
            0,
            len(used[space])
            - _OF_THE_MISSION.get(space, 0)
            - channels * _OF_A_CHANNEL.get(space, 0),
        )
        for space in POOLS
    }


def shortfall(needed: Mapping[Space, int], taken: Mapping[Space, int]) -> str:
    """Describe the registers that the pools lack, or return "" if they have enough."""
    left = {space: size - taken.get(space, 0) for space, size in POOLS.items()}
    return joined(
        f"{needed[space]} {space} registers where {left[space]} are free"
        for space in POOLS
        if needed[space] > left[space]
    )


def _loop_faults(kernel: CcuKernel, flow: Flow) -> Iterator[tuple[int, Code, str]]:
    controls = [at for at, each in kernel.code.items() if each.name in NOT_IN_A_BODY]
    for at, fields in kernel.named("Loop").items():
        first, last = fields["startInstrId"], fields["endInstrId"]
        inside = controls[bisect_left(controls, first) :][:1]
        if not kernel.start <= first <= last < kernel.end:
            yield (
                at,
                Code.BAD_LOOP,
                f"its body, {first} to {last}, is not within ids {kernel.start} to "
                f"{kernel.end - 1}",
            )
        elif inside and inside[0] <= last:
            yield at, Code.BAD_LOOP, f"its body holds a {kernel.name_at(inside[0])}, at {inside[0]}"
    grouped: set[int] = set()
    for at, fields in kernel.named("LoopGroup").items():
        first, word = fields["startLoopInstrId"], flow.constant(at, fields["xnId"])
        shape = isa.GROUP_WORD.unpack(word or 0)
        for loop in range(first, first + (1 if word is None else shape["loops"])):
            if kernel.name_at(loop) != "Loop" and (
                loop in kernel.code or not kernel.start <= loop < kernel.end
            ):
                yield at, Code.BAD_LOOP, f"it runs id {loop} as a Loop, and that is none"
                break
        while kernel.name_at(first) == "Loop" and first not in grouped:
            grouped.add(first)
            first += 1
        engines = shape["loops"] + max(0, shape["loops"] - shape["first"]) * shape["clones"]
        if engines > LOOP_ENGINES:
            yield (
                at,
                Code.TOO_MANY_RESOURCES,
                f"it runs {engines} loops at once; the larger instance has {LOOP_ENGINES} engines",
            )
    if not kernel.missing:
        for at in kernel.named("Loop").keys() - grouped:
            yield at, Code.BAD_LOOP, "no LoopGroup runs this Loop"


def _faults(kernel: CcuKernel) -> Iterator[tuple[int, Code, str]]:
    flow = Flow(kernel)
    for at, instruction in kernel.code.items():
        if fault := instruction_fault(instruction):
            yield at, *fault
    for at, target in flow.targets.items():
        if not kernel.start <= target <= kernel.end:
            yield (
                at,
                Code.BAD_JUMP,
                f"it jumps to {target}, outside ids {kernel.start} to {kernel.end - 1}",
            )
        elif kernel.name_at(target) == "Loop":
            yield at, Code.BAD_JUMP, f"it jumps to {target}, a Loop, which only a LoopGroup may run"
    yield from _loop_faults(kernel, flow)


def _whole_kernel_findings(kernel: CcuKernel) -> Iterator[Finding]:
    if kernel.end > isa.INSTRUCTIONS:
        text = (
            f"The kernel runs to id {kernel.end - 1}, and a die has {isa.INSTRUCTIONS} instructions"
        )
        yield error(Code.TOO_MANY_RESOURCES, text, expected=isa.INSTRUCTIONS, found=kernel.end)
    if lacking := shortfall(demand(kernel), {}):
        yield error(
            Code.TOO_MANY_RESOURCES, f"Even in the larger instance, the kernel needs {lacking}"
        )
    if kernel.arg_count > ARG_WORDS and not any(
        each.fields.get("sqeArgsId", 0) >= ARG_WORDS for each in kernel.code.values()
    ):
        text = f"The kernel loads {kernel.arg_count} arguments, and one launch carries {ARG_WORDS}"
        yield warning(Code.TOO_MANY_ARGUMENTS, text, expected=ARG_WORDS, found=kernel.arg_count)


def check_kernel(kernel: CcuKernel) -> dict[int, list[Finding]]:
    """The findings by instruction. Those about the whole kernel go with its first."""
    placed = kernel.placed(None)
    shift = placed.start - kernel.start
    findings: dict[int, list[Finding]] = defaultdict(list)
    findings[min(kernel.code)] += _whole_kernel_findings(placed)
    if kernel.may_be_second_version:
        text = "These may be CCU v2 instructions: as v1 they load g registers that nothing reads"
        findings[min(kernel.code)].append(error(Code.VERSION_UNKNOWN, text))
    for at, code, text in _faults(placed):
        by_id = not kernel.ids_stated and code in (Code.BAD_JUMP, Code.BAD_LOOP)
        advice = (
            f"These bytes state no ids, and were taken to begin at {placed.start}: if they do "
            f"not, pass --start."
            if by_id
            else None
        )
        findings[at - shift].append(error(code, f"Instruction {at}: {text}", advice=advice))
    return findings
