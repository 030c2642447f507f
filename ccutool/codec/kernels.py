"""Whole kernels from any input that holds instructions."""

import re
from collections.abc import Iterator

from ccutool.codec.decode import decode, items_of
from ccutool.codec.format import Reading
from ccutool.codec.items import Found
from ccutool.codec.kinds.instructions import KernelEntry
from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError, located
from ccutool.core.findings import Finding, Record
from ccutool.core.wording import joined
from ccutool.files.documents import read_records
from ccutool.files.source import Input, Source
from ccutool.files.text import encoding_of
from ccutool.formats.ccu.kernel import CcuKernel

_JSON_START = re.compile(r'^[^\S\n]*(?:\[\s*)?\{\s*"', re.M)


def read_kernels(item: Input, start: int | None = None) -> list[CcuKernel]:
    items = decode(item, Reading("instr", start=start))
    entries = (each.value for each in items if isinstance(each, Found))
    return list(dict.fromkeys(entry.kernel for entry in entries if isinstance(entry, KernelEntry)))


def only_kernel(kernels: list[CcuKernel], start: int | None) -> CcuKernel:
    """The one kernel, or of several the one that begins at `start`."""
    if not kernels:
        raise CcuToolError("there are no instructions")
    chosen = [kernel for kernel in kernels if len(kernels) == 1 or start in (None, kernel.start)]
    if not chosen or any(kernel.code != chosen[0].code for kernel in chosen):
        starts = joined(str(kernel.start) for kernel in kernels)
        raise CcuToolError(
            f"it holds {len(kernels)} kernels, which begin at {starts}; choose one by its start, "
            f"or cut it out of what `ccutool decode` prints"
        )
    return chosen[0].placed(start)


def read_kernel(path: str, start: int | None = None) -> CcuKernel:
    with located(path):
        return only_kernel(read_kernels(path, start), start)


def instruction_records(source: Source) -> Iterator[tuple[str, Record]]:
    """Yield records for `encode`, with their places, from JSON or any listing of a kernel."""
    head = source.peek(4096)
    if _JSON_START.search(head.decode(encoding_of(head), "replace")):
        yield from read_records(source)
        return
    for item in items_of(source, Reading("instr")):
        if isinstance(item, Found):
            yield str(item.place), item.value.record()
        elif isinstance(item, Finding) and item.code == Code.INCOMPLETE_LISTING:
            raise CcuToolError(f"{item.message}, so every later id would be wrong")
