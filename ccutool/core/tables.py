"""Checked access to the tables and lists of a document."""

from collections.abc import Iterable, Mapping
from typing import Any

from ccutool.core.errors import CcuToolError
from ccutool.core.spelling import choose
from ccutool.core.values import native
from ccutool.core.wording import quote


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table = dict(pairs)
    if len(table) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise CcuToolError(f"the key {quote(key)} is given twice")
            seen.add(key)
    return table


def mapping(value: object, what: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise CcuToolError(f"{what} must be an object with named keys, not {quote(value)}")
    return value


def table(value: object, what: str, keys: Iterable[str]) -> dict[str, Any]:
    """`value` with each key spelled as in `keys`; an unknown key is an error."""
    keys = list(keys)
    pairs = [(choose(key, "key", keys), item) for key, item in mapping(value, what).items()]
    return without_repeats(pairs)


def sequence(value: object, what: str) -> list[Any]:
    value = native(value)
    if not isinstance(value, list | tuple | range):
        raise CcuToolError(f"{what} must be a list, not {quote(value)}")
    return list(value)


def required(values: Mapping[str, Any], key: str) -> Any:
    if values.get(key) is None:
        raise CcuToolError(f"the key '{key}' is missing")
    return values[key]


def any_case(values: Mapping[str, Any], key: str, default: Any = None) -> Any:
    """Return the value of a lower-case `key`, ignoring the case of the table's keys."""
    return next((item for name, item in values.items() if name.strip().lower() == key), default)
