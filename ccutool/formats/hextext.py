"""Bytes written as text: plain hex, C arrays, xxd, hexdump, od and gdb's `x/`."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice, pairwise
from typing import NamedTuple

from ccutool import limits
from ccutool.errors import CcuToolError
from ccutool.files.text import is_prompt
from ccutool.formats.message import MASK, READ
from ccutool.words import quote

Lines = Iterable[tuple[int, str]]

_H = "[0-9a-f]"
_GDB = re.compile(rf"(?:=> )?0x({_H}{{1,16}})(?: <.{{0,400}}>)?:((?:\s+0x{_H}+)+)")
_XXD = re.compile(rf"(?:0x)?({_H}{{4,16}}):\s+({_H}{{2}}.*)")
_BYTES = re.compile(f"(?:{_H}{_H})+")
_COLUMNS = re.compile(rf"({_H}{{6,16}})((?:\s+{_H}{{2,22}})++)(\s+[|>].*)?")
_OFFSET_ALONE = re.compile(rf"{_H}{{6,16}}")
_ROW_START = re.compile(rf"(?:0x)?{_H}{{6,16}}(?::|\s+{_H}{{2}})")
_PLAIN = re.compile(rf"(?:(?:0x{_H}++u?l{{0,2}}|{_H}++)[\s,:;-]*+)++")
_PLAIN_TOKEN = re.compile(rf"(0x)?({_H}+)")
_C_TYPE = re.compile(r"int(8|16|32|64)(?:_t)?\b|\b[us](8|16|32|64)\b|\b(char)\b")
_C_COMMENT = re.compile(r"/\*.*?(?:\*/|$)|//.*")
_MASKS = tuple(mask.to_bytes(4, "little") for mask in (MASK, READ))
_PRINTED = bytes(byte if 32 <= byte < 127 else 46 for byte in range(256))
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_LOOKAHEAD, _TITLE_LINES = 200, 20


class _Row(NamedTuple):
    offset: str
    data: bytes
    radixes: tuple[int, ...]  # what the offset may be written in, likeliest first


def _at(line: int, cause: str) -> CcuToolError:
    return CcuToolError(cause, f"line {line}")


def _little_endian(tokens: list[str], radix: int = 16) -> bytes | None:
    """Equally wide numbers as the memory they were read from."""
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


def _gdb_row(line: str) -> _Row | None:
    match = _GDB.fullmatch(line)
    data = match and _little_endian([token[2:] for token in match[2].split()])
    return _Row(match[1], data, (16,)) if match and data else None


def _xxd_parts(line: str) -> tuple[str, list[str], str] | None:
    """The offset, the groups of digits, and the text column."""
    if not (match := _XXD.fullmatch(line)):
        return None
    groups, gap, printed = match[2].partition("  ")
    # Pasting may squeeze the gap before the text column, and a dump may have no such column.
    tokens = groups.split() if gap else _squeezed_groups(groups.split())
    return (match[1], tokens, printed.strip()) if all(map(_BYTES.fullmatch, tokens)) else None


def _xxd_row(line: str, swapped: bool = False) -> _Row | None:
    if not (parts := _xxd_parts(line)):
        return None
    data = b"".join(bytes.fromhex(token)[:: -1 if swapped else 1] for token in parts[1])
    return _Row(parts[0], data, (16, 10))


def _is_swapped(line: str) -> bool:
    """`xxd -e` reverses each group, which only the text column gives away."""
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


def _column_row(line: str) -> _Row | None:
    """hexdump and od: an offset, then bytes or little-endian words."""
    if not (match := _COLUMNS.fullmatch(line)):
        return None
    tokens = match[2].split()
    data = _little_endian(tokens) or _little_endian(tokens, 8)
    # Seven digits are od's octal, or plain hexdump's hex; later offsets settle it.
    radixes = (8, 16, 10) if len(match[1]) == 7 else (16, 10, 8)
    return _Row(match[1], data, radixes) if data else None


def _mostly_hex(line: str) -> bool:
    """A line of data that is damaged, as opposed to a title."""
    body = re.sub(r"0x|[\s,:]", "", line.partition("|")[0])
    return len(body) >= 12 and len(re.findall(_H, body)) >= 0.85 * len(body) and "0" in body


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
        self._last: _Row | None = None
        self._starred = False
        self._overshoot = 0

    def star(self) -> None:
        self._starred = self._last is not None

    def add(self, number: int, row: _Row) -> None:
        last = self._last
        if last is None:
            self._radixes = list(row.radixes)
        else:
            gaps = {
                radix: int(row.offset, radix) - int(last.offset, radix) - len(last.data)
                for radix in self._radixes
                if all(int(digit, 16) < radix for digit in row.offset + last.offset)
            }
            self._radixes = [radix for radix, gap in gaps.items() if self._fits(gap, last, row)]
            if not self._radixes:
                raise _at(
                    number,
                    f"offset {row.offset} does not follow {last.offset}: a line is lost, repeated "
                    "or cut",
                )
            if self._starred:
                self._repeats.append((len(self._data), last.data, gaps))
            elif not row.data:  # od pads its last word
                self._overshoot = -gaps[self._radixes[0]]
        self._data += row.data
        _check_size(len(self._data))
        self._last, self._starred = row, False

    def _fits(self, gap: int, last: _Row, row: _Row) -> bool:
        if self._starred:
            return gap >= 0 and bool(last.data) and gap % len(last.data) == 0
        return gap == 0 or (not row.data and -min(8, len(last.data)) < gap < 0)

    def finish(self, number: int) -> bytes:
        if self._starred:
            raise _at(number, "cut off after '*': the offset that ends the repeat is missing")
        _check_size(len(self._data) + sum(gaps[self._radixes[0]] for *_, gaps in self._repeats))
        parts, done = [], 0
        for position, data, gaps in self._repeats:
            parts += [
                bytes(self._data[done:position]),
                data * (gaps[self._radixes[0]] // len(data)),
            ]
            done = position
        return b"".join([*parts, self._data[done : len(self._data) - self._overshoot]])


def _check_size(size: int) -> None:
    if size > limits.HEX_BYTES:
        limit = limits.HEX_BYTES // limits.MIB
        raise CcuToolError(f"hex text may stand for {limit} MiB at most; give the binary file")


def _read_rows(lines: Lines, parse_row: Callable[[str], _Row | None]) -> bytes:
    dump, number, started = _OffsetDump(), 0, False
    for number, line in lines:
        if row := parse_row(line):
            dump.add(number, row)
            started = True
        elif line == "*":
            dump.star()
        elif started and parse_row is _column_row and _OFFSET_ALONE.fullmatch(line):
            dump.add(number, _Row(line, b"", ()))
        elif "cannot access memory" not in line and (_mostly_hex(line) or _ROW_START.match(line)):
            raise _at(number, f"cannot read this row of the dump: {quote(line)}")
    return dump.finish(number)


def _read_c_array(lines: Lines) -> bytes:
    text = "\n".join(_C_COMMENT.sub(" ", line) for _, line in _limited(lines))
    declaration, _, rest = text.partition("{")
    body, closed, after = rest.partition("}")
    if not closed:
        raise CcuToolError("cut off: the C array has no closing brace")
    if "{" in after or "{" in body:
        raise CcuToolError("holds several or nested C arrays; give one flat array")
    tokens = [token.rstrip("ul") for token in body.replace(",", " ").split()]
    declared = _C_TYPE.search(declaration.rpartition(";")[2])
    if declared:
        size = int(declared[1] or declared[2] or 8) // 8
    else:
        digits = max((len(token) - 2 for token in tokens if token.startswith("0x")), default=2)
        size = next(size for size in (1, 2, 4, 8) if 2 * size >= min(digits, 16))
    data = bytearray()
    for token in tokens:
        try:
            data += int(token, 0).to_bytes(size, "little")
        except (ValueError, OverflowError):
            raise CcuToolError(f"{quote(token)} is not a {size}-byte number") from None
    return bytes(data)


def _limited(lines: Lines) -> Lines:
    size = 0
    for number, line in lines:
        size += len(line)
        _check_size(size // 6)
        yield number, line


def _read_plain(lines: Lines) -> bytes:
    in_order, swapped, odd = bytearray(), bytearray(), ""
    after: tuple[int, str] | None = None
    for number, text in lines:
        line = text.strip("\"'").replace("\\x", " ").removeprefix("b'").strip()
        if not _PLAIN.fullmatch(line) or (not in_order and _DATE.match(line)):
            if _mostly_hex(line) and not _DATE.search(line):
                raise _at(number, f"not hex: {quote(text)}")
            after = after or ((number, text) if in_order and line[:1] != "#" else None)
            continue
        if after:
            raise _at(after[0], f"not hex: {quote(after[1])}")
        tokens = _PLAIN_TOKEN.findall(line)
        for prefix, digits in tokens:
            if prefix and len(digits) <= 16:
                size = next(size for size in (1, 2, 4, 8) if 2 * size >= len(digits))
                data = reverse = int(digits, 16).to_bytes(size, "little")
            else:
                # A terminal may fold one long run of digits in the middle of a byte.
                digits, odd = odd + digits, ""
                if len(digits) % 2 and len(tokens) > 1:
                    raise _at(number, f"{quote(digits)} has an odd number of hex digits")
                if len(digits) % 2:
                    digits, odd = digits[:-1], digits[-1]
                data = bytes.fromhex(digits)
                reverse = data[::-1] if len(data) in (2, 4, 8) else data
            in_order += data
            swapped += reverse
        _check_size(len(in_order))
    if odd:
        raise CcuToolError("cut off: an odd number of hex digits")
    # Bare groups are bytes in order, unless only `od -An` words would put a mask in them.
    has_mask = [any(mask in data for mask in _MASKS) for data in (in_order, swapped)]
    return bytes(swapped if has_mask == [False, True] else in_order)


def _content(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines, 1):
        if (stripped := line.strip().lower()) and not (is_prompt(line) and "{" not in line):
            yield number, stripped


def looks_like_hex(lines: Iterable[str]) -> bool:
    """Whether the first lines of a text are mostly a hex dump of some kind."""
    head = [line for _, line in islice(_content(lines), _LOOKAHEAD)]
    rows = [line for line in head if _is_row(line)]
    if any(map(_opens_c_array, head[:_TITLE_LINES])) and any(
        "0x" in line or "int" in line or "char" in line for line in head[:_TITLE_LINES]
    ):
        return bool(rows)
    return bool(rows) and 5 * sum(map(len, rows)) >= 2 * sum(map(len, head))


def _is_row(line: str) -> bool:
    if _gdb_row(line) or _xxd_row(line) or _column_row(line) or _PLAIN.fullmatch(line):
        return True
    digits = line.replace("\\x", "").rpartition("{")[2]
    return _mostly_hex(digits) and not _DATE.search(line)


def _opens_c_array(line: str) -> bool:
    return bool(re.search(r"(?:\]\s*=?|=|^)\s*\{\s*(?:0x|\d|/[/*])|\]\s*=\s*\{?$", line[:400]))


def parse_hex(lines: Iterable[str]) -> bytes:
    """The bytes that a hex dump stands for. Titles and prompts around it are passed over."""
    content = _content(lines)
    head = list(islice(content, _LOOKAHEAD))
    every = chain(head, content)
    if any(_gdb_row(line) for _, line in head):
        data = _read_rows(every, _gdb_row)
    elif any(_xxd_row(line) for _, line in head):
        data = _read_rows(
            every, partial(_xxd_row, swapped=any(_is_swapped(line) for _, line in head))
        )
    elif _has_offset_column(head):
        data = _read_rows(every, _column_row)
    elif any(_opens_c_array(line) or line == "{" for _, line in head):
        data = _read_c_array(every)
    else:
        data = _read_plain(every)
    if not data:
        raise CcuToolError("holds no hex bytes")
    return data
