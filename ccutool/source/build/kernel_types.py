"""Reads which cores each kernel declares, and makes the kernel say so when a launch asks."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ccutool.source.build.chevrons import LITERAL
from ccutool.source.build.marks import END_OF_OUR_HEADERS, lines_only, words

_KERNEL = re.compile(rb"\b__ccutool_kernel\b")
# __mix__ and its like, which stand in a head; and KERNEL_TASK_TYPE, a statement.
_IN_HEAD = re.compile(rb"__ccutool_cores\s*\((?P<cores>[^()]*)\)")
_IN_BODY = re.compile(
    rb"__ccutool_type\s*\((?P<cores>[^,;]*?)(?:,(?P<condition>[^;]*))?\)(?=[^();]*;)"
)
_TOKEN = re.compile(LITERAL + rb"|(?m:^#.*?$)|[(){};]", re.S)
_MATMUL_TYPE = re.compile(rb"\bMatmulType\s*<")
_VECTORS_ONLY = re.compile(rb"0 ?,.*|.*\bKERNEL_TYPE_(?:AIV_ONLY|MIX_AIV_1_0)\b.*")


class CoresDeclared(NamedTuple):
    """The arguments of a BlockCores. It holds only under its condition, if it has one."""

    cores: bytes
    condition: bytes = b""


class KernelBody(NamedTuple):
    """Where a kernel's statements begin, and its declarations. The last has no condition."""

    body: int
    declarations: Sequence[CoresDeclared]


def _start_of_body(text: bytes, at: int) -> int | None:
    """Return where a function's statements begin, or None if this is only its declaration."""
    depth = 0
    for token in _TOKEN.finditer(text, at):
        depth += (token[0] == b"(") - (token[0] == b")")
        if depth == 0 and token[0] in (b"{", b";"):
            return token.end() if token[0] == b"{" else None
    return None


def _end_of_body(text: bytes, body: int) -> int:
    depth = 1
    for token in _TOKEN.finditer(text, body):
        depth += (token[0] == b"{") - (token[0] == b"}")
        if depth == 0:
            return token.start()
    return len(text)


def _declared(mark: re.Match[bytes]) -> CoresDeclared:
    return CoresDeclared(words(mark["cores"]), words(mark.groupdict().get("condition") or b""))


def _kernels(text: bytes) -> Iterator[KernelBody]:
    starts = filter(None, (_start_of_body(text, mark.end()) for mark in _KERNEL.finditer(text)))
    bodies = [range(start, _end_of_body(text, start)) for start in dict.fromkeys(starts)]
    heads = {_start_of_body(text, mark.end()): mark for mark in _IN_HEAD.finditer(text)}
    statements = list(_IN_BODY.finditer(text))
    in_helpers = [mark for mark in statements if not any(mark.start() in body for body in bodies)]
    names_matmul = _MATMUL_TYPE.search(text.rpartition(END_OF_OUR_HEADERS)[2])
    undeclared = CoresDeclared(b"1, 2" if names_matmul else b"0, 1")
    for body in bodies:
        marks = [heads[body.start]] if body.start in heads else []
        marks += (mark for mark in statements if mark.start() in body)
        found = list(map(_declared, marks or in_helpers))
        default = next((each for each in found if not each.condition), undeclared)
        yield KernelBody(body.start, [*(each for each in found if each.condition), default])


def has_cube_cores(text: bytes) -> bool:
    """Return whether any kernel of a preprocessed file may have cube cores."""
    declared = (each for kernel in _kernels(text) for each in kernel.declarations)
    return not all(_VECTORS_ONLY.fullmatch(each.cores) for each in declared)


def with_cores_declared(text: bytes) -> bytes:
    """Return a preprocessed file in which each kernel begins by saying which cores it has.

    >>> with_cores_declared(b"__ccutool_kernel void k() { __ccutool_type(T); }")
    b' void k() {if (::ccutool::cores::answers_launch(::ccutool::cores::BlockCores(T))) return; ; }'
    """
    for body, declarations in reversed(list(_kernels(text))):
        choice = b" : ".join(
            (b"%s ? " % condition if condition else b"")
            + b"::ccutool::cores::BlockCores(%s)" % cores
            for cores, condition in declarations
        )
        text = (
            text[:body]
            + b"if (::ccutool::cores::answers_launch(%s)) return;" % choice
            + text[body:]
        )
    for mark in (_KERNEL, _IN_HEAD, _IN_BODY):
        text = mark.sub(lines_only, text)
    return text
