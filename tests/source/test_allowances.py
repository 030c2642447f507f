"""`--allow` and its comment form: an allowed finding is a note, and hides nothing else."""

from pathlib import Path

import pytest
from kernel_cases import FOLDER, cases_of
from support import SAMPLES, cases_in, codes, needs_compiler

import ccutool
from ccutool.core.findings import Allowance
from ccutool.source.host.allowances import comments_in

ALLOWED, RULES = FOLDER / "allowed.asc", FOLDER / "rules.asc"
STATEMENTS = Path(__file__).with_name("statements.cc")
ALLOWED_CCU = STATEMENTS.with_name("allowed.cc")
BROKEN = [SAMPLES / "cpp" / name for name in ("allgather-broken.cc", "driver.cc")]
DISPATCH = [SAMPLES / "ascendc" / name for name in ("dispatch-broken.cpp", "driver.cc")]


def allowed(result):
    return [finding.code for finding in result.findings if finding.allowance]


def case_with(words, source="rules.asc"):
    return next(case for case in cases_of(source, step=1) if words in f"{case.code}: {case.words}")


@pytest.mark.parametrize(
    ("line", "found"),
    [
        ("x();  // ccutool: allow stale-cache", [("stale-cache", "")]),
        (
            "x();//ccutool:allow a-b,c-d - fine, really",
            [("a-b", "fine, really"), ("c-d", "fine, really")],
        ),
        ("x();  // 注释 ccutool: allow a-b, as it is padding", [("a-b", "as it is padding")]),
        ("/* ccutool: allow a-b: why */ x();", [("a-b", "why")]),
        ("f('\"'); // ccutool: allow a-b", [("a-b", "")]),
        ('puts("ccutool: allow a-b");', []),
        ('puts("\\" // ccutool: allow a-b");', []),
    ],
)
@pytest.mark.parametrize(("encoding", "ending"), [("utf-8-sig", "\r\n"), ("gbk", "\n")])
def test_comments(put, line, found, encoding, ending):
    file = str(put("k.cc", f"int a;{ending}{line}{ending}".encode(encoding)))
    assert list(comments_in([file])) == [Allowance(code, file, 2, True, why) for code, why in found]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("race-read-writ", "did you mean 'race-read-write'"),
        ("blocked@", "a file must follow"),
        ("blocked@k.cc:x", "line"),
        ("blocked@k.cc:0", "line"),
    ],
)
def test_a_mistyped_option_is_refused(cli, text, cause):
    assert cli("run", *BROKEN, "--allow", text).refused("--allow", cause)


