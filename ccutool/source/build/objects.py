"""Compiles one file, unless the cache holds what it gives."""

import json
import os
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ccutool.source.build.cache import BuildCache, key_of
from ccutool.source.build.chevrons import may_have_chevrons, without_chevrons
from ccutool.source.build.dependencies import FileStates, listed_in
from ccutool.source.build.headers import PRELUDE
from ccutool.source.build.toolchain import BuildError, Toolchain


class BuildContext(NamedTuple):
    """What all the files of one build share."""

    toolchain: Toolchain
    cache: BuildCache
    states: FileStates


class CompiledFile:
    """A source file and its options. What it gives is cached by the files that went into it."""

    suffix = ""

    def __init__(self, context: BuildContext, source: str | Path, options: Sequence[str]) -> None:
        self._toolchain, self._cache, self._states = context
        self.source, self._options = source, options
        recipe = self._recipe = key_of(self._toolchain.identity, str(source), options)
        self._made = self._toolchain.scratch / f"{recipe}{self.suffix}"
        self._rule = self._toolchain.scratch / f"{recipe}.d"
        listing = self._cache.find(f"{recipe}.json")
        self.inputs: list[str] = json.loads(listing.read_bytes()) if listing else []
        self.name = self._name()  # in the cache

    def _name(self) -> str:
        return key_of(self._recipe, self._states.key(self.inputs)) + self.suffix

    def cached(self) -> Path | None:
        return self._cache.find(self.name)

    def _compile(self, *arguments: object) -> bytes:
        listing = ("-MD", "-MF", self._rule, "-MT", "inputs")
        return self._toolchain.compile(*self._options, *listing, *arguments)

    def _store(self, also_read: Sequence[str] = ()) -> Path:
        read = dict.fromkeys([*listed_in(self._rule.read_bytes()), *also_read])
        # The precompiled header is an entry of the cache, and `also_read` stands for it.
        self.inputs = [file for file in read if os.path.dirname(file) != str(self._cache.folder)]
        if self._states.changed_meanwhile(self.inputs):
            self.name = uuid.uuid4().hex + self.suffix  # no later build will ask for it
        else:
            self.name = self._name()
            self._cache.store(f"{self._recipe}.json", json.dumps(self.inputs).encode())
        kept = self._cache.store(self.name, self._made)
        self._made.unlink()
        return kept


class Prelude(CompiledFile):
    """The precompiled header that every file begins with."""

    suffix = ".h.gch"

    def __init__(self, context: BuildContext, options: Sequence[str]) -> None:
        # Otherwise clang refuses it once a header's time has changed, although no byte has.
        timeless = ["-Xclang", "-fno-pch-timestamp"] if context.toolchain.is_clang else []
        super().__init__(context, PRELUDE, [*options, *timeless])

    @property
    def header(self) -> Path:
        """The file to include. A compiler takes the precompiled one beside it, if that fits."""
        return self._cache.folder / self.name.removesuffix(".gch")

    def prepare(self) -> None:
        if not self.cached():
            self._compile("-x", "c++-header", self.source, "-o", self._made)
            self._store()
        if not self._cache.find(self.header.name):
            self._cache.store(self.header.name, b"#include <ccutool/prelude.h>\n")


class ObjectFile(CompiledFile):
    """The object of one C++ file."""

    suffix = ".o"

    def _compile_with_chevrons(self, options: Sequence[str]) -> bool:
        """Compile the file with its launches rewritten. Return False if it has none."""
        text = self._compile(*options, "-include", PRELUDE, "-E", "-x", "c++", self.source)
        if (plain := without_chevrons(text)) == text:
            return False
        rewritten = self._made.with_suffix(".ii")
        rewritten.write_bytes(plain)
        self._toolchain.compile("-c", rewritten, "-o", self._made)
        return True

    def build(self, prelude: Prelude, last_searched: Sequence[str]) -> Path:
        options = [f"-idirafter{folder}" for folder in last_searched]
        is_suspect = may_have_chevrons(Path(self.source).read_bytes())
        if not (is_suspect and self._compile_with_chevrons(options)):
            try:
                source = ("-x", "c++", self.source)
                self._compile(*options, "-include", prelude.header, "-c", *source, "-o", self._made)
            except BuildError:
                if not self._compile_with_chevrons(options):  # a header may have them
                    raise
        return self._store(prelude.inputs)
