import os

import pytest
from support import needs_compiler
from vectors import VECTORS, each_case, needs_vectors

pytestmark = [needs_vectors, needs_compiler, pytest.mark.slow]


def base_names(places):
    return [os.path.basename(place) for place in places]


@each_case("hosts/expected.json")
def test_hosts(cli, case, row):
    sources = [VECTORS / "hosts" / name for name in row["sources"]]
    outcome = cli("run", *sources, "--ranks", row["ranks"], *row["options"], "--json")
    findings = [finding for record in outcome.records for finding in record["findings"]]
    errors = [finding for finding in findings if finding["severity"] == "error"]
    warnings = [finding["code"] for finding in findings if finding["severity"] == "warning"]
    assert outcome.status == (0 if row["ok"] else 1)
    assert len(outcome.records) == row.get("runs", 1)
    assert "codes" not in row or {finding["code"] for finding in errors} & set(row["codes"])
    places = base_names(place for finding in errors for place in finding["places"])
    assert "places" not in row or set(places) & set(row["places"])
    assert "warning" not in row or row["warning"] in warnings
    for record in outcome.records:
        assert "coverage" not in row or base_names(record["coverage"]) == row["coverage"]
