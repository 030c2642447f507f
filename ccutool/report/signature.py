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
from ccutool.diagnosis.state.accounts import Account
from ccutool.diagnosis.state.causes import pc_offset
from ccutool.diagnosis.state.facts import Failed
from ccutool.diagnosis.statement import Statement, own_sentence
from ccutool.logs.events import OWN_ERRORS, Kind

_VARYING_WORD = re.compile(r"\S*[\d/\\@]\S*")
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


def _operator(result: RunVerdict, accounts: list[Account]) -> str | None:
    if result.moe and result.moe.finding is result.findings[0]:
        windows = sorted(
            result.moe.windows.values(), key=lambda window: sum(map(window.calls, window.records))
        )
        return f"moe {windows[0].operator}" if windows else None
    kernel = _commonest(kernel for account in accounts for kernel in account.values("kernel"))
    stuck = (rank.waits[0].operator for rank in result.case.timed_out if rank.waits)
    return _queue_call(result) or kernel or _commonest(name and name.lower() for name in stuck)


def _pc_offset(account: Account) -> str | None:
    """Return the most common offset at which the cores stopped, in hex."""
    return _commonest(hex(pc_offset(event)) for event in account.events if "pc" in event.values)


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
    accounts = [case.accounts[each.who] for each in failures]
    accounts = accounts or [rank.account for rank in case.timed_out]
    is_unknown = failure is not None and failure.kind in OWN_ERRORS and not failure.known.message
    codes = (
        " ".join(sorted({event.values["code"] for event in account.of(Kind.CODE)}))
        for account in accounts
    )
    return {
        "cause": str(lead.code),
        "error": failure
        and (_without_varying_words(own_sentence(failure)) if is_unknown else failure.known.name),
        "status": lead.found if lead.code == Code.CCU_FAILURE else None,
        "codes": _commonest(codes),
        "operator": _operator(result, accounts),
        "kernel_hash": _commonest(
            value for account in accounts for value in account.values("hash")
        ),
        "pc_offset": _commonest(map(_pc_offset, accounts)),
    }


def signature_parts(result: RunVerdict) -> Record:
    detail = _detail(result)
    return _common_parts(result) | ({"detail": detail} if detail else {})


def _hashed(parts: Record) -> str:
    return f"{parts['cause']}-{xxh3_64_hexdigest(json.dumps(parts).encode())[:_DIGITS]}"


def signature_of(result: RunVerdict) -> str | None:
    if result.verdict == Verdict.OK or result.findings[0].code == Code.NO_FAILURE:
        return None
    return _hashed(signature_parts(result))


def former_signature_of(result: RunVerdict) -> str | None:
    """Return the signature that release 0.2 gave this fault, or None if it has not changed."""
    parts, current = _common_parts(result), signature_of(result)
    for failure in _failures(result)[:1]:
        if failure.first.known.is_new:  # it was an error that no table knew
            error = _without_varying_words(own_sentence(failure.first))
            parts |= {"cause": Code.OWN_ERROR.value, "error": error}
    is_new = bool(result.case.sightings) and not result.case.has_errors  # 0.2 read no stacks
    return None if is_new or current in (None, _hashed(parts)) else _hashed(parts)