@needs_compiler
class TestRuns:
    def test_comments_in_a_header_allow_their_lines(self, cli):
        outcome = cli("run", ALLOWED, "--ranks", 1, "--strict", "--json")
        race, overrun, *_, unused = outcome.records[0]["findings"]
        assert (outcome.status, race["severity"], overrun["code"]) == (0, "note", "buffer-overrun")
        assert race["allowed_by"].endswith("allowed.h:7")
        assert race["evidence"][-1].endswith("allowed.h:7: the sum is never used")
        assert (unused["code"], unused["file_line"]) == ("unused-allowance", 10)
        assert "note (allowed) [race-read-write]" in cli("run", ALLOWED, "--ranks", 1).text

    def test_the_program_goes_on_to_a_later_fault_of_that_code(self):
        result = ccutool.run(ALLOWED, ranks=1, params={"again": 1})
        assert (codes(result, "error"), result.extra["cores"]["launches"]) == (
            ["race-read-write"],
            2,
        )
        assert result.findings[0].file == str(ALLOWED)

    @pytest.mark.parametrize(
        ("fault", "lines"), [(2, {17, 21}), (3, {18, 22}), (4, {24, 29}), (5, {25, 29})]
    )
    def test_an_allowed_write_does_not_hide_the_access_before_it(self, fault, lines):
        failures = ccutool.run(ALLOWED, ranks=1, params={"again": fault}).failures
        assert [{int(at.rpartition(":")[2]) for at in each.places} for each in failures] == [lines]

    def test_nor_does_it_in_a_ccu_kernel(self):
        failures = ccutool.run(ALLOWED_CCU, ranks=1).failures
        assert any("writes rank 0's a[32:64]" in finding.message for finding in failures)

    def test_a_second_launch_that_hangs_cannot_be_allowed(self):
        options = {"allow": ["unsafe-relaunch", "stale-register"], "launches": 2}
        result = ccutool.run(ALLOWED_CCU, ranks=1, params={"case": 1}, **options)
        assert codes(result, "error") == ["unsafe-relaunch"]

    @pytest.mark.parametrize("code", ["argument-count", "launch-failed"])
    def test_nor_can_a_launch_that_was_refused(self, monkeypatch, code):
        programs = STATEMENTS.with_name("programs.asc")
        monkeypatch.setenv("CASE", str(cases_in(programs, f"({code})")[0][0]))
        assert code in codes(ccutool.run(programs, allow=[code, "nothing-launched"]), "error")

    def test_an_allowance_is_unused_only_if_no_run_needs_it(self):
        texts = ["race-read-write@allowed.asc", "misaligned", "blocked"]
        swept = ccutool.sweep(ALLOWED, ranks=1, params={"again": [0, 1]}, allow=texts)
        unused = [each.message for each, _ in swept.findings if each.code == "unused-allowance"]
        assert swept.ok
        assert unused[-2:] == [f"--allow {code} matches no {code} finding" for code in texts[1:]]
        assert "--allow misaligned" in swept.runs[0].command

    @pytest.mark.parametrize(
        ("place", "is_allowed"),
        [
            ("", True),
            ("@dispatch-broken.cpp", True),
            ("@ascendc/dispatch-broken.cpp:77", True),
            ("@./samples/ascendc/dispatch-broken.cpp:80", True),
            (f"@{DISPATCH[0]}:80", True),
            ("@dispatch-broken.cpp:78", False),
            ("@broken.cpp", False),
            ("@cpp/dispatch-broken.cpp", False),
        ],
    )
    def test_a_place_is_either_side_and_the_end_of_a_path(self, place, is_allowed):
        result = ccutool.run(*DISPATCH, allow=f"race-read-write{place}")
        named = [f for f in result.findings if f"{DISPATCH[0]}:80" in f.places]
        assert {(f.code, f.is_error) for f in named} == {("race-read-write", not is_allowed)}

    def test_other_findings_stay(self):
        found = set(codes(ccutool.run(*BROKEN), "error")) - {"unfinished-transfer"}
        result = ccutool.run(*BROKEN, allow=["unfinished-transfer"])
        assert (allowed(result), set(codes(result, "error"))) == (["unfinished-transfer"], found)

    def test_an_allowed_fault_does_not_return_as_an_unsafe_relaunch(self):
        line = cases_in(STATEMENTS, "(unfinished-transfer)")[0][0]
        options = {"params": {"case": line}, "allow": ["unfinished-transfer", "race-write-write"]}
        found = ccutool.run(STATEMENTS, **options).findings
        assert found
        assert not any("it is unfinished-transfer" in each.full_text() for each in found)

    @pytest.mark.parametrize(
        ("words", "source"),
        [
            ("returned without it", "rules.asc"),
            ("no free buffer", "rules.asc"),
            ("which nothing has set", "rules.asc"),
            ("mutex 0", "rules.asc"),
            ("missing-commit", "hccl.asc"),
        ],
    )
    def test_a_hang_or_a_stopped_core_cannot_be_allowed(self, words, source):
        case = case_with(words, source)
        result = case.run(allow=[case.code, "blocked"])
        assert (result.ok, result.findings[0].code, allowed(result)) == (False, case.code, [])
        assert any("cannot allow a hang" in finding.message for finding in result.findings)

    @pytest.mark.parametrize("code", ["blocked", "endless-loop", "unmapped-memory", "bad-slot"])
    def test_nor_can_a_ccu_kernel_that_has_not_run_to_its_end(self, code):
        line = cases_in(STATEMENTS, f"({code})")[0][0]
        assert code in codes(ccutool.run(STATEMENTS, params={"case": line}, allow=code), "error")

    @pytest.mark.parametrize(
        ("code", "source"),
        [
            ("wrong-result", "launches.asc"),
            ("host-race", "launches.asc"),
            ("working-core", "hccl.asc"),
        ],
    )
    def test_findings_of_hosts_results_and_queues(self, code, source):
        result = case_with(code, source).run(allow=code, strict=True)
        assert (result.ok, set(allowed(result))) == (True, {code})
