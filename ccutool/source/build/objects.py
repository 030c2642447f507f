"""Compiles one file, unless the cache holds what it gives."""

import json
import os
import re
import uuid
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ccutool.source.build.cache import BuildCache, key_of
from ccutool.source.build.chevrons import may_have_chevrons, without_chevrons
from ccutool.source.build.dependencies import FileStates, listed_in
from ccutool.source.build.headers import ASCENDC, KERNEL_FILE_MARK, PRELUDE
from ccutool.source.build.kernel_text import without_clashing_names, without_marks
from ccutool.source.build.kernel_types import has_cube_cores
from ccutool.source.build.toolchain import BuildError, Toolchain

# A file may also use Ascend C's keywords with no header, since the vendor's compiler has them.
_IS_A_KERNEL = re.compile(rf"{KERNEL_FILE_MARK}|error.*\b(?:__(?:global|aicore|gm)__|GM_ADDR)\b")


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
        listing = self._cache.find(f"{recipe}.listing")
        known: Any = json.loads(listing.read_bytes()) if listing else ([], False)
        # Both are as they were when it was last compiled.
        self.inputs: list[str] = known[0]
        self.has_cube_cores: bool = known[1]
        self.name = self._name()  # in the cache

    def _name(self) -> str:
        return key_of(self._recipe, self._states.key(self.inputs)) + self.suffix

    def cached(self) -> Path | None:
        return self._cache.find(self.name)

    def _compile(self, *arguments: object, overriding: Sequence[str] = ()) -> bytes:
        listing = ("-MD", "-MF", self._rule, "-MT", "inputs")
        return self._toolchain.compile(*self._options, *listing, *arguments, overriding=overriding)

    def _store(self, also_read: Sequence[str] = ()) -> Path:
        read = dict.fromkeys([*listed_in(self._rule.read_bytes()), *also_read])
        # The precompiled header is an entry of the cache, and `also_read` stands for it.
        self.inputs = [file for file in read if os.path.dirname(file) != str(self._cache.folder)]
        if self._states.changed_meanwhile(self.inputs):
            self.name = uuid.uuid4().hex + self.suffix  # no later build will ask for it
        else:
            self.name = self._name()
            listing = json.dumps([self.inputs, self.has_cube_cores])
            self._cache.store(f"{self._recipe}.listing", listing.encode())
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

    def __init__(
        self, context: BuildContext, source: str | Path, options: Sequence[str], arch: int = 0
    ) -> None:
        self._arch, self._context = arch, context
        super().__init__(context, source, options)

    @property
    def is_kernel(self) -> bool:
        """Whether it was Ascend C when it was last compiled."""
        return str(ASCENDC) in self.inputs

    @cached_property
    def cube_copy(self) -> "ObjectFile":
        """The same file, compiled for the cube cores."""
        return ObjectFile(
            self._context, self.source, [*self._options, "-D__DAV_CUBE__"], self._arch
        )

    def _name(self) -> str:
        return key_of(super()._name(), self.is_kernel and self._arch) + self.suffix

    def _preprocessed(self, options: Sequence[object], flags: Sequence[str] = ()) -> bytes:
        source = ("-x", "c++", self.source)
        return self._compile("-include", PRELUDE, *options, "-E", *source, overriding=flags)

    def _compile_text(self, text: bytes, flags: Sequence[str] = ()) -> None:
        rewritten = self._made.with_suffix(".ii")
        rewritten.write_bytes(text)
        self._toolchain.compile("-c", rewritten, "-o", self._made, overriding=flags)

    def _compile_with_chevrons(self, options: Sequence[str]) -> bool:
        """Compile the file with its launches rewritten. Return False if it has none."""
        text = self._preprocessed(options)
        if (plain := without_chevrons(text)) != text:
            self._compile_text(plain)
        return plain != text

    def _compile_for_host(self, prelude: Prelude, options: Sequence[str]) -> None:
        is_suspect = may_have_chevrons(Path(self.source).read_bytes())
        if not (is_suspect and self._compile_with_chevrons(options)):
            try:
                source = ("-x", "c++", self.source)
                self._compile(*options, "-include", prelude.header, "-c", *source, "-o", self._made)
            except BuildError as failure:
                is_kernel = _IS_A_KERNEL.search(failure.output)
                if is_kernel or not self._compile_with_chevrons(options):  # a header may have them
                    raise

    def _compile_kernel(self, options: Sequence[str]) -> None:
        flags = self._toolchain.kernel_flags()
        language = (f"-D__NPU_ARCH__={self._arch}", "-include", ASCENDC)
        text = self._preprocessed([*options, *language], flags)
        self.has_cube_cores = has_cube_cores(text)
        text = without_marks(without_chevrons(text))
        try:
            self._compile_text(text, flags)
        except BuildError as failure:
            if (unambiguous := without_clashing_names(text, failure.output)) == text:
                raise
            self._compile_text(unambiguous, flags)

    def build(self, prelude: Prelude, last_searched: Sequence[str]) -> Path:
        options = [f"-idirafter{folder}" for folder in last_searched]
        self.has_cube_cores = False
        try:
            self._compile_for_host(prelude, options)
        except BuildError as failure:
            if not _IS_A_KERNEL.search(failure.output):
                raise
            self._compile_kernel(options)
        return self._store(prelude.inputs)


class CoresObject(CompiledFile):
    """A part of the runtime of the AI Cores, which is optimised."""

    suffix = ".o"

    def build(self, prelude: Prelude, last_searched: Sequence[str]) -> Path:
        flags = ("-O2", "-fno-omit-frame-pointer", "-fno-fast-math")
        self._compile("-c", self.source, "-o", self._made, overriding=flags)
        return self._store()
