"""Text and tables laid out by rich. Every string is taken as plain text, never as markup."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from types import TracebackType
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ccutool.cli import terminal

Cell = object  # shown with str(); a Text keeps its style

GOOD, BAD, DOUBT, QUIET = "bold green", "bold red", "yellow", "dim"

_LONG_WORD = re.compile(r"\S{20,}")
_MARGIN, _GAP = 12, 2
_MANY_ROWS = 200


@cache
def _console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def styled(value: object, style: str = "") -> Text:
    if isinstance(value, Text):
        return value
    text = terminal.safe("" if value is None else str(value))
    return Text(_LONG_WORD.sub(_break_path, text), style)


def _break_path(match: re.Match[str]) -> str:
    """A path too long for its line breaks at slashes, so that each name stays whole."""
    lines = [""]
    for part in re.findall("[^/]+/?|/", match[0]):
        if lines[-1] and len(lines[-1] + part) > _console().width - _MARGIN:
            lines.append("")
        lines[-1] += part
    return "\n".join(lines)


class Page:
    """Collects output, and writes it when the block ends."""

    def __init__(self, continues: bool = False) -> None:
        self._continues = continues  # output has gone before, so a first heading needs its gap
        self.width = _console().width
        self._parts: list[str] = []
        self._remarks: set[str] = set()

    def __enter__(self) -> "Page":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if kind is None:
            terminal.write("".join(self._parts))

    def _add(self, renderable: Any, indent: int = 0, hang: int = 0) -> None:
        with _console().capture() as capture:
            _console().print(renderable, width=max(self.width - indent - hang, 10))
        for number, line in enumerate(capture.get().splitlines()):
            self._parts.append((" " * (indent + hang * bool(number)) + line).rstrip() + "\n")

    def gap(self) -> None:
        if self._parts[-1] != "\n" if self._parts else self._continues:
            self._parts.append("\n")

    def line(self, *parts: Cell, indent: int = 0, hang: int = 0) -> None:
        self._add(Text.assemble(*map(styled, parts), overflow="fold"), indent, hang)

    def once(self, remark: str) -> None:
        """Add a remark, unless this page has it already or continues earlier output."""
        if not (self._continues or remark in self._remarks):
            self._remarks.add(remark)
            self.line(styled(remark, QUIET))

    def unbroken(self, text: str) -> None:
        """Add a line without wrapping it, so that an editor can follow a path in it."""
        self._parts.append(terminal.safe(text) + "\n")

    def heading(self, text: str, style: str = "bold") -> None:
        self.gap()
        self.line(styled(text, style))

    def _plain_table(self, headers: Sequence[str], rows: list[Sequence[Cell]], indent: int) -> bool:
        """Pads the columns without rich, which takes milliseconds a row. False if any must wrap."""
        columns = []
        for header, cells in zip(headers, zip(*rows, strict=True), strict=True):
            texts = ["" if cell is None else terminal.safe(str(cell)) for cell in cells]
            if any(texts):
                texts.insert(0, header.lstrip(">"))
                width, pad = (
                    max(map(len, texts)),
                    str.rjust if header.startswith(">") else str.ljust,
                )
                columns.append([pad(text, width) for text in texts])
        if indent + sum(len(column[0]) + _GAP for column in columns) - _GAP > self.width:
            return False
        self._parts += (
            (" " * indent + (" " * _GAP).join(row)).rstrip() + "\n"
            for row in zip(*columns, strict=True)
        )
        return True

    def table(
        self, headers: Sequence[str], rows: Iterable[Sequence[Cell]], indent: int = 0
    ) -> None:
        """Add a table, leaving out empty columns. A `>` before a header aligns it right."""
        rows = list(rows)
        if len(rows) >= _MANY_ROWS and self._plain_table(headers, rows, indent):
            return
        cells = [[styled(cell) for cell in row] for row in rows]
        used = [index for index in range(len(headers)) if any(row[index].plain for row in cells)]
        widths = {
            index: max(
                len(word)
                for text in (headers[index].lstrip(">"), *(row[index].plain for row in cells))
                for word in (*text.split(), "")
            )
            for index in used
        }
        for number, columns in enumerate(_split_columns(widths, self.width - indent)):
            table = Table(
                box=None,
                pad_edge=False,
                header_style="bold",
                show_header=any(header.lstrip(">") for header in headers),
            )
            roomy = sum(widths[index] + _GAP for index in columns) - _GAP <= self.width - indent
            for index in columns:
                table.add_column(
                    styled(headers[index].lstrip(">")),
                    justify="right" if headers[index].startswith(">") else "left",
                    overflow="fold",
                    min_width=widths[index] if roomy else None,
                )
            for row in cells:
                table.add_row(*(row[index] for index in columns))
            if number:
                self.gap()
            self._add(table, indent)


def _split_columns(widths: dict[int, int], room: int) -> list[list[int]]:
    """Split the columns into tables that fit `room`, each repeating the first column."""
    tables = [list(widths)[:1]]
    for index in list(widths)[1:]:
        if len(tables[-1]) > 1 and sum(widths[i] + _GAP for i in tables[-1]) + widths[index] > room:
            tables.append(tables[0][:1])
        tables[-1].append(index)
    return tables if widths else []
