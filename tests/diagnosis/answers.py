"""Short ways to state what a diagnosis should say."""

from typing import NamedTuple

import ccutool

CORE_EXCEPTION = "there is an exception of aivec error, core id is 4, error code = 0x800000, dump"
SYNC_TIMEOUT = "rtStreamSynchronize execute failed, reason=[stream sync timeout]"


class Answer(NamedTuple):
    verdict: str
    code: str
    ranks: list


def answer(diagnosis):
    first = diagnosis.findings[0]
    return Answer(diagnosis.verdict, first.code, first.job_ranks)


def suspected(diagnosis):
    assert diagnosis.verdict == "unknown"
    return diagnosis.findings[0].suspects


def said(diagnosis):
    first = diagnosis.findings[0]
    return f"{first.message} {first.next_step}"


def of_text(*texts):
    return ccutool.diagnose("".join(texts).encode())


def link_timeout(job, rank, peer, second=200, tls="ENABLE"):
    job.log(rank, second, "wait socket establish timeout, role[0] rank[0] timeout[120 s]")
    ends = f"{job.address(peer)}({peer})  |  16666  |  {job.address(rank)}({rank})"
    job.log(rank, second, f"   |  {ends}  |  0  |  server  | time out |   {tls}  | LinkInfo")


def cqe(job, rank, peer, second):
    own = f"localInfo{{server[a],deviceId[0],deviceIp[{job.address(rank)}]}}"
    server, _, device = job.location(peer).partition("/")
    other = f"remoteIP{{server[{server}],deviceId[{device}],deviceIp[{job.address(peer)}]}}"
    job.log(rank, second, f"cqe error status[12], {own}, {other}")


def check_failed(job, rank, peer, own, other):
    job.log(rank, 100, f"CMD information count check fail. local[{own}], remote[{other}]")
    ends = f"rank[{rank}]-localUserrank[{rank}]-localIpAddr[a], remoteUserrank[{peer}]"
    job.log(rank, 100, f"[RunFailed]Transport init error! createLink para:{ends}")


def exit_report(rank, status, pid=None, clock="09:10:00"):
    """torchrun's last lines."""
    pid = pid or 1000 + rank
    return (
        f"E0314 {clock}.000000 900 api.py:1] failed (exitcode: {status}) local_rank: 0 "
        f"(pid: {pid}) of binary: python\n"
        "Root Cause (first observed failure):\n[0]:\n"
        f"  rank      : {rank} (local_rank: 0)\n  exitcode  : {status} (pid: {pid})\n"
    )
