import shlex
from pathlib import Path

import pytest
from support import SAMPLES, needs_compiler

import ccutool

pytestmark = needs_compiler
RESULTS = Path(__file__).with_name("results.cc")
BROKEN = [SAMPLES / "cpp/allgather-broken.cc", SAMPLES / "cpp/driver.cc"]
BRANCH = f"{RESULTS}:16"  # only 4 bytes take it, and are then not copied


def test_each_combination_has_a_record_in_order(cli):
    values = ["--param", "count=2,1", "--param", "case=0,5"]
    outcome = cli("run", RESULTS, "--ranks", "1", *values, "--json")
    rows = [(r["ranks"], *r["params"].values(), r["verdict"]) for r in outcome.records]
    assert rows == [(1, 2, 0, "ok"), (1, 2, 5, "ok"), (1, 1, 0, "error"), (1, 1, 5, "error")]
    assert outcome.status == 1


def test_coverage_is_of_all_runs_together(cli):
    assert ccutool.sweep(RESULTS, ranks=1, params={"count": [2, 3]}).coverage == [BRANCH]
    records = cli("run", RESULTS, "--ranks", "1", "--param", "count=2,1", "--json").records
    assert [record["coverage"] for record in records] == [[], []]
    assert (
        f"No run reached 1 kernel line {BRANCH} in[3] = 0;"
        in cli("run", RESULTS, "--ranks", 1).text
    )


def test_a_finding_is_shown_once_with_a_command_that_repeats_its_smallest_run(cli, put):
    options = put("options.txt", f"{BROKEN[1]} --ranks 5")
    outcome = cli("run", BROKEN[0], f"@{options}", "--ranks=3,2", "--param", "count=9,4", "-j2")
    assert outcome.text.startswith("FAILED: 4 of 4 runs. ranks count result 3 9, 4 error")
    assert outcome.out.count("error [unfinished-transfer]") == 1
    command = shlex.split(next(x for x in outcome.out.splitlines() if "ccutool run" in x))
    assert command[2:] == [str(BROKEN[0]), f"@{options}", "--ranks", "2", "--param", "count=4"]
    (record,) = cli(*command[1:], "--json").records
    assert (record["ranks"], record["findings"][0]["code"]) == (2, "unfinished-transfer")


def test_a_refused_run_stops_no_other_and_the_worst_status_wins(cli, tmp_path):
    values = ["--param", "case=10,8,0", "--param", "count=2,3", "--junit", tmp_path / "j.xml"]
    outcome = cli("run", RESULTS, "--ranks", 1, *values, "--json")
    assert [record["verdict"] for record in outcome.records] == ["error"] * 4 + ["ok"] * 2
    assert (outcome.status, "aclrtMemcpy2d" in outcome.records[0]["refusal"]) == (2, True)
    assert outcome.err.startswith("count 2\ncount 3\nccutool: error: 1 rank, case=10, count=2: ")
    assert 'tests="6" failures="2" errors="2"' in (tmp_path / "j.xml").read_text()


def test_from_pytest():
    sweep = ccutool.sweep(RESULTS, ranks=1, params={"case": [0, 5], "count": range(4, 1, -1)})
    assert (sweep.ok, len(sweep.runs), len(sweep.findings)) == (True, 6, 1)
    with pytest.raises(
        AssertionError, match=r"(?s)send-overwritten.*case=5 --param count=2 --strict"
    ):
        ccutool.sweep(
            RESULTS, ranks=1, params={"case": [0, 5], "count": 2}, strict=True
        ).assert_ok()
    with pytest.raises(ccutool.CcuToolError, match=r"case=10.*aclrtMemcpy2d"):
        ccutool.sweep(RESULTS, ranks=1, params={"case": [0, 10]})
    assert not {"ranks", "params", "coverage"} & ccutool.run(RESULTS, ranks=1).record().keys()


def test_steps_come_back_from_every_run(cli):
    records = cli("run", RESULTS, "--ranks", 1, "--param", "count=2,3", "--steps", "--json").records
    assert [step["bytes"] for r in records for step in r["steps"] if "bytes" in step] == [8, 12]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--param", "a=" + ",".join(map(str, range(501))), "--ranks", "1,2"], "1,002 runs"),
        (["--ranks", "1,2", "--emit", "k.toml"], "single run"),
        (["--ranks", "1,2", "--trace", "t.json"], "single run"),
        (["--ranks", "2,129"], "128"),
        (["--ranks", "2,"], "ranks"),
        (["--mode", "aiv"], "mode"),
        (["-j", "0"], "jobs"),
    ],
)
def test_what_is_refused_before_anything_is_built(cli, options, words):
    assert cli("run", "absent.cc", *options).refused(words)
