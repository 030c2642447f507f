"""What users stored with a release still opens. Add a folder a release; never edit an old one."""

import gzip

import pytest
from support import ROOT, codes

import ccutool

FIRST = ROOT / "tests/released/0.1.0"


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
