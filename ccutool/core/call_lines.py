"""Parses call lines, `name arg key=value flag`: the syntax of `encode` and of every scenario."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ccutool.core import limits
from ccutool.core.cleaning import clean
from ccutool.core.errors import CcuToolError
from ccutool.core.spelling import choose, unknown
from ccutool.core.wording import quote

_LOOSE_PUNCTUATION = re.compile(r" ?([=,]) ?")
_COMMENT = re.compile(r"(?:^|\s)#.*", re.S)


class Signature:
    """What a call takes, written as its usage: `slot [count] key= +flag`, or `names...`."""

    def __init__(self, usage: str) -> None:
        words = usage.split()
        self.flags = [word[1:] for word in words if word[0] == "+"]
        self.variadic = any(word.endswith("...") for word in words)
        named = [word for word in words if word[0] != "+" and not word.endswith("...")]
        self.required = [word for word in named if word[-1] not in "]="]
        self.positional = [word.strip("[]") for word in named if word[-1] != "="]
        self.keys = [word.strip("[]=") for word in named]


@dataclass(frozen=True)
class Arguments:
    """A call's words, matched to its signature: values by key, flags, and the words left over."""

    values: Mapping[str, str]
    flags: frozenset[str] = frozenset()
    rest: tuple[str, ...] = ()


def split_words(text: str) -> list[str]:
    """The words of a line, less a `#` comment; spaces around `=` and `,` do not count."""
    if len(text) > limits.LINE_BYTES:
        raise CcuToolError(f"longer than the limit of {limits.LINE_BYTES >> 20} MiB a line")
    text = clean(text)
    if not text.isascii():  # full-width digits and punctuation from an input method
        text = unicodedata.normalize("NFKC", text)
    if "#" in text:
        text = _COMMENT.sub("", text)
    return _LOOSE_PUNCTUATION.sub(r"\1", " ".join(text.split())).split()


def bind(name: str, words: Iterable[str], signature: Signature) -> Arguments:
    values: dict[str, str] = {}
    flags: set[str] = set()
    rest: list[str] = []
    for word in words:
        key, equals, value = word.partition("=")
        if equals:
            key = choose(key, f"{name} key", signature.keys)
        elif word.lower() in signature.flags:
            flags.add(word.lower())
            continue
        elif free := [key for key in signature.positional if key not in values]:
            key, value = free[0], word
        elif signature.variadic:
            rest.append(word)
            continue
        elif choices := [*signature.flags, *(f"{key}=" for key in signature.keys)]:
            raise unknown(f"{name} argument", word, choices)
        else:
            raise CcuToolError(f"{name} takes no arguments, but got {quote(word)}")
        if key in values:
            raise CcuToolError(f"{key} is given twice")
        values[key] = value
    if missing := [key for key in signature.required if key not in values]:
        raise CcuToolError(f"{name} needs its {' and '.join(missing)}")
    return Arguments(values, frozenset(flags), tuple(rest))
