"""Words races, and the sync that would close each."""

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, MissingEdge, Severity, Side, error
from ccutool.sim.memory.races import turn_race
from ccutool.source.cores.messages import (
    CoreAccess,
    CoreFault,
    CoreKind,
    CoreLane,
    CorePipe,
    FaultKind,
)
from ccutool.source.cores.outside import LoggedAccess
from ccutool.source.cores.sources import KernelSources, core_of, pipe_name, pipe_of, placed
from ccutool.source.host.steps import HostStep

# From the kind that says least about its cause to that which says most.
RACES = (
    FaultKind.RACE,
    FaultKind.AUTO_SYNC,
    FaultKind.SEND_REWRITTEN,
    FaultKind.EARLY_SIGNAL,
    FaultKind.SET_ON_OTHER_PIPE,
    FaultKind.WAIT_ON_OTHER_PIPE,
)
_CUBES_STORE = "a cube core's store"  # as the runtime names it
_AWAIT_PRODUCT = "Wait for the product first: use the form with sync, or WaitIterateAll."


def _verb(access: CoreAccess) -> str:
    return "writes" if access.writes else "reads"


def _code(fault: CoreFault) -> Code:
    return Code.RACE_WRITE_WRITE if fault.at.writes and fault.other.writes else Code.RACE_READ_WRITE


def _is_request(access: CoreAccess) -> bool:
    """Return whether a cube core makes the access, for a vector core's Matmul."""
    return (access.kind, access.lane) == (CoreKind.AIV, CoreLane.FIX)


def _issuing_pipe(access: CoreAccess) -> str:
    return "S" if _is_request(access) else pipe_name(access)


def _sync(first: str, second: str) -> str:
    """Return the calls that make one pipe wait for another.

    >>> _sync("V", "V"), _sync("MTE2", "V")
    ('PipeBarrier<PIPE_V>()', 'SetFlag and WaitFlag<HardEvent::MTE2_V>')
    """
    if first == second:
        return f"PipeBarrier<PIPE_{first}>()"
    return f"SetFlag and WaitFlag<HardEvent::{first}_{second}>"


def _within_a_core(fault: CoreFault, sources: KernelSources) -> Finding:
    first, second = fault.other, fault.at
    text = (
        f"On {core_of(second)}, {sources.call(second)} {_verb(second)} "
        f"{sources.bytes_of(fault.span)} on {pipe_name(second)}, and has not waited for "
        f"{sources.call(first)}, which {_verb(first)} it on {pipe_name(first)}"
    )
    if _is_request(first):
        return error(_code(fault), text, advice=_AWAIT_PRODUCT)
    advice = f"Put {_sync(pipe_name(first), _issuing_pipe(second))} between them."
    if fault.kind != FaultKind.AUTO_SYNC:
        return error(_code(fault), text, advice=advice)
    advice += " The compiler adds that if it is given --cce-auto-sync: then give --auto-sync here."
    return Finding(Code.NEEDS_AUTO_SYNC, Severity.WARNING, text, advice=advice)


def _who(access: CoreAccess, sources: KernelSources) -> str:
    if access.kind == CoreKind.SERVER:
        turn = f"turn {access.number} of " if access.number else ""
        return f"{turn}{sources.call(access)} ({core_of(access)})"
    return (
        f"{sources.call(access)} ({core_of(access)}, {pipe_name(access)}, launch {access.launch})"
    )


def _both(first: CoreAccess, second: CoreAccess, fault: CoreFault, sources: KernelSources) -> str:
    return (
        f"{_who(first, sources)} {_verb(first)} {sources.bytes_of(fault.span)}, and "
        f"{_who(second, sources)} {_verb(second)} it"
    )


def _advice_on_flag(fault: CoreFault, sources: KernelSources) -> str | None:
    """Return what is wrong with the flag that the kernel meant to order the two with."""
    first, second = fault.other, fault.at
    if fault.kind in (FaultKind.RACE, FaultKind.SEND_REWRITTEN):
        return None
    if fault.kind == FaultKind.WAIT_ON_OTHER_PIPE:
        return (
            f"{sources.call(fault.sync)} holds only {CorePipe(fault.numbers[0]).name}, and "
            f"{sources.call(second)} runs on {pipe_name(second)}. Give that wait "
            f"PIPE_{_issuing_pipe(second)}."
        )
    if _is_request(first):
        return f"No flag or barrier of a vector core covers its cube's work. {_AWAIT_PRODUCT}"
    if fault.kind == FaultKind.SET_ON_OTHER_PIPE:
        named = CorePipe(fault.numbers[0]).name
        mend = f"Give that set PIPE_{pipe_name(first)}"
        if pipe_of(first) == CorePipe.S:
            mend = f"Put {_sync('S', named)} before it"
        return (
            f"{sources.call(fault.sync)} waits only for {named}, and {sources.call(first)} runs "
            f"on {pipe_name(first)}. {mend}."
        )
    if first.is_on_core_of(fault.commit):
        return f"A commit waits for no pipe. Put {_sync(pipe_name(first), 'S')} before it."
    return (
        f"{core_of(first)} sends a later flag without waiting for {sources.call(first)}. If "
        f"that flag is a copy, put {_sync(pipe_name(first), 'MTE3')} before it."
    )


