"""JSON, JSON Lines and TOML as people save and paste them. Strings are never changed."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from ccutool.core import limits
from ccutool.core.cleaning import ESCAPES, clean
from ccutool.core.errors import CcuToolError
from ccutool.core.spelling import squash
from ccutool.core.tables import without_repeats
from ccutool.core.wording import quote
from ccutool.files.source import Source, require_content
from ccutool.files.text import PROMPT, as_utf8

_JSON_START = re.compile(
    r'\s*(?:\{|\[\s*(?:$|[{\]"\u201c\u201d]|\[(?!\s*[A-Za-z]))|/\*|"[^"]*"\s*:)'
)
_TOML_START = re.compile(r"""\s*(?:[\w."'-]+\s*=|\[\[?[\w."' -]+\]\]?\s*(?:#|$))""")
# A line that sets a key, though not in a way that either format reads.
_SETTING = re.compile(
    r"""[\s>$%*-]*["']?(\w[\w-]*)["']?(?:\s*[:=\uff1a]|\s+(?:true|false|\d+)\s*$)""", re.I
)
# Two bad bytes in a row. One alone is a stray: read as GBK, it would swallow the next letter.
_NOT_UTF8 = re.compile("[\udc80-\udcff]{2}")
_BETWEEN_VALUES = re.compile(r"[\s,]*")

_STRING = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"?'  # an unclosed one ends with its line
_JSON_PARTS = rf"(?P<string>{_STRING})|(?P<comment>//[^\n]*|/\*[\s\S]*?(?:\*/|\Z))"
_TOML_PARTS = (
    r'(?P<string>"""[\s\S]*?(?:(?<!\\)"{3,5}|\Z)'
    r"|'''[\s\S]*?(?:'{3,5}|\Z)"
    rf"|{_STRING}|'[^'\n]*'?)"
    r"|(?P<comment>#[^\n]*)"
)
# Chat tools and word processors curl quotes.
_CURLED = r"[\u201c\u201d](?P<curled>[^\u201c\u201d\n]*)[\u201c\u201d]"
_ODD = r"(?P<odd>\d?[^\t\n -~\u201c\u201d]+\d?|(?:\^\[|\\x1b|\\033)\[[0-9;]{0,40}[mK])"
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")


_MOST_PLACED = 16 * limits.MIB
_AFTER_A_KEY = re.compile(r"\s*[:=.]|\s*\]\]?[^\S\n]*$", re.M)
_HEADER_SO_FAR = re.compile(r"[^\S\n]*\[\[?[^\]=,\n]*")


class PlacedText(str):
    """A string of a document, which knows the file's line for each of its own."""

    first_line: int
    spans_lines: bool

    def file_line(self, index: int) -> int:
        return self.first_line + index * self.spans_lines


def _text(source: Source) -> str:
    """The characters, with line feeds for line ends. No string may hold a raw colour code."""
    require_content(source)
    data = as_utf8(source).take_all(limits.DOCUMENT_BYTES)
    # Bytes of no encoding are kept, so that a tag hashes as it does through `hash`.
    text = data.decode(errors="surrogateescape")
    if _NOT_UTF8.search(text):
        with suppress(UnicodeDecodeError):
            text = data.decode("gbk")
    return ESCAPES.sub("", text).replace("\r\n", "\n").replace("\r", "\n")


def _pass_over(line: str, number: int, keys: Collection[str]) -> None:
    """Refuse to take for a title or a prompt what was meant to set one of `keys`."""
    setting = _SETTING.match(clean(line))
    if setting and squash(setting[1]) in map(squash, keys):
        raise CcuToolError(
            f"{quote(line.strip())} is not JSON or TOML, so it would have no effect; "
            f"write {setting[1]} = VALUE, or make it a # comment",
            f"line {number}",
        )


def _body(source: Source, keys: Collection[str]) -> tuple[str, bool]:
    """The text for a strict parser, each line where it was, and whether it is JSON."""
    lines = _text(source).split("\n")
    for index, line in enumerate(map(clean, lines)):
        is_json = bool(_JSON_START.match(line))
        if is_json or _TOML_START.match(line):
            break
        _pass_over(line, index + 1, keys)
        lines[index] = ""
    else:
        raise CcuToolError("holds no JSON or TOML")

    def tidy(part: re.Match[str]) -> str:
        if part.lastgroup == "string":
            return part[0]
        if part.lastgroup == "curled":
            return f'"{part["curled"]}"'
        if part.lastgroup == "odd":
            return clean(part[0])
        if part.lastgroup == "prompt" and _SETTING.match(part[0]):
            _pass_over(part[0], part.string.count("\n", 0, part.start()) + 1, keys)
        return "\n" * part[0].count("\n")

    parts = _JSON_PARTS if is_json else _TOML_PARTS
    pattern = rf"^(?P<prompt>{PROMPT}.*)|{parts}|{_CURLED}|{_ODD}"
    body = re.sub(pattern, tidy, "\n".join(lines), flags=re.M | re.I)
    return body, is_json


def _json_values(body: str) -> Iterator[tuple[int, Any]]:
    """Each value with the line that it starts on."""
    if re.search(r",\s*[\]}]", body):
        body = _TRAILING_COMMA.sub(lambda match: match[1] or " ", body)
    decoder = json.JSONDecoder(object_pairs_hook=without_repeats, strict=False)
    previous, end, line = 0, 0, 1
    while (start := _BETWEEN_VALUES.match(body, end).end()) < len(body):  # type: ignore[union-attr]
        line += body.count("\n", previous, start)
        previous = start
        try:
            value, end = decoder.raw_decode(body, start)
        except json.JSONDecodeError as error:
            raise CcuToolError(f"not valid JSON: {error.msg}", f"line {error.lineno}") from None
        except (ValueError, RecursionError):
            raise CcuToolError("a number is too long, or the nesting too deep") from None
        yield line, value


def read_records(source: Source) -> Iterator[tuple[str, Any]]:
    """Each record of JSON Lines, of an array or of one object, with its place in words."""
    body, _ = _body(source, ())
    for line, value in _json_values(body):
        if isinstance(value, list):
            yield from ((f"record {number}", item) for number, item in enumerate(value, 1))
        else:
            yield f"line {line}", value


def _strings_as_places(body: str, is_json: bool) -> str:
    """The same document, with each string value replaced by its line and whether it spans lines."""
    line, counted_to = 1, 0

    def place(part: re.Match[str]) -> str:
        nonlocal line, counted_to
        start, after = part.start(), _AFTER_A_KEY.match(body, part.end())
        if after and "]" in after[0]:
            line_start = body.rfind("\n", max(start - 200, 0), start) + 1
            after = None if is_json else _HEADER_SO_FAR.fullmatch(body, line_start, start)
        if after or part.lastgroup != "string":
            return part[0]
        line, counted_to = line + body.count("\n", counted_to, start), start
        opens_with_line_feed = part[0][3:4] == "\n"  # which TOML drops
        return f'"{line + opens_with_line_feed} {int(chr(10) in part[0])}"'

    return re.sub(_JSON_PARTS if is_json else _TOML_PARTS, place, body)


def _with_places(value: Any, places: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_places(item, places[key]) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_with_places, value, places))
    if not isinstance(value, str):
        return value
    text, (line, spans) = PlacedText(value), places.split()
    text.first_line, text.spans_lines = int(line), spans == "1"
    return text


def read_document(source: Source, keys: Collection[str] = (), placed: bool = False) -> Any:
    """The one JSON or TOML value in the source. `keys` are those that change what it does.

    With `placed`, its strings are `PlacedText`: the parsers give no positions, so it is read twice.
    """
    body, is_json = _body(source, keys)
    value = _parsed(body, is_json)
    if placed and len(body) <= _MOST_PLACED:
        with suppress(
            CcuToolError, LookupError, ValueError, RecursionError
        ):  # it only loses its places
            return _with_places(value, _parsed(_strings_as_places(body, is_json), is_json))
    return value


def _parsed(body: str, is_json: bool) -> Any:
    if is_json:
        values = list(_json_values(body))
        if len(values) != 1:
            raise CcuToolError(f"expected one JSON value, found {len(values)}")
        return values[0][1]
    import tomli

    try:
        return tomli.loads(body)
    except RecursionError:
        raise CcuToolError("not valid TOML: the nesting is too deep") from None
    except ValueError as error:
        raise CcuToolError(f"not valid TOML: {str(error)[:120]}") from None


def document_bytes(document: Mapping[str, Any], path: str, toml_by_default: bool) -> bytes:
    """Return the contents of a file: TOML or JSON by its suffix, and else by the default."""
    is_toml = not path.endswith(".json") if toml_by_default else path.lower().endswith(".toml")
    if is_toml:
        import tomli_w

        return tomli_w.dumps(document, indent=2).encode(errors="replace")
    return json.dumps(document, indent=2).encode() + b"\n"
