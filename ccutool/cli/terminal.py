"""All writing to stdout and stderr. Text from an input never reaches either as an escape."""

import os
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import IO, Any

from ccutool.core.errors import CcuToolError, os_cause

_PROGRESS_AFTER = 0.5
_HELD_IN_MEMORY = 1 << 20


class ClosedPipe(Exception):
    """The reader has gone. Not an OSError, which typer and the readers would catch."""


_held: list[IO[bytes]] = []
_redactions: list[Callable[[str], str]] = []


def redact_with(redact: Callable[[str], str] | None) -> None:
    """From now on, all text for people passes through `redact`. None ends that."""
    _redactions[:] = [redact] if redact else []


def safe(text: str) -> str:
    """Text with every control character written out."""
    for redact in _redactions:
        text = redact(text)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def is_terminal() -> bool:
    return sys.stdout is not None and sys.stdout.isatty()


def stderr_is_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


def _guarded(action: Callable[[], object]) -> None:
    if sys.stdout is None:
        raise ClosedPipe
    try:
        action()
    except OSError as error:
        # Python flushes stdout again at exit, and would complain of the same failure there.
        with suppress(OSError, ValueError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise ClosedPipe from None
        raise CcuToolError(f"cannot write: {os_cause(error)}", "stdout") from None


def _write_all(data: bytes) -> None:
    """With PYTHONUNBUFFERED, one write may take only part of the data."""
    rest = memoryview(data)
    while rest:
        rest = rest[sys.stdout.buffer.write(rest) :]


def hold_output() -> None:
    """Keeps what is written to stdout back, until `release_output`."""
    import tempfile

    _held.append(tempfile.SpooledTemporaryFile(_HELD_IN_MEMORY))  # noqa: SIM115


def release_output() -> None:
    while _held:
        with _held.pop() as spool:
            spool.seek(0)
            while block := spool.read(_HELD_IN_MEMORY):
                write_bytes(block)


def write_bytes(data: bytes) -> None:
    if _held:
        _held[-1].write(data)
        return
    if _bar.display and is_terminal():
        stop_progress()
    _guarded(lambda: _write_all(data))
    if is_terminal():
        flush()


def write(text: str) -> None:
    write_bytes(text.encode(getattr(sys.stdout, "encoding", None) or "utf-8", "backslashreplace"))


def flush() -> None:
    _guarded(lambda: sys.stdout.flush())


def write_records(records: Iterable[dict[str, Any]]) -> None:
    import json

    for record in records:
        write_bytes(json.dumps(record).encode() + b"\n")


def write_stderr(text: str) -> None:
    stop_progress()
    with suppress(OSError, AttributeError):  # with stderr gone, there is nobody to tell
        sys.stderr.write(text)
        sys.stderr.flush()


def complain(message: object, kind: str = "error") -> None:
    write_stderr(f"ccutool: {kind}: {safe(str(message))}\n")


class _ProgressBar:
    """Shown only on a terminal, and only once the work has proved to be long."""

    def __init__(self) -> None:
        self.display: Any = None
        self.reset(None)

    def reset(self, total: int | None) -> None:
        self.total, self.done = total, 0
        self.due = time.monotonic() + _PROGRESS_AFTER

    def advance(self, count: int) -> None:
        self.done += count
        if time.monotonic() < self.due:
            return
        self.due = time.monotonic() + 0.1
        if self.display is None:
            from rich import progress
            from rich.console import Console

            columns = (
                progress.BarColumn(),
                progress.DownloadColumn(True),
                progress.TransferSpeedColumn(),
            )
            self.display = progress.Progress(
                "reading",
                *columns,
                console=Console(stderr=True),
                transient=True,
                auto_refresh=False,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self.display.add_task("", total=self.total)
            self.display.start()
        self.display.update(self.display.task_ids[0], completed=self.done, refresh=True)


_bar = _ProgressBar()


def progress_for(paths: list[str]) -> Callable[[int], None] | None:
    """A callback for the bytes read of these inputs."""
    from ccutool.files.source import size_on_disk

    if not stderr_is_terminal():
        return None
    sizes = [size_on_disk(path) for path in paths]
    _bar.reset(None if None in sizes else sum(size or 0 for size in sizes))
    return _bar.advance


def show_step(text: str) -> None:
    """What a long command is doing now, on one line of a terminal. Empty text clears it."""
    if stderr_is_terminal():
        write_stderr(f"\r{text:<60}\r")


def stop_progress() -> None:
    if _bar.display:
        _bar.display.stop()
        _bar.display, _bar.due = None, time.monotonic() + _PROGRESS_AFTER


def complain_and_go_on(error: CcuToolError) -> None:
    """About one input of several. If stdout itself has failed, there is no going on."""
    if error.where[:1] == ("stdout",):
        raise error
    flush()
    complain(error)
