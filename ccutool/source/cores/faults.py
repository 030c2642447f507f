"""Words the checker's faults, other than races and deadlocks."""

import signal

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, error, warning
from ccutool.core.wording import byte_size, counted
from ccutool.source.cores.cross_flags import cross_flag_finding
from ccutool.source.cores.fault_words import FaultWords
from ccutool.source.cores.messages import CoreFault, FaultKind
from ccutool.source.cores.sources import KernelSources, core_of, placed, signed
from ccutool.source.host.calls import text_of

_FLUSH = "DataCacheCleanAndInvalid"


def _memory(words: FaultWords) -> Finding | None:
    span = words.fault.span
    match words.fault.kind:
        case FaultKind.OVERRUN:
            buffer = words.sources.buffer_at(span.start)
            size = buffer.size if buffer else span.region_end - span.region_start
            return error(Code.BUFFER_OVERRUN, f"{words.access}, and it has {counted(size, 'byte')}")
        case FaultKind.PAST_UB:
            text = (
                f"{words.access}, which ends at byte {span.end:,} of a UB of "
                f"{byte_size(words.numbers[0])}"
            )
            advice = "Use smaller tiles or fewer buffers. For an Ascend 950, give --arch 3510."
            return error(Code.BUFFER_OVERRUN, text, advice=advice)
        case FaultKind.UNKNOWN_ADDRESS:
            text = f"{words.where} {words.verb} {span.start:#x}, which is in no live buffer"
            advice = "Check its offset, and that the driver gives every address that it needs."
            return error(Code.UNKNOWN_BUFFER, text, advice=advice)
        case FaultKind.NEVER_ALLOCATED:
            text = f"{words.where} uses a buffer or queue with no InitBuffer, or an empty tensor"
            return error(Code.UNKNOWN_BUFFER, text, advice="Give it its memory first.")
        case FaultKind.MISALIGNED:
            start = words.sources.bytes_of(span).replace(f":{span.end - span.region_start}]", ":]")
            text = (
                f"{words.where} has the operand {start}, {counted(span.start % 32, 'byte')} "
                "into a block of 32"
            )
            return error(Code.MISALIGNED, text)
        case FaultKind.BAD_MASK:
            mask, most = words.numbers
            text = f"{words.where} has a mask of {mask} elements, and a repeat holds {most}"
            return error(
                Code.BAD_ARGUMENT, text, advice="Use more repeats, or the form with a count."
            )
    return None


def _cache(words: FaultWords) -> Finding | None:
    match words.fault.kind:
        case FaultKind.STALE_LINE:
            text = f"{words.access} from its cache, which lacks what {words.other_core} has written"
            return error(
                Code.STALE_CACHE, text, advice=f"Call {_FLUSH} on that line before the read."
            )
        case FaultKind.DIRTY_LINE if words.fault.at.writes:
            text = f"{words.access}, which {words.other_core} undoes when its cache is written back"
            return error(Code.STALE_CACHE, text, advice=f"Call {_FLUSH} after that store.")
        case FaultKind.DIRTY_LINE:
            text = (
                f"{words.access}, and misses {words.other_core}, whose bytes are still in a cache"
            )
            return error(
                Code.STALE_CACHE, text, advice=f"Call {_FLUSH} on that line after the store."
            )
        case FaultKind.SHARED_LINE:
            text = (
                f"{words.where} stores into the cache line "
                f"{words.sources.bytes_of(words.fault.span)}. "
                f"Writing that back can undo what {words.other_core} writes to the rest of it"
            )
            return error(Code.SHARED_CACHE_LINE, text)
    return None


def _flags(words: FaultWords) -> Finding | None:
    advice = "Give each SetFlag one WaitFlag, with the same event and an id from 0 to 7."
    match words.fault.kind:
        case FaultKind.FLAG_SET_TWICE:
            text = f"sets {words.flag}, which is still set from {words.other}"
        case FaultKind.FLAG_NOT_SET:
            text = f"waits for {words.flag}, which nothing has set"
        case FaultKind.FLAG_LEFT_SET:
            text = f"sets {words.flag}, which is still set when the kernel ends"
        case FaultKind.BAD_FLAG_ID:
            text = f"names {words.flag}, and the ids are 0 to 7"
        case FaultKind.NO_FLAG_ID:
            text = f"needs {words.flag}: all eight ids are reserved"
            advice = "Each queued tensor, and each freed one, reserves an id. Use fewer at once."
        case FaultKind.MUTEX_MISUSE:
            text = f"uses mutex {words.numbers[0]} out of turn"
            advice = "Give each Lock one Unlock before the next Lock, with an id from 0 to 27."
        case _:
            return None
    return error(Code.FLAG_MISUSE, f"{words.where} {text}", advice=advice)


