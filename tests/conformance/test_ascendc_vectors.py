import os

import pytest
from support import needs_compiler
from vectors import VECTORS, each_case, needs_vectors

pytestmark = [needs_vectors, needs_compiler, pytest.mark.slow]


def check(cli, folder, row, *options):
    sources = [VECTORS / folder / name for name in row["sources"]]
    outcome = cli("run", *sources, "--ranks", row["ranks"], *row["options"], *options, "--json")
    (record,) = outcome.records
    findings = record["findings"]
    assert outcome.status == (0 if row["ok"] else 1)
    if row["ok"]:
        assert [f["code"] for f in findings] == ([row["warning"]] if "warning" in row else [])
        return findings
    errors = [f for f in findings if f["severity"] == "error"]
    errors = [f for f in errors if f["code"] in row.get("codes", [f["code"]])]
    places = {os.path.basename(place) for f in errors for place in f["places"]}
    assert places & set(row.get("places", places))
    return findings


@each_case("ascendc/expected.json")
def test_ascendc(cli, case, row):
    check(cli, "ascendc", row)


@each_case("fused/expected.json")
def test_fused(cli, case, row, tmp_path):
    findings = check(cli, "fused", row, "--out", tmp_path)
    if findings and findings[0]["code"] in ("missing-commit", "count-mismatch"):
        (diagnosis,) = cli("diagnose", tmp_path, "--json").records
        lead, keys = diagnosis["findings"][0], ("code", "ranks", "slot")
        assert [lead[key] for key in keys] == [findings[0][key] for key in keys]
