"""The text of a finding before formatting: a template and its values.

Values stay typed until the finding is worded. A list is of ranks and processes.
"""

import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from ccutool.core.catalog import read_toml
from ccutool.core.codes import Code
from ccutool.core.wording import shortened
from ccutool.logs.clock import STAMP
from ccutool.logs.events import Event

_SENTENCES = os.path.join(os.path.dirname(__file__), "sentences.toml")
_LEAD_IN = re.compile(
    r"(?:\s+|\[[^\[\]]*\](?=[\[\sA-Za-z']|$)|errNo\[\w+\]|tid:\d+,|(?:\w+Error: "
    r")?E[A-Z0-9]\d{4}:?(?=[\s\[])"
    rf"|{STAMP}|[\w ]{{0,60}}\(E[A-Z0-9]\d{{4}}\):|\[Error\]:"
    r"|[EF]\d{4,8} [\d:.]+ +\d+ \S+:\d+\])*"  # glog's prefix
)
_SOURCE_FILE = re.compile(r"(?<![\w./()-])[\w./()-]*:[\w./-]*\.(?:ts|cpp|cc|h):\d+:? ")
_FUNCTION = re.compile(r"\.?\[FUNC:(\w*).*")
_RELAY = re.compile(r"\b\w+: Worker failed with error '|', please check the stack trace above.*")


class Statement(NamedTuple):
    """A finding's code, the templates of its message and advice, and their values."""

    code: Code
    message: str
    advice: str
    values: Mapping[str, Any]


def say(name: str, /, **values: object) -> Statement:
    """Return the statement with this name in sentences.toml, with these values."""
    entry = read_toml(_SENTENCES)[name]
    code = Code(entry.get("code", Code.INSUFFICIENT_EVIDENCE))
    return Statement(code, entry["message"], entry.get("advice", "<<{advice}>>"), values)


def as_known(event: Event, /, **more: object) -> Statement:
    """Return the statement that the line's entry in the known-line tables defines."""
    known, values = event.known, {**more, **event.values, "line": own_sentence(event)}
    values |= {key: plain_value(values[key]) for key in ("expected", "found") if key in values}
    message = f"{known.message}<< [{{codes}}]>>"
    return Statement(known.code or Code.RUNTIME_ERROR, message, known.advice, values)


def own_sentence(event: Event) -> str:
    """Return the line's text without its tags, time stamp and source position."""
    text = _RELAY.sub("", " ".join(event.text[:2000].split()))
    body = _LEAD_IN.sub("", text, 1) or text
    body = _FUNCTION.sub(r" (in \1)", _SOURCE_FILE.sub("", body))
    return shortened(body.rstrip(". ;"), 320)


def plain_value(text: object) -> object:
    """Return a string of digits as an int, and any other value unchanged."""
    is_number = isinstance(text, str) and text.isascii() and text.isdigit() and len(text) < 20
    return int(str(text)) if is_number else text
