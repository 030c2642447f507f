"""Tells the forms of hex text apart, and reads them."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import TypeVar

from ccutool.core.cleaning import clean
from ccutool.core.errors import CcuToolError
from ccutool.files.text import is_prompt
from ccutool.formats.hextext.bare import is_plain, opens_c_array, read_c_array, read_plain
from ccutool.formats.hextext.blocks import as_one_line, rows_at_once
from ccutool.formats.hextext.common import DATE, mostly_hex
from ccutool.formats.hextext.rows import is_row, read_rows, row_parser

_LOOKAHEAD, _TITLE_LINES = 200, 20


_BLOCK_LINES = 1024
_Whole = TypeVar("_Whole")


def _content(lines: Iterable[str], first: int = 1) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(map(clean, lines), first):
        if (stripped := line.strip().lower()) and not (is_prompt(line) and "{" not in line):
            yield number, stripped


def looks_like_hex(lines: Iterable[str]) -> bool:
    """Whether the first lines of a text are mostly a hex dump of some kind."""
    head = [line for _, line in islice(_content(lines), _LOOKAHEAD)]
    rows = [line for line in head if _is_hex_line(line)]
    if any(map(opens_c_array, head[:_TITLE_LINES])) and any(
        "0x" in line or "int" in line or "char" in line for line in head[:_TITLE_LINES]
    ):
        return bool(rows)
    return bool(rows) and 5 * sum(map(len, rows)) >= 2 * sum(map(len, head))


def _is_hex_line(line: str) -> bool:
    if is_row(line) or is_plain(line):
        return True
    digits = line.replace("\\x", "").rpartition("{")[2]
    return mostly_hex(digits) and not DATE.search(line)


def _in_blocks(
    lines: Iterator[str], number: int, at_once: Callable[[list[str]], _Whole | None]
) -> Iterator[tuple[int, str | _Whole]]:
    """Yield numbered lines, or whole blocks of them where `at_once` can convert them.

    A block's last line is always yielded as a line, since a `*` after it repeats that row.
    """
    while block := list(islice(lines, _BLOCK_LINES)):
        if len(block) == _BLOCK_LINES and (whole := at_once(block[:-1])):
            yield number, whole
            yield from _content(block[-1:], number + len(block) - 1)
        else:
            yield from _content(block, number)
        number += len(block)


def parse_hex(lines: Iterable[str]) -> bytes:
    """The bytes that a hex dump stands for. Titles and prompts around it are passed over."""
    rest = iter(lines)
    head = list(islice(_content(rest), _LOOKAHEAD))
    following = head[-1][0] + 1 if head else 1
    if parse_row := row_parser(head):
        blocks = _in_blocks(rest, following, partial(rows_at_once, parse_row=parse_row))
        data = read_rows(chain(head, blocks), parse_row)
    elif any(opens_c_array(line) or line == "{" for _, line in head):
        data = read_c_array(chain(head, _content(rest, following)))
    else:
        data = read_plain(chain(head, _in_blocks(rest, following, as_one_line)))
    if not data:
        raise CcuToolError("holds no hex bytes")
    return data
