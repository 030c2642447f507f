"""Compiles the user's files and our runtime into one program, and caches what it can.

An object's key is its preprocessed text, so any change to a header, a macro or a path is noticed.
"""

import os
import re
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import xxhash

from ccutool.core.errors import CcuToolError, os_cause
from ccutool.core.wording import joined
from ccutool.source.headers import CPP, forwarding_headers

_FLAGS = ("-std=c++17", "-O0", "-fno-pie", "-pthread", "-ffunction-sections", "-w")
_LINES = ("-gdwarf-4", "-g1")  # with DWARF 5, addr2line gives wrong lines
_LINKING = (
    "-no-pie",
    "-pthread",
    "-Wl,--gc-sections",
)  # unused code is dropped, and needs no fakes
_KEPT_SECONDS = 14 * 24 * 3600
# A string, a character or an operator's name, all to be skipped; or a launch's <<<...>>>.
_CHEVRONS = re.compile(
    rb"""R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|'(?:\\.[^'\n]*|[^'\\\n])'|operator\s*<<"""
    rb"|<<\s*<(?P<launch>[^;]*?)>\s*>\s*>(?=\s*\()",
    re.S,
)


class BuildError(CcuToolError):
    """The program did not compile or link. `output` is the compiler's whole stderr."""

    def __init__(self, cause: str, output: str) -> None:
        super().__init__(cause)
        self.output = output


def without_chevrons(text: bytes) -> bytes:
    """Return preprocessed C++ with each `<<<...>>>` rewritten as plain C++, on the same lines."""

    def plain(match: re.Match[bytes]) -> bytes:
        launch = match["launch"]
        return match[0] if launch is None else b" * ::ccutool::Chevron(" + launch + b")"

    return _CHEVRONS.sub(plain, text) if re.search(rb"<<\s*<", text) else text


def _build_error(output: str) -> BuildError:
    missing = re.findall(r"undefined (?:reference to [`']|symbol: )([^'\n]+)", output)
    if missing:
        names = joined(dict.fromkeys(missing), 5)
        cause = f"nothing defines {names}: give the file that does; ccutool has no fake of it"
        return BuildError(cause, output)
    errors = (line for line in output.splitlines() if "error" in line or "multiple def" in line)
    return BuildError(f"it does not compile: {next(errors, output.strip()[:200])}", output)


