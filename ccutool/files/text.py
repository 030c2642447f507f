"""Reads text in any UTF encoding, and recognises the shell prompts pasted with it."""

import codecs
import io
import re
from collections.abc import Iterator

from ccutool.core import limits
from ccutool.core.errors import CcuToolError
from ccutool.files.source import BLOCK, Source, chunk_source

_PRINTABLE = bytes(range(32, 127)) + b"\t\n\r\x0c\x1b"
_HIGH = bytes(range(128, 256))
_LOG_PREFIX = re.compile(rb"^\[(?:ERROR|INFO|WARNING|DEBUG|EVENT)\] ?\w{1,40}\(\d", re.M)
PROMPT = (
    r"[^\S\n]*(?:```|~~~|\(gdb\)|>>> |[$%>] |[$%>]$|PS [^>\n]{1,200}>|[A-Z]:\\[^>\n]{0,200}>"
    r"|(?:\([\w.-]{1,60}\) ?)?\[?[\w.-]{1,60}@[\w.-]{1,80}"
    r"(?::[~/][^$#%\n]{0,200}|[: ][^\s$#%]{0,200} ?|\] ?)?[$#%])"
)
_PROMPT = re.compile(PROMPT, re.I)


def encoding_of(head: bytes) -> str:
    """The UTF form of a text that starts with these bytes."""
    import json

    # A wide text has a NUL beside each line feed; one that has not merely starts with a NUL.
    return (
        "utf-8"
        if b"\0" in head[:2] and re.search(rb"[^\0]\n[^\0]", head)
        else json.detect_encoding(head)
    )


def looks_like_text(head: bytes) -> bool:
    """Whether these first bytes are text, allowing for stray bytes in it."""
    if _LOG_PREFIX.search(head, 0, 4096):
        return True
    if (encoding := encoding_of(head)) != "utf-8":
        head = head.decode(encoding, "replace").encode()
    unprintable = head.translate(None, _PRINTABLE)
    controls = len(unprintable.translate(None, _HIGH))
    if controls == 0:
        return len(unprintable) <= 0.5 * len(head) or b"\n" in head
    return controls <= 0.06 * len(head) and len(unprintable) <= 0.3 * len(head)


def starts_with_hole(source: Source) -> bool:
    """True if the input starts with NULs, as a log truncated while open (`copytruncate`) does."""
    return source.peek(4) == bytes(4)


def before_a_hole(head: bytes) -> bytes:
    """Return the log lines before a run of NULs, or all of `head` if it has no such run.

    A second writer that truncates a log leaves such a run.
    """
    lines, hole, _ = head.partition(b"\n" + bytes(64))
    return lines if hole and b"\0" not in lines and lines.count(b"\n") >= 8 else head


def as_utf8(source: Source) -> Source:
    """The same text in UTF-8, without a byte-order mark or a hole before it."""
    if starts_with_hole(source):
        source.skip(source.peek_past_zeros(BLOCK)[0])
    encoding = encoding_of(source.peek(4096))
    if encoding == "utf-8-sig":
        source.skip(len(codecs.BOM_UTF8))
    elif encoding != "utf-8":
        decoded = codecs.iterdecode(source.chunks(), encoding, "replace")
        return chunk_source(source.name, (text.encode() for text in decoded))
    return source


def is_prompt(line: str) -> bool:
    """True if the line starts with a shell or debugger prompt, or a Markdown code fence."""
    return _PROMPT.match(line) is not None


def too_long(line_number: int, longest: int = limits.LINE_BYTES) -> CcuToolError:
    limit = longest // limits.MIB
    return CcuToolError(f"longer than the limit of {limit} MiB a line", f"line {line_number}")


def read_text_lines(source: Source, longest: int = limits.LINE_BYTES) -> Iterator[str]:
    """Each line, less its LF, CRLF or CR. Bytes that are not UTF-8 are kept, as surrogates."""
    text = io.TextIOWrapper(io.BufferedReader(as_utf8(source)), "utf-8", "surrogateescape")
    for number, ended in enumerate(iter(lambda: text.readline(longest + 1), ""), 1):
        line = ended.removesuffix("\n")
        if len(line) > longest:
            raise too_long(number, longest)
        yield line
