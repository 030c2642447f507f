"""What `decode`, `scan` and `verify` share: going through the inputs, past any that fail."""

from collections.abc import Callable, Iterable, Iterator
from typing import Annotated

import typer

from ccutool.cli import terminal
from ccutool.cli.options import completing, number_option, pairs
from ccutool.codec.items import Found, Item, MessageRun
from ccutool.codec.kinds.instructions import KernelEntry
from ccutool.codec.registry import KINDS
from ccutool.codec.verify import BULK
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Finding
from ccutool.formats.names import name_table

_MOST_NOTICES = 10


As = Annotated[
    str | None,
    typer.Option(
        "--as",
        metavar="FORMAT",
        help=f"Read as one of: {', '.join(KINDS)}.",
        autocompletion=completing(lambda: KINDS),
    ),
]


Start = Annotated[
    int | None, number_option("--start", "The id of the first of some bare CCU instructions.", "ID")
]


def for_each(files: list[str], handle: Callable[[str], None]) -> bool:
    """Whether every file could be read."""
    readable = True
    for file in files:
        try:
            handle(file)
        except CcuToolError as error:
            terminal.complain_and_go_on(error)
            readable = False
    return readable


def _warn_of_a_later_chip(item: Found | MessageRun) -> None:
    """Warn once for a kernel that may not be CCU v1's, since its operands would be wrong."""
    entry = item.value if isinstance(item, Found) else None
    if isinstance(entry, KernelEntry) and entry.is_first and entry.kernel.may_be_second_version:
        text = "These may be CCU v2 instructions, whose operands are shown wrongly as v1's"
        terminal.complain(f"{item.place}: {text}", "warning")


class Printer:
    """Shows decoded items, as JSON while they are read or as tables afterwards."""

    def __init__(self, as_json: bool, names: list[str] | None, limit: int) -> None:
        self.count = 0
        self._as_json = as_json
        self._names = name_table(pairs(names, "--name", "NAME=ADDRESS"))
        self._limit = limit or None

    def _without_notices(self, items: Iterable[Item]) -> Iterator[Found | MessageRun]:
        notices = 0
        for item in items:
            if not isinstance(item, Finding):
                self.count += 1
                _warn_of_a_later_chip(item)
                yield item
            elif (notices := notices + 1) <= _MOST_NOTICES:
                terminal.complain(f"{item.place}: {item.message}", "warning")
        if notices > _MOST_NOTICES:
            terminal.complain(
                f"{notices - _MOST_NOTICES} more; `ccutool verify` lists them", "warning"
            )

    def show(self, items: Iterable[Item]) -> None:
        if self._as_json:
            for item in self._without_notices(items):
                self._write_json(item)
            return
        from ccutool.cli.views.listing import Listing

        listing = Listing(self._limit, self._names, self.count > 0)
        try:
            for item in self._without_notices(items):
                listing.add(item)
        except CcuToolError:
            listing.show()  # what came before the damage
            raise
        listing.show()

    def _write_json(self, item: Found | MessageRun) -> None:
        if isinstance(item, MessageRun) and len(item) >= BULK and not self._names:
            from ccutool.codec.bulk_json import json_lines

            terminal.write_bytes(json_lines(item))
        else:
            each = item if isinstance(item, MessageRun) else [item]
            terminal.write_records(found.record(self._names) for found in each)
