"""Dumps whose rows start with an offset: xxd, hexdump, od and gdb."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from ccutool.core.wording import quote
from ccutool.formats.hextext.common import HEX, bad_line, check_size, mostly_hex

_GDB = re.compile(rf"(?:=> )?0x({HEX}{{1,16}})(?: <.{{0,400}}>)?:((?:\s+0x{HEX}+)+)")
_XXD = re.compile(rf"(?:0x)?({HEX}{{4,16}}):\s+({HEX}{{2}}.*)")
_BYTES = re.compile(f"(?:{HEX}{HEX})+")
_COLUMNS = re.compile(rf"({HEX}{{6,16}})((?:\s+{HEX}{{2,22}})+)(\s+[|>].*)?")
_OFFSET_ALONE = re.compile(rf"{HEX}{{6,16}}")
_ROW_START = re.compile(rf"(?:0x)?{HEX}{{6,16}}(?::|\s+{HEX}{{2}})")
_PRINTED = bytes(byte if 32 <= byte < 127 else 46 for byte in range(256))


class DumpRow(NamedTuple):
    """One row of a hex dump: its offset as written, and its bytes."""

    offset: str
    data: bytes
    radixes: tuple[int, ...]  # what the offset may be written in, likeliest first


def _little_endian(tokens: list[str], radix: int = 16) -> bytes | None:
    """Return the little-endian bytes of equally wide numbers, or None if they are not that."""
    widths = {2: 1, 4: 2, 8: 4, 16: 8} if radix == 16 else {3: 1, 6: 2, 11: 4, 22: 8}
    size = widths.get(len(tokens[0]))
    if size is None or any(len(token) != len(tokens[0]) for token in tokens):
        return None
    if radix == 16:
        return bytes.fromhex("".join(tokens if size == 1 else tokens[::-1]))[
            :: 1 if size == 1 else -1
        ]
    try:
        return b"".join(int(token, radix).to_bytes(size, "little") for token in tokens)
    except (ValueError, OverflowError):
        return None


def _gdb_row(line: str) -> DumpRow | None:
    match = _GDB.fullmatch(line)
    data = match and _little_endian([token[2:] for token in match[2].split()])
    return DumpRow(match[1], data, (16,)) if match and data else None


def _xxd_parts(line: str) -> tuple[str, list[str], str] | None:
    """The offset, the groups of digits, and the text column."""
    if not (match := _XXD.fullmatch(line)):
        return None
    groups, gap, printed = match[2].partition("  ")
    # Pasting may squeeze the gap before the text column, and a dump may have no such column.
    tokens = groups.split() if gap else _squeezed_groups(groups.split())
    return (match[1], tokens, printed.strip()) if all(map(_BYTES.fullmatch, tokens)) else None


def _xxd_row(line: str, swapped: bool = False) -> DumpRow | None:
    if not (parts := _xxd_parts(line)):
        return None
    data = (
        bytes.fromhex("".join(parts[1][::-1]))[::-1]
        if swapped
        else bytes.fromhex("".join(parts[1]))
    )
    return DumpRow(parts[0], data, (16, 10))


def _is_swapped(line: str) -> bool:
    """True if a row's text column shows that its groups are reversed, as by `xxd -e`."""
    parts, plain, swapped = _xxd_parts(line), _xxd_row(line), _xxd_row(line, swapped=True)
    if not (parts and plain and swapped):
        return False
    return _text_column(plain.data) != parts[2] == _text_column(swapped.data)


def _squeezed_groups(tokens: list[str]) -> list[str]:
    for count in range(min(len(tokens) - 1, 256), 0, -1):
        digits = "".join(tokens[:count])
        if (
            _BYTES.fullmatch(digits)
            and _text_column(bytes.fromhex(digits)).split() == tokens[count:]
        ):
            return tokens[:count]
    return tokens


def _text_column(data: bytes) -> str:
    return data.translate(_PRINTED).decode().lower().strip()


def _column_row(line: str) -> DumpRow | None:
    """Parse a row of hexdump or od: an offset, then bytes or little-endian words."""
    if not (match := _COLUMNS.fullmatch(line)):
        return None
    tokens = match[2].split()
    data = _little_endian(tokens) or _little_endian(tokens, 8)
    # Seven digits are od's octal, or plain hexdump's hex; later offsets settle it.
    radixes = (8, 16, 10) if len(match[1]) == 7 else (16, 10, 8)
    return DumpRow(match[1], data, radixes) if data else None


