"""Lines with `{field:spelling}` in them, which both show an instruction and read it back."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from ccutool.core.values import integer
from ccutool.formats.ccu import isa

_PLACEHOLDER = re.compile(r"\{(\w+)(?::(\w+))?\}")
_TOKEN = re.compile(r"\w+|\S")


class Spelling(NamedTuple):
    """How one field's value is matched, shown and parsed."""

    pattern: str
    show: Callable[[Any], str]
    read: Callable[[str], Any]
    sketch: str = "N"  # how an error message shows it


DECIMAL = Spelling(r"\d{1,30}", str, int)


def ms_id(text: str) -> int:
    """Parse an MS id from `die:index`, or from a bare index on die 0."""
    die, _, index = text.replace(" ", "").rpartition(":")
    return integer(die or 0, "an MS's die", 0, 1) << isa.MS_DIE_BIT | integer(
        index, "an MS's index", 0, isa.MS_INDEX
    )


class Template:
    """A line with `{field:spelling}` placeholders, which formats values and parses them back."""

    def __init__(self, text: str, spellings: Mapping[str | None, Spelling]) -> None:
        self._text = text
        self._spellings = spellings
        self.fields = {match[1]: spellings[match[2]] for match in _PLACEHOLDER.finditer(text)}
        self._words = re.findall(r"[a-z]+", _PLACEHOLDER.sub(" ", text).lower())

    def show(self, values: Mapping[str, Any]) -> str:
        return _PLACEHOLDER.sub(lambda m: self.fields[m[1]].show(values[m[1]]), self._text)

    @property
    def sketch(self) -> str:
        return _PLACEHOLDER.sub(lambda match: self.fields[match[1]].sketch, self._text)

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        """The template's regex. Spaces between tokens are optional; a repeated field must agree."""
        parts: list[str] = []
        seen = set()
        for number, piece in enumerate(_PLACEHOLDER.split(self._text)):
            if number % 3 == 0:
                parts += map(re.escape, _TOKEN.findall(piece))
            elif number % 3 == 1:
                parts.append(
                    f"(?P={piece})"
                    if piece in seen
                    else f"(?P<{piece}>{self.fields[piece].pattern})"
                )
                seen.add(piece)
        return re.compile(" ?".join(parts) + r"(?: |$)", re.I | re.A)

    def read(self, text: str) -> tuple[dict[str, Any], str] | None:
        """The values at the start of a single-spaced line, and the rest of it."""
        lowered = text.lower()
        if not all(word in lowered for word in self._words) or not (
            match := self._regex.match(text)
        ):
            return None
        values = {name: spelling.read(match[name]) for name, spelling in self.fields.items()}
        return values, text[match.end() :]
