"""Takes the kernel's figures and the Python stacks of running processes."""

import json
import os
import re
import shutil
import subprocess
import sysconfig
from contextlib import suppress
from typing import Any, NamedTuple

from ccutool.core.findings import Record
from ccutool.live.finding import JobProcess, proc_file

_PLAIN_SECONDS, _NATIVE_SECONDS = 3, 15  # the time limits of one dump
_STATE, _PARENT, _USER_TICKS = 0, 1, 11  # fields of /proc/PID/stat, after the name
_LONGEST_SOURCE = 1 << 22


class Dumped(NamedTuple):
    """The result of one py-spy dump: its threads, or an error."""

    threads: list[Record] | None
    error: str = ""


def _stat(pid: int, name: str) -> list[str]:
    return proc_file(pid, name).rpartition(b")")[2].decode().split()


def _cpu_seconds(fields: list[str]) -> float | None:
    ticks = fields[_USER_TICKS : _USER_TICKS + 2]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") if ticks else None


def kernel_sample(each: JobProcess) -> Record | None:
    """Return the process's row of processes.json, or None if it has ended."""
    pid = each.process.pid
    if not (fields := _stat(pid, "stat")):
        return None
    counters = dict(re.findall(r"([rw]char): (\d+)", proc_file(pid, "io").decode()))
    return {
        "pid": pid,
        "ppid": int(fields[_PARENT]),
        "inner_pid": each.inner_pid,
        "state": fields[_STATE],
        "cmdline": each.title,
        "started": each.started,
        "env": each.environment,
        "cpu_s": _cpu_seconds(fields),
        "main_cpu_s": _cpu_seconds(_stat(pid, f"task/{pid}/stat")),
        **{name: int(value) for name, value in counters.items()},
        "wchan": proc_file(pid, "wchan").decode(errors="replace"),
        "syscall": proc_file(pid, "syscall").decode(errors="replace").strip(),
    }


def py_spy_path() -> str | None:
    """Find py-spy, beside the interpreter first: `sudo` and `kubectl exec` set no PATH for it."""
    return shutil.which("py-spy", path=sysconfig.get_path("scripts")) or shutil.which("py-spy")


def _run(program: str, pid: int, options: list[str], seconds: float) -> Dumped:
    command = [program, "dump", "--json", "--pid", str(pid), *options]
    try:
        done = subprocess.run(command, capture_output=True, timeout=seconds, check=False)
        if done.returncode == 0 and (threads := json.loads(done.stdout)):
            return Dumped(threads)
        said = (done.stderr or done.stdout).decode(errors="replace").strip()
        return Dumped(None, said.partition("\n")[0][:200] or "py-spy found no thread")
    except subprocess.TimeoutExpired:
        return Dumped(None, f"py-spy did not answer in {seconds} s")
    except (OSError, ValueError) as error:
        return Dumped(None, f"py-spy failed: {error}")


def _add_source_line(pid: int, thread: dict[str, Any]) -> None:
    """Add the innermost Python frame's source line, often the only sign of a device wait."""
    leaf = next((frame for frame in thread["frames"] if frame["filename"].endswith(".py")), None)
    if leaf is None:
        return
    base = f"/proc/{pid}/{'root' if os.path.isabs(leaf['filename']) else 'cwd'}"
    path = f"{base}/{leaf['filename']}"
    with suppress(OSError, IndexError):
        if os.path.isfile(path):
            with open(path, errors="replace") as file:
                thread["source"] = (
                    file.read(_LONGEST_SOURCE).split("\n")[leaf["line"] - 1].strip()[:200]
                )


def python_stack(program: str, pid: int, state: str) -> Dumped:
    """Dump a process's Python stacks, without pausing it if it is in state T or D.

    A plain dump pauses its target for a moment; that fails on state T, and hangs on D.
    """
    dumped = Dumped(None) if state in "TtD" else _run(program, pid, [], _PLAIN_SECONDS)
    if dumped.threads is None:
        dumped = _run(program, pid, ["--nonblocking"], _PLAIN_SECONDS)
    for thread in dumped.threads or ():
        if state != "D":  # its files may be on the very mount that hangs
            _add_source_line(pid, thread)
    return dumped


def native_stack(program: str, pid: int) -> Dumped:
    return _run(program, pid, ["--native"], _NATIVE_SECONDS)