def _advice_between_cores(first: CoreAccess, second: CoreAccess) -> str:
    if CoreKind.SERVER in (first.kind, second.kind):
        return "Wait for the first before the second is committed, or give each its own range."
    if first.rank == second.rank:
        barrier = "SyncAll" if first.kind == second.kind else "SyncAll<false>"
        return f"Put a {barrier} between them, or make the second wait for a flag from the first."
    if first.launch != second.launch:
        return (
            "One rank can be a launch ahead of another. Alternate between two halves of the "
            "buffer, or wait for a flag which says that the peer has finished with it."
        )
    return "Make the second wait for a flag that the first sends once its access has finished."


def _between_cores(fault: CoreFault, sources: KernelSources) -> Finding:
    first, second = fault.other, fault.at
    advice = _advice_on_flag(fault, sources) or _advice_between_cores(first, second)
    text = f"{_both(first, second, fault, sources)}. Nothing orders them"
    finding = error(_code(fault), text, advice=advice)
    reads = (access for access in (first, second) if not access.writes)
    if any(sources.call(read).startswith(_CUBES_STORE) for read in reads):
        finding.evidence.append(f"{_CUBES_STORE} that changes no byte counts as a read")
    return finding


def _with_server(
    core: CoreAccess, server: CoreAccess, fault: CoreFault, sources: KernelSources
) -> Finding:
    code, edge = turn_race(
        bool(core.writes),
        bool(server.writes),
        fault.kind == FaultKind.SEND_REWRITTEN,
        core_of(core),
        f"{sources.site(fault.commit.site)} on {core_of(fault.commit)}",
    )
    text = f"{_both(core, server, fault, sources)}: {edge}"
    advice = _advice_on_flag(fault, sources)
    if server.writes and server.rank != core.rank:
        advice = (
            "A Wait covers only this rank's own calls. Have the peer send a flag after its data."
        )
    elif server.writes and not core.writes:
        advice = (
            "If it wants that turn's result, wait for the turn first, on that core or before a "
            "barrier with it. If it wants the older bytes, finish it before the commit."
        )
    return error(code, text, advice=advice)


def _side(access: CoreAccess, fault: CoreFault, sources: KernelSources) -> Side:
    pipe = "" if access.kind == CoreKind.SERVER else f", {pipe_name(access)}"
    does = f"{sources.call(access)} {_verb(access)} {sources.bytes_of(fault.span)}"
    return Side(f"{core_of(access)}{pipe}", does, sources.site(access.site).place)


def _edge(fault: CoreFault, sources: KernelSources) -> MissingEdge:
    """Between cores, the order in which a schedule ran two accesses says nothing of the intent."""
    first, second = fault.other, fault.at
    earlier, later = _side(first, fault, sources), _side(second, fault, sources)
    if (first.kind == CoreKind.SERVER) != (second.kind == CoreKind.SERVER):
        core, server = (later, earlier) if first.kind == CoreKind.SERVER else (earlier, later)
        if fault.kind == FaultKind.SEND_REWRITTEN:
            return MissingEdge(server, core, "a Wait for that turn")
        if (first if first.kind == CoreKind.SERVER else second).writes:
            return MissingEdge(server, core, "a Wait, or a sync before the commit", False)
        does = f"{sources.call(fault.commit)} lets the server read it"
        commit = Side(core_of(fault.commit), does, sources.site(fault.commit.site).place)
        return MissingEdge(core, commit, "a flag or a barrier")
    if first.is_on_core_of(second) and first.kind != CoreKind.SERVER:
        sync = _sync(pipe_name(first), _issuing_pipe(second))
        return MissingEdge(earlier, later, "WaitIterateAll" if _is_request(first) else sync)
    return MissingEdge(earlier, later, "a flag or a barrier", fault.kind != FaultKind.RACE)


def race_finding(fault: CoreFault, sources: KernelSources) -> Finding:
    first, second = fault.other, fault.at
    shown = [second, first]
    if (first.kind == CoreKind.SERVER) != (second.kind == CoreKind.SERVER):
        core, server = sorted(shown, key=lambda access: access.kind)
        finding, shown = _with_server(core, server, fault, sources), [core, fault.commit]
    elif first.is_on_core_of(second) and first.kind != CoreKind.SERVER:
        finding = _within_a_core(fault, sources)
    else:
        finding = _between_cores(fault, sources)
    finding.edge = _edge(fault, sources)
    return placed(finding, [sources.site(access.site) for access in (*shown, fault.sync)])


def outside_race_finding(fault: CoreFault, touch: LoggedAccess, sources: KernelSources) -> Finding:
    """Word a race between a core and a host, or a copy that is a task of a stream."""
    core, step = fault.other if fault.at.outside else fault.at, touch.access.touch.step
    assert isinstance(step, HostStep)
    verb = "frees" if touch.frees else f"{touch.access.verb}s"
    both = (
        f"{step} {verb} {sources.bytes_of(fault.span)}, and {_who(core, sources)} {_verb(core)} it"
    )
    if not touch.row.is_host:
        finding = error(_code(fault), f"On rank {touch.row.rank}, {both}. Nothing orders them")
        finding.advice = "Queue both on one stream, or have the kernel wait for a flag."
    else:
        text = f"On rank {touch.row.rank}'s host, {both}: the host has not synchronised with that"
        finding = error(Code.HOST_RACE, text)
        if core.rank != touch.row.rank:
            finding.advice = (
                "A peer's access is finished only once this rank's kernel has waited for its flag."
            )
    who = f"rank {touch.row.rank}'s {'host' if touch.row.is_host else 'stream'}"
    outside = Side(who, f"{step} {verb} it", step.statement.site.place)
    finding.edge = MissingEdge(_side(core, fault, sources), outside, "a synchronisation", False)
    return placed(finding, [step.statement.site, sources.site(core.site)])