def _has_offset_column(head: list[tuple[int, str]]) -> bool:
    rows = [(line.split(), row) for _, line in head if (row := _column_row(line))]
    if not rows:
        return False
    if len(rows[0][0][0]) != len(rows[0][0][1]):
        return True
    # Offsets as wide as the words: they must then count up, row by row.
    return len(rows) > 1 and all(
        int(second.offset, 16) - int(first.offset, 16) == len(first.data)
        for (_, first), (_, second) in pairwise(rows[:3])
    )


class _OffsetDump:
    """Rows checked against their offsets, so that a lost line is noticed and `*` is expanded."""

    def __init__(self) -> None:
        self._data = bytearray()
        self._repeats: list[tuple[int, bytes, dict[int, int]]] = []
        self._radixes: list[int] = []
        self._last: DumpRow | None = None
        self._starred = False
        self._overshoot = 0

    def star(self) -> None:
        self._starred = self._last is not None

    def add(self, number: int, row: DumpRow) -> None:
        last = self._last
        if last is None:
            self._radixes = list(row.radixes)
        else:
            gaps = {
                radix: int(row.offset, radix) - int(last.offset, radix) - len(last.data)
                for radix in self._radixes
                if int(max(row.offset + last.offset), 16) < radix
            }
            self._radixes = [radix for radix, gap in gaps.items() if self._fits(gap, last, row)]
            if not self._radixes:
                raise bad_line(
                    number,
                    f"offset {row.offset} does not follow {last.offset}: a line is lost, repeated "
                    "or cut",
                )
            if self._starred:
                self._repeats.append((len(self._data), last.data, gaps))
            elif not row.data:  # od pads its last word
                self._overshoot = -gaps[self._radixes[0]]
        self._data += row.data
        check_size(len(self._data))
        self._last, self._starred = row, False

    def _fits(self, gap: int, last: DumpRow, row: DumpRow) -> bool:
        if self._starred:
            return gap >= 0 and bool(last.data) and gap % len(last.data) == 0
        return gap == 0 or (not row.data and -min(8, len(last.data)) < gap < 0)

    def finish(self, number: int) -> bytes:
        if self._starred:
            raise bad_line(number, "cut off after '*': the offset that ends the repeat is missing")
        check_size(len(self._data) + sum(gaps[self._radixes[0]] for *_, gaps in self._repeats))
        parts, done = [], 0
        for position, data, gaps in self._repeats:
            parts += [
                bytes(self._data[done:position]),
                data * (gaps[self._radixes[0]] // len(data)),
            ]
            done = position
        return b"".join([*parts, self._data[done : len(self._data) - self._overshoot]])


def read_rows(
    lines: Iterable[tuple[int, str | DumpRow]], parse_row: Callable[[str], DumpRow | None]
) -> bytes:
    dump, number, started = _OffsetDump(), 0, False
    for number, line in lines:
        if isinstance(line, DumpRow):
            dump.add(number, line)
        elif row := parse_row(line):
            dump.add(number, row)
            started = True
        elif line == "*":
            dump.star()
        elif started and parse_row is _column_row and _OFFSET_ALONE.fullmatch(line):
            dump.add(number, DumpRow(line, b"", ()))
        elif "cannot access memory" not in line and (mostly_hex(line) or _ROW_START.match(line)):
            raise bad_line(number, f"cannot read this row of the dump: {quote(line)}")
    return dump.finish(number)


def is_row(line: str) -> bool:
    return bool(_gdb_row(line) or _xxd_row(line) or _column_row(line))


def row_parser(head: list[tuple[int, str]]) -> Callable[[str], DumpRow | None] | None:
    """The reader for the rows of a dump that starts with these lines, if it has offsets."""
    if any(_gdb_row(line) for _, line in head):
        return _gdb_row
    if any(_xxd_row(line) for _, line in head):
        return partial(_xxd_row, swapped=any(_is_swapped(line) for _, line in head))
    return _column_row if _has_offset_column(head) else None
