"""Matches names regardless of case and separators, and suggests the nearest valid one."""

import re
from collections.abc import Iterable

from ccutool.core.cleaning import clean
from ccutool.core.errors import CcuToolError
from ccutool.core.wording import quote


def squash(name: str) -> str:
    """A name without case or separators, so that its spellings compare equal."""
    if not name.isascii():  # full-width letters from an input method
        from unicodedata import normalize

        name = normalize("NFKC", name)
    return re.sub(r"[-_\s]", "", clean(name)).lower()


def suggestion(name: object, choices: Iterable[str]) -> str:
    """The nearest valid spelling, or the choices themselves if none is near."""
    from difflib import get_close_matches

    choices = list(choices)
    by_case = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(str(name)[:80].lower(), by_case, 1):
        return f"did you mean '{by_case[close[0]]}'?"
    if not choices:
        return "there are none"
    return "choose from " + ", ".join(choices[:12]) + (", ..." if len(choices) > 12 else "")


def unknown(what: str, name: object, choices: Iterable[str]) -> CcuToolError:
    return CcuToolError(f"unknown {what} {quote(name)}; {suggestion(name, choices)}")


def choose(value: object, what: str, choices: Iterable[str]) -> str:
    """The one of `choices` that `value` spells, whatever its case and separators.

    >>> choose("Mix_1_1", "mode", ["mix", "mix-1-1"])
    'mix-1-1'
    """
    choices = list(choices)
    if isinstance(value, str):
        if value in choices:
            return value
        wanted = squash(value)
        for choice in choices:
            if squash(choice) == wanted:
                return choice
    raise unknown(what, value, choices)
