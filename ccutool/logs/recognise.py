"""Matches one log line against the known lines."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ccutool.core.catalog import Role, runtime_code
from ccutool.core.codes import Code
from ccutool.formats.queue.message import DAMAGED
from ccutool.logs import bodies, tracebacks
from ccutool.logs.events import FAILURES, NO_VALUES, OWN_ERRORS, Kind, KnownLine
from ccutool.logs.knowledge import knowledge, matches
from ccutool.logs.line import LogLine
from ccutool.rules.operators import operator_of

ALIVE = KnownLine("alive", Kind.ALIVE)
DUMPED = KnownLine("queue-dump", Kind.DUMP)
LISTED = KnownLine("ccu-listing", Kind.LISTING)
# What a failing line is when no entry says more: by the role of its code, or else by its look.
_BY_ROLE = {
    Role.CAUSE: KnownLine("cause-code", Kind.CAUSE, code=Code.RUNTIME_ERROR),
    Role.CORE_EXCEPTION: KnownLine("exception-code", Kind.CORE_EXCEPTION),
    Role.TIMEOUT: KnownLine("timeout-code", Kind.TIMEOUT),
    Role.CORE_TIMEOUT: KnownLine("core-timeout-code", Kind.CORE_TIMEOUT),
}
_UNKNOWN = {kind: KnownLine(f"unknown-{kind}", kind) for kind in (*OWN_ERRORS, Kind.ECHO)}
_CUT_TRACEBACK = KnownLine(
    "cut-traceback",
    Kind.WRAPPER,
    code=Code.OWN_ERROR,
    message="{who} printed a traceback whose exception is not in these lines",
    advice="Give the whole console, to its last line.",
    has_reason=False,
)
_UNKNOWN_TIMEOUT = KnownLine(
    "unknown-timeout",
    Kind.TIMEOUT,
    code=Code.COLLECTIVE_TIMEOUT,
    message="{who} timed out, perhaps waiting for a peer: {line}",
)
# The word by itself: not in a function's name, nor as a setting with its value.
_TIMED_OUT = re.compile(
    r"(?<![\w\[])time[ds]? ?out(?![\w(]| ?[=:\[(]{1,2} ?-?\d| (?:value|conf|is ))"
)
# The writer's own error: a timeout that is set, read or refused, or a wait within the process.
_NO_PEER = re.compile(
    r"\b(?:set|get|query) (?:(?:op|operator|execute|event wait|system) ){1,2}time ?out"
    r"|\bset \w{1,10} (?:recv|send) time ?out|(?:invalid(?: task)?|without|never) timeout"
    r"|timeout(?:'s)? (?:interval|callback|monitor|dim|format)|timeout of [a-z ]{1,40} is invalid"
    r"|acquiring lock|background threads|callback thread"
)
_VAGUE = frozenset({*OWN_ERRORS, Kind.ECHO, Kind.KERNEL})
_GENERIC_CODE = re.compile(r"E.9999")

Match = tuple[KnownLine, Mapping[str, Any]]


def _is_failing(line: LogLine, lowered: str) -> bool:
    """True if the line may report an error, which includes any line that states no level."""
    return line.level in (None, "error") or "errtowarn" in lowered


_MOST_KEPT, _LONGEST_KEPT = 2000, 1000


def _may_have_waited(lowered: str) -> bool:
    return bool(_TIMED_OUT.search(lowered)) and not _NO_PEER.search(lowered)


def _applies(known: KnownLine, line: LogLine, failing: bool) -> bool:
    if known.kind == Kind.REMEDY:
        return failing or line.level == "warning"
    if known.level == "output":
        return not line.from_cann
    if known.level == "plog":
        return failing and (line.from_cann or line.is_alone)
    if known.level == "console":
        return failing and (not line.from_cann or known.kind not in OWN_ERRORS)
    return failing or known.level == "info" or known.level == line.level


def _rejections(lowered: str) -> Iterator[Mapping[str, Any]]:
    for value, _ in bodies.parse_lone(lowered):
        if isinstance(value, bodies.Modified):
            yield {}
        elif value.state in DAMAGED:
            yield {"message": value}


def _known_matches(line: LogLine, lowered: str, failing: bool) -> list[Match]:
    found: list[Match] = []
    for known in knowledge().candidates(lowered):
        if not _applies(known, line, failing):
            continue
        for values in matches(known, line.body, lowered):
            if known.kind == Kind.ADVICE:
                return [(_UNKNOWN[Kind.ECHO], NO_VALUES)] if line.level == "error" else []
            if known.kind == Kind.REJECTED:
                found += [(known, rejected) for rejected in _rejections(lowered)]
            elif known.kind == Kind.KERNEL:
                found.append((known, values | {"kernel": operator_of(values["kernel"])}))
            elif known.kind != Kind.CODE:
                found.append((known, values or NO_VALUES))
            elif not _GENERIC_CODE.fullmatch(code := values["code"].upper()):
                found.append((known, {"code": code}))
    return found


def _by_role(found: list[Match]) -> list[Match]:
    """Return a match for the role of the line's error code, if any. Timeouts come first."""
    codes = [values for known, values in found if known.kind == Kind.CODE]
    roles = {entry.role: values for values in codes if (entry := runtime_code(values["code"]))}
    order = (Role.CORE_TIMEOUT, Role.TIMEOUT, Role.CORE_EXCEPTION, Role.CAUSE)
    return [(_BY_ROLE[role], roles[role]) for role in order if role in roles][:1]


