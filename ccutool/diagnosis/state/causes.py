"""Builds a process's failures from the lines that state a cause."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from ccutool.core.catalog import ccu_status, runtime_code
from ccutool.core.codes import Code
from ccutool.core.thresholds import SAME_FAILURE
from ccutool.core.wording import joined
from ccutool.diagnosis.identify.roster import Roster
from ccutool.diagnosis.state.buffers import buffer_advice, is_held_by_others
from ccutool.diagnosis.state.cores import core_exception
from ccutool.diagnosis.state.errors import most_specific
from ccutool.diagnosis.state.facts import Failed
from ccutool.diagnosis.state.process_logs import ProcessLog
from ccutool.diagnosis.state.waits import KILLED, ccu_status_of
from ccutool.diagnosis.statement import as_known, own_sentence, say
from ccutool.logs.events import CAUSES, Event, Kind, pooled_values
from ccutool.rules.operators import communicates

DEVICE_FAULTS = (Kind.CORE_EXCEPTION, Kind.COPY_ERROR, Kind.CCU_STATUS)
# These values alone do not make another fault.
_OF_EACH_RANK = ("ip", "link_rank", "size_wanted", "said", "at_stream", "capacity", "held", "free")
_TRANSFER_STATUSES = range(3, 7)  # of a CCU: the other end did not answer, or refused


def _is_cause(event: Event) -> bool:
    if event.kind == Kind.CCU_STATUS:
        return ccu_status_of(event)[0] != 0 and ccu_status_of(event) != KILLED
    return event.kind in CAUSES


def cause_lines(log: ProcessLog) -> list[Event]:
    """Return the lines that state a cause, less those that a plain timeout also prints."""
    causes = list(filter(_is_cause, log.events))
    if not causes:
        return causes
    timed_out = bool(log.of(Kind.CORE_TIMEOUT))
    if timed_out or any(map(communicates, log.values("kernel"))):
        # On a timeout every core reports an "exception", with error code 0.
        exceptions = [event for event in causes if event.kind == Kind.CORE_EXCEPTION]
        is_real = any(e.bits("error_code") or e.get("assertion") for e in exceptions)
        if not (is_real or any(e.get("code") and not timed_out for e in exceptions)):
            causes = [event for event in causes if event.kind != Kind.CORE_EXCEPTION]
    if log.of(Kind.CCU_STATUS) or log.values("ccu"):
        causes = [e for e in causes if e.kind != Kind.CQE and e.get("code") != "EI0018"]
    return [event for event in causes if "code" not in event.values] or causes


def _from_code(log: ProcessLog, event: Event) -> Failed:
    """Build a failure from an error code, worded by its line or, if numeric, by its meaning."""
    code = event.values["code"]
    entry = runtime_code(code)
    assert entry is not None
    first = most_specific(log.of(Kind.ERROR)) if code.isdigit() else None
    text = entry.meaning.rstrip(".") if code.isdigit() else own_sentence(event)
    statement = say(
        "code", found=code, text=text, first=first and own_sentence(first), advice=entry.advice
    )
    return Failed(log.process, event, statement, event, code, fatal=True)


def _from_table(log: ProcessLog, roster: Roster, first: Event, best: Event) -> Failed:
    """Build a failure from a known line, pooling the values of all lines with the same code."""
    known = best.known
    lines = [event for event in log.events if event.known.code == known.code]
    values = pooled_values(lines)
    alike = (known, *(item for item in values.items() if item[0] not in _OF_EACH_RANK))
    values["interfaces"] = joined(filter(None, (line.get("interfaces") for line in lines)), 8)
    values["blamed_ranks"] = named = roster.joining_with(log.process, best.numbers("blamed"))
    if known.code == Code.BUFFER_TOO_SMALL:
        values |= buffer_advice(best)
    statement = as_known(best, codes=log.codes, **values)
    if is_held_by_others(values):
        statement = statement._replace(advice=say("advice-held-by-others").message)
    blames = None if known.blames == "writer" else tuple(named)
    return Failed(log.process, best, statement, first, alike, fatal=True, blames=blames)


def _stated(log: ProcessLog, roster: Roster, events: list[Event]) -> Iterator[Failed]:
    by_code: dict[Hashable, list[Event]] = defaultdict(list)
    for event in events:
        by_code[event.get("code") or event.known.code].append(event)
    for first, *later in by_code.values():
        together = [event for event in later if event.order[0] <= first.order[0] + SAME_FAILURE]
        best = min([first, *together], key=lambda event: event.known.priority)
        if "code" in best.values:
            yield _from_code(log, best)
        elif best.known.follows not in by_code:
            yield _from_table(log, roster, first, best)


def _failed_transfer(steps: list[Event], status: Event) -> Event | None:
    """Return the failed transfer: the stuck step, or one that a stuck local wait depends on."""
    if not steps or steps[0].get("instruction") != status.get("instruction"):
        return None
    if "other_end" in steps[0].values:
        return steps[0]
    if not steps[0].values["step"].lower().startswith(("locwait", "wait sem")):
        return None
    owing: list[Event] = []
    for step in steps[1:]:
        goes_back = owing and (step.number("instruction") or 0) <= (
            owing[-1].number("instruction") or 0
        )
        if "other_end" not in step.values or goes_back:
            break  # the list of earlier instructions has begun
        owing.append(step)
    return owing[0] if len({step.values["other_end"] for step in owing}) == 1 else None


def _ccu_fault(log: ProcessLog, roster: Roster, events: list[Event]) -> Failed:
    event = next((event for event in events if "instruction" in event.values), events[0])
    status = ccu_status_of(event)
    meaning, advice = ccu_status(*status)
    found = f"{status[0]:#04x}/{status[1]:#04x}"
    values: dict[str, object] = {"instruction": event.get("instruction"), "advice": advice}
    steps = [step for step in log.of(Kind.CCU_STEP) if step.order > event.order]
    if transfer := _failed_transfer(steps, event):
        group = next(iter(log.values("group")), None)
        values["peer"] = [roster.party(group, transfer.number("other_end") or 0)]
        values["way"] = "write to" if transfer.values["step"].lower() == "write" else "read from"
    who, is_transfer = log.process, status[0] in _TRANSFER_STATUSES
    for detail in [event for event in log.events if "hardware_fault" in event.values][:1]:
        meaning, values["advice"] = detail.values["hardware_fault"], detail.known.advice
        is_transfer = "by_peer" in detail.values
    statement = say("ccu-status", found=found, meaning=meaning.rstrip("."), **values)
    return Failed(who, event, statement, events[0], (found, who), True, peer_can_cause=is_transfer)


def _as_logged(log: ProcessLog, event: Event) -> Failed:
    """Build a failure for a failed copy, or for a line that is judged with other ranks' lines."""
    codes, is_transfer = log.codes, event.kind in (Kind.COPY_ERROR, Kind.CQE)
    quoted = say("own-error", line=own_sentence(event))
    statement = (
        as_known(event, codes=codes, bytes=log.value("bytes")) if event.known.message else quoted
    )
    alike = (event.kind, event.order[0])
    return Failed(log.process, event, statement, event, alike, True, peer_can_cause=is_transfer)


def stated_failures(log: ProcessLog, roster: Roster, causes: list[Event]) -> list[Failed]:
    """Return the failures that these lines state, earliest first."""
    by_kind: dict[Kind, list[Event]] = defaultdict(list)
    for event in causes:
        by_kind[event.kind].append(event)
    failures: list[Failed] = []
    for kind, events in by_kind.items():
        if kind == Kind.CAUSE:
            failures += _stated(log, roster, events)
        elif kind == Kind.CORE_EXCEPTION:
            failures.append(core_exception(log, events))
        elif kind == Kind.CCU_STATUS:
            failures.append(_ccu_fault(log, roster, events))
        else:
            failures += [
                _as_logged(log, e) for e in events[: 1 if kind == Kind.COPY_ERROR else None]
            ]
    return sorted(failures, key=lambda failure: failure.first.order)
