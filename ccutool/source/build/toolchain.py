"""Runs the user's C++ compiler and binutils, and stops them all when a build is given up."""

import os
import re
import shlex
import shutil
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ccutool.core.errors import CcuToolError
from ccutool.source.build.option_files import expanded

_FLAGS = (
    "-std=c++17",
    "-O0",
    "-fno-pie",
    "-pthread",
    "-ffunction-sections",
    "-w",
    "-gdwarf-4",  # with DWARF 5, addr2line gives wrong lines
    "-g1",
)
# Stacks identify polls, so no loop may be duplicated. The sanitizer's hooks show raw pointers.
_KERNEL_FLAGS = (
    *("-O0", "-fno-omit-frame-pointer", "-fno-fast-math"),
    *("-fno-sanitize=all", "-fsanitize=thread", "-U__SANITIZE_THREAD__"),
)
# The vendor's compiler allows more conversions than either of these does.
_GCC_KERNEL_FLAGS = (
    *("--param=tsan-distinguish-volatile=1", "--param=tsan-instrument-func-entry-exit=0"),
    *("-fpermissive", "-Wno-narrowing"),
)
_CLANG_KERNEL_FLAGS = (
    *("-mllvm", "-tsan-distinguish-volatile", "-mllvm", "-tsan-instrument-func-entry-exit=0"),
    *("-mllvm", "-tsan-instrument-atomics=0", "-Wno-c++11-narrowing"),
)
_OLDEST_FOR_KERNELS = {False: (b"__GNUC__", 11), True: (b"__clang_major__", 11)}
_BINUTILS = ("addr2line", "nm", "objcopy", "readelf")
_HEADER_VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH")
_SEARCH_VARIABLES = (*_HEADER_VARIABLES, "LIBRARY_PATH")
_FOLDER_OPTION = re.compile(r"(?m)^-(?:I|iquote|isystem|idirafter)\n?(.+)")


def _header_folders(flags: Sequence[str]) -> list[str]:
    """Return the folders that flags and the environment add to the compiler's search."""
    listed = ":".join(os.environ.get(name, "") for name in _HEADER_VARIABLES).split(":")
    folders = [*_FOLDER_OPTION.findall("\n".join(flags)), *filter(None, listed)]
    return list(map(os.path.abspath, folders))


class BuildError(CcuToolError):
    """The program did not compile or link. `output` is the compiler's whole stderr."""

    def __init__(self, output: str) -> None:
        errors = (line for line in output.splitlines() if "error" in line or "multiple def" in line)
        super().__init__(f"it does not compile: {next(errors, output.strip()[:200])}")
        self.output = output


class Toolchain:
    """The compiler that `$CXX` names, or g++, with our flags and `$CXXFLAGS`."""

    def __init__(self, scratch: Path, flags: Sequence[str] = ()) -> None:
        self._compiler = shlex.split(os.environ.get("CXX") or "g++") or ["g++"]
        needed = {self._compiler[0]: "g++, or set CXX"} | dict.fromkeys(_BINUTILS, "binutils")
        for tool, package in needed.items():
            if not shutil.which(tool):
                raise CcuToolError(f"`run` needs {tool}, which is not found: install {package}")
        self.scratch = scratch
        self._running: set[subprocess.Popen[bytes]] = set()
        self._is_stopped = False
        users_flags = list(expanded(shlex.split(os.environ.get("CXXFLAGS", ""))))
        self.header_folders = _header_folders([*self._compiler, *users_flags])
        self._flags = [*_FLAGS, *flags, *users_flags]
        version = self.run([*self._compiler, "--version"])
        self._name = version.decode(errors="replace").partition("\n")[0]
        self.is_clang = b"clang" in version
        searched = [os.environ.get(name) for name in _SEARCH_VARIABLES]
        # The user's flags may hold relative paths.
        self.identity = (self._compiler, version, self._flags, searched, users_flags and Path.cwd())

    def run(self, command: Sequence[object]) -> bytes:
        """Run a tool and return its stdout. Raises BuildError if it fails.

        It gets its own process group and our scratch folder, so that it leaves nothing behind.
        """
        process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"TMPDIR": str(self.scratch), "LC_ALL": "C"},
            start_new_session=True,
        )
        self._running.add(process)
        if self._is_stopped:
            self.stop()
        output, errors = process.communicate()
        self._running.discard(process)
        if process.returncode:
            raise BuildError(errors.decode(errors="replace"))
        return output

    def compile(self, *arguments: object, overriding: Sequence[str] = ()) -> bytes:
        # The flags go last, where a library among them serves the objects before it.
        return self.run([*self._compiler, *arguments, *self._flags, *overriding])

    def kernel_flags(self) -> list[str]:
        """Return the flags for Ascend C. Refuse a compiler that lacks what that needs."""
        macros = self.compile("-dM", "-E", "-x", "c++", os.devnull)
        macro, oldest = _OLDEST_FOR_KERNELS[self.is_clang]
        found = re.search(rb"%s (\d+)" % macro, macros)
        if not found or int(found[1]) < oldest:
            raise CcuToolError(
                f"Ascend C needs g++ 11 or clang 11, or later, and this is {self._name}: set CXX"
            )
        return [*_KERNEL_FLAGS, *(_CLANG_KERNEL_FLAGS if self.is_clang else _GCC_KERNEL_FLAGS)]

    def objcopy(self) -> str:
        """Return the objcopy for the compiler's objects, which may be another processor's."""
        return os.fsdecode(self.run([*self._compiler, "-print-prog-name=objcopy"]).strip())

    def stop(self) -> None:
        self._is_stopped = True
        for process in list(self._running):
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
