"""`ccutool run`. The kernels and programs beside this file say what each must give."""

import functools
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import SAMPLES, codes, needs_compiler

import ccutool
from ccutool.source.building import Toolchain, without_chevrons

pytestmark = needs_compiler
STATEMENTS, PROGRAMS = (Path(__file__).with_name(n) for n in ("statements.cc", "programs.asc"))
GOOD, BROKEN, DRIVER = (
    SAMPLES / f"cpp/{n}.cc" for n in ("allgather", "allgather-broken", "driver")
)
BUILD = Toolchain.program
BUILT = {}


def cases(path, comment):
    lines = enumerate(path.read_text().split("\n"), 1)
    found = [(number, re.search(rf"CASE .*// {comment}$", line)) for number, line in lines]
    return [(number, match[1]) for number, match in found if match]


@pytest.fixture
def built_once(monkeypatch):
    """Spares each case the check that nothing has changed."""

    @functools.wraps(BUILD)
    def program(toolchain, files):
        if tuple(files) not in BUILT:
            BUILT[tuple(files)] = BUILD(toolchain, files)
        return BUILT[tuple(files)]

    monkeypatch.setattr(Toolchain, "program", program)


def first(result):
    return result.findings[0].code, result.findings[0].places


@pytest.mark.parametrize(("line", "code"), cases(STATEMENTS, "([a-z2-]+)"))
def test_a_mistake_is_reported_at_its_line(built_once, line, code):
    assert first(ccutool.run(STATEMENTS, params={"case": line})) == (code, [f"{STATEMENTS}:{line}"])


@pytest.mark.parametrize(("line", "value"), cases(STATEMENTS, r"= (\d+)"))
def test_what_statements_compute(built_once, capfd, line, value):
    ccutool.run(STATEMENTS, params={"case": line}, strict=True).assert_ok()
    assert capfd.readouterr().out == f"v = {value}\n"


@pytest.mark.parametrize(("case", "code"), [(1, "kernel-returned"), (2, "not-in-body")])
def test_mistakes_of_a_whole_kernel(built_once, case, code):
    assert codes(ccutool.run(STATEMENTS, params={"case": case})) == [code]


@pytest.mark.parametrize(("line", "code"), cases(PROGRAMS, "([a-z-]+)"))
def test_host_programs(built_once, monkeypatch, line, code):
    monkeypatch.setenv("CASE", str(line))
    result = ccutool.run(PROGRAMS)
    assert codes(result) == [] if code == "ok" else first(result) == (code, [f"{PROGRAMS}:{line}"])


@pytest.mark.parametrize(
    ("case", "expect", "found"),
    [
        (0, None, ["nothing-launched"]),
        (1, None, ["host-failed"]),
        (3, "broadcast,buf0,buf1", ["wrong-result"]),
    ],
)
def test_how_a_program_ends(built_once, monkeypatch, case, expect, found):
    monkeypatch.setenv("CASE", str(case))
    assert codes(ccutool.run(PROGRAMS, expect=expect)) == found


def test_a_rank_that_launches_nothing_is_named(built_once, monkeypatch):
    monkeypatch.setenv("CASE", "4")
    (finding,) = ccutool.run(PROGRAMS).findings
    assert "of notify 0 from rank 0" in finding.message
    assert finding.message.endswith("rank 0 launched nothing")


def have_ended(text):
    def is_running(pid):
        status = Path(f"/proc/{pid}/stat")
        return status.exists() and status.read_text().split()[2] != "Z"

    pids, deadline = set(re.findall(r"pid (\d+)", text)), time.monotonic() + 10
    while any(map(is_running, pids)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return len(pids) > 1 and not any(map(is_running, pids))


def test_a_program_that_never_ends_leaves_nothing(built_once, monkeypatch, capfd):
    monkeypatch.setenv("CASE", "2")
    assert codes(ccutool.run(PROGRAMS, timeout=1)) == ["host-timeout"]
    assert have_ended(capfd.readouterr().out)


def test_nor_does_ctrl_c(tmp_path):
    command = [sys.executable, "-m", "ccutool", "run", PROGRAMS]
    environment = os.environ | {"CASE": "2", "TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        printed = "".join(process.stdout.readline() for _ in range(3))
        process.send_signal(signal.SIGINT)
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


def test_the_cache_notices_a_header_and_a_macro(put):
    file = put("main.cc", '#include "value.h"\nint main() { return VALUE + MORE; }\n')
    for value, more in ((4, 1), (6, 1), (6, 2)):
        put("value.h", f"#define VALUE {value}\n")
        assert ccutool.run(file, defines=[f"MORE={more}"]).findings[0].found == value + more


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("int main() { return nonesuch; }", "main.cc:1:21: error"),
        (
            'extern "C" int aclrtCreateEvent(); int main() { aclrtCreateEvent(); }',
            "defines aclrtCreateEvent",
        ),
        ("int unused;", "neither main() nor ccutool_rank"),
    ],
)
def test_what_cannot_be_built(cli, put, text, words):
    outcome = cli("run", put("main.cc", text))
    assert outcome.status == 2
    assert words in outcome.err.splitlines()[-1]


def test_no_compiler(cli, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert cli("run", GOOD).refused("needs no-such-compiler")


def test_only_launches_are_rewritten():
    plain = b'"a<<<b>>>(c)"; \'"\'; operator<< <T>(x); A<B<C<int>>>(1);'
    launch = b"K<<<f<int>(1), p, s>>>(1);"
    assert (
        without_chevrons(plain + launch) == plain + b"K * ::ccutool::Chevron(f<int>(1), p, s)(1);"
    )