def _cache_folder(scratch: Path) -> Path:
    """Return the cache folder, or `scratch` if that cannot be written."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = Path(os.environ.get("CCUTOOL_CACHE") or Path(home, "ccutool")).absolute()
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else scratch


class Toolchain:
    """Compiles and links a program with the user's C++ compiler, through the cache."""

    def __init__(self, scratch: Path, includes: Sequence[str], defines: Sequence[str]) -> None:
        self._compiler = shlex.split(os.environ.get("CXX") or "g++") or ["g++"]
        for tool, package in ((self._compiler[0], "g++, or set CXX"), ("addr2line", "binutils")):
            if not shutil.which(tool):
                raise CcuToolError(f"`run` needs {tool}, which is not found: install {package}")
        self._scratch, self._cache = scratch, _cache_folder(scratch)
        self._running: set[subprocess.Popen[bytes]] = set()
        self._stopped = False
        self._own_flags = shlex.split(os.environ.get("CXXFLAGS", ""))
        version = self._run_compiler(["--version"])
        self._identity = repr([self._compiler, version, _FLAGS, _LINES, self._own_flags]).encode()
        folders = [*map(os.path.abspath, includes), self._forwarding_folder(), CPP / "include"]
        self._paths = [f"-I{folder}" for folder in folders]
        self._defines = [f"-D{name}" for name in defines]

    def _run_compiler(self, arguments: Sequence[object]) -> bytes:
        """Run the compiler and return its stdout. Raises BuildError if it fails.

        It gets its own process group and our scratch folder, so that it leaves nothing behind.
        """
        process = subprocess.Popen(
            [*self._compiler, *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"TMPDIR": str(self._scratch), "LC_ALL": "C"},
            start_new_session=True,
        )
        self._running.add(process)
        if self._stopped:
            self._stop()
        output, errors = process.communicate()
        self._running.discard(process)
        if process.returncode:
            raise _build_error(errors.decode(errors="replace"))
        return output

    def _stop(self) -> None:
        self._stopped = True
        for process in list(self._running):
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    def _store_in_cache(self, made: Path, kept: Path) -> None:
        """Copy a file into the cache atomically, since other runs may share the cache."""
        partial = kept.with_name(f"{kept.name}.{self._scratch.name}")
        try:
            shutil.copy(made, partial)
            partial.replace(kept)
        finally:
            partial.unlink(missing_ok=True)

    def _forwarding_folder(self) -> Path:
        headers = forwarding_headers()
        folder = self._cache / f"include-{xxhash.xxh3_64_hexdigest(repr(headers).encode())}"
        for path, text in headers.items():
            if not (folder / path).exists():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (self._scratch / "header").write_text(text)
                self._store_in_cache(self._scratch / "header", folder / path)
        return folder

    def _cached(self, key: bytes, suffix: str) -> tuple[Path, bool]:
        path = self._cache / (xxhash.xxh3_128_hexdigest(self._identity + key) + suffix)
        try:
            os.utime(path)
        except FileNotFoundError:
            return path, False
        return path, True

    def _object(self, number: int, source: str, folders: Sequence[str]) -> Path:
        is_ours = source.startswith(str(CPP))
        flags = [*_FLAGS, *(() if is_ours else _LINES), *self._own_flags]
        extra = [] if is_ours else [*self._defines, *(f"-idirafter{each}" for each in folders)]
        chevron = ["-include", CPP / "include/ccutool/chevron.h"]
        text = self._run_compiler(
            [*flags, *self._paths, *extra, *chevron, "-E", "-x", "c++", source]
        )
        # The compiler notes the working folder in the text, and paths here are absolute.
        key = re.sub(rb'(?m)^# \d+ ".*//"\n', b"", text, count=1)
        kept, is_cached = self._cached(key, ".o")
        if not is_cached:
            plain, made = self._scratch / f"{number}.ii", self._scratch / f"{number}.o"
            plain.write_bytes(without_chevrons(text))
            self._run_compiler([*flags, "-c", plain, "-o", made])
            self._store_in_cache(made, kept)
        return kept

    def _evict_old_files(self) -> None:
        for path in (*self._cache.glob("*.o"), *self._cache.glob("*.program")):
            with suppress(OSError):
                if (
                    re.fullmatch("[0-9a-f]{32}", path.stem)
                    and path.stat().st_mtime < time.time() - _KEPT_SECONDS
                ):
                    path.unlink()

    def program(self, files: Sequence[str]) -> Path:
        sources = list(dict.fromkeys(map(_checked_source_path, files)))
        folders = list(dict.fromkeys(map(os.path.dirname, sources)))
        sources += sorted(map(str, (CPP / "runtime").glob("*.cc")))
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            try:
                jobs = [pool.submit(self._object, *each, folders) for each in enumerate(sources)]
                objects = [job.result() for job in jobs]
                kept, is_cached = self._cached(repr(objects).encode(), ".program")
                if not is_cached:
                    made = self._scratch / "program"
                    self._run_compiler([*objects, *_LINKING, *self._own_flags, "-o", made])
                    self._store_in_cache(made, kept)
                    self._evict_old_files()
            finally:
                self._stop()
        return kept


def _checked_source_path(file: str) -> str:
    """Return a source file's absolute path. Refuse a scenario or a file that cannot be opened."""
    if file.endswith((".toml", ".json", ".ccu")):
        raise CcuToolError("this is not C++: a scenario goes to `ccutool simulate`", file)
    try:
        open(file, "rb").close()
    except OSError as error:
        raise CcuToolError(f"cannot open: {os_cause(error)}", file) from None
    return os.path.abspath(file)
