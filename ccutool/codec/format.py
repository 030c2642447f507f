"""What a format has to supply, and what its readers share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ccutool.codec.items import Item
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Finding, Place, Record
from ccutool.files.source import Source
from ccutool.formats.dumps.window import SharedExperts


class NothingFound(CcuToolError):
    """The input could be read, but holds nothing that ccutool knows."""


class Reading(NamedTuple):
    """How to read an input, where its content does not say."""

    kind: str | None = None
    offset: int = 0
    ranks: int | None = None
    start: int | None = None  # the id of the first of some bare instructions
    shared: SharedExperts = SharedExperts()


class Building(NamedTuple):
    """How to turn records into bytes."""

    raw: bool  # keep `valid` and `xor` as given
    warnings: list[Finding]


@dataclass(frozen=True)
class Format:
    """A binary format: how to detect, read, check and build it."""

    name: str  # its name for `--as`, and the `kind` of its records
    read: Callable[[Source, Reading], Iterator[Item]]
    check: Callable[[Any], list[Finding]]  # takes one value that `read` found
    keys: Sequence[str]  # those that a record may have
    build: Callable[[Record, Building], bytes]
    # Whether an input that starts with these bytes is one. Without it, the format needs `--as`.
    sniff: Callable[[bytes], bool] | None = None


def cut_off(offset: int, left: int, what: str, size: int) -> CcuToolError:
    cause = f"cut off: {what} takes {size:,} bytes, and {left:,} are left"
    return CcuToolError(cause, f"offset {offset}")


def fixed_records(source: Source, size: int, what: str) -> Iterator[tuple[Place, bytes]]:
    while data := source.take(size):
        offset = source.position - len(data)
        if len(data) < size:
            raise cut_off(offset, len(data), what, size)
        yield Place(source.name, offset), data
