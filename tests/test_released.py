"""What users stored with a release still opens. Add a folder a release; never edit an old one."""

import gzip
import json

import pytest
from support import ROOT, codes, needs_compiler

import ccutool

FIRST = ROOT / "tests/released/0.1.0"
SECOND = ROOT / "tests/released/0.2.0"
THIRD = ROOT / "tests/released/0.3.0"
FOURTH = ROOT / "tests/released/0.4.0"


def test_records(cli):
    assert cli("encode", "--from", FIRST / "records.jsonl").stdout == gzip.decompress(
        (FIRST / "records.bin.gz").read_bytes()
    )


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("replay.toml", "missing-commit"),
        ("kernel.toml", "race-write-write"),
        ("threads.toml", "leak"),
        ("overrun.json", "buffer-overrun"),
    ],
)
def test_scenarios(name, code):
    assert codes(ccutool.simulate(FIRST / name))[0] == code


def test_launches(cli):
    assert [
        r["cache"] for r in cli("launch", "--from", FIRST / "launches.json", "--json").records
    ] == ["miss", "hit"]


def test_kernels(cli):
    stored = (SECOND / "kernel.bin").read_bytes()
    for name in ("kernel.ccu", "kernel.jsonl"):
        assert cli("encode", "--as", "instr", "--from", SECOND / name).stdout == stored


@pytest.mark.parametrize(
    ("name", "code"), [("ccu.toml", "blocked"), ("windows.toml", "missing-signal")]
)
def test_later_scenarios(name, code):
    assert codes(ccutool.simulate(SECOND / name))[0] == code


def test_a_stored_launch_of_a_program(cli):
    assert (
        cli("launch", "--from", SECOND / "launches.json", "--json").records[0]["run"]["outcome"]
        == "waiting"
    )


def test_a_stored_dump(cli):
    """Its records keep every key and value."""
    stored = map(json.loads, (SECOND / "dump.jsonl").read_text().splitlines())
    for old, new in zip(stored, ccutool.decode(SECOND / "dump.gz"), strict=True):
        assert new | old == new | {"file": old["file"]}


def test_a_signature_stays_the_same():
    stored = json.loads((SECOND / "diagnosis.json").read_text())
    record = ccutool.diagnose(ROOT / "samples/job").record()
    assert (record["signature"], record.keys() >= stored.keys()) == (stored["signature"], True)


def test_stored_answers_are_not_read_as_logs():
    answers = [SECOND / name for name in ("diagnosis.json", "report.md", "report.html")]
    assert "3 files that ccutool itself wrote" in ccutool.diagnose(*answers).findings[-1].message


def test_a_collected_archive():
    first = ccutool.diagnose(THIRD / "collected.tar.gz").findings[0]
    assert (first.code, first.ranks) == ("data-loading", [1])


@pytest.mark.parametrize(
    ("name", "found"), [("emitted.toml", ["unfinished-transfer"]), ("ring.toml", [])]
)
def test_scenarios_with_distinct_addresses(name, found):
    assert codes(ccutool.simulate(THIRD / name))[:1] == found


def test_a_teams_knowledge_and_a_diagnosis(cli):
    stored = json.loads((THIRD / "diagnosis.json").read_text())
    options = ["--knowledge", THIRD / "team.toml", "--why", "--json"]
    (record,) = cli("diagnose", THIRD / "collected.tar.gz", *options).records
    assert (record["signature"], record.keys() >= stored.keys()) == (stored["signature"], True)


def test_a_simulation_keeps_its_keys(cli):
    stored = json.loads((THIRD / "ring.json").read_text())
    (record,) = cli("simulate", THIRD / "ring.toml", "--steps", "--json").records
    assert record.keys() >= stored.keys()
    assert (record["cost"], record["registers"]) == (stored["cost"], stored["registers"])


@needs_compiler
@pytest.mark.parametrize(
    "files",
    [
        [THIRD / "cpp/allgather.cc", THIRD / "cpp/driver.cc"],
        [FOURTH / "cpp/allgather.cc", FOURTH / "cpp/driver.cc"],
        [FOURTH / "ascendc/dispatch.cpp", FOURTH / "ascendc/driver.cc"],
        [FOURTH / "fused/allreduce.cpp", FOURTH / "fused/driver.cc"],
    ],
    ids=lambda files: str(files[0].relative_to(ROOT)),
)
def test_a_driver_of_each_kind(files):
    ccutool.run(*files, ranks=4, strict=True).assert_ok()


@needs_compiler
def test_stored_options_keep_their_findings_and_fingerprints(cli, monkeypatch, tmp_path):
    monkeypatch.chdir(FOURTH)
    (record,) = cli("run", "@options.txt", "--json", "--sarif", tmp_path / "now.sarif").records
    stored = json.loads((FOURTH / "run.json").read_text())
    assert record.keys() >= stored.keys()
    for old, new in zip(stored["findings"], record["findings"], strict=True):
        assert all(new[key] == old[key] for key in ("code", "severity", "places", "allowed_by"))
    old, new = (
        [each["partialFingerprints"] for each in json.loads(path.read_text())["runs"][0]["results"]]
        for path in (FOURTH / "found.sarif", tmp_path / "now.sarif")
    )
    assert old == new != []


def test_a_stored_suspect_and_scenario():
    stored = json.loads((FOURTH / "diagnosis.json").read_text())
    record = ccutool.diagnose(FOURTH / "console.log").record(why=True)
    assert (record["signature"], record.keys() >= stored.keys()) == (stored["signature"], True)
    assert record["findings"][0]["suspects"] == stored["findings"][0]["suspects"] == [2]
    ccutool.simulate(FOURTH / "emitted.toml", strict=True).assert_ok()
