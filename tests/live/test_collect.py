"""`collect` on plain processes that stand as a job's ranks would."""

import importlib
import json
import os
import signal
import subprocess
import sys
import tarfile
import time

import pytest
from support import plog, spawn

import ccutool

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="collect reads /proc")

SECRET = "hunter2-secret"
FILES = {
    "torch/distributed/distributed_c10d.py": "import time\ndef all_reduce():\n    time.sleep(90)\n",
    "torch/utils/data/fetch.py": "def fetch(read):\n    read()\n",
    "train.py": """
import os, time
from torch.distributed.distributed_c10d import all_reduce
from torch.utils.data.fetch import fetch
def read_shard():
    time.sleep(90)
print("step 1 loss 2.5", flush=True)
fetch(read_shard) if os.environ["RANK"] == "1" else all_reduce()
""",
    "launch.py": """
import os, subprocess, sys
command = [sys.executable, "-S", "train.py", "--token", os.environ["HCCL_TOKEN"]]
ranks = [subprocess.Popen(command, env=os.environ | {"RANK": str(rank)}) for rank in range(3)]
[rank.wait() for rank in ranks]
""",
}


@pytest.fixture
def job(put, tmp_path):
    """The launcher of three ranks, of which rank 1 is stuck in its loader."""
    for name, text in FILES.items():
        put(name, text)
    os.utime(put("log/debug/plog/plog-1_20200101000000000.log", plog(1, "old")), (1e9, 1e9))
    console = tmp_path / "nohup.out"
    variables = {"HCCL_TOKEN": SECRET, "API": SECRET, "ASCEND_PROCESS_LOG_PATH": "log"}
    with console.open("w") as output:
        launcher = subprocess.Popen(
            [sys.executable, "-S", "launch.py"],
            cwd=tmp_path,
            env=os.environ | variables,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    deadline = time.monotonic() + 30
    while console.read_text().count("step") < 3 and time.monotonic() < deadline:
        time.sleep(0.05)
    put("log/run/plog/plog-2_20260314090000000.log", plog(2, "routine", level="INFO"))
    yield launcher
    os.killpg(launcher.pid, signal.SIGKILL)
    launcher.wait()


def members(path):
    with tarfile.open(path) as archive:
        return {m.name.partition("/")[2]: archive.extractfile(m).read() for m in archive}


def test_collect_and_diagnose(job, cli, tmp_path):
    archive = tmp_path / "node.tar.gz"
    outcome = cli("collect", "--pid", job.pid, "--interval", "0.1", "-o", archive, "--json")
    (manifest,), packed = outcome.records, members(archive)
    assert (outcome.status, manifest["ranks"], job.poll()) == (0, [0, 1, 2], None)
    assert not any(SECRET.encode() in data for data in packed.values())
    logs = [name for name in packed if name.startswith(("ascend", "console"))]
    assert logs == ["console-nohup.out", "ascend/log/run/plog/plog-2_20260314090000000.log"]
    if any("SYS_PTRACE" in problem["remedy"] for problem in manifest["problems"]):
        pytest.skip("this user may not trace processes")
    first = ccutool.diagnose(archive).findings[0]
    assert (first.code, first.job_ranks) == ("data-loading", [1])
    assert "read_shard (train.py:6); ranks 0, 2 wait for it in all_reduce" in first.message


def test_the_job_is_found_with_no_options(job):
    from ccutool.live.finding import find_processes

    found = {each.process.pid: each for each in find_processes(None)}
    ranks = [each for each in found.values() if each.process.info["ppid"] == job.pid]
    assert job.pid in found and os.getpid() not in found
    assert [(each.rank, each.title[1:]) for each in ranks] == [(r, ["train.py"]) for r in "012"]


def test_without_ptrace_the_rest_is_taken(job, cli, put, tmp_path, monkeypatch):
    denied = put("py-spy", "#!/bin/sh\necho 'Permission Denied: try again' >&2\nexit 1\n")
    denied.chmod(0o755)
    monkeypatch.setattr("ccutool.live.sampling.py_spy_path", lambda: str(denied))
    outcome = cli("collect", "--pid", job.pid, "--interval", "0", "-o", tmp_path / "a.tgz")
    assert (outcome.status, "SYS_PTRACE" in outcome.err) == (0, True)
    assert "processes.json" in members(tmp_path / "a.tgz")
    diagnosis = ccutool.diagnose(tmp_path / "a.tgz")
    assert (diagnosis.verdict, "SYS_PTRACE" in diagnosis.findings[0].next_step) == ("unknown", True)


def test_a_process_that_ends_meanwhile(tmp_path):
    from ccutool.live.collect import collect
    from ccutool.live.finding import find_processes

    process = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)

    def end_it(step):
        if step == "sample 2 of 2":
            process.communicate(b"\n")

    with open(tmp_path / "a.tgz", "wb") as output:
        collect(output, find_processes(process.pid), 2, 0, end_it)
    samples = json.loads(members(tmp_path / "a.tgz")["processes.json"])
    assert [len(sample["processes"]) for sample in samples] == [1, 0]


