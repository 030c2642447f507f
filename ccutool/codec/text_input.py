"""Tells text from bytes, and a hex dump from a log."""

import re

from ccutool.core import limits
from ccutool.core.cleaning import ESCAPES
from ccutool.core.errors import CcuToolError
from ccutool.files import text
from ccutool.files.source import Source, chunk_source
from ccutool.formats.dumps.exception import resembles_exception_dump
from ccutool.logs.line import looks_like_log

_TEXT_HEAD = 32 * 1024
_CANN_LOG = re.compile(rb"\[[A-Z]{4,7}\] ?\w+\(\d+,")
_LOGGED_LISTING = re.compile(r"ccuinstrinfo|microcode\[", re.I)
_BARE_LOG = re.compile(
    r"msgarea|sendmsg\[|msg\[version|cculaunchtask|task-ccu|xnmsg|msgext\[", re.I
)


def text_kind(source: Source) -> str | None:
    """`hex` or `log` for text, where any text but a hex dump counts as a log; None for bytes."""
    if _CANN_LOG.match(source.peek(64)):
        return "log"
    head = source.peek(_TEXT_HEAD)
    if resembles_exception_dump(head):  # its header may be mostly log lines
        return None
    if text.starts_with_hole(source):
        _, after = source.peek_past_zeros(_TEXT_HEAD)
        return (
            "log" if b"\n" in after and b"\0" not in after and text.looks_like_text(after) else None
        )
    head = text.before_a_hole(head)
    if not text.looks_like_text(head):
        return None
    sample = head.decode(text.encoding_of(head), "replace")
    if looks_like_log(sample) or _BARE_LOG.search(sample):
        return "log"
    from ccutool.formats.hextext.reader import looks_like_hex

    return "hex" if looks_like_hex(sample.splitlines()) else "log"


def refuse_scenario(source: Source) -> None:
    from ccutool.formats.ccu.listing import looks_like_scenario

    head = source.peek(_TEXT_HEAD)
    sample = head.decode(text.encoding_of(head), "replace")
    if looks_like_scenario(sample) and not looks_like_log(sample):
        raise CcuToolError(
            "this is a scenario: run it with `ccutool simulate`, which checks it too"
        )


def is_listing(source: Source, said_so: bool) -> bool:
    """Whether a text is one instruction a line, rather than a log or a hex dump."""
    head = source.peek(_TEXT_HEAD)
    sample = head.decode(text.encoding_of(head), "replace")
    if looks_like_log(sample) or _LOGGED_LISTING.search(sample):
        return False
    from ccutool.formats.ccu.listing import looks_like_listing

    return looks_like_listing(ESCAPES.sub("", sample)) or (said_so and text_kind(source) != "hex")


def may_hold_queue(source: Source) -> bool:
    """Whether hex text is long enough to stand for an area, or folds repeats to do so."""
    head = source.peek(_TEXT_HEAD)
    return len(head) == _TEXT_HEAD or b"*" in head


def from_hex(source: Source) -> Source:
    """The bytes that a hex text stands for."""
    from ccutool.formats.hextext.reader import parse_hex

    longest = 2 * limits.HEX_BYTES  # one unbroken line of digits may hold a whole workspace
    lines = text.read_text_lines(source, longest)
    return chunk_source(source.name, [parse_hex(lines)])
