"""The folder that keeps what was built, for later runs and for runs side by side."""

import os
import re
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

import xxhash

from ccutool.core.errors import CcuToolError

_KEPT_SECONDS = 14 * 24 * 3600
_ENTRY_NAME = re.compile(r"[0-9a-f]{32}\..+")
_BLOCK_BYTES = 1 << 20


def key_of(*parts: object) -> str:
    return xxhash.xxh3_128_hexdigest(ascii(parts).encode())


def checksum(path: str | Path) -> str | None:
    """Return a hash of a file's bytes, or None if it cannot be read."""
    total = xxhash.xxh3_128()
    try:
        with open(path, "rb") as file:
            while block := file.read(_BLOCK_BYTES):
                total.update(block)
    except OSError:
        return None
    return total.hexdigest()


def _holds(path: Path, data: bytes) -> bool:
    return checksum(path) == xxhash.xxh3_128_hexdigest(data)


def _replace(path: Path, content: bytes | Path) -> None:
    """Write a file atomically, from bytes or from another file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent, prefix=f"{path.name}.", delete=False) as file:
        partial = Path(file.name)
    try:
        if isinstance(content, Path):
            shutil.copy(content, partial)
        else:
            partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class BuildCache:
    """Files by name. Each has a checksum beside it, so a damaged one counts as missing."""

    def __init__(self, scratch: Path) -> None:
        """`scratch` stands in if the cache's own folder cannot be written."""
        home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        folder = Path(os.environ.get("CCUTOOL_CACHE") or Path(home, "ccutool")).absolute()
        with suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if folder.is_file():
            raise CcuToolError("the cache must be a folder: see $CCUTOOL_CACHE", str(folder))
        self.folder = folder if os.access(folder, os.W_OK) else scratch

    def _checksum_file(self, name: str) -> Path:
        return self.folder / f"{name}.sum"

    def keep(self, name: str) -> None:
        """Note that an entry is still in use."""
        with suppress(OSError):
            os.utime(self.folder / name)
            os.utime(self._checksum_file(name))

    def find(self, name: str) -> Path | None:
        path = self.folder / name
        found = checksum(path)
        if found is None or not _holds(self._checksum_file(name), found.encode()):
            return None
        self.keep(name)
        return path

    def store(self, name: str, content: bytes | Path) -> Path:
        path = self.folder / name
        _replace(path, content)
        _replace(self._checksum_file(name), str(checksum(path)).encode())
        return path

    def header_folder(self, headers: Mapping[str, str]) -> Path:
        """Return a folder that holds these texts, each at its path."""
        folder = self.folder / f"include-{key_of(headers)}"
        for path, text in headers.items():
            if not _holds(folder / path, os.fsencode(text)):
                _replace(folder / path, os.fsencode(text))
        return folder

    def evict_unused(self) -> None:
        oldest = time.time() - _KEPT_SECONDS
        for path in self.folder.iterdir():
            with suppress(OSError):
                if _ENTRY_NAME.fullmatch(path.name) and path.stat().st_mtime < oldest:
                    path.unlink()
