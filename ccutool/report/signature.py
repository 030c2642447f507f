"""A fault's signature: a hash that stays the same across ranks, hosts and times."""

import json
import re
from collections import Counter
from collections.abc import Iterable

from xxhash import xxh3_64_hexdigest

from ccutool.core.codes import Code
from ccutool.core.findings import Record, Verdict
from ccutool.core.templates import places_in
from ccutool.diagnosis.judge import RunVerdict
from ccutool.diagnosis.state.cores import pc_offset
from ccutool.diagnosis.state.facts import Failed
from ccutool.diagnosis.state.process_logs import ProcessLog
from ccutool.diagnosis.statement import Statement, own_sentence
from ccutool.logs.events import OWN_ERRORS, Kind
from ccutool.rules.operators import communicates

_VARYING_WORD = re.compile(r"(?<!\S)\S*[\d/\\@]\S*")
_KERNEL_OF_0_3 = re.compile(r"kernel_name ?= ?(?:-?\d+_){0,4}(?:trans_)?(aiv_[\w*]*|[a-zA-Z\d]+)")
_DIGITS = 10
_EXACT_VALUES = ("function", "hccl_result", "result", "operator", "variable", "resource", "what")
_WORDED_VALUES = ("line", "first", "text", "site")


def _commonest(values: Iterable[str | None]) -> str | None:
    counts = Counter(filter(None, values))
    return min(counts, key=lambda value: (-counts[value], value), default=None)


def _queue_call(result: RunVerdict) -> str | None:
    lead = result.findings[0]
    areas = (
        area
        for group in result.groups
        if lead in group.findings
        for area in group.group.areas.values()
    )
    return _commonest(
        msg.name for area in areas if lead.slot is not None and (msg := area.message(lead.slot))
    )


def _operator(result: RunVerdict, process_logs: list[ProcessLog]) -> str | None:
    if result.moe and result.moe.finding is result.findings[0]:
        windows = sorted(
            result.moe.windows.values(), key=lambda window: sum(map(window.calls, window.records))
        )
        return f"moe {windows[0].operator}" if windows else None
    kernel = _commonest(kernel for log in process_logs for kernel in log.values("kernel"))
    stuck = (rank.waits[0].operator for rank in result.case.timed_out if rank.waits)
    return _queue_call(result) or kernel or _commonest(name and name.lower() for name in stuck)


def _pc_offset(log: ProcessLog) -> str | None:
    """Return the most common offset at which the cores stopped, in hex."""
    return _commonest(hex(pc_offset(event)) for event in log.events if "pc" in event.values)


def _without_varying_words(text: object) -> str:
    """Return the text without the words that vary from one occurrence to the next."""
    return " ".join(_VARYING_WORD.sub("", str(text)).split())


def _failures(result: RunVerdict) -> list[Failed]:
    return list(filter(None, (result.case.ranks[process].failure for process in result.accused)))


def _detail(result: RunVerdict) -> str:
    """Return text that distinguishes faults which share one entry or one code."""
    statement = result.decision.lead.statement if result.decision.lead else None
    if not isinstance(statement, Statement):
        return ""
    shown = places_in(statement.message) - ({"line"} if "detail" in statement.values else set())
    values = {key: statement.values[key] for key in shown if statement.values.get(key)}
    exact = [str(values[key]) for key in _EXACT_VALUES if key in values]
    return " ".join(
        exact + [_without_varying_words(values[key]) for key in _WORDED_VALUES if key in values]
    )


def _common_parts(result: RunVerdict) -> Record:
    """Return the signature's parts but `detail`, from the failed accused, else from the waiters."""
    lead, case, failures = result.findings[0], result.case, _failures(result)
    failure = failures[0].first if failures else None
    process_logs = [case.process_logs[each.who] for each in failures]
    process_logs = process_logs or [rank.log for rank in case.timed_out]
    is_unknown = failure is not None and failure.kind in OWN_ERRORS and not failure.known.message
    codes = (
        " ".join(
            sorted({event.values["code"] for event in log.of(Kind.CODE) if not event.known.is_new})
        )
        for log in process_logs
    )
    return {
        "cause": str(lead.code),
        "error": failure
        and (_without_varying_words(own_sentence(failure)) if is_unknown else failure.known.name),
        "status": lead.found if lead.code == Code.CCU_FAILURE else None,
        "codes": _commonest(codes),
        "operator": _operator(result, process_logs),
        "kernel_hash": _commonest(value for log in process_logs for value in log.values("hash")),
        "pc_offset": _commonest(map(_pc_offset, process_logs)),
    }


def _sites(result: RunVerdict) -> str:
    """Return the functions in which the suspects and the waiting ranks stood, if no rank leads."""
    stacks, guess = result.case.stacks, result.decision.guess
    if result.decision.lead:
        return ""
    suspects = [stacks[party] for party in guess.parties if party in stacks] if guess else []
    suspects += result.case.engines if guess and result.case.workers_are_idle else []
    sides = (suspects, [seen for seen in stacks.values() if seen not in suspects])
    sites = (
        _commonest(f"{s.site and s.site.function} {s.call or ''}" for s in side) for side in sides
    )
    return " / ".join(site.strip() for site in sites if site)


def _with_detail(parts: Record, detail: str) -> Record:
    return parts | ({"detail": detail} if detail else {})


def signature_parts(result: RunVerdict) -> Record:
    return _with_detail(_common_parts(result), _detail(result) or _sites(result))


def _hashed(parts: Record) -> str:
    return f"{parts['cause']}-{xxh3_64_hexdigest(json.dumps(parts).encode())[:_DIGITS]}"


def signature_of(result: RunVerdict) -> str | None:
    if result.verdict == Verdict.OK or result.findings[0].code == Code.NO_FAILURE:
        return None
    return _hashed(signature_parts(result))


def _parts_of_0_3(result: RunVerdict) -> Record:
    """Release 0.3 cut a kernel's name at its first `_`, and took an unlisted one to compute."""
    parts = _common_parts(result)
    lines = (e for _, e in result.case.lines(Kind.KERNEL) if e.get("kernel") == parts["operator"])
    if name := next(filter(None, (_KERNEL_OF_0_3.search(event.text) for event in lines)), None):
        parts["operator"] = name[1]
        if parts["cause"] == Code.CORE_EXCEPTION and not communicates(parts["operator"]):
            parts["cause"] = Code.NOT_COMMUNICATION.value
    return parts


def _parts_of_0_2(result: RunVerdict) -> Record | None:
    parts = _parts_of_0_3(result)
    for failure in _failures(result)[:1]:
        if failure.first.known.is_new:  # it was an error that no table knew
            error = _without_varying_words(own_sentence(failure.first))
            parts |= {"cause": Code.OWN_ERROR.value, "error": error}
    return (
        None if result.case.sightings and not result.case.has_errors else parts
    )  # it read no stacks


def former_signatures_of(result: RunVerdict) -> list[str]:
    """Return the other signatures that earlier releases gave this fault, the latest first."""
    if (current := signature_of(result)) is None:
        return []
    earlier = (_with_detail(_parts_of_0_3(result), _detail(result)), _parts_of_0_2(result))
    hashes = dict.fromkeys(_hashed(parts) for parts in earlier if parts)
    return [each for each in hashes if each != current]


def former_signature_of(result: RunVerdict) -> str | None:
    return next(iter(former_signatures_of(result)), None)
