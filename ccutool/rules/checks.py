"""What can be wrong with one message, HcclMsgExt, SQE, CCU message or struct."""

from collections.abc import Iterator

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, error, warning
from ccutool.formats import enums
from ccutool.formats.ccu import xn
from ccutool.formats.ccu.sqe import Sqe
from ccutool.formats.ccu.xn import XnMessage
from ccutool.formats.enums import DTYPE, ELEMENT_BYTES, TYPE
from ccutool.formats.queue import structs
from ccutool.formats.queue.ext import MAX_RANKS, Ext
from ccutool.formats.queue.message import LAST_HANDLE, LAST_VERSION, Message, State
from ccutool.formats.queue.structs import PlainStruct
from ccutool.rules.damage import damage
from ccutool.rules.runtime import task_refusal

KNOWN_TYPES = frozenset(TYPE.names) - {TYPE["invalid"]}


def oddities(msg: Message) -> Iterator[Finding]:
    """Yield warnings for likely mistakes in a message that a release client does not refuse."""
    if msg.is_control:
        return
    if msg.type not in KNOWN_TYPES:
        yield warning(
            Code.UNKNOWN_TYPE, f"The type {msg.type} is not a known command", found=msg.type
        )
    if msg.dtype not in ELEMENT_BYTES and msg.type != enums.BATCH_WRITE:
        yield warning(
            Code.UNKNOWN_DTYPE, f"The dtype {msg.dtype} is not a known one", found=msg.dtype
        )
    if msg.version > LAST_VERSION:
        why = "means 'not initialised'" if msg.version == LAST_VERSION + 1 else "is unknown"
        yield warning(Code.UNKNOWN_VERSION, f"The version {msg.version} {why}", found=msg.version)
    for key in ("send", "recv"):
        if not getattr(msg, key):
            yield warning(
                Code.NULL_BUFFER, f"The {key} buffer of the {msg.name} is null", found="0x0"
            )
    if not msg.count and msg.type != enums.ALLTOALLV:
        yield warning(Code.ZERO_COUNT, f"The {msg.name} has count 0", found=0)
    if not msg.repeat:
        yield warning(Code.ZERO_REPEAT, f"The {msg.name} has repeat 0, so it never runs", found=0)
    if msg.type in enums.REDUCTIONS and msg.op >= enums.NO_OP:
        text = f"The {msg.name} reduces, but its op is {msg.shown('op')}"
        yield warning(Code.RESERVED_OP, text, found=msg.shown("op"))
    if not 0 <= msg.handle <= LAST_HANDLE:
        text = f"The handle {msg.handle} is outside 0-{LAST_HANDLE}"
        yield warning(Code.BAD_HANDLE, text, found=msg.handle)
    if msg.version and not msg.tiling:
        yield warning(
            Code.NULL_TILING, f"The version {msg.version} {msg.name} has tiling 0", found="0x0"
        )
    if 0 < msg.stride < msg.count:
        text = f"The stride {msg.stride} is below the count {msg.count}, so ranks' blocks overlap"
        yield warning(Code.SHORT_STRIDE, text, expected=msg.count, found=msg.stride)


def check_message(msg: Message) -> list[Finding]:
    if found := damage("The message", msg):
        return [found]
    return [] if msg.state == State.EMPTY else list(oddities(msg))


def resealed(what: str) -> Finding:
    return warning(Code.RESEALED, f"{what}; --raw keeps valid and xor as given")


def receive_overlap(extension: Ext) -> Finding | None:
    pairs = zip(extension.recv_offsets, extension.recv_counts, strict=True)
    reach, owner = 0, 0
    for start, count, rank in sorted((*pair, rank) for rank, pair in enumerate(pairs) if pair[1]):
        if start < reach:
            text = (
                f"The receive range from rank {rank} starts at element {start}, "
                f"inside that from rank {owner}, which ends at {reach}"
            )
            return warning(Code.OVERLAPPING_RECEIVE, text, expected=reach, found=start)
        reach, owner = start + count, rank
    return None


def check_ext(extension: Ext) -> list[Finding]:
    found = damage("The HcclMsgExt", extension)
    if found is None:
        return [overlap] if (overlap := receive_overlap(extension)) else []
    prefix = extension.verifying_prefix() if extension.xor != extension.computed_xor else None
    if prefix:
        found.message += f"; the first {prefix} entries alone would verify"
        found.advice = (
            f"If the group has {prefix} ranks, the rest are left over: pass --ranks {prefix}."
        )
    elif extension.ranks < MAX_RANKS and extension.xor != extension.computed_xor:
        found.message += f" over {extension.ranks} ranks"
    return [found]


def check_sqe(entry: Sqe) -> list[Finding]:
    findings = []
    if refusal := task_refusal(entry.info):
        findings.append(error(Code.BAD_TASK, f"The runtime would refuse this task: {refusal}"))
    if entry.credit not in (None, entry.default_credit):
        text = f"The credit {entry.credit} is not what timeout {entry.info['timeout']} gives"
        findings.append(
            warning(Code.ODD_CREDIT, text, expected=entry.default_credit, found=entry.credit)
        )
    return findings


def client_size_warning(dtype: int) -> list[Finding]:
    if xn.CLIENT_BYTES.get(dtype) == ELEMENT_BYTES.get(dtype):
        return []
    used, real = xn.CLIENT_BYTES[dtype], ELEMENT_BYTES[dtype]
    text = f"The CCU client takes {DTYPE.name(dtype)} for {used} bytes, not {real}: sizes are wrong"
    text += ", unless it is the later revision" if dtype in xn.CORRECTED else ""
    return [warning(Code.CCU_ELEMENT_SIZE, text, expected=real, found=used)]


def check_ccu(turn: XnMessage) -> list[Finding]:
    record = turn.record()
    if record["type"] == "finalize":
        return []
    if TYPE.parse(record["type"]) not in xn.WORD_NAMES:
        return [error(Code.CORRUPT_MESSAGE, f"The CCU takes no command of type {record['type']}")]
    dtype, size = DTYPE.parse(record["dtype"]), record["bytes"] or 0
    # A size that the first revision's table cannot give comes from the later, corrected one.
    unit = xn.CLIENT_BYTES.get(dtype)
    corrected = dtype in xn.CORRECTED and (size % unit if unit else size)
    findings = [] if corrected else client_size_warning(dtype)
    if record["consistent"] is False:
        stated, rebuilt = record["bytes"], record["rebuilt_bytes"]
        text = f"The message states {stated} bytes, which its go words ({rebuilt}) do not match"
        findings.insert(0, error(Code.CCU_SIZE_MISMATCH, text, expected=stated, found=rebuilt))
    return findings


def check_struct(value: PlainStruct) -> list[Finding]:
    kind, record = value
    problems = []
    if kind == "init-tiling":
        if record["version"] != structs.INIT_TILING_VERSION:
            problems.append(f"version is {record['version']}, not {structs.INIT_TILING_VERSION}")
        if record["groupCount"] > len(record["offsets"]):
            problems.append(f"groupCount is {record['groupCount']}, and there are 8 offsets")
    elif kind == "cc-tiling":
        keys = ("srcDataType", "dstDataType", "opType", "reduceType")
        problems += [
            f"{key} {record[key]} is unknown" for key in keys if isinstance(record[key], int)
        ]
    elif record["rank"] >= record["ranks"]:
        problems.append(f"rank {record['rank']} is not below the rank count {record['ranks']}")
    return [warning(Code.ODD_STRUCT, f"In the {kind} struct, {problem}") for problem in problems]