def _queues(words: FaultWords) -> Finding | None:
    match words.fault.kind:
        case FaultKind.NO_FREE_SLOT:
            text = f"finds no free buffer among the {words.numbers[0]} of {words.queue}"
            advice = "Call FreeTensor for each AllocTensor, or give InitBuffer more buffers."
        case FaultKind.QUEUE_EMPTY:
            text, advice = f"finds nothing queued in {words.queue}", "Call EnQue first."
        case FaultKind.QUEUE_FULL:
            text = f"passes the depth of {words.queue}, which is {words.numbers[0]}"
            advice = "Call DeQue first, or declare the queue with a greater depth."
        case FaultKind.NOT_HELD:
            text = f"gives {words.queue} a tensor that is free, is queued, or is not its own"
            advice = "Give it a tensor from AllocTensor or DeQue, and only once."
        case FaultKind.NO_PIPE:
            text, advice = "finds no TPipe", "Make a TPipe first."
        case _:
            return None
    return error(Code.QUEUE_MISUSE, f"{words.where} {text}", advice=advice)


def _core_sync(words: FaultWords) -> Finding | None:
    numbers = list(map(signed, words.numbers))
    match words.fault.kind:
        case FaultKind.BAD_SLOT:
            text = "names block {} and event {}: a block is 0 to {}, and an event is not negative"
            return error(
                Code.SYNC_MISUSE, f"{words.where} {text.format(*numbers[:2], numbers[2] - 1)}"
            )
        case FaultKind.TOO_MANY_USED:
            text = f"{words.where} waits for {numbers[0]} cores, and the launch has {numbers[1]}"
            return error(Code.SYNC_MISUSE, text)
        case FaultKind.NOT_AMONG_USED:
            text = f"{words.where} is called by a core outside its {numbers[0]} usedCores"
            return warning(Code.SYNC_MISUSE, text, advice="Nothing waits for that core.")
    return None


def _high_level(words: FaultWords) -> Finding | None:
    """Word a misuse of Matmul or Hccl."""
    named = text_of(words.fault.text)
    match words.fault.kind:
        case FaultKind.BAD_TILING:
            text = f"{words.where} cannot work with {named} = {signed(words.numbers[0], 64)}"
            return error(
                Code.BAD_ARGUMENT,
                text,
                advice="Check the TCubeTiling, and the calls that set its shape.",
            )
        case FaultKind.UNDECLARED_TRANSPOSE:
            text = f"{words.where} transposes an input whose MatmulType does not allow that"
            advice = "Set that type's ISTRANS, or a device gives wrong results."
            return warning(Code.BAD_ARGUMENT, text, advice=advice)
        case FaultKind.MATMUL_MISUSE:
            text = f"{words.where} has had no {named}"
            return error(Code.BAD_ARGUMENT, text, advice="Make that call first.")
        case FaultKind.HCCL_MISUSE:
            text = f"{words.where} has had no {named}"
            return error(Code.REFUSED_CALL, text, advice="Make that call first.")
    return None


def _endings(words: FaultWords) -> Finding | None:
    fault = words.fault
    at_its_line = f"{core_of(fault.at)}, at {words.sources.site(fault.at.site)},"
    match fault.kind:
        case FaultKind.ASSERTION:
            text = f"{words.where} fails: {text_of(fault.text)}".removesuffix(": ")
            return error(Code.HOST_FAILED, text, advice="See why the kernel stops itself there.")
        case FaultKind.CRASH:
            text = (
                f"{at_its_line} crashes with signal {words.numbers[0]} "
                f"({signal.strsignal(words.numbers[0])})"
            )
            advice = (
                "Look for a null or wild pointer, such as one in a context that the driver has "
                "not filled, or a division by 0."
            )
            return error(Code.HOST_FAILED, text, advice=advice)
        case FaultKind.ENDLESS:
            text = (
                f"{at_its_line} has run for {words.numbers[0] / 1000:.0f} s with no access to "
                "GM and no barrier"
            )
            return error(
                Code.ENDLESS_LOOP,
                text,
                advice="Check that loop's end. If it is only long, raise --timeout.",
            )
        case FaultKind.TIMEOUT:
            text = (
                f"{at_its_line} is still running after the cores have had "
                f"{words.numbers[0] // 1000} s"
            )
            return error(
                Code.HOST_TIMEOUT,
                text,
                advice="Check that loop's end. If it is only long, raise --timeout.",
            )
    return None


def fault_finding(fault: CoreFault, sources: KernelSources) -> Finding:
    words = FaultWords(fault, sources)
    subjects = (
        _memory,
        _cache,
        _flags,
        _queues,
        _core_sync,
        cross_flag_finding,
        _high_level,
        _endings,
    )
    finding = next(filter(None, (subject(words) for subject in subjects)))
    return placed(finding, [sources.site(fault.at.site), sources.site(fault.other.site)])
