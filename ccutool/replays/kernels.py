"""A `ccu` scenario that runs the kernels which a hung job's logs list."""

from ccutool.core import limits
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import SCHEMA, Record
from ccutool.diagnosis.identify.process import Process
from ccutool.diagnosis.judge import RunVerdict
from ccutool.diagnosis.state.process_logs import ProcessLog
from ccutool.formats.ccu.kernel import FILL_IN, CcuKernel
from ccutool.formats.ccu.listing import Disassembly
from ccutool.logs.events import Kind
from ccutool.logs.listings import LoggedKernel
from ccutool.report.excerpts import listings_of, stuck_kernel


def _channels(process: Process, rank: int, logged: LoggedKernel, kernel: CcuKernel) -> list[Record]:
    used = sorted({each.fields["channelId"] for each in kernel.code.values() if each.is_remote})
    peers = {
        event.number("channel"): event.number("channel_peer")
        for event in process.of(Kind.CCU_SETUP)
    }
    peers[logged.loopback] = rank
    return [
        {"id": channel, "rank": FILL_IN if peers.get(channel) is None else peers[channel]}
        for channel in used
    ]


def _program(log: ProcessLog, rank: int, like: CcuKernel) -> Record:
    """Return one rank's program: its stuck kernel, else one as long as `like`, else its latest."""
    process, stuck = log.process, stuck_kernel(log)
    same_length = sorted(
        listings_of(process), key=lambda pair: pair[1].end - pair[1].start != like.end - like.start
    )
    if not same_length:
        return {"file": f"{FILL_IN}: this rank's log holds no listing"}
    logged, kernel = stuck[:2] if stuck else same_length[0]
    launches = [event.number("task_start") for event in process.of(Kind.CCU_SETUP)]
    # Launches are logged at INFO, like the whole listing; without that, nothing shows their
    # absence.
    launched = stuck or not logged.whole_form or any(start in logged.ids for start in launches)
    work = {"args": [FILL_IN] * kernel.arg_count} if launched else {"tasks": []}
    channels = _channels(process, rank, logged, kernel)
    return {
        "die": kernel.die or 0,
        **work,
        "channels": channels,
        "code": list(Disassembly(kernel).lines()),
    }


def kernel_replay(result: RunVerdict) -> Record | None:
    """Return a `ccu` scenario for the hang, or None if no stuck rank's kernel is listed."""
    case = result.case
    stuck = ((log, found) for log in case.process_logs.values() if (found := stuck_kernel(log)))
    log, found = next(stuck, (None, None))
    if log is None or found is None:
        return None
    group = next(iter(log.values("group")), None)
    size = case.roster.sizes.get(group or "") or len(case.roster.by_rank) or 1
    if size > limits.RANKS:
        raise CcuToolError(f"cannot replay {size} ranks: the limit is {limits.RANKS}")
    programs: Record = {}
    for rank in range(size):
        process = case.roster.member(group, rank) or (log.process if size == 1 else None)
        absent = {"file": f"{FILL_IN}: this rank's log is not among the inputs"}
        programs[f"rank{rank}"] = (
            _program(case.process_logs[process], rank, found[1]) if process else absent
        )
    text = (
        f"{result.findings[0].message}. Logs hold no arguments, buffers or channel peers: "
        f"replace each {FILL_IN}. "
        "An arg is a number or BUFFER+OFFSET"
    )
    return {
        "schema": SCHEMA,
        "kind": "ccu",
        "note": text,
        "ranks": size,
        "layout": "distinct",
        "buffers": {},
        "programs": programs,
    }
