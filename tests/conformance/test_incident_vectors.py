import re

import pytest
from vectors import VECTORS, each_case, load, needs_vectors

from ccutool.core.wording import numbered

pytestmark = needs_vectors


def check(cli, folder, case, row):
    (path,) = [path for path in (VECTORS / folder).iterdir() if case in (path.name, path.stem)]
    (record,) = cli("diagnose", path, "--json").records
    first = record["findings"][0]
    found = {"verdict": record["verdict"], "code": first["code"], "ranks": first["job_ranks"]}
    accused = found["ranks"] if found["verdict"] == "fault" else first["suspects"]
    assert accused == row.get("points_at", accused)
    assert found["verdict"] != row.get("not_verdict")
    assert not (row.get("accuses_nobody") and (accused or found["verdict"] == "fault"))
    if row.get("or_unknown"):
        assert not accused or set(row["ranks"]) <= set(accused)
        assert found["verdict"] == "unknown" or accused
    else:
        assert found == found | {key: row[key] for key in found if key in row}
    said = f"{first['message']} {first['advice']}".lower()
    assert [words for words in row.get("mentions", []) if words.lower() not in said] == []
    assert [words for words in row.get("never", []) if words.lower() in said] == []


@each_case("incidents/expected.json")
def test_incidents(cli, case, row):
    check(cli, "incidents", case, row)


@each_case("claims/expected.json")
def test_claims(cli, case, row):
    check(cli, "claims", case, row)


@each_case("doubts/expected.json")
def test_doubts(cli, case, row):
    check(cli, "doubts", case, row)


@each_case("consoles/expected.json")
def test_consoles(cli, case, row):
    check(cli, "consoles", case, row)


@each_case("lines/expected.json")
def test_lines(cli, case, row):
    check(cli, "lines", case, row)


def test_the_audits_bytes(cli, tmp_path):
    folder = VECTORS / "lines" / "bytes"
    assert cli("verify", folder / "xn-half-alltoallv.bin", "--as", "ccu").status == 0
    assert "v2" in cli("verify", folder / "v2-short.bin", "--as", "instr").text
    assert "v2" in cli("decode", folder / "v2-short.bin", "--as", "instr").err
    for name in ("xn-allreduce-18-words.bin", "xn-finalize-stale.bin", "xn-half-alltoallv.bin"):
        (tmp_path / "r.json").write_bytes(cli("decode", folder / name, "--json").stdout)
        assert cli("encode", "--from", tmp_path / "r.json").stdout == (folder / name).read_bytes()
    (record,) = cli("diagnose", folder / "moe-fullmesh-v2", "--json").records
    assert (record["verdict"], record["findings"][0]["ranks"]) == ("fault", [37])


@each_case("frozen/expected.json")
def test_frozen(cli, case, row):
    check(cli, "frozen", case, row)


@each_case("reports/expected.json")
def test_reports(cli, case, row):
    check(cli, "reports", case, row)


@each_case("ccu/failures/expected.json")
def test_ccu_failures(cli, case, row):
    check(cli, "ccu/failures", case, row)


@pytest.mark.parametrize("table", load("codes.json"))
def test_explain_knows_every_code(cli, table):
    for number, name in load("codes.json")[table].items():
        by_name = cli("explain", name)
        assert (by_name.status, by_name.text in cli("explain", number).text) == (0, True)


@each_case("incidents/expected.json")
def test_a_redacted_report(cli, case, row, tmp_path):
    folder = VECTORS / "incidents" / case
    logs = "".join(path.read_text() for path in folder.rglob("*.log"))
    secrets = {
        *re.findall(r"\d+\.\d+\.\d+\.\d+", logs),
        *(path.name for path in folder.iterdir()),
        case,
        "vectors",
        "debug/plog",
    }
    for name in ("r.md", "r.html"):
        outcome = cli("diagnose", folder, "--redact", "--json", "--report", tmp_path / name)
        report = (tmp_path / name).read_text()
        shown = (report + outcome.out + cli("diagnose", folder, "--redact").out).replace(
            outcome.records[0]["findings"][0]["code"], ""
        )
        assert [secret for secret in secrets if secret in shown] == []
        assert not row["ranks"] or numbered("rank", row["ranks"]) in report.lower()


@pytest.mark.parametrize("name", ["aicpu-two-numberings", "notify-stuck-peer"])
def test_a_paste_has_the_time_of_its_first_error(cli, name):
    (record,) = cli("diagnose", VECTORS / "pastes" / f"{name}.log", "--json").records
    assert all(p["first_error_time"] for p in record["logs"]["processes"] if p["failed"])
