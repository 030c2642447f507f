"""Converts a whole block of lines at once, where they are as regular as a program prints them."""

import re
from collections.abc import Callable

from ccutool.formats.hextext.rows import DumpRow

_AS_ZEROS = str.maketrans("123456789abcdefABCDEF", "0" * 21)
_WORD_DIGITS = 16
_COLUMNS = re.compile(r"([0-9a-f]{6,16})(:? +)(\S+(?:  ?[0-9a-f]{2,16}(?=  | [0-9a-f]|$))*)(  |$)")


def _has_one_shape(lines: list[str]) -> bool:
    """Whether the lines differ only in their hex digits."""
    return "\n".join(lines).translate(_AS_ZEROS) == "\n".join(
        [lines[0].translate(_AS_ZEROS)] * len(lines)
    )


def as_one_line(lines: list[str]) -> str | None:
    """Join lines of single bytes, or of long runs of digits, into one; else return None.

    Neither form can be words, whose byte order would matter.
    """
    groups = lines[0].translate(_AS_ZEROS).split()
    sizes = {len(group) for group in groups}
    is_run = len(groups) == 1 and len(groups[0]) > _WORD_DIGITS and len(groups[0]) % 2 == 0
    if "".join(groups).strip("0") or not (sizes == {2} or is_run) or not _has_one_shape(lines):
        return None
    return "".join("".join(lines).split()).lower()


def rows_at_once(lines: list[str], parse_row: Callable[[str], DumpRow | None]) -> DumpRow | None:
    """Convert regular dump rows into one long row, or return None if they are irregular.

    The order of a row's bytes is found by giving `parse_row` a probe row.
    """
    if not (match := _COLUMNS.match(lines[0])) or not (
        first := parse_row(lines[0].strip().lower())
    ):
        return None
    (start, end), size, digits = match.span(3), len(first.data), match.end(1)
    offsets = range(int(first.offset, 16), int(first.offset, 16) + size * len(lines), size)
    if "".join(line[:digits] for line in lines) != f"%0{digits}x" * len(lines) % tuple(offsets):
        return None
    numbers = iter(bytes(range(min(size, 256))).hex())
    probe = parse_row(
        match[1] + match[2] + re.sub(r"\S", lambda _: next(numbers, "?"), match[3]) + "  |.|"
    )
    if (
        not probe
        or sorted(probe.data) != list(range(size))
        or not _has_one_shape([line[: end + 2] for line in lines])
    ):
        return None
    try:
        written = bytes.fromhex("".join(line[start:end] for line in lines))
    except ValueError:
        return None
    data = bytearray(written)
    for position, source in enumerate(probe.data):
        data[position::size] = written[source::size]
    return DumpRow(first.offset, bytes(data), (16,)) if data[:size] == first.data else None
