"""Every file under a path: folders are walked, and tar and zip archives are read in place."""

import io
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from ccutool.core import limits
from ccutool.core.errors import CcuToolError, located, os_cause
from ccutool.core.wording import byte_size
from ccutool.files.packing import archive_kind, unpacked
from ccutool.files.source import (
    BLOCK,
    Input,
    Progress,
    Source,
    input_name,
    is_path,
    open_stream,
    size_on_disk,
)

Visit = Callable[[Source], None]


class _ArchiveLimit(CcuToolError):
    """An archive passed a limit. It ends the whole archive, not just one member."""


class _Budget:
    """How far one packed file may expand, by what its members declare and by what comes out."""

    def __init__(self, packed: int) -> None:
        self._most = limits.ARCHIVE_BYTES + limits.ARCHIVE_RATIO * packed
        self._members = self._declared = self._produced = 0

    def declare(self, members: int, size: int) -> None:
        self._members += members
        self._declared += size
        if self._members > limits.ARCHIVE_MEMBERS:
            raise _ArchiveLimit(f"more than the limit of {limits.ARCHIVE_MEMBERS:,} members")
        self.produce(0)

    def produce(self, size: int) -> None:
        self._produced += size
        if max(self._declared, self._produced) > self._most:
            raise _ArchiveLimit(
                f"expands past its limit of {byte_size(self._most)}; unpack it first"
            )


class Walker:
    """Calls `visit` for each file, and keeps the errors so that one bad file stops no other."""

    def __init__(self, visit: Visit, progress: Progress | None = None) -> None:
        self.errors: list[CcuToolError] = []
        self._visit = visit
        self._progress = progress
        self._seen: set[tuple[int, int]] = set()
        self._budget = _Budget(0)

    def walk(self, item: Input) -> None:
        name = input_name(item)
        if is_path(item) and name != "-" and os.path.isdir(name):
            self._folder(name, 0)
        else:
            self._file(item, named=True)

    @contextmanager
    def _reporting(self, name: str, nested: bool = False) -> Iterator[None]:
        try:
            try:
                yield
            except OSError as error:
                raise CcuToolError(f"cannot read: {os_cause(error)}") from error
        except CcuToolError as error:
            if nested and isinstance(error, _ArchiveLimit):
                raise
            if name not in error.where:
                error.where = (name, *error.where)
            self.errors.append(error.with_traceback(None))

    def _first_visit(self, status: os.stat_result) -> bool:
        """Mark a folder as seen. Return False if it already was, as in a symlink loop."""
        key = (status.st_dev, status.st_ino)
        known = key in self._seen
        self._seen.add(key)
        return not known

    def _folder(self, path: str, depth: int) -> None:
        with self._reporting(path):
            if depth > limits.FOLDER_DEPTH:
                raise CcuToolError(f"deeper than the limit of {limits.FOLDER_DEPTH} folders")
            if not self._first_visit(os.stat(path)):
                return
            with os.scandir(path) as entries:
                # Real names before links to them: a name can hold the rank.
                ordered = sorted(entries, key=lambda entry: (entry.is_symlink(), entry.name))
            for entry in ordered:
                with self._reporting(entry.path):
                    mode = entry.stat().st_mode
                    if stat.S_ISDIR(mode) and not entry.name.startswith("."):
                        self._folder(entry.path, depth + 1)
                    elif stat.S_ISREG(mode) and not _is_clutter(entry.path):
                        self._file(entry.path, named=False)

    def _file(self, item: Input, named: bool) -> None:
        name = input_name(item)
        with self._reporting(name), open_stream(item) as stream:
            source = Source(name, stream.readinto, self._progress, stream)
            size = (
                len(item)
                if isinstance(item, bytes | bytearray | memoryview)
                else size_on_disk(name)
            )
            self._budget = _Budget(size or 0)
            if named and not source.peek(1):
                raise CcuToolError("the input is empty")
            self._open(source, 0, stream if stream.seekable() else None)

    def _open(self, packed: Source, depth: int, seekable: Any = None) -> None:
        source = unpacked(packed)
        if source is not packed:
            source = Source(source.name, source.readinto, self._budget.produce)
        kind = archive_kind(source)
        if kind is None:
            self._visit(source)
        elif kind not in ("tar", "zip"):
            raise CcuToolError(f"{kind} is not supported; unpack it first")
        elif depth >= limits.ARCHIVE_DEPTH:
            raise CcuToolError(f"archives nested deeper than the limit of {limits.ARCHIVE_DEPTH}")
        elif kind == "tar":
            self._tar(source, depth + 1)
        elif seekable is not None and source is packed:
            self._zip(source.name, seekable, depth + 1)
        else:
            self._spooled_zip(source, depth + 1)

    def _member(
        self, archive: str, member: str, open_member: Callable[[], Any], depth: int
    ) -> None:
        name = f"{archive}/{member.removeprefix('./').lstrip('/')}".replace("\\", "/")
        if not _is_clutter(name):
            with self._reporting(name, nested=True), located(name), _archive_errors():
                self._open(Source(name, open_member().readinto), depth)

    def _tar(self, source: Source, depth: int) -> None:
        import tarfile

        stream: Any = io.BufferedReader(source)  # tarfile wants whole reads
        with _archive_errors(), tarfile.open(fileobj=stream, mode="r|", bufsize=65536) as archive:
            while member := archive.next():
                self._budget.declare(1, member.size)
                if member.isfile():
                    self._member(
                        source.name, member.name, lambda: archive.extractfile(member), depth
                    )
                archive.members.clear()  # type: ignore[attr-defined]
            # tarfile takes a cut or damaged header for the end of the archive.
            if source.position < archive.offset + 512 or _has_data(stream):
                raise CcuToolError("the archive is damaged or cut off")

    def _zip(self, name: str, stream: Any, depth: int) -> None:
        import zipfile
        from functools import partial

        with _archive_errors(), zipfile.ZipFile(stream) as archive:
            members = sorted(archive.infolist(), key=lambda member: member.filename)
            self._budget.declare(len(members), sum(member.file_size for member in members))
            for member in members:
                if not member.is_dir():
                    self._member(name, member.filename, partial(archive.open, member), depth)

    def _spooled_zip(self, source: Source, depth: int) -> None:
        """Read a piped or nested zip through a temporary file, since its index is at its end."""
        import tempfile

        with tempfile.TemporaryFile() as spool:
            for chunk in source.chunks():
                spool.write(chunk)
                if source.position > limits.SPOOLED_BYTES:
                    limit = limits.SPOOLED_BYTES >> 30
                    raise CcuToolError(f"a piped or nested zip may be {limit} GiB; give its path")
            self._zip(source.name, spool, depth)


