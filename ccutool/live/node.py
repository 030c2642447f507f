"""Collects facts about the node: its devices, and the processes that its kernel killed."""

import re
import subprocess
from contextlib import suppress
from pathlib import Path

from ccutool.core.findings import Record
from ccutool.live.finding import proc_file

_SECONDS = 3
_KERNEL_MESSAGE = re.compile(r"^.*(?:Killed process|blocked for more than).*$", re.M)


def _output(*command: str) -> str | None:
    with suppress(OSError, subprocess.SubprocessError):
        done = subprocess.run(command, capture_output=True, timeout=_SECONDS, check=True)
        return done.stdout.decode(errors="replace")
    return None


def oom_kills(groups: str, root: str = "/sys/fs/cgroup") -> int | None:
    """Return how many processes of a control group were killed for memory, or None.

    `groups` is the text of /proc/PID/cgroup. In a container, the group itself is mounted at `root`.
    """
    paths = []
    for _, controllers, group in (line.split(":", 2) for line in groups.splitlines()):
        if "memory" in controllers.split(","):  # version 1
            paths += [f"{root}/memory{each}/memory.oom_control" for each in (group, "")]
        elif not controllers:
            paths += [f"{root}{each}/memory.events" for each in (group, "")]
    for path in paths:
        with suppress(OSError, ValueError, KeyError):
            return int(dict(map(str.split, Path(path).read_text().splitlines()))["oom_kill"])
    return None


def node_facts(pid: int) -> Record:
    """Return the node's devices, kernel messages and OOM kills. `pid` is any process of the job."""
    return {
        "npu_smi": _output("npu-smi", "info"),
        "kernel_messages": _KERNEL_MESSAGE.findall(_output("dmesg") or "")[-20:],
        "oom_kills": oom_kills(proc_file(pid, "cgroup").decode(errors="replace")),
    }
