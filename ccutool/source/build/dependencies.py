"""Tells whether an object is still current, from the files that it was compiled from."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import xxhash

from ccutool.source.build.cache import key_of

_DEEPEST_INCLUDE_NAME = 4  # as in a/b/c/d.h
_HAS_INCLUDE = re.compile(rb"""__has_include(?:_next)?\s*\(\s*(?:["<]([^">\n]+))?""")


def listed_in(rule: bytes) -> list[str]:
    """Return the files in the make rule that a compiler writes for `-MD`."""
    words = re.findall(r"(?:\\.|[^\s\\])+", os.fsdecode(rule).replace("\\\n", " "))
    return [os.path.abspath(re.sub(r"\\([ #])|\$(\$)", r"\1\2", word)) for word in words[1:]]


class FileStates:
    """The state of each file during one build. A file is read once, however many include it."""

    def __init__(self, searched: Sequence[str | Path]) -> None:
        self._began = time.time_ns()
        self._searched = searched
        self._states: dict[str, str] = {}
        self._holders: dict[str, list[str]] = defaultdict(list)  # the searched folders, by entry
        for folder in searched:
            with suppress(OSError):
                for entry in os.listdir(folder):
                    self._holders[entry].append(str(folder))

    def _namesakes(self, path: str) -> list[str]:
        """Return the searched files that an #include of this one might find in its place."""
        parts = path.split("/")
        names = [parts[-depth:] for depth in range(1, _DEEPEST_INCLUDE_NAME + 1)]
        places = (
            os.path.join(folder, *name)
            for name in names
            for folder in self._holders.get(name[0], ())
        )
        return [place for place in places if os.path.exists(place)]

    def _probed(self, path: str, text: bytes) -> list[str]:
        """Return the files that a file's `__has_include` tests can find."""
        found: list[str] = []
        for name in _HAS_INCLUDE.findall(text):
            folders = (os.path.dirname(path), *self._searched)
            places = (os.path.join(folder, os.fsdecode(name)) for folder in folders)
            # A macro may stand for any name.
            found += filter(os.path.exists, places) if name else sorted(self._holders)
        return found

    def _state(self, path: str) -> str:
        if path not in self._states:
            text = None
            with suppress(OSError):
                text = Path(path).read_bytes()
            contents = text and (xxhash.xxh3_128_hexdigest(text), self._probed(path, text))
            self._states[path] = key_of(path, contents, self._namesakes(path))
        return self._states[path]

    def key(self, paths: Sequence[str]) -> str:
        """Return a key that changes when one of the files does, or another comes to hide it."""
        return key_of("".join(map(self._state, paths)))

    def changed_meanwhile(self, paths: Sequence[str]) -> bool:
        """True if a file was edited during the build: its state may not be what was compiled."""
        try:
            return any(os.stat(path).st_ctime_ns > self._began for path in paths)
        except OSError:
            return True
