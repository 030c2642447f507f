"""Parses and checks numbers and booleans from input."""

import re
from typing import Any

from ccutool.core.errors import CcuToolError
from ccutool.core.wording import quote

U32 = (1 << 32) - 1
U64 = (1 << 64) - 1

_INTEGER = re.compile(r"([-+]?)(?:0x([0-9a-f_]{1,40})|([0-9][0-9_]{0,39}))", re.I)


def is_integer(text: str) -> bool:
    match = _INTEGER.fullmatch(text.strip())
    return match is not None and bool((match[2] or match[3]).strip("_"))


def native(value: object) -> Any:
    """A numpy scalar or array as Python's own number or list; anything else as it is."""
    return value.tolist() if hasattr(value, "tolist") else value


def integer(value: object, name: str, low: int = 0, high: int = U64) -> int:
    """A decimal or 0x number within `low..high`.

    >>> integer("0x10", "count")
    16
    """
    value = native(value)
    if isinstance(value, str) and (match := _INTEGER.fullmatch(value.strip())):
        if digits := (match[2] or match[3]).replace("_", ""):
            value = int(match[1] + digits, 16 if match[2] else 10)
    elif isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, int):
        raise CcuToolError(f"{name} must be a decimal or 0x integer, not {quote(value)}")
    if not low <= value <= high:
        shown = value if value.bit_length() < 200 else "that number"
        raise CcuToolError(f"{name} must be from {low} to {high}, not {shown}")
    return value


def boolean(value: object, name: str) -> bool:
    value = native(value)
    if isinstance(value, str):
        value = {"true": True, "false": False}.get(value.strip().lower(), value)
    if not isinstance(value, bool):
        raise CcuToolError(f"{name} must be true or false, not {quote(value)}")
    return value


def first_known(*values: int | None) -> int | None:
    return next((value for value in values if value is not None), None)
