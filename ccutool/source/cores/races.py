"""Words races, and the sync that would close each."""

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, Severity, error
from ccutool.source.cores.messages import CoreAccess, CoreFault, FaultKind
from ccutool.source.cores.outside import OutsideTouch
from ccutool.source.cores.sources import KernelSources, core_of, pipe_name, placed
from ccutool.source.host.steps import HostStep

RACES = (FaultKind.RACE, FaultKind.EARLY_SIGNAL, FaultKind.AUTO_SYNC)


def _verb(access: CoreAccess) -> str:
    return "writes" if access.writes else "reads"


def _code(fault: CoreFault) -> Code:
    return Code.RACE_WRITE_WRITE if fault.at.writes and fault.other.writes else Code.RACE_READ_WRITE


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
    pipes = pipe_name(first.lane), pipe_name(second.lane)
    text = (
        f"On {core_of(second)}, {sources.call(second)} {_verb(second)} "
        f"{sources.bytes_of(fault.span)} on {pipes[1]}, and has not waited for "
        f"{sources.call(first)}, which {_verb(first)} it on {pipes[0]}"
    )
    advice = f"Put {_sync(*pipes)} between them."
    if fault.kind != FaultKind.AUTO_SYNC:
        return error(_code(fault), text, advice=advice)
    advice += " The compiler adds that if it is given --cce-auto-sync: then give --auto-sync here."
    return Finding(Code.NEEDS_AUTO_SYNC, Severity.WARNING, text, advice=advice)


def _who(access: CoreAccess, sources: KernelSources) -> str:
    return (
        f"{sources.call(access)} ({core_of(access)}, {pipe_name(access.lane)}, "
        f"launch {access.launch})"
    )


def _advice_between_cores(fault: CoreFault, sources: KernelSources) -> str:
    first, second = fault.other, fault.at
    if fault.kind == FaultKind.EARLY_SIGNAL:
        return (
            f"{core_of(first)} sends a later flag without waiting for {sources.call(first)}. If "
            f"that flag is a copy, put {_sync(pipe_name(first.lane), 'MTE3')} before it."
        )
    if first.rank == second.rank:
        return "Put a SyncAll between them, or make the second wait for a flag from the first."
    if first.launch != second.launch:
        return (
            "One rank can be a launch ahead of another. Alternate between two halves of the "
            "buffer, or wait for a flag which says that the peer has finished with it."
        )
    return "Make the second wait for a flag that the first sends once its access has finished."


def _between_cores(fault: CoreFault, sources: KernelSources) -> Finding:
    first, second = fault.other, fault.at
    text = (
        f"{_who(first, sources)} {_verb(first)} {sources.bytes_of(fault.span)}, and "
        f"{_who(second, sources)} {_verb(second)} it. Nothing orders them"
    )
    return error(_code(fault), text, advice=_advice_between_cores(fault, sources))


def race_finding(fault: CoreFault, sources: KernelSources) -> Finding:
    first, second = fault.other, fault.at
    finding = (_within_a_core if first.core == second.core else _between_cores)(fault, sources)
    return placed(finding, [sources.site(second.site), sources.site(first.site)])


def outside_race_finding(fault: CoreFault, touch: OutsideTouch, sources: KernelSources) -> Finding:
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
    return placed(finding, [step.statement.site, sources.site(core.site)])
