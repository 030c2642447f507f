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


def _oom_kills(pid: int) -> int | None:
    group = proc_file(pid, "cgroup").decode(errors="replace").rpartition("0::")[2].strip()
    with suppress(OSError, ValueError):
        events = Path(f"/sys/fs/cgroup{group}/memory.events").read_text()
        return int(dict(map(str.split, events.splitlines())).get("oom_kill", ""))
    return None


def node_facts(pid: int) -> Record:
    """Return the node's devices, kernel messages and OOM kills. `pid` is any process of the job."""
    return {
        "npu_smi": _output("npu-smi", "info"),
        "kernel_messages": _KERNEL_MESSAGE.findall(_output("dmesg") or "")[-20:],
        "oom_kills": _oom_kills(pid),
    }
