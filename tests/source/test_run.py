"""`ccutool run`. The kernels and programs beside this file say what each must give."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import SAMPLES, cases_in, codes, needs_compiler

import ccutool
from ccutool.source.ccu.lowering import Lowering

pytestmark = needs_compiler
STATEMENTS, PROGRAMS = (Path(__file__).with_name(n) for n in ("statements.cc", "programs.asc"))
GOOD, BROKEN, DRIVER = (
    SAMPLES / f"cpp/{n}.cc" for n in ("allgather", "allgather-broken", "driver")
)


def first(result):
    return result.findings[0].code, result.findings[0].places


@pytest.mark.parametrize(("line", "code"), cases_in(STATEMENTS, "([a-z2-]+)"))
def test_a_mistake_is_reported_at_its_line(line, code):
    assert first(ccutool.run(STATEMENTS, params={"case": line})) == (code, [f"{STATEMENTS}:{line}"])


@pytest.mark.parametrize(("line", "value"), cases_in(STATEMENTS, r"= (\d+)"))
def test_what_statements_compute(capfd, line, value):
    ccutool.run(STATEMENTS, params={"case": line}, strict=True).assert_ok()
    assert capfd.readouterr().out == f"v = {value}\n"


@pytest.mark.parametrize(("case", "code"), [(1, "kernel-returned"), (2, "not-in-body")])
def test_mistakes_of_a_whole_kernel(case, code):
    assert codes(ccutool.run(STATEMENTS, params={"case": case})) == [code]


@pytest.mark.parametrize(("line", "code"), cases_in(PROGRAMS, "([a-z-]+)"))
def test_host_programs(monkeypatch, line, code):
    monkeypatch.setenv("CASE", str(line))
    result = ccutool.run(PROGRAMS)
    assert codes(result) == [] if code == "ok" else first(result) == (code, [f"{PROGRAMS}:{line}"])


@pytest.mark.parametrize(
    ("case", "expect", "found"),
    [
        (0, None, ["nothing-launched"]),
        (1, None, ["host-failed"]),
        (3, "broadcast,buf0,buf1", ["wrong-result"]),
        (9, "broadcast,buf0,buf1", ["not-checked"]),
        (5, None, []),  # the main thread polls, asleep
        (6, None, []),  # or spinning
        (8, None, ["launch-failed"]),  # one tag, on two devices
    ],
)
def test_how_a_program_ends(monkeypatch, case, expect, found):
    monkeypatch.setenv("CASE", str(case))
    result = ccutool.run(PROGRAMS, expect=expect)
    assert (codes(result, "error") or codes(result)) == found


def test_a_rank_that_launches_nothing_is_named(monkeypatch):
    monkeypatch.setenv("CASE", "4")
    (finding,) = ccutool.run(PROGRAMS).findings
    assert "of notify 0 from rank 0" in finding.message
    assert finding.message.endswith("rank 0 launched nothing")


def test_a_program_that_calls_for_ever_is_stopped(monkeypatch):
    monkeypatch.setenv("CASE", "7")
    assert codes(ccutool.run(PROGRAMS, timeout=1)) == ["host-timeout"]


def test_our_own_work_is_not_the_programs_time(monkeypatch):
    lower = Lowering.finish
    monkeypatch.setattr(Lowering, "finish", lambda *given: time.sleep(1.6) or lower(*given))
    ccutool.run(GOOD, DRIVER, timeout=3).assert_ok()


def have_ended(text):
    def is_running(pid):
        status = Path(f"/proc/{pid}/stat")
        return status.exists() and status.read_text().split()[2] != "Z"

    pids, deadline = set(re.findall(r"pid (\d+)", text)), time.monotonic() + 10
    while any(map(is_running, pids)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return len(pids) > 1 and not any(map(is_running, pids))


def test_a_program_that_never_ends_leaves_nothing(monkeypatch, capfd):
    monkeypatch.setenv("CASE", "2")
    assert codes(ccutool.run(PROGRAMS, timeout=1)) == ["host-timeout"]
    assert have_ended(capfd.readouterr().out)


@pytest.mark.parametrize(("ending", "times"), [(signal.SIGINT, 1), (signal.SIGHUP, 300)])
def test_nor_does_ctrl_c_or_a_closed_terminal(tmp_path, ending, times):
    command = [sys.executable, "-m", "ccutool", "run", PROGRAMS]
    environment = os.environ | {"CASE": "2", "TMPDIR": str(tmp_path)}
    # Under nohup or in the background, the signal would be inherited as ignored.
    options = {"env": environment, "preexec_fn": lambda: signal.signal(ending, signal.SIG_DFL)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        printed = "".join(process.stdout.readline() for _ in range(3))
        for _ in range(times):
            process.send_signal(ending)
            time.sleep(0.0002)
    assert (process.returncode, list(tmp_path.iterdir())) == (130, [])
    assert have_ended(printed)


def test_the_sample_and_its_outputs(cli, tmp_path):
    emitted, trace, xml = (tmp_path / name for name in ("k.toml", "t.json", "j.xml"))
    options = ["--emit", emitted, "--trace", trace, "--junit", xml, "--steps", "--strict", "--json"]
    outcome = cli("run", GOOD, DRIVER, "--ranks", 3, "--param", "count=7", *options)
    (record,) = outcome.records
    assert (outcome.status, record["findings"], record["cost"]["longest_chain"]) == (0, [], 3)
    write = next(step for step in record["steps"] if step.get("peer") and "bytes" in step)
    assert (write["at"], write["to"]) == ("allgather.cc:40", "rank 1's recv[0:28]")
    assert "Write at allgather.cc:40" in trace.read_text()
    assert 'failures="0"' in xml.read_text()
    assert "# allgather.cc:40: ccu::Write(peer" in emitted.read_text()
    ccutool.simulate(emitted, strict=True).assert_ok()


def test_the_broken_twin_shows_its_line_and_emits_the_same_fault(cli, tmp_path):
    outcome = cli("run", BROKEN, DRIVER, "--emit", tmp_path / "k.toml")
    assert outcome.status == 1
    assert "broken.cc:40 | ccu::Write(peer, theirs, from, bytes, landed, bit);" in outcome.text
    assert codes(ccutool.simulate(tmp_path / "k.toml"))[0] == "unfinished-transfer"


def test_the_sample_is_right_however_many_bits_its_peers_need():
    ccutool.sweep(GOOD, DRIVER, ranks=[1, 16, 17, 33], strict=True).assert_ok()


def test_findings_and_steps_name_what_the_author_wrote(cli, put):
    long_name = "a_kernel_with_a_name_as_long_as_those_of_real_libraries_mesh1d_mem2mem.cc"
    stuck = put(long_name, GOOD.read_text().replace("2 * bit - 1", "4 * bit - 1"))
    outcome = cli("run", stuck, DRIVER, "--steps")
    assert f"bits 0x4 of the Event made at {long_name}:29" in outcome.text
    assert f"{long_name}:40" in outcome.out.partition("Rank 0")[2].partition("Cost")[0].split()
    assert not re.search(r"\b(cke|x|g)\d+\b", outcome.out)
    finding = ccutool.run(BROKEN, DRIVER).findings[0]
    assert "must wait for bit 1 of the Event made at allgather-broken.cc:29" in finding.next_step


def test_a_run_that_fails_on_a_warning_is_not_headed_ok(cli):
    assert cli("run", GOOD, DRIVER, "--param", "typo=1").out.startswith("OK")
    outcome = cli("run", GOOD, DRIVER, "--param", "typo=1", "--strict")
    assert (outcome.status, outcome.text[:35]) == (1, "FAILED (--strict): The driver never")


@pytest.mark.slow
def test_the_runtime_under_sanitizers(monkeypatch):
    monkeypatch.setenv("CXXFLAGS", "-fsanitize=address,undefined -fno-sanitize-recover=all")
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # contexts live until the process ends
    hosts = Path(__file__).with_name("hosts.cc")
    lines = [line for (line,) in cases_in(hosts, "ok")]
    ccutool.sweep(hosts, params={"case": lines}, topology="mesh=2").assert_ok()
    lines = [line for (line,) in cases_in(STATEMENTS, r"= \d+")]
    ccutool.sweep(STATEMENTS, params={"case": lines}).assert_ok()
