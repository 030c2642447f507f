"""Finds the processes of the jobs on this node, and describes them without secrets."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

import psutil

from ccutool.core.errors import CcuToolError
from ccutool.core.launchers import RANK_VARIABLES

_KEPT = re.compile(
    rf"(?:{'|'.join(RANK_VARIABLES)}|LOCAL_RANK|WORLD_SIZE|RANK_SIZE|OMPI_COMM_WORLD_SIZE"
    r"|PMI_SIZE"
    r"|MASTER_ADDR|MASTER_PORT|(?:ASCEND|HCCL|TORCH_HCCL|TORCH_FR)_\w+)"
)
_SECRET = re.compile(r"TOKEN|SECRET|KEY|PASS|PWD|CRED|AUTH|CERT")
_SET_TITLE = re.compile(r"(?:VLLM|sglang|ray)::[\w.]{0,60}")
_WORKER_TITLE = re.compile(r"VLLM::|sglang::")
_SCRIPT = re.compile(r"[\w./+-]{1,200}\.(?:py|sh)|[\w./+-]{0,200}/(?:torchrun|vllm|deepspeed)")
_MODULE = re.compile(r"[\w.]{1,100}")
_LIBRARIES = re.compile(rb"libhccl|libtorch_npu")


@dataclass
class JobProcess:
    """One process of a job."""

    process: psutil.Process
    title: list[str]
    environment: dict[str, str]
    started: float
    is_python: bool
    inner_pid: int | None  # in its container

    @property
    def rank(self) -> str | None:
        values = (self.environment.get(name, "") for name in RANK_VARIABLES)
        return next((value for value in values if value.isdecimal()), None)


def proc_file(pid: int, name: str) -> bytes:
    """Return the contents of /proc/PID/NAME, or b"" if it cannot be read."""
    with suppress(OSError), open(f"/proc/{pid}/{name}", "rb") as file:
        return file.read()
    return b""


def safe_title(arguments: list[str]) -> list[str]:
    """Return the program and its script or module. Other arguments may hold secrets."""
    words = " ".join(arguments[:1]).split()
    if title := _SET_TITLE.match("".join(words[:1])):
        return [title[0]]
    program = [os.path.basename(word) for word in words[:1]]
    for before, argument in pairwise(arguments):
        if _SCRIPT.fullmatch(argument) or (before == "-m" and _MODULE.fullmatch(argument)):
            return [*program, os.path.basename(argument)]
        if not argument.startswith("-") or argument == "-c":
            break
    return program


def safe_environment(process: psutil.Process) -> dict[str, str]:
    with suppress(psutil.Error, OSError):
        listed = {name: value for name, value in process.environ().items() if _KEPT.fullmatch(name)}
        # A value with an @ may be an address with a password in it.
        return {n: value for n, value in listed.items() if not (_SECRET.search(n) or "@" in value)}
    return {}


def open_paths(pid: int) -> dict[str, str]:
    """Return the path that each of the process's file descriptors is open on."""
    paths = {}
    with suppress(OSError):
        for descriptor in os.listdir(f"/proc/{pid}/fd"):
            with suppress(OSError):
                paths[descriptor] = os.readlink(f"/proc/{pid}/fd/{descriptor}")
    return paths


def _is_of_a_job(process: psutil.Process) -> bool:
    with suppress(psutil.Error, OSError):
        if _WORKER_TITLE.match("".join(process.cmdline()[:1])):
            return True
        if not safe_environment(process).keys().isdisjoint(RANK_VARIABLES):
            return True
        has_device = any(
            path.startswith("/dev/davinci") for path in open_paths(process.pid).values()
        )
        return has_device or _LIBRARIES.search(proc_file(process.pid, "maps")) is not None
    return False


def _described(process: psutil.Process) -> JobProcess | None:
    with suppress(psutil.Error, OSError):
        is_gone = process.status() == psutil.STATUS_ZOMBIE
        title = [] if is_gone else safe_title(process.cmdline())
        inner = re.search(rb"NSpid:\s+\d+.*\s(\d+)\n", proc_file(process.pid, "status"))
        names = " ".join([*title[:1], process.name()]).encode(errors="replace")
        is_python = b"python" in names + proc_file(process.pid, "maps") or b"::" in names
        environment, started = safe_environment(process), process.create_time()
        inner_pid = int(inner[1]) if inner else None
        return JobProcess(process, title, environment, started, is_python, inner_pid)
    return None


def find_processes(under: int | None) -> list[JobProcess]:
    """Return the job's processes, children and launchers; with `under`, that pid's whole tree."""
    everyone = {process.pid: process for process in psutil.process_iter(["ppid"])}
    parents = {pid: process.info["ppid"] for pid, process in everyone.items()}
    own = {os.getpid(), *(parent.pid for parent in psutil.Process().parents())}
    if under is None:
        chosen = {pid for pid, each in everyone.items() if pid not in own and _is_of_a_job(each)}
        launchers = {parents[pid] for pid in chosen}.intersection(everyone) - own
    elif under in everyone:
        chosen, launchers = {under}, set()
    else:
        raise CcuToolError(f"there is no process {under}")
    # A rank that has died keeps no mark of the job, but it is still its launcher's child.
    dead = {pid for pid in everyone if parents[pid] in launchers and not proc_file(pid, "cmdline")}
    chosen |= dead
    while children := {pid for pid in everyone if parents[pid] in chosen} - chosen:
        chosen |= children
    wanted = sorted((chosen | launchers) - {os.getpid()})
    return list(filter(None, (_described(everyone[pid]) for pid in wanted)))
