"""Acts on the marks that Ascend C's macros leave in preprocessed text."""

import re

from ccutool.source.build.chevrons import LITERAL

# A kernel's cores, and then its head, up to the brace or semicolon outside any parentheses.
_CORES = re.compile(rb"__ccutool_cores\s*\((?P<counts>[^()]*)\)")
_HEAD_TOKEN = re.compile(LITERAL + rb"|(?m:^#.*?$)|[(){;]", re.S)
_TILING_TYPE = re.compile(rb"__ccutool_tiling_type\s*\((?P<type>[^()]*)\)")
_DEFAULT_TILING = b"__ccutool_default_tiling"
_LINE_MARK = re.compile(rb"(?m)^#.*$")
_END_OF_OUR_HEADERS = b"struct EndOfAscendC;"
_AMBIGUOUS = re.compile(r"reference to '([A-Z]\w*)' is ambiguous")


def _lines_only(match: re.Match[bytes]) -> bytes:
    """Return what must stay of a mark, so that later lines keep their numbers."""
    return b"\n".join(line if line.startswith(b"#") else b"" for line in match[0].split(b"\n"))


def _words(text: bytes) -> bytes:
    return b" ".join(_LINE_MARK.sub(b"", text).split())


def _start_of_body(text: bytes, at: int) -> int | None:
    """Return where a function's statements begin, or None if this is only its declaration."""
    depth = 0
    for token in _HEAD_TOKEN.finditer(text, at):
        depth += (token[0] == b"(") - (token[0] == b")")
        if depth == 0 and token[0] in (b"{", b";"):
            return token.end() if token[0] == b"{" else None
    return None


def _with_cores_declared(text: bytes) -> bytes:
    for mark in reversed(list(_CORES.finditer(text))):
        if body := _start_of_body(text, mark.end()):
            call = b"::ccutool::cores::declare_cores(%s);" % _words(mark["counts"])
            text = text[:body] + call + text[body:]
    return _CORES.sub(_lines_only, text)


def _with_tiling_types(text: bytes) -> bytes:
    """Give each default tiling the type that was registered last before it, or else the first."""
    marks = list(_TILING_TYPE.finditer(text))

    def type_at(use: re.Match[bytes]) -> bytes:
        earlier = [mark for mark in marks if mark.start() < use.start()]
        return _words((earlier[-1] if earlier else marks[0])["type"]) if marks else use[0]

    return _TILING_TYPE.sub(_lines_only, re.sub(_DEFAULT_TILING, type_at, text))


def without_marks(text: bytes) -> bytes:
    """Return preprocessed Ascend C as plain C++, on the same lines.

    >>> without_marks(b"__ccutool_cores(0, 1) void k() { }")
    b' void k() {::ccutool::cores::declare_cores(0, 1); }'
    >>> without_marks(b"__ccutool_default_tiling t; __ccutool_tiling_type(Shape);")
    b'Shape t; ;'
    """
    return _with_cores_declared(_with_tiling_types(text))


def without_clashing_names(text: bytes, errors: str) -> bytes:
    """Hide each name of the API that the compiler's errors show the file to define for itself.

    A kernel with `using namespace AscendC` may call a class of its own `Axpy`, say.
    """
    ours, end, rest = text.partition(_END_OF_OUR_HEADERS)
    for name in set(_AMBIGUOUS.findall(errors)):
        ours = re.sub(rb"\b%s\b" % name.encode(), rb"\g<0>_hidden", ours)
    return ours + end + rest
