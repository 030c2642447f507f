"""Small conversions between values and the words people type and read."""

import re
from collections.abc import Iterable

from ccutool.errors import CcuToolError

U32 = (1 << 32) - 1
U64 = (1 << 64) - 1

_INTEGER = re.compile(r"([-+]?)(?:0x([0-9a-f_]{1,40})|([0-9][0-9_]{0,39}))", re.I)


def quote(value: object, width: int = 48) -> str:
    """A value from the input, short enough for a one-line message."""
    text = repr(value)
    return text if len(text) <= width else text[: width - 3] + "..."


def is_integer(text: str) -> bool:
    match = _INTEGER.fullmatch(text.strip())
    return match is not None and bool((match[2] or match[3]).strip("_"))


def integer(value: object, name: str, low: int = 0, high: int = U64) -> int:
    """A decimal or 0x number within `low..high`.

    >>> integer("0x10", "count")
    16
    """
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
    if isinstance(value, str):
        value = {"true": True, "false": False}.get(value.strip().lower(), value)
    if not isinstance(value, bool):
        raise CcuToolError(f"{name} must be true or false, not {quote(value)}")
    return value


def squash(name: str) -> str:
    """A name without case or separators, so that its spellings compare equal."""
    if not name.isascii():  # full-width letters from an input method
        from unicodedata import normalize

        name = normalize("NFKC", name)
    return re.sub(r"[-_\s]", "", name).lower()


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


def ranges(numbers: Iterable[int], most: int = 12) -> str:
    """Numbers with runs folded.

    >>> ranges([0, 1, 3, 4, 5, 6])
    '0, 1, 3-6'
    """
    runs: list[list[int]] = []
    for number in sorted(set(numbers)):
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    parts = [
        str(first) if first == last else f"{first}{', ' if last == first + 1 else '-'}{last}"
        for first, last in runs[:most]
    ]
    rest = sum(last - first + 1 for first, last in runs[most:])
    return ", ".join(parts) + (f" and {rest} more" if rest else "")


def numbered(noun: str, numbers: Iterable[int]) -> str:
    """
    >>> numbered("rank", [2]), numbered("rank", [0, 1, 2])
    ('rank 2', 'ranks 0-2')
    """
    numbers = set(numbers)
    return f"{noun}{'s' if len(numbers) > 1 else ''} {ranges(numbers)}"


def fold_names(names: Iterable[str]) -> str:
    """Names that end in numbers, with runs folded.

    >>> fold_names(["aiv0", "aiv1", "aiv2", "aic0"])
    'aiv0-2, aic0'
    """
    by_stem: dict[str, list[int]] = {}
    for name in names:
        stem = name.rstrip("0123456789")
        by_stem.setdefault(stem, []).extend([int(name[len(stem) :])] if stem != name else [])
    return ", ".join(
        stem + ranges(numbers).replace(", ", f", {stem}") for stem, numbers in by_stem.items()
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def byte_size(size: int) -> str:
    """
    >>> byte_size(12), byte_size(1536)
    ('12 B', '1.5 KiB')
    """
    for power, unit in ((40, "TiB"), (30, "GiB"), (20, "MiB"), (10, "KiB")):
        if size >> power:
            return f"{size / (1 << power):.4g} {unit}"
    return f"{size} B"
