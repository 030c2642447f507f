"""The failures of AI cores: exceptions, assertions, and kernels that stopped."""

import re
from collections.abc import Mapping

from ccutool.core.wording import joined
from ccutool.diagnosis.identify.process import Process
from ccutool.diagnosis.state.facts import Failed
from ccutool.diagnosis.state.process_logs import ProcessLog
from ccutool.diagnosis.statement import Statement, say
from ccutool.logs.events import Event, Kind, pooled_values
from ccutool.rules.operators import only_computes

_ADDRESS_BITS = (1 << 48) - 1  # above them, a program counter may carry a tag
_ADVICE_BY_REASON = {
    "advice-alignment": re.compile(r"align", re.I),
    "advice-ub": re.compile(r"\bu?ub\b", re.I),
    "advice-address": re.compile(r"out of (?:range|bound)|overflow", re.I),
}
_MOE_KERNEL = re.compile(r"dispatch|combine|deep_?moe|megamoe", re.I)


def pc_offset(event: Event) -> int:
    """Return the offset in its kernel at which a core stopped."""
    return (event.bits("pc") & _ADDRESS_BITS) - (event.bits("pc_start") & _ADDRESS_BITS)


def first_offset(log: ProcessLog) -> str | None:
    return next((hex(pc_offset(event)) for event in log.events if "pc" in event.values), None)


def _only_computing(log: ProcessLog) -> bool:
    kernels = log.values("kernel")
    return bool(kernels) and all(map(only_computes, kernels))


def _advice(reason: str, kernels: list[str], events: list[Event]) -> Statement:
    cores = [event.values["core_id"] for event in events if "core_id" in event.values]
    if len(kernels) > 1 and len(cores) > 1 and len(set(cores)) == 1:
        return say("advice-device", core=cores[0])
    names = (name for name, pattern in _ADVICE_BY_REASON.items() if pattern.search(reason))
    name = next(names, "advice-exception")
    in_moe = name == "advice-address" and any(map(_MOE_KERNEL.search, kernels))
    return say("advice-window" if in_moe else name)


def core_exception(log: ProcessLog, events: list[Event]) -> Failed:
    values, kernels = pooled_values(events), log.values("kernel")
    number = next((event.values["error_code"] for event in events if event.bits("error_code")), "")
    assertion = say("assertion", **values) if "assertion" in values else None
    reason = values.get("reason", "")
    statement = say(
        "computing-core-exception" if _only_computing(log) else "core-exception",
        core="a vector core" if "vec" in values.get("core", "").lower() else "an AI core",
        exception=f"exception {number}" if number else "an exception",
        kernels=joined(kernels),
        offset=first_offset(log),
        reason=assertion or reason,
        codes=log.codes,
        advice=say("advice-assertion") if assertion else _advice(reason, kernels, events),
    )
    first, also = events[0], tuple(log.of(Kind.KERNEL)[:1])
    return Failed(log.process, first, statement, first, (*kernels, number), True, also=also)


def stopped_computing(log: ProcessLog) -> Failed | None:
    """Return a failure if the process stopped only in kernels that wait for no other rank."""
    if not _only_computing(log):
        return None
    event = log.of(Kind.KERNEL)[0]
    statement = say(
        "computing-kernel",
        kernel=event.values["kernel"],
        offset=first_offset(log),
        reason=log.value("reason"),
        codes=log.codes,
    )
    return Failed(log.process, event, statement, event, event.values["kernel"], fatal=True)


def place_assertions(process_logs: Mapping[Process, ProcessLog]) -> None:
    """Move assertions that name no writer to the processes whose cores trapped."""
    unsigned = [
        (log, event)
        for process, log in process_logs.items()
        for event in (log.of(Kind.CORE_EXCEPTION) if process.is_nameless else ())
        if "assertion" in event.values
    ]
    trapped = [
        log
        for process, log in (process_logs.items() if unsigned else ())
        if not process.is_nameless
        if any("code" in event.values for event in log.of(Kind.CORE_EXCEPTION))
    ]
    for log, event in unsigned if trapped else ():
        log.events = [each for each in log.events if each is not event]
    for log in trapped:
        log.events = [unsigned[0][1], *log.events]
