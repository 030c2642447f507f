"""Waits beside a job until it makes no more progress. It only reads /proc and the job's files."""

import glob
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

import psutil

from ccutool.core.errors import CcuToolError
from ccutool.live import job_files
from ccutool.live.finding import JobProcess, find_processes
from ccutool.logs.line import has_prefix

_LONGEST_PAUSE = 1.0  # seconds between two looks
_READ_BYTES = 1 << 16  # of a file's new text, or of a status file
_STATUS_SWITCH = "TORCH_HCCL_STATUS_SAVE_ENABLE"
_STATUS_NUMBER = re.compile(rb'"seq" ?: ?"?(\d{1,19})')


def _is_alive(each: JobProcess) -> bool:
    with suppress(psutil.Error):
        return each.process.is_running() and each.process.status() != psutil.STATUS_ZOMBIE
    return False


def _watched_files(patterns: Sequence[str]) -> Iterator[str]:
    for pattern in patterns:
        for path in [pattern] if os.path.exists(pattern) else glob.glob(pattern):
            yield path
            for folder, _, names in os.walk(path):
                inside = (os.path.join(folder, name) for name in names)
                yield from (each for each in inside if not job_files.is_canns_log(each))


class _Progress:
    """The sizes of consoles and watched files, and the numbers in status files, as last seen."""

    def __init__(self) -> None:
        self._last: dict[object, int] = {}

    def has_grown(self, path: str) -> bool:
        """True if the file has new text, other than the lines that CANN logs."""
        with suppress(OSError), open(path, "rb") as file:
            status = os.fstat(file.fileno())
            known = self._last.get((status.st_dev, status.st_ino), 0)
            self._last[status.st_dev, status.st_ino] = status.st_size
            file.seek(known if known <= status.st_size else 0)
            lines = file.read(_READ_BYTES).decode(errors="replace").splitlines()
            return not all(map(has_prefix, lines))
        return False

    def has_risen(self, status_file: str) -> bool:
        with suppress(OSError), open(status_file, "rb") as file:
            total = sum(map(int, _STATUS_NUMBER.findall(file.read(_READ_BYTES))))
            name = os.path.basename(status_file)
            known = self._last.get(name, 0)
            self._last[name] = max(known, total)
            return total > known
        return False

    def was_made(self, texts: list[str], status_files: list[str]) -> bool:
        grown = [self.has_grown(path) for path in texts if os.path.isfile(path)]
        return any([*grown, *map(self.has_risen, status_files)])


def _find_again(pid: int | None, known: list[JobProcess]) -> list[JobProcess]:
    """Return the job's processes. Where its launcher has gone, they are those that are left."""
    with suppress(CcuToolError):
        if pid is None or any(each.process.pid == pid and _is_alive(each) for each in known):
            return find_processes(pid)
    return known


def _signs(processes: list[JobProcess], watched: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the files that grow as the job works, and its status files."""
    consoles, status_files = job_files.signs_of_progress(processes)
    will_write = any(each.environment.get(_STATUS_SWITCH) == "1" for each in processes)
    is_ending = not all(map(_is_alive, processes))
    if not (consoles or status_files or watched or will_write or is_ending):
        raise CcuToolError(
            "there is nothing to watch, as the job's output goes to a terminal or a pipe; name a "
            "file that grows as it works with --watch"
        )
    return [*consoles, *_watched_files(watched)], status_files


def wait_until_quiet(pid: int | None, seconds: float, watched: Sequence[str]) -> list[JobProcess]:
    """Return the job's processes once it has been quiet for so long, or [] if it ends first."""
    pause, progress = min(_LONGEST_PAUSE, seconds / 4), _Progress()
    processes, began = find_processes(pid), time.monotonic()
    while not processes and time.monotonic() - began < seconds:  # it may still be starting
        time.sleep(pause)
        processes = find_processes(pid)
    quiet_since = found_at = time.monotonic()
    while alive := list(filter(_is_alive, processes)):
        if progress.was_made(*_signs(alive, watched)):
            quiet_since = time.monotonic()
        elif found_at - quiet_since >= seconds:
            return processes
        time.sleep(pause)
        # A search for processes costs more than a look at files, so it is made seldom.
        now, one_ended = time.monotonic(), not all(map(_is_alive, alive))
        if one_ended or now - found_at >= seconds / 2 or now - quiet_since >= seconds:
            processes, found_at = _find_again(pid, processes), now
    return []
