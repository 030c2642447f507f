"""Expands `@FILE` among a command's words, as a compiler does."""

import os
import shlex
from collections.abc import Iterable, Iterator

from ccutool.core.errors import CcuToolError
from ccutool.files.packing import open_source
from ccutool.files.text import read_text_lines
from ccutool.source.build.sources import Sources


def _words_in(path: str) -> list[str]:
    with open_source(path if path != "-" else "./-") as source:
        text = "\n".join(read_text_lines(source))
        if "\0" in text:
            raise CcuToolError("this is not text: an @FILE lists files and options")
        try:
            return shlex.split(text.replace("\\\n", " "))
        except ValueError as error:
            raise CcuToolError(str(error).lower()) from None


def expanded(words: Iterable[str], within: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield the words, with each `@FILE` replaced by the words in that file.

    Spaces and line ends part them, quotes join them, and paths start at the working folder.
    """
    for word in words:
        if word == "@" or not word.startswith("@"):
            yield word
        elif (path := os.path.realpath(word[1:])) in within:
            raise CcuToolError("this @FILE names itself, directly or through another", word[1:])
        else:
            yield from expanded(_words_in(word[1:]), (*within, path))


def sources_in(words: Iterable[str]) -> Sources:
    """Return the files, `-I` folders and `-D` macros among the words and their @FILEs."""
    files: list[str] = []
    values: dict[str, list[str]] = {"-I": [], "-D": []}
    rest = expanded(words)
    for word in rest:
        if word[:2] in values:
            values[word[:2]].append(word[2:] or next(rest, ""))
        elif word.startswith("-") and not os.path.exists(word):
            raise CcuToolError(f"from Python, an @FILE may hold files, -I and -D, but not {word}")
        else:
            files.append(word)
    return Sources(files, values["-I"], values["-D"])
