"""Saves each item of an exception dump as a file of its own."""

import io
import math
import os
import re
from collections.abc import Iterator

from ccutool.codec.items import Found, Item
from ccutool.codec.kinds.dumps import each_item
from ccutool.core.errors import CcuToolError
from ccutool.files.output import Outputs
from ccutool.files.packing import open_source
from ccutool.files.source import Progress, Source
from ccutool.formats.dumps.exception import DumpItem

# numpy saves the types that it lacks, such as bfloat16, as plain bytes of their size.
_NUMPY_TYPES = (
    {f"{kind}{bits}": f"<{kind}{bits // 8}" for kind in "iu" for bits in (8, 16, 32, 64)}
    | {f"f{bits}": f"<f{bits // 8}" for bits in (16, 32, 64)}
    | {"bool": "|b1", "complex64": "<c8", "complex128": "<c16", "bf16": "|V2"}
    | dict.fromkeys(("hifloat8", "f8_e5m2", "f8_e4m3fn", "f8_e8m0"), "|V1")
)
_MOST_DIMENSIONS = 32


def _npy_header(item: DumpItem) -> bytes | None:
    """None unless the type and the shape are known, and account for every byte."""
    descr, shape = _NUMPY_TYPES.get(str(item.dtype)), item.shape or []
    if (
        descr is None
        or len(shape) > _MOST_DIMENSIONS
        or math.prod(shape) * int(descr[2:]) != item.size
    ):
        return None
    from numpy.lib.format import write_array_header_1_0

    stream = io.BytesIO()
    write_array_header_1_0(stream, {"descr": descr, "fortran_order": False, "shape": tuple(shape)})
    return stream.getvalue()


def _chunks(source: Source, item: DumpItem, header: bytes) -> Iterator[bytes]:
    yield header
    yield from source.part(item.size).chunks()
    if source.position < item.offset + item.size:
        raise CcuToolError("it is cut off")


def extract(file: str, folder: str, progress: Progress | None = None) -> Iterator[Item]:
    """Names come from the dump's own name and each item's position, never from its content."""
    stem = re.sub(r"\.(?:gz|bz2|xz)$", "", os.path.basename(file)) if file != "-" else "stdin"
    saved: dict[int, str] = {}
    with open_source(file, progress) as source:

        def save(item: DumpItem) -> None:
            header = _npy_header(item)
            path = saved[id(item)] = os.path.join(
                folder, f"{stem}.{item.section}.{item.index}.{'npy' if header else 'bin'}"
            )
            if os.path.islink(path):
                raise CcuToolError(
                    "this is a link, which could lead out of the folder; remove it", path
                )
            with Outputs([file]) as outputs:
                outputs.write(path, _chunks(source, item, header or b""), make_folders=True)

        for found in each_item(source, save):
            if isinstance(found, Found):
                found.extra["saved_as"] = saved[id(found.value)]
            yield found
        if not saved:
            raise CcuToolError("there is nothing to extract: --extract is for exception dumps")
