"""`collect --when-quiet`, what `-o` may replace, and the node's kills."""

import subprocess
import sys

import pytest
from support import plog

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="collect reads /proc")

# It makes progress for a second by the given statement, says so, and then hangs or ends.
JOB = """
import pathlib, sys, time
for step in range(1, 21):
    {progress}
    time.sleep(0.05)
pathlib.Path("done").touch()
for _ in range({hangs} * 900):
    print({noise!r}, end="", flush=True)
    time.sleep(0.1)
"""
PRINTS = "print(step, flush=True)"
WRITES = "print(step, file=open('out/metrics', 'a'))"
STATUS = "pathlib.Path('torch_hccl_status-0_a_0_1_7_1.log').write_text('{\"seq\":\"%d\"}' % step)"


@pytest.fixture
def start(tmp_path, monkeypatch):
    jobs = []
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out").mkdir()

    def run(progress, hangs=True, console=True, noise="", **variables):
        with open("console", "w") as file:
            code = JOB.format(progress=progress, hangs=hangs, noise=noise)
            output = file if console else subprocess.DEVNULL
            command = [sys.executable, "-S", "-c", code]
            jobs.append(subprocess.Popen(command, stdout=output, stderr=output, env=variables))
        return ["collect", "--pid", jobs[-1].pid, "--samples", "1", "--when-quiet"]

    yield run
    for job in jobs:
        job.kill()
        job.wait()


@pytest.mark.parametrize(
    ("progress", "options", "arguments"),
    [
        (PRINTS, {"noise": plog(1, "heartbeat", level="INFO")}, []),
        (WRITES, {"console": False}, ["--watch", "out"]),
        (
            STATUS,
            {
                "console": False,
                "TORCH_HCCL_STATUS_SAVE_ENABLE": "1",
                "TORCH_HCCL_STATUS_SAVE_PATH": ".",
            },
            [],
        ),
    ],
)
def test_it_collects_once_progress_ends(start, cli, tmp_path, progress, options, arguments):
    outcome = cli(*start(progress, **options), "0.8", "-o", "a.tgz", "--json", *arguments)
    assert (outcome.status, outcome.records[0]["processes"]) == (0, 1)
    done = (tmp_path / "done").stat().st_mtime
    assert (tmp_path / "a.tgz").stat().st_mtime > done + 0.5


def test_a_job_that_ends_first_leaves_nothing(start, cli, tmp_path):
    outcome = cli(*start(PRINTS, hangs=False), "60", "-o", "a.tgz")
    assert (outcome.status, "ended" in outcome.text) == (0, True)
    assert not (tmp_path / "a.tgz").exists()


def test_with_nothing_to_watch(start, cli):
    assert cli(*start(PRINTS, console=False), "60").refused("--watch")
    assert cli("collect", "--watch", "out").refused("needs --when-quiet")
    assert cli("collect", "--when-quiet", "0").refused("more than 0")


def test_only_an_archive_is_replaced(start, cli, put):
    arguments = start("pass")[:-1]
    for path in ("console", put("notes.tar.gz", "text")):
        assert cli(*arguments, "-o", path).refused("only an archive")
    assert [cli(*arguments, "-o", "a.tgz").status for _ in range(2)] == [0, 0]


@pytest.mark.parametrize(
    ("groups", "file"),
    [
        ("0::/job\n", "job/memory.events"),
        ("4:cpu,memory:/job\n0::/\n", "memory/job/memory.oom_control"),
        ("4:memory:/docker/1f\n", "memory/memory.oom_control"),
    ],
)
def test_kills_are_counted_in_both_versions_of_control_groups(put, tmp_path, groups, file):
    from ccutool.live.node import oom_kills

    assert oom_kills(groups, str(tmp_path)) is None
    put(file, "oom_kill_disable 0\noom_kill 3\n")
    assert oom_kills(groups, str(tmp_path)) == 3


def test_diagnose_tells_of_the_kills(put, cli):
    manifest = '{"schema": 1, "kind": "collection", "host": "a", "problems": [], "node": %s}'
    path = put("manifest.json", manifest % '{"oom_kills": 2}')
    assert "OOM killer has ended 2 processes" in cli("diagnose", path).text


def test_a_file_that_is_written_anew_is_progress(put):
    from ccutool.live.watching import _Progress

    progress, path = _Progress(), str(put("metrics", "step 9 loss 2.55\n"))
    assert [progress.has_grown(path), progress.has_grown(path)] == [True, False]
    put("metrics", "step 10 loss 2\n")
    assert progress.has_grown(path)
