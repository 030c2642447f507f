"""Rewrites the launch syntax `K<<<...>>>`, which no host compiler reads, as plain C++."""

import re

LITERAL = rb"""R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|'(?:\\.[^'\n]*|[^'\\\n])'"""
# A string, a character or an operator's name, all to be skipped; or a launch's <<<...>>>.
_CHEVRONS = re.compile(
    LITERAL + rb"|operator\s*<<|<<\s*<(?P<launch>[^;]*?)>\s*>\s*>(?=\s*\()",
    re.S,
)


def may_have_chevrons(text: bytes) -> bool:
    return bool(re.search(rb"<<\s*<", text))


def without_chevrons(text: bytes) -> bytes:
    """Return preprocessed C++ with each `<<<...>>>` rewritten as plain C++, on the same lines."""

    def plain(match: re.Match[bytes]) -> bytes:
        launch = match["launch"]
        return match[0] if launch is None else b" * ::ccutool::chevron(" + launch + b")"

    return _CHEVRONS.sub(plain, text) if may_have_chevrons(text) else text
