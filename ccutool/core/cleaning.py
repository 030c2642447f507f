"""Removes what terminals and editors add to text: colour codes, control characters, odd spaces."""

import re

_ESCAPE = r"\x1b\[[0-?]{0,40}[ -/]?[@-~]|\x1b\][^\x07\x1b\n]{0,200}(?:\x07|\x1b\\)|\x1b[()][A-Z0-9]"
ESCAPES = re.compile(_ESCAPE)
# With the spellings that `cat -v` and JSON logs leave of the colour ones.
_ANY_ESCAPE = re.compile(_ESCAPE + r"|(?:\^\[|\\x1b|\\033|\\u001b)\[[0-9;]{0,40}[mK]")
_STRAYS = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u200b-\u200f\u2060\ufeff\ufffd\udc80-\udcff]+"
)
_ODD_SPACE = re.compile(r"[\xa0\u2000-\u200a\u202f\u3000]")


def _keep_inside_number(match: re.Match[str]) -> str:
    start, end = match.span()
    around = match.string[max(start - 1, 0) : start] + match.string[end : end + 1]
    return "\ufffd" if len(around) == 2 and around.isdigit() else ""


def clean(text: str) -> str:
    """Text without colour codes and stray characters.

    A stray inside a number may have replaced a digit, so it stays, and spoils that number.
    """
    if text.isascii() and text.isprintable() and "^[" not in text and "\\" not in text:
        return text
    return _STRAYS.sub(_keep_inside_number, _ODD_SPACE.sub(" ", _ANY_ESCAPE.sub("", text)))
