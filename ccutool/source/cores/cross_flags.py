"""Words the misuse of cross-core flags."""

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, error, warning
from ccutool.source.cores.fault_words import FaultWords
from ccutool.source.cores.messages import FaultKind
from ccutool.source.cores.sources import core_of

_IDS, _MOST_CREDITS = 16, 15
_MODES_NEED = {
    1: "which joins a block's AIVs, and this is an AIC",
    2: "which joins an AIC and its AIVs, and this kernel has only one kind of core",
    4: "which needs arch 3510 and a kernel of type MIX_AIC_1_2",
}


def _overflow(words: FaultWords) -> Finding:
    receiver = words.fault.other
    text = (
        f"{words.where} can take the counter of flag {words.numbers[0]} on {core_of(receiver)} "
        "past "
        f"{_MOST_CREDITS}: nothing keeps it from getting {_MOST_CREDITS + 1} sets ahead of "
        f"{words.other if receiver.site else 'the waits'}"
    )
    return error(Code.COUNTER_OVERFLOW, text, expected=_MOST_CREDITS, found=_MOST_CREDITS + 1)


def _refusal(words: FaultWords) -> str | None:
    numbers = words.numbers
    match words.fault.kind:
        case FaultKind.BAD_FLAG_MODE:
            why = _MODES_NEED.get(numbers[0], "and the modes are 0, 1, 2 and 4")
            return f"has mode {numbers[0]}, {why}"
        case FaultKind.BAD_FLAG_PIPE:
            return f"is in mode {numbers[0]}, which may not use PIPE_{'ALL' if numbers[1] else 'S'}"
        case FaultKind.BAD_BARRIER_PIPE:
            return "names a pipe, and only 3510 takes one there: MTE2 or MTE3"
        case FaultKind.BAD_CROSS_ID:
            return f"names flag {numbers[0]}, which is outside 0-{numbers[1] - 1}"
    return None


def _doubt(words: FaultWords) -> str | None:
    numbers = words.numbers
    match words.fault.kind:
        case FaultKind.WRAPPED_ID:
            return (
                f"names flag {numbers[0]}, which is {numbers[0] % _IDS}: only the low 4 bits count"
            )
        case FaultKind.HIGH_ID:
            return f"names flag {numbers[0]}. In mode 4, ids should be 0-10"
        case FaultKind.RESERVED_ID:
            return f"sets flag {numbers[0]}, and {words.other} uses flags 11-14 itself"
        case FaultKind.MATMULS_ID:
            return f"names flag {numbers[0]}, and the Matmul objects use flags 0-{numbers[1] - 1}"
        case FaultKind.MODE_CHANGED:
            return "changes flag {} from mode {} to {} before it has drained".format(*numbers)
        case FaultKind.CREDIT_LEFT:
            left = "is never awaited" if numbers[1] else "is not set by every sender"
            return f"sets flag {numbers[0]}, which at the kernel's end {left}"
        case FaultKind.LONE_MODE_ONE:
            return "has mode 1, which is unconfirmed outside a kernel of type MIX_AIC_1_2"
    return None


def cross_flag_finding(words: FaultWords) -> Finding | None:
    if words.fault.kind == FaultKind.COUNTER_OVERFLOW:
        return _overflow(words)
    if words.fault.kind == FaultKind.DROPPED_FLAG:
        return warning(
            Code.DROPPED_CALL, f"{words.where} names a pipe that it lacks, so nothing is issued"
        )
    if text := _refusal(words):
        return error(Code.BAD_ARGUMENT, f"{words.where} {text}")
    if text := _doubt(words):
        is_taken = words.fault.kind == FaultKind.MATMULS_ID
        advice = f"Use ids {words.numbers[1]}-10." if is_taken else None
        return warning(Code.FLAG_MISUSE, f"{words.where} {text}", advice=advice)
    return None
