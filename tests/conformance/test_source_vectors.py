import pytest
from support import needs_compiler
from vectors import VECTORS, each_case, needs_vectors

import ccutool

pytestmark = [needs_vectors, needs_compiler, pytest.mark.slow]


@each_case("source/expected.json")
def test_sources(case, row):
    result = ccutool.run(
        *(VECTORS / "source" / name for name in row["sources"]), ranks=row["ranks"]
    )
    errors = [finding for finding in result.findings if finding.is_error]
    assert (result.verdict == "ok") == row["ok"]
    assert "code" not in row or row["code"] in [finding.code for finding in errors]
    places = {place.rpartition("/")[2] for finding in errors for place in finding.places}
    assert "places" not in row or places & set(row["places"])
