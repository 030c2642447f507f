import os

from support import needs_compiler
from vectors import VECTORS, each_case, needs_vectors

pytestmark = [needs_vectors, needs_compiler]


@each_case("ascendc/expected.json")
def test_ascendc(cli, case, row):
    sources = [VECTORS / "ascendc" / name for name in row["sources"]]
    outcome = cli("run", *sources, "--ranks", row["ranks"], *row["options"], "--json")
    (record,) = outcome.records
    assert outcome.status == (0 if row["ok"] else 1)
    if row["ok"]:
        assert [f["code"] for f in record["findings"]] == (
            [row["warning"]] if "warning" in row else []
        )
        return
    errors = [
        f for f in record["findings"] if f["severity"] == "error" and f["code"] in row["codes"]
    ]
    assert {os.path.basename(place) for f in errors for place in f["places"]} & set(row["places"])
