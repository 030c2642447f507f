"""Output files that are complete or absent, never half written."""

import os
import stat
from collections.abc import Collection, Iterable
from contextlib import suppress
from types import TracebackType

from ccutool.core.errors import CcuToolError, os_cause


def _identity(path: str) -> tuple[int, int] | None:
    """Return the device and inode of a regular file (`-` is stdin), or None for anything else."""
    try:
        status = os.stat(0 if path == "-" else path)
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def refuse_to_replace(output: str, inputs: Iterable[str]) -> None:
    target = _identity(os.path.abspath(output))
    if target and target in map(_identity, inputs):
        raise CcuToolError(
            "this is an input, and writing would destroy it; name another file", output
        )


class Outputs:
    """Files written beside their targets, and moved into place together on success."""

    def __init__(self, inputs: Collection[str]) -> None:
        """`inputs` are the paths that the command reads: none of them is ever replaced."""
        self._inputs = inputs
        self._staged: dict[str, str] = {}  # each target's temporary file
        self._new_folders: list[str] = []

    def __enter__(self) -> "Outputs":
        return self

    def write(self, path: str, chunks: Iterable[bytes], make_folders: bool = False) -> None:
        refuse_to_replace(path, self._inputs)
        try:
            if make_folders:
                self._make_folder(os.path.dirname(path))
            self._stage(path, chunks)
        except OSError as error:
            raise CcuToolError(f"cannot write: {os_cause(error)}", path) from error

    def _make_folder(self, folder: str) -> None:
        if folder and not os.path.isdir(folder):
            self._make_folder(os.path.dirname(folder))
            if not os.path.isdir(folder):
                os.mkdir(folder)
                self._new_folders.append(folder)

    def _stage(self, path: str, chunks: Iterable[bytes]) -> None:
        try:
            mode: int | None = os.stat(path).st_mode
        except FileNotFoundError:
            mode = None
        if mode is not None and not stat.S_ISREG(mode):
            # A device or pipe cannot be replaced, and a folder fails here with its own reason.
            with open(path, "wb") as special:
                if special.isatty():
                    raise CcuToolError("this is a terminal; give a file", path)
                special.writelines(list(chunks))
            return
        target = os.path.realpath(path)
        temporary = os.path.join(os.path.dirname(target), f".ccutool-{os.urandom(6).hex()}.tmp")
        if self._staged.setdefault(target, temporary) != temporary:
            raise CcuToolError("two outputs have this name", path)
        with open(temporary, "xb") as file:
            file.writelines(chunks)
        if mode is not None:
            os.chmod(temporary, stat.S_IMODE(mode))

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        try:
            if kind is None:
                for target, temporary in self._staged.items():
                    try:
                        os.replace(temporary, target)
                    except OSError as failure:
                        raise CcuToolError(
                            f"cannot write: {os_cause(failure)}", target
                        ) from failure
        finally:
            for temporary in self._staged.values():
                with suppress(OSError):
                    os.unlink(temporary)
            if kind:
                for folder in reversed(self._new_folders):
                    with suppress(OSError):
                        os.rmdir(folder)


def write_file(path: str, chunks: Iterable[bytes], inputs: Collection[str] = ()) -> None:
    with Outputs(inputs) as outputs:
        outputs.write(path, chunks)
