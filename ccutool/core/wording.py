"""Numbers and values in English."""

from collections.abc import Callable, Collection, Iterable

# Words some ranks of a group as the reader knows them.
RankNames = Callable[[Collection[int]], str]


def quote(value: object, width: int = 48) -> str:
    """A value from the input, short enough for a one-line message."""
    try:
        text = repr(value)
    except (RecursionError, ValueError):  # nested too deep, or a number too long, to be shown
        text = "that value"
    return shortened(text, width)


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


def plain_ranks(ranks: Collection[int]) -> str:
    return numbered("rank", ranks)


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


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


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


def on_one_line(text: str) -> str:
    """Return the text with a space in place of each unprintable character."""
    return "".join(character if character.isprintable() else " " for character in text)


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def joined(parts: Iterable[str], most: int = 4) -> str:
    """
    >>> joined("abc"), joined("abc", most=2)
    ('a, b and c', 'a, b and 1 more')
    """
    parts = list(dict.fromkeys(parts))
    shown = parts[:most] + ([f"{len(parts) - most} more"] if len(parts) > most else [])
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
