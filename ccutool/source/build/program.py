"""Builds the user's files and our runtime into one program, and reuses what the cache holds."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ccutool.core.errors import CcuToolError, os_cause
from ccutool.source.build.cache import BuildCache, key_of
from ccutool.source.build.dependencies import FileStates
from ccutool.source.build.headers import CPP, HostHeaders, language_headers, runtime_parts
from ccutool.source.build.linking import LINKER, link
from ccutool.source.build.objects import BuildContext, CoresObject, ObjectFile, Prelude
from ccutool.source.build.sources import Sources
from ccutool.source.build.toolchain import BuildError, Toolchain

# Called with what is being done, how many are finished, and how many there are.
OnProgress = Callable[[str, int, int], None]

_INITIALISERS = CPP / "host/initialisers.cc"
_NOT_THE_USERS = re.compile(r"^/usr/(?:include|lib)/|/include/c\+\+/|/lib/(?:gcc|clang)/")


class BuiltProgram(NamedTuple):
    """An executable, and what tells the user's lines from ours."""

    path: Path
    given: Mapping[str, str]  # the user's name for each source, by its absolute path
    inputs: Sequence[str]  # every file that went into those, headers too
    our_folders: tuple[str, ...]
    cache: BuildCache
    has_kernels: bool  # of Ascend C

    def is_users(self, path: str) -> bool:
        return not (path.startswith(self.our_folders) or _NOT_THE_USERS.search(path))

    def name_of(self, path: str) -> str:
        """Return a path as the user gave it, or else relative if under the working folder."""
        relative = os.path.relpath(path := os.path.normpath(path))
        return self.given.get(path, path if relative.startswith("..") else relative)

    @property
    def users_files(self) -> list[str]:
        """The user's sources and headers, as findings name them."""
        return [self.name_of(path) for path in self.inputs if self.is_users(path)]


def _checked_source_path(file: str) -> str:
    """Return a source file's absolute path. Refuse a scenario or a file that cannot be opened."""
    if file.endswith((".toml", ".json", ".ccu")):
        raise CcuToolError("this is not C++: a scenario goes to `ccutool simulate`", file)
    try:
        open(file, "rb").close()
    except OSError as error:
        raise CcuToolError(f"cannot open: {os_cause(error)}", file) from None
    return os.path.abspath(file)


def _searching(*folders: str | Path) -> list[str]:
    return [f"-I{folder}" for folder in folders]


class ProgramBuild:
    """One build. `generated` has the headers that Python writes for the runtime, by path."""

    def __init__(self, sources: Sources, generated: Mapping[str, str], scratch: Path) -> None:
        self._given = {os.path.abspath(file): file for file in sources.files}
        files = list(dict.fromkeys(map(_checked_source_path, sources.files)))
        includes = list(dict.fromkeys(map(os.path.abspath, sources.includes)))
        defines = [f"-D{name}" for name in sources.defines]
        # These change the standard library's layouts, which our runtime shares with the program.
        layouts = [define for define in defines if define.startswith("-D_GLIBCXX_")]
        self._toolchain, self._cache = Toolchain(scratch, layouts), BuildCache(scratch)

        host, parts = HostHeaders(includes), runtime_parts()
        first = self._cache.header_folder(language_headers() | parts | dict(generated))
        last = self._cache.header_folder(host.texts())
        self._our_folders = tuple(f"{folder}/" for folder in (first, last, CPP))
        self._source_folders = list(dict.fromkeys(map(os.path.dirname, files)))

        context = self._context([*includes, *self._source_folders])
        options = [*_searching(first, *includes, last, CPP / "include"), *defines]
        self._users = [ObjectFile(context, file, options, sources.arch) for file in files]

        # Unless the user's folders bring the vendor's types, one runtime serves every program.
        vendors = includes if host.has_vendors_types else []
        context = self._context(vendors)
        options = _searching(first, *vendors, last, CPP / "include")
        runtime = sorted((CPP / "host").glob("*.cc"))
        if host.has_vendors_hcomm:
            runtime.remove(_INITIALISERS)
        self._runtime = [ObjectFile(context, file, options) for file in runtime]
        self._own = (self._context([]), _searching(first, CPP / "include"))
        self._prelude = Prelude(*self._own)
        self._cores_files = [first / name for name in parts]

    def _context(self, searched: Sequence[str]) -> BuildContext:
        states = FileStates([*searched, *self._toolchain.header_folders])
        return BuildContext(self._toolchain, self._cache, states)

    @property
    def _has_kernels(self) -> bool:
        return any(each.is_kernel for each in self._users)

    @cached_property
    def _cores(self) -> list[CoresObject]:
        context, options = self._own
        return [CoresObject(context, file, options) for file in self._cores_files]

    def _cube_copies(self) -> list[ObjectFile]:
        """Return a second object of every kernel's file, if any kernel has cube cores."""
        if not any(each.has_cube_cores for each in self._users):
            return []
        return [each.cube_copy for each in self._users if each.is_kernel]

    def _parts(self) -> list[ObjectFile | CoresObject]:
        """Return every object. The user's come first, so that their definitions replace fakes."""
        cores = self._cores if self._has_kernels else []
        return [*self._users, *self._runtime, *cores, *self._cube_copies()]

    def _program_name(self) -> str:
        return key_of(LINKER, [each.name for each in self._parts()]) + ".program"

    def _compile(self, each: ObjectFile | CoresObject) -> Path:
        is_users = each in self._users or each in self._cube_copies()
        return each.build(self._prelude, self._source_folders if is_users else [])

    def _objects(self, pool: ThreadPoolExecutor, on_progress: OnProgress) -> list[Path]:
        objects = {each: each.cached() for each in self._parts()}
        stale = [each for each, path in objects.items() if path is None]
        if stale:
            on_progress("compiling", 0, len(stale))
            pool.submit(self._prelude.prepare).result()
        for count, (each, path) in enumerate(
            zip(stale, pool.map(self._compile, stale), strict=True), 1
        ):
            objects[each] = path
            on_progress("compiling", count, len(stale))
        if list(objects) != self._parts():  # only now is it known what kernels there are
            return self._objects(pool, on_progress)
        return [path for path in objects.values() if path]

    def _link(self, objects: Sequence[Path]) -> Path:
        plain = len(objects) - len(self._cube_copies())
        try:
            return link(self._toolchain, objects[:plain], objects[plain:])
        except BuildError as failure:
            output = failure.output
            for each in self._users:  # the cache's names mean nothing to a reader
                output = output.replace(str(self._cache.folder / each.name), str(each.source))
            raise BuildError(output) from None

    def _build(self, jobs: int, on_progress: OnProgress) -> Path:
        # Every tool runs in the pool, so that Ctrl-C finds this thread free to stop them.
        pool = ThreadPoolExecutor(jobs)
        try:
            objects = self._objects(pool, on_progress)
            on_progress("linking", 0, 1)
            made = pool.submit(self._link, objects).result()
        finally:
            self._toolchain.stop()
            pool.shutdown(cancel_futures=True)
        self._cache.evict_unused()
        return self._cache.store(self._program_name(), made)

    def program(self, jobs: int, on_progress: OnProgress) -> BuiltProgram:
        for each in self._parts():
            self._cache.keep(each.name)
        path = self._cache.find(self._program_name())
        if path is None or not os.access(path, os.X_OK):
            path = self._build(jobs, on_progress)
        compiled = (*self._users, *self._cube_copies())
        inputs = list(dict.fromkeys(file for each in compiled for file in each.inputs))
        return BuiltProgram(
            path, self._given, inputs, self._our_folders, self._cache, self._has_kernels
        )