def test_with_no_job_the_latest_runs_logs(cli, put, tmp_path, monkeypatch):
    importlib.import_module("ccutool.live.watching")  # or it would keep the patched function
    monkeypatch.setattr("ccutool.live.finding.find_processes", lambda pid: [])
    monkeypatch.setenv("ASCEND_PROCESS_LOG_PATH", str(tmp_path / "log"))
    monkeypatch.chdir(tmp_path)
    assert (cli("collect").status, list(tmp_path.iterdir())) == (1, [])
    for pid, began, ended in ((1, 0, 100), (2, 9000, 9010), (3, 9001, 20_000)):
        stamp = time.strftime("%Y%m%d%H%M%S", time.localtime(1e9 + began))
        os.utime(put(f"log/debug/plog/plog-{pid}_{stamp}000.log", "a\n"), (1e9 + ended,) * 2)
    assert "2 files of the latest run" in cli("collect").text
    (archive,) = tmp_path.glob("*.tar.gz")
    assert not any("plog-1_" in name for name in members(archive))


@pytest.mark.parametrize(
    ("arguments", "title"),
    [
        (["/usr/bin/python3", "-u", "job/train.py", "--key", "k.py"], ["python3", "train.py"]),
        (["python", "-m", "vllm.server", "--api-key", "k"], ["python", "vllm.server"]),
        (["python", "-c", "key.py"], ["python"]),
        (["server --token k"], ["server"]),
        (["VLLM::Worker_TP3", "", ""], ["VLLM::Worker_TP3"]),
    ],
)
def test_a_title_holds_no_argument(arguments, title):
    from ccutool.live.finding import safe_title

    assert safe_title(arguments) == title


def test_wrong_usage_and_stdout(cli, job):
    assert cli("collect", "--pid", 1 << 30).refused("no process")
    assert cli("collect", "--samples", 0).refused("--samples")
    assert cli("collect", "-o", "-", "--json").refused("stdout")
    done = spawn("collect", "--pid", job.pid, "--samples", 1, "-o", "-")
    assert done.stdout.startswith(b"\x1f\x8b") and not ccutool.diagnose(done.stdout).errors


@pytest.mark.parametrize(
    ("state", "pauses"), [("S", True), ("T", False), ("t", False), ("D", False)]
)
def test_a_stopped_process_is_read_without_being_paused(put, state, pauses):
    from ccutool.live.sampling import python_stack

    spy = put("py-spy", """#!/bin/sh\necho "[{\\"frames\\": [], \\"given\\": \\"$*\\"}]"\n""")
    spy.chmod(0o755)
    (thread,) = python_stack(str(spy), os.getpid(), state).threads
    assert ("--nonblocking" not in thread["given"]) == pauses


def test_a_rank_that_has_died_is_still_found(job):
    import psutil

    from ccutool.live.finding import find_processes

    dead = next(p for p in psutil.Process(job.pid).children() if p.environ()["RANK"] == "2")
    dead.kill()  # the launcher waits for rank 0 first, so this one stays a zombie
    deadline = time.monotonic() + 30
    while dead.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
        time.sleep(0.02)
    assert dead.pid in [each.process.pid for each in find_processes(None)]
