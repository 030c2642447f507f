"""Acts on the marks that Ascend C's macros leave in preprocessed text."""

import re

from ccutool.source.build.kernel_types import with_cores_declared
from ccutool.source.build.marks import END_OF_OUR_HEADERS, lines_only, words

_TILING_TYPE = re.compile(rb"__ccutool_tiling_type\s*\((?P<type>[^()]*)\)")
_DEFAULT_TILING = b"__ccutool_default_tiling"
_AMBIGUOUS = re.compile(r"reference to '([A-Z]\w*)' is ambiguous")


def _with_tiling_types(text: bytes) -> bytes:
    """Give each default tiling the type that was registered last before it, or else the first."""
    marks = list(_TILING_TYPE.finditer(text))

    def type_at(use: re.Match[bytes]) -> bytes:
        earlier = [mark for mark in marks if mark.start() < use.start()]
        return words((earlier[-1] if earlier else marks[0])["type"]) if marks else use[0]

    return _TILING_TYPE.sub(lines_only, re.sub(_DEFAULT_TILING, type_at, text))


def without_marks(text: bytes) -> bytes:
    """Return preprocessed Ascend C as plain C++, on the same lines.

    >>> without_marks(b"__ccutool_default_tiling t; __ccutool_tiling_type(Shape);")
    b'Shape t; ;'
    """
    return with_cores_declared(_with_tiling_types(text))


def without_clashing_names(text: bytes, errors: str) -> bytes:
    """Hide each name of the API that the compiler's errors show the file to define for itself.

    A kernel with `using namespace AscendC` may call a class of its own `Axpy`, say.
    """
    ours, end, rest = text.partition(END_OF_OUR_HEADERS)
    for name in set(_AMBIGUOUS.findall(errors)):
        ours = re.sub(rb"\b%s\b" % name.encode(), rb"\g<0>_hidden", ours)
    return ours + end + rest
