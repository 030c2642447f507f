"""`--sarif`. With $CCUTOOL_SARIF_SCHEMA and jsonschema, every log is held to the schema too."""

import json
import os
import shutil
from pathlib import Path

import pytest
from kernel_cases import FOLDER
from support import MESSAGE, SAMPLES, flipped, needs_compiler

import ccutool
from ccutool.core.codes import Code
from ccutool.core.findings import error
from ccutool.report.sarif import sarif_log


@pytest.fixture
def sarif(cli, tmp_path, monkeypatch):
    """Run a command in tmp_path, and return its exit status and its log's one run."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = cli(*arguments, "--sarif", "found.sarif").status
        log = json.loads(Path("found.sarif").read_text())
        if schema := os.environ.get("CCUTOOL_SARIF_SCHEMA"):
            import jsonschema

            jsonschema.validate(log, json.loads(Path(schema).read_text()))
        (only,) = log["runs"]
        rules = [rule["id"] for rule in only["tool"]["driver"]["rules"]]
        assert log["version"] == "2.1.0"
        assert sorted(rules) == sorted({result["ruleId"] for result in only["results"]})
        return status, only

    return run


def places(result, key="locations"):
    physical = (each["physicalLocation"] for each in result[key])
    return [
        (at["artifactLocation"]["uri"], at.get("region", {}).get("startLine")) for at in physical
    ]


def fingerprints(run):
    return [result["partialFingerprints"] for result in run["results"]]


def test_both_sides_of_a_scenarios_race(sarif, put):
    text = (SAMPLES / "races/write-write.toml").read_text()
    status, run = sarif("simulate", put("my 核/k.toml", text))
    (result,) = run["results"]
    (uri, one), (_, other) = places(result)
    assert (status, result["level"], uri) == (1, "error", "my%20%E6%A0%B8/k.toml")
    assert one != other
    assert places(result, "relatedLocations") == [(uri, other)]
    assert all('"' in text.split("\n")[line - 1] for line in (one, other))


def test_a_servers_side_is_the_commit_that_released_it(sarif, put):
    text = (SAMPLES / "races/read-before-wait.toml").read_text()
    (result,) = sarif("simulate", put("k.toml", text))[1]["results"]
    read, commit = (text.split("\n")[line - 1] for _, line in places(result))
    assert ("read" in read, "commit" in commit) == (True, True)


def test_a_fingerprint_survives_moved_lines_but_not_another_file(sarif, put):
    text = (SAMPLES / "ccu/allgather-races.toml").read_text()
    before = sarif("simulate", put("k.toml", text))[1]
    after = sarif("simulate", put("k.toml", "\n\n" + text.replace("\ncopy", "\n  copy")))[1]
    assert fingerprints(before) == fingerprints(after)
    assert places(after["results"][0])[0][1] == places(before["results"][0])[0][1] + 2
    assert fingerprints(sarif("simulate", put("other.toml", text))[1]) != fingerprints(before)


def test_verify_names_offsets_and_says_what_it_left_out(sarif, put):
    status, run = sarif("verify", put("m.bin", flipped(MESSAGE, 70) * 102), "absent.bin")
    *listed, rest = run["results"]
    assert (status, len(listed), rest["ruleId"]) == (2, 100, "not-listed")
    assert listed[1]["message"]["text"].startswith(f"At offset {len(MESSAGE)}: ")
    assert places(rest) == places(listed[0]) == [("m.bin", None)]
    assert len({str(each) for each in fingerprints(run)}) == 101
    (invocation,) = run["invocations"]
    assert not invocation["executionSuccessful"]
    assert "absent.bin" in invocation["toolExecutionNotifications"][0]["message"]["text"]


def test_a_clean_input_gives_an_empty_log_that_may_be_replaced(sarif, cli, put):
    for _ in range(2):
        status, run = sarif("verify", SAMPLES / "msg.bin")
        assert (status, run["results"], run["invocations"][0]["executionSuccessful"]) == (
            0,
            [],
            True,
        )
    assert "ccutool itself wrote" in ccutool.diagnose("found.sarif").findings[-1].message
    other = put("k.json", {"kind": "hccl"})
    assert cli("verify", SAMPLES / "msg.bin", "--sarif", other).refused("not SARIF")


@needs_compiler
def test_a_kernel_keeps_its_fingerprint_when_it_is_moved_and_allowed(sarif, tmp_path):
    shutil.copytree(SAMPLES / "cpp", "op")
    kernel, files = (
        Path("op/allgather-broken.cc"),
        [tmp_path / "op/allgather-broken.cc", "op/driver.cc"],
    )
    status, before = sarif("run", *files, "--ranks", "2,3")
    first = before["results"][0]
    assert (status, places(first)) == (1, [("op/allgather-broken.cc", 40)])
    assert "in 2 runs; the smallest has 2 ranks" in first["message"]["text"]
    assert "suppressions" not in first

    comment = "landed, bit);  // ccutool: allow unfinished-transfer: see the wiki\n    }"
    kernel.write_text("\n" + kernel.read_text().replace("landed, bit);\n    }", comment))
    results = sarif("run", *files)[1]["results"]
    (moved,) = [each for each in results if each["ruleId"] == "unfinished-transfer"]
    assert (moved["level"], places(moved)) == ("note", [("op/allgather-broken.cc", 41)])
    assert moved["partialFingerprints"] == first["partialFingerprints"]
    assert moved["suppressions"] == [
        {"kind": "inSource", "status": "accepted", "justification": "see the wiki"}
    ]


@needs_compiler
def test_callers_are_related_and_an_option_is_an_external_suppression(sarif):
    options = ["--ranks", 1, "--param", "again=1", "--allow", "race-read-write@allowed.asc:13"]
    status, run = sarif("run", FOLDER / "allowed.asc", *options)
    in_header, in_source = [each for each in run["results"] if each["ruleId"] == "race-read-write"]
    assert (status, in_source["suppressions"][0]["kind"]) == (0, "external")
    assert [line for _, line in places(in_header)] == [8, 7]
    assert [line for _, line in places(in_header, "relatedLocations")] == [7, 9]


def test_lines_that_read_alike_keep_their_fingerprints_in_any_order(put):
    file = str(put("k.cc", "Copy();\nCopy();\n"))
    found = [(file, error(Code.MISALIGNED, "x", file=file, file_line=line)) for line in (1, 2)]
    forward, backward = (
        fingerprints(json.loads(sarif_log("run", each, []))["runs"][0])
        for each in (found, found[::-1])
    )
    assert forward == backward[::-1] != backward