class _Lister(Walker):
    """Walks folders as `Walker` does, and opens no file."""

    def __init__(self) -> None:
        super().__init__(lambda source: None)
        self.paths: list[str] = []

    def _file(self, item: Input, named: bool) -> None:
        self.paths.append(input_name(item))


def is_found_in(inputs: Iterable[str], path: str) -> bool:
    """True if a walk of these files and folders comes to this file, under any name."""
    lister = _Lister()
    for each in inputs:
        lister.walk(each)
    return any(os.path.exists(each) and os.path.samefile(each, path) for each in lister.paths)


def _has_data(stream: Any) -> bool:
    return any(chunk.strip(b"\0") for chunk in iter(lambda: stream.read(BLOCK), b""))


def _is_clutter(path: str) -> bool:
    """True for the metadata files that macOS adds when it copies or packs files."""
    return "__MACOSX/" in path or os.path.basename(path).startswith(("._", ".DS_Store"))


@contextmanager
def _archive_errors() -> Iterator[None]:
    import struct
    import tarfile
    import zipfile

    damage = (tarfile.TarError, zipfile.BadZipFile, EOFError, ValueError, struct.error)
    try:
        yield
    except (*damage, OverflowError, MemoryError) as error:
        raise CcuToolError(f"the archive is damaged or cut off ({error})") from error
    except RuntimeError as error:  # zipfile's word for encryption and for unknown methods
        raise CcuToolError("the member is encrypted, or packed by an unknown method") from error
