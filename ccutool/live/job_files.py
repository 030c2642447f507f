"""Finds the files that a job has written: CANN's logs, consoles, dumps and recorders."""

import glob
import os
import pwd
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

import psutil

from ccutool.live.finding import JobProcess, open_paths

_STAMP = re.compile(r"_(\d{14})\d{3}\.log$")
_LOG_FOLDER = re.compile(r"(.*)/(?:debug|run)/(?:plog|device-\d+)/[^/]+$")
_SAME_RUN = 60  # seconds between one process's last line and another's first
_RECORDER_PREFIXES = {"TORCH_HCCL_DEBUG_INFO_TEMP_FILE": "/tmp/hccl_trace_rank_"}
_RECORDER_PREFIXES["TORCH_FR_DUMP_TEMP_FILE"] = ""


class JobFile(NamedTuple):
    """A file to pack."""

    path: str
    name: str  # in the archive, under the host's folder


def _log_folder(environment: Mapping[str, str], uid: int) -> str:
    """Return CANN's log folder. CANN takes the home from the user database, not from $HOME."""
    if path := environment.get("ASCEND_PROCESS_LOG_PATH"):
        return path
    if path := environment.get("ASCEND_WORK_PATH"):
        return f"{path}/log"
    with suppress(KeyError):
        return f"{pwd.getpwuid(uid).pw_dir}/ascend/log"
    return "/root/ascend/log"


def _under(folder: str, name: str) -> Iterator[JobFile]:
    for parent, _, names in os.walk(folder):
        paths = (os.path.join(parent, each) for each in sorted(names))
        yield from (JobFile(path, f"{name}/{os.path.relpath(path, folder)}") for path in paths)


def _mtime(file: JobFile) -> float:
    """Return the file's modification time, or 0 if it is not a regular file."""
    with suppress(OSError):
        return os.path.getmtime(file.path) if os.path.isfile(file.path) else 0
    return 0


def is_canns_log(path: str) -> bool:
    return _LOG_FOLDER.match(os.path.abspath(path)) is not None


def _seen_from_here(pid: int, path: str) -> str:
    through_proc = f"/proc/{pid}/root{path}" if os.path.isabs(path) else f"/proc/{pid}/cwd/{path}"
    return through_proc if os.access(f"/proc/{pid}/root", os.R_OK) else path


def _status_pattern(pid: int, environment: Mapping[str, str]) -> str:
    folder = _seen_from_here(pid, environment.get("TORCH_HCCL_STATUS_SAVE_PATH", "/tmp"))
    return f"{glob.escape(folder)}/torch_hccl_status-*.log"


def _places(each: JobProcess, environment: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yield the folders and glob patterns that a process writes to, each with its archive name."""
    pid = each.process.pid
    opened = open_paths(pid)
    folders = {match[1] for match in map(_LOG_FOLDER.match, opened.values()) if match}
    with suppress(psutil.Error):
        folders = folders or {_log_folder(environment, each.process.uids().real)}
    yield from ((_seen_from_here(pid, folder), "ascend/log") for folder in sorted(folders))
    dumps = environment.get("ASCEND_DUMP_PATH") or environment.get("ASCEND_WORK_PATH") or "."
    yield _seen_from_here(pid, f"{dumps}/extra-info/data-dump"), "extra-info/data-dump"
    for variable, default in _RECORDER_PREFIXES.items():
        if prefix := environment.get(variable, default):
            for ending in ("[0-9]*[0-9]", "[0-9]", "[0-9]*_py_traceback"):
                yield glob.escape(_seen_from_here(pid, prefix)) + ending, "recorder"
    yield _status_pattern(pid, environment), "status"


def _consoles(each: JobProcess) -> Iterator[JobFile]:
    pid, opened = each.process.pid, open_paths(each.process.pid)
    for descriptor in opened.keys() & {"1", "2"}:
        yield JobFile(
            f"/proc/{pid}/fd/{descriptor}", f"console-{os.path.basename(opened[descriptor])}"
        )


def _identity(path: str) -> object:
    with suppress(OSError):
        status = os.stat(path)
        return status.st_dev, status.st_ino
    return path


def _deduplicated(files: Iterable[JobFile]) -> list[JobFile]:
    """Return the files without duplicates, renaming different files that share a name."""
    distinct = {_identity(file.path): file for file in reversed(list(files))}
    by_name: dict[str, JobFile] = {}
    for number, file in enumerate(reversed(distinct.values())):
        folder, name = os.path.split(file.name)
        unique = os.path.join(folder, f"{number}-{name}") if file.name in by_name else file.name
        by_name[unique] = file._replace(name=unique)
    return list(by_name.values())


def signs_of_progress(processes: list[JobProcess]) -> tuple[list[str], list[str]]:
    """Return the paths of the job's consoles that are files, and of its status files."""
    consoles = _deduplicated(file for each in processes for file in _consoles(each) if _mtime(file))
    patterns = [_status_pattern(each.process.pid, each.environment) for each in processes]
    distinct = {_identity(os.path.dirname(pattern)): pattern for pattern in patterns}
    status = (JobFile(path, "") for pattern in distinct.values() for path in glob.glob(pattern))
    began = min(each.started for each in processes) - 1
    return [file.path for file in consoles], [file.path for file in status if _mtime(file) >= began]


def files_of(processes: list[JobProcess]) -> list[JobFile]:
    """Return the job's consoles, and its other files that changed since it began.

    Going by time, not by pid, includes the files of its dead ranks.
    """
    by_pid = {each.process.pid: each for each in processes}
    places: dict[object, tuple[str, str]] = {}
    for each in processes:
        with suppress(psutil.Error):  # a process that has set its title has lost its environment
            parent = by_pid.get(each.process.ppid(), each)
            for path, name in _places(each, each.environment or parent.environment):
                folder, last = os.path.split(path)
                places.setdefault((_identity(folder), last), (path, name))
    found = [file for each in processes for file in _consoles(each) if _mtime(file)]
    for path, name in places.values():
        if name in ("recorder", "status"):
            matches = sorted(glob.glob(path))
            written = [JobFile(each, f"{name}/{os.path.basename(each)}") for each in matches]
        else:
            written = list(_under(path, name))
        began = min(each.started for each in processes) - 1
        found += [file for file in written if _mtime(file) >= began]
    return _deduplicated(found)


def latest_logs() -> list[JobFile]:
    """Return the latest run's CANN logs and dumps, for when no job is running.

    The run is the newest log and those that overlap it, or one another, in time.
    """
    files = sorted(_under(_log_folder(os.environ, os.getuid()), "ascend/log"), key=_mtime)
    taken: list[JobFile] = []
    began = _mtime(files[-1]) if files else 0
    for file in reversed(files):
        if (changed := _mtime(file)) < began - _SAME_RUN or not changed:
            break
        stamp = _STAMP.search(file.name)
        with suppress(ValueError, OverflowError):
            created = time.mktime(time.strptime(stamp[1], "%Y%m%d%H%M%S")) if stamp else changed
            began = min(began, changed, created)
        taken.append(file)
    dumps = _under("extra-info/data-dump", "extra-info/data-dump")
    return taken + [file for file in dumps if taken and _mtime(file) >= began]
