"""Builds a `KnownLine` from a table entry, and validates a team's own entries."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from ccutool.core.catalog import read_toml
from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.core.spelling import choose
from ccutool.core.tables import required, table
from ccutool.core.templates import places_in
from ccutool.core.wording import quote
from ccutool.logs.events import OWN_ERRORS, TIMEOUTS, Kind, KnownLine, Stage

DATA = os.path.join(os.path.dirname(__file__), "data")
ALL = 1 << 62

# Of these, one line of each shape is worth reading. Any other kind is read in full.
_NOISY = {*OWN_ERRORS, *TIMEOUTS, Kind.ECHO, Kind.ADVICE, Kind.REMEDY}
_NOISY |= {Kind.CODE, Kind.KERNEL, Kind.HINT, Kind.DETAIL}
# A team's entry may be of these kinds. The others need values that the code takes on trust.
_TEAM_KINDS = {Kind.CAUSE, Kind.ERROR, Kind.TIMEOUT, Kind.WAIT, Kind.LINK_WAIT, Kind.HINT}
_TEAM_KINDS |= {Kind.ECHO, Kind.WORK, Kind.LAUNCH, Kind.STOP, Kind.IDENTITY, Kind.REMEDY}
_CHOICES = {
    "level": ("error", "plog", "console", "output", "warning", "info"),
    "blames": ("writer", "named", "nobody"),
    "certainty": ("line", "vendor", "report", "inferred"),
    "framework": ("vllm", "sglang", "verl", "ray", "mindspeed", "mindie", "deepspeed"),
    "kind": tuple(Kind),
    "stage": tuple(Stage),
    "code": tuple(Code),
    "follows": tuple(Code),
}
_TYPES: dict[str, type] = {"markers": list, "reads": dict, "sets": dict, "repeats": int}
_TYPES |= dict.fromkeys(("has_reason", "at_start", "sampled", "is_new"), bool)
_TYPES |= dict.fromkeys(("pattern", "message", "advice", "example", "symptom", "source"), str)
_TYPE_NAMES = {list: "a list", dict: "a table", int: "a number", bool: "true or false", str: "text"}
_GROUP_NAME = re.compile(r"\(\?P<(\w+?)_*>")


def known_line(name: str, entry: Mapping[str, Any], priority: int) -> KnownLine:
    """Build a `KnownLine`. With no `kind`, it is a cause if it has a message, else a remedy."""
    values = dict(entry)
    values["kind"] = Kind(entry.get("kind", Kind.CAUSE if "message" in entry else Kind.REMEDY))
    values["stage"] = Stage(entry["stage"]) if "stage" in entry else None
    values |= {key: Code(entry[key]) for key in ("code", "follows") if key in entry}
    values.setdefault("code", Code.OWN_ERROR if "message" in entry else None)
    values.setdefault("repeats", 1 if values["kind"] in _NOISY else ALL)
    return KnownLine(name, priority=priority, **values)


def _typed(entry: object) -> dict[str, Any]:
    values = table(entry, "an entry", [*_CHOICES, *_TYPES])
    for key, value in values.items():
        if key in _CHOICES:
            values[key] = str(choose(value, key, _CHOICES[key]))
        elif type(value) is not _TYPES[key]:
            raise CcuToolError(f"{key} takes {_TYPE_NAMES[_TYPES[key]]}, not {quote(value)}")
        elif isinstance(value, list | dict):
            items = value.values() if isinstance(value, dict) else value
            if not all(isinstance(item, str) and item for item in items):
                raise CcuToolError(f"each of {key} must be text, and not empty")
    return values


def checked_line(name: str, entry: object, priority: int, built_in: bool = False) -> KnownLine:
    """Validate an entry and return it as a `KnownLine`, or raise an error that says why not."""
    values = _typed(entry)
    known = known_line(name, values, priority)
    if not built_in:
        choose(known.kind, "kind for a team's own entry", sorted(_TEAM_KINDS))
        required(values, "markers")
    example = required(values, "example").lower()
    if "markers" in values and not any(marker.lower() in example for marker in known.markers):
        raise CcuToolError("the example holds none of the markers")
    try:
        known.regex.search("")
    except (re.error, OverflowError, RecursionError) as error:
        raise CcuToolError(f"the pattern is no regular expression: {error}") from None
    if known.kind == Kind.REMEDY or known.certainty:
        required(values, "advice")
    if known.certainty in ("vendor", "report"):
        required(values, "source")
    if known.kind == Kind.CAUSE:
        required(values, "message")
    return known


def check_values(lines: Sequence[KnownLine]) -> None:
    """Raise if an entry yields a value that nothing uses, or that is named like an identity."""
    declared = read_toml(f"{DATA}/values.toml")
    shown: dict[Code | None, set[str]] = defaultdict(set)
    for known in lines:
        shown[known.code] |= places_in(known.message + known.advice)
    for known in lines:
        allowed = shown[known.code].difference(declared["who"].split())
        allowed.update(declared["kinds"].get(known.kind, "").split())
        yielded = {*_GROUP_NAME.findall(known.pattern), *known.reads, *known.sets}
        if unused := sorted(yielded - allowed):
            raise CcuToolError(
                f"the value '{unused[0]}' is in neither message nor advice, or has a name that "
                f"only an identity may give; use it there, or rename it",
                f"[{known.name}]",
            )