def recognise(line: LogLine, lowered: str) -> Sequence[Match]:
    """Return the entries that fit the line, with values. An unknown error gets a generic one."""
    if (
        not line.from_cann
        or line.exception is not None
        or line.detail
        or len(lowered) > _LONGEST_KEPT
    ):
        return _recognise(line, lowered)
    # A job's ranks mostly log the same words.
    seen, key = knowledge().recognised, (line.body, line.level, line.continues)
    if key not in seen:
        if len(seen) >= _MOST_KEPT:
            seen.clear()
        seen[key] = _recognise(line, lowered)
    return seen[key]


def _recognise(line: LogLine, lowered: str) -> list[Match]:
    failing = _is_failing(line, lowered)
    found = _known_matches(line, lowered, failing)
    kinds = {known.kind for known, _ in found}
    if Kind.STOP in kinds:
        return [match for match in found if match[0].kind == Kind.STOP]
    if not failing:
        return found
    if line.level == "error" or line.exception is not None:  # an error may quote a step's number
        found = [match for match in found if match[0].kind != Kind.WORK]
    vague = [match for match in found if match[0].kind in _VAGUE and match[0].kind != Kind.KERNEL]
    rest = [match for match in found if match not in vague] if vague else found
    if not kinds.isdisjoint(FAILURES - _VAGUE):
        return rest
    if Kind.CODE in kinds and (by_role := _by_role(found)):
        return rest + by_role
    # Of several vague entries, the first in the tables knows the line best.
    known, values = min(vague, key=lambda match: match[0].priority, default=(None, NO_VALUES))
    known = known or _unknown(line, kinds)
    if known and known.kind == Kind.ERROR and not known.message and _may_have_waited(lowered):
        known = _UNKNOWN_TIMEOUT
    if line.exception or line.detail:
        values = {**values, **(line.exception or {}), "detail": line.detail}
    return [*rest, (known, values)] if known else rest


def _unknown(line: LogLine, kinds: set[Kind]) -> KnownLine | None:
    """Return a generic entry for an unknown line, or None. The word "error" alone is not enough."""
    if line.exception is not None:
        return _UNKNOWN[Kind.EXCEPTION]
    if line.level == "error" and not line.continues and tracebacks.HEADER in line.body:
        return _CUT_TRACEBACK
    is_error = Kind.CODE in kinds or (line.level == "error" and not line.continues)
    is_error |= line.is_alone and Kind.REMEDY in kinds
    if Kind.KERNEL in kinds or not is_error:
        return None
    if not kinds.isdisjoint((Kind.HINT, Kind.CCU_MESSAGE, Kind.REJECTED, Kind.CANCELLED)):
        return _UNKNOWN[Kind.ECHO]
    return _UNKNOWN[Kind.ERROR if line.from_cann else Kind.WRAPPER]
