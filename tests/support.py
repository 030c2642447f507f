"""Inputs and short-hands that several test modules share."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ccutool
from ccutool.sim.exports import queue_dump

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "samples"

CALL = "allreduce send=0x1000 recv=0x2000 count=1024 dtype=fp16 op=sum"
GATHER = "allgather send=0x1000 recv=0x9000 count=64 dtype=fp32"
LISTS = "send_counts=1,2 send_offsets=0,1 recv_counts=1,2 recv_offsets=0,1"
ALLTOALLV = f"alltoallv send=0x1000 recv=0x2000 dtype=int32 {LISTS}"
MESSAGE = ccutool.encode(CALL)
GOOD = [f"{CALL} commit", "wait 0", f"{GATHER} repeat=2", "commit 1", "commit 1", "finalize"]


def hccl(lines, ranks=2, *, seed=None, **keys):
    programs = {"all": lines} | {key: keys.pop(key) for key in list(keys) if key.startswith("rank")}
    return ccutool.simulate(
        {"kind": "hccl", "ranks": ranks, "programs": programs, **keys}, seed=seed
    )


def hang(ranks=4):
    """Rank 2 never commits the second turn of slot 1."""
    return hccl(GOOD, ranks, rank2=GOOD[:-2] + GOOD[-1:])


def areas(result):
    return [area.data for area in result.areas]


def logs(result):
    return [queue_dump(area) for area in result.areas]


def codes(result, severity=None):
    findings = getattr(result, "findings", result)
    return [finding.code for finding in findings if severity in (None, finding.severity)]


def cause(result):
    first = result.findings[0]
    return first.code, first.slot, first.ranks


def content(records):
    """Records without their places."""
    return [{k: v for k, v in r.items() if k not in ("file", "offset", "line")} for r in records]


def flipped(data, bit):
    changed = bytearray(data)
    changed[bit // 8] ^= 1 << bit % 8
    return bytes(changed)


def spawn(*arguments, **options):
    """The real process, for what depends on stdin, signals or the locale."""
    command = [sys.executable, "-m", "ccutool", *map(str, arguments)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run(command, check=False, timeout=60, **options)


def plog(pid, body, second=0, level="ERROR", process="python3"):
    return (
        f"[{level}] HCCL({pid},{process}):2026-03-14-10:00:{second:02}.000.000 [a.cc:1] "
        f"[{pid}]{body}\n"
    )


HAS_COMPILER = bool(
    shutil.which(os.environ.get("CXX", "g++").split()[0]) and shutil.which("addr2line")
)
needs_compiler = pytest.mark.skipif(
    not (HAS_COMPILER or os.environ.get("CCUTOOL_REQUIRE_VECTORS")), reason="no C++ compiler"
)


def cases_in(path, comment):
    """Return the number and the comment's groups of each CASE line whose comment matches."""
    lines = enumerate(path.read_text().split("\n"), 1)
    found = [(number, re.search(rf"CASE .*// {comment}$", line)) for number, line in lines]
    return [(number, *match.groups()) for number, match in found if match]
