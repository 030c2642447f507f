"""Small steps on preprocessed text, in which our macros have left marks."""

import re

END_OF_OUR_HEADERS = b"struct EndOfAscendC;"
_LINE_MARK = re.compile(rb"(?m)^#.*$")


def lines_only(match: re.Match[bytes]) -> bytes:
    """Return what must stay of a mark, so that later lines keep their numbers."""
    return b"\n".join(line if line.startswith(b"#") else b"" for line in match[0].split(b"\n"))


def words(text: bytes) -> bytes:
    """Return a mark's argument on one line."""
    return b" ".join(_LINE_MARK.sub(b"", text).split())
