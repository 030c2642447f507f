"""Builds the failure of a process whose lines state no cause, by choosing an error to quote."""

import re
from itertools import pairwise

from ccutool.core.catalog import hccl_result_name, runtime_code
from ccutool.core.thresholds import SAME_EPISODE, SAME_FAILURE
from ccutool.core.wording import shortened
from ccutool.diagnosis.state.facts import Failed
from ccutool.diagnosis.state.process_logs import ProcessLog
from ccutool.diagnosis.statement import Statement, as_known, own_sentence, say
from ccutool.logs.events import OWN_ERRORS, Event, Fate, Kind
from ccutool.logs.folding import shape_of

_LONGEST_DETAIL = 240
_BARE_CODE = re.compile(r"(?:result|code(?: is)?|failed|ret(?:urn)?) ?[=:]? ?(\d{6})\b", re.I)
_NO_REMEDY = "No remedy is on record for this error: search the framework's tracker for its text."


def _has_reason(event: Event) -> bool:
    """False for a pointer to another error, and for a bare code that needs an earlier line."""
    bare = None if event.known.message else _BARE_CODE.search(event.text, 0, 2000)
    entry = runtime_code(bare[1]) if bare else None
    return event.known.has_reason and not (entry and entry.follows_an_error)


def _specificity(event: Event) -> tuple[bool, int, bool]:
    """Return a sort key that puts the most informative error line first."""
    return not _has_reason(event), OWN_ERRORS.index(event.kind), not event.known.message


def most_specific(errors: list[Event]) -> Event | None:
    """Return the most informative line of the earliest failure among these errors."""
    began = errors[0].order[0] if errors else 0
    first = (event for event in errors if event.order[0] <= began + SAME_FAILURE)
    return min(first, key=_specificity, default=None)


def _last_failure(log: ProcessLog, errors: list[Event]) -> list[Event]:
    """Return the lines of the process's last error. Its earlier ones may have been caught."""
    with_reason = [event for event in errors if event.known.has_reason]
    fatal = [event for event in with_reason if event.fate == Fate.FATAL]
    exceptions = [event for event in with_reason if event.kind == Kind.EXCEPTION]
    if last := next(reversed(fatal or exceptions), None):
        message = [event for event in errors if event.shares_message(last)]
        # A framework that passes a failure on says less than the vendor's own lines do.
        is_wrapper = min(message or [last], key=_specificity).kind == Kind.WRAPPER
        logged = [event for event in errors if event.kind == Kind.ERROR and not event.message]
        if not (logged and (is_wrapper or not fatal)):
            return message or [last]
    errors = with_reason or errors
    pauses = [
        at + 1
        for at, (earlier, later) in enumerate(pairwise(errors))
        if later.dated and later.order[0] - earlier.order[0] > SAME_EPISODE
    ]
    episode = errors[max(pauses, default=0) :]
    # A code shows that a call failed to its caller, so the lines before it may be harmless.
    coded = [e.order[0] for e in log.of(Kind.CODE) if e.order[0] >= episode[0].order[0]]
    since = coded[0] - SAME_FAILURE if coded else episode[0].order[0]
    return [event for event in episode if event.order[0] >= since] or episode


def _quoting(log: ProcessLog, event: Event, lines: list[Event]) -> Statement:
    """Return a statement that quotes the line, with the meaning of the process's error code."""
    text, call = own_sentence(event), log.value("failed_call")
    known = [(code, entry) for code in log.values("code") if (entry := runtime_code(code))]
    code, entry = next(iter(known), (None, None))
    outer = [e for e in lines if e.kind == Kind.EXCEPTION and e.known.has_reason][-1:]
    led_to = [own_sentence(e) for e in outer if text not in own_sentence(e) and e.line > event.line]
    detail = shortened(event.get("detail") or "", _LONGEST_DETAIL).rstrip(". ")
    return say(
        "own-error",
        line=text.removesuffix(":") if detail else text,
        detail=detail,
        frame=event.get("frame") or (None if (call or "") in text else call),
        raised_in=event.get("raised_in"),
        led_to=shortened("".join(led_to), _LONGEST_DETAIL),
        code=code,
        meaning=entry and entry.meaning.rstrip("."),
        codes=None if code or all(c in text for c in log.values("code")) else log.codes,
        advice=entry.advice if entry else _NO_REMEDY,
    )


def own_error(log: ProcessLog) -> Failed | None:
    """Return a failure for the process's last error that was not set aside, or None."""
    errors = log.of(*OWN_ERRORS)
    if not errors:
        return None
    lines = _last_failure(log, errors)
    if any(event.message for event in lines[:1]):  # one message is one failure, whatever its times
        event = min(lines, key=lambda event: (_specificity(event), event.line))
    else:
        event = most_specific(lines) or lines[0]
    if event.known.message:
        result = event.number("hccl_result")
        name = None if result is None else hccl_result_name(result)
        call = log.value("failed_call")
        statement = as_known(event, result_name=name, codes=log.codes, failed_call=call)
    else:
        statement = _quoting(log, event, lines)
    alike = event.known.message or shape_of(own_sentence(event))
    fatal = any(each.fate == Fate.FATAL and each.known.has_reason for each in errors)
    has_reason, by_peer = _has_reason(event), "peer_can_cause" in event.values
    return Failed(log.process, event, statement, event, alike, fatal, has_reason, by_peer)
