"""The checker of the AI Cores. The kernels beside this file hold a case for each rule."""

import json
import os

import pytest
from kernel_cases import FOLDER, RANKS, cases_of
from support import SAMPLES, codes, needs_compiler

import ccutool
from ccutool.source.build.toolchain import Toolchain

pytestmark = needs_compiler

RULES, LAUNCHES = FOLDER / "rules.asc", FOLDER / "launches.asc"
DISPATCH, BROKEN, DRIVER = (
    SAMPLES / "ascendc" / name for name in ("dispatch.cpp", "dispatch-broken.cpp", "driver.cc")
)


def rule(case, **options):
    return ccutool.run(RULES, ranks=1, params={"case": case}, **options)


def line_of(case):
    lines = enumerate(RULES.read_text().split("\n"), 1)
    return next(f"{RULES}:{n}" for n, text in lines if text.startswith(f"    case {case}:"))


@pytest.mark.parametrize("case", cases_of("rules.asc"), ids=str)
def test_a_rule(case):
    case.check()


@pytest.mark.parametrize("case", cases_of("launches.asc"), ids=str)
def test_launches_among_the_hosts_work(case):
    case.check(is_placed=False)


@pytest.mark.parametrize(
    ("auto_sync", "found"),
    [
        (None, [("needs-auto-sync", "warning")]),
        (True, []),
        # With no edge from MTE2 to S, nothing orders the copy out either.
        (False, [("needs-auto-sync", "error"), ("race-read-write", "error")]),
    ],
)
def test_auto_sync_adds_its_edge_unless_it_is_off(auto_sync, found):
    assert [(f.code, f.severity) for f in rule(8, auto_sync=auto_sync).findings] == found


def test_many_cores_in_one_long_finite_loop_are_no_deadlock():
    line = next(n for n, text in enumerate(RULES.read_text().split("\n"), 1) if "30000" in text)
    assert ccutool.run(RULES, ranks=1, params={"case": line, "blocks": 17}).findings == []


@pytest.mark.parametrize("case", [14, 15])
def test_cores_that_spin_on_an_atomic_let_the_others_run(case):
    assert ccutool.run(RULES, ranks=1, params={"case": case, "blocks": 3}).findings == []


def test_a_sum_syncs_inside_only_on_2201():
    assert (codes(rule(9)), codes(rule(9, arch=3510))) == ([], ["race-read-write"])


def test_a_deadlock_of_the_second_schedule_alone_is_found():
    result = rule(7)
    assert (result.verdict, codes(result)) == ("deadlock", ["blocked"])
    assert "highest ranks and blocks run first" in result.findings[0].evidence[0]


@pytest.mark.parametrize(
    ("case", "code"),
    [(2, "endless-loop"), (3, "endless-loop"), (4, "host-timeout"), (16, "host-timeout")],
)
def test_a_core_that_never_ends_is_stopped_at_its_line(case, code):
    (finding,) = rule(case, timeout=1).findings
    assert (finding.code, line_of(case) in finding.places) == (code, True)


def test_a_core_whose_stack_overflows_is_a_finding():
    (finding,) = rule(1).findings
    assert (finding.code, "signal 11" in finding.message) == ("host-failed", True)


def test_a_kernel_prints_once(capfd):
    rule(6).assert_ok()
    assert capfd.readouterr().out.split("\n") == [
        "core 0 has 1.50",
        *("DumpTensor: desc=9, rank 0, aiv0, UB", "[1.5, 1.5, 1.5]"),
        *("DumpTensor: desc=8, rank 0, aiv0, GM", "[0, 0]"),
        "",
    ]


@pytest.mark.parametrize(
    ("source", "case", "words"),
    [
        (RULES, 10, "this instruction on integers"),
        (RULES, 11, "not __global__"),
        (RULES, 13, "outside a kernel"),
        (LAUNCHES, 1, "pending on two streams"),
        (LAUNCHES, 2, "beside CCU tasks"),
    ],
)
def test_what_is_not_modelled_is_refused_by_name(cli, source, case, words):
    assert cli("run", source, "--param", f"case={case}").refused(words, f"{source.name}:")


def test_both_kinds_of_kernel_can_run_in_turn():
    assert codes(ccutool.run(LAUNCHES, params={"case": 3})) == []


def test_limits(cli, monkeypatch):
    assert cli("run", RULES, "--ranks", 82, "--param", "blocks=50").refused("4,096 cores")
    assert cli("run", RULES, "--arch", 2002).refused("arch 2002 is not modelled")
    monkeypatch.setattr("ccutool.core.limits.RUN_CORES_BYTES", 1 << 20)
    assert cli("run", RULES, "--param", "case=4").refused("limit of 1 MiB of memory")


def test_an_old_compiler_is_refused_for_kernels_only(cli, put, monkeypatch):
    real = Toolchain.compile

    def as_version_9(self, *arguments, **options):
        is_asked = "-dM" in arguments
        return b"__GNUC__ 9 __clang_major__ 9" if is_asked else real(self, *arguments, **options)

    monkeypatch.setattr(Toolchain, "compile", as_version_9)
    assert cli("run", put("k.cc", '#include "kernel_operator.h"\n')).refused("needs g++ 11")
    assert cli("run", put("main.cc", "int main() { return 3; }")).status == 1


def test_a_kernel_needs_only_the_header_of_printf(cli, put):
    text = """#include "utils/debug/asc_printf.h"
    #include "acl/acl.h"
    __global__ __vector__ void greet() { printf("from a core\\n"); }
    int main() {
        aclrtSetDevice(0);
        greet<<<3, 0, nullptr>>>();
        return aclrtSynchronizeStream(nullptr);
    }"""
    outcome = cli("run", put("greet.asc", text), "--ranks", 1)
    assert (outcome.status, (outcome.out + outcome.err).count("from a core")) == (0, 3)


def test_a_main_that_never_synchronises_is_still_checked(put):
    text = """#include <acl/acl.h>
    using namespace AscendC;
    class Gather {};  // the API has that name too
    __global__ __aicore__ void kernel(GM_ADDR to) { Gather unused; *to = 1; }
    int main() {
        void* to;
        aclrtSetDevice(0);
        aclrtMalloc(&to, 1, ACL_MEM_MALLOC_HUGE_FIRST);
        kernel<<<2, 0, nullptr>>>(to);
    }"""
    (finding,) = ccutool.run(put("main.asc", text), ranks=1).findings
    assert finding.code == "race-write-write"
    assert "buf0 is from aclrtMalloc at main.asc:8" in finding.evidence


def test_the_sample_passes_a_sweep_and_its_twin_is_one_finding(cli, tmp_path):
    sizes = {"cores": [1, 5], "tokens": [1, 33]}
    ccutool.sweep(DISPATCH, DRIVER, ranks=[1, 3], params=sizes, auto_sync=False).assert_ok()
    result = ccutool.run(BROKEN, DRIVER, ranks=8, params={"cores": 12, "tokens": 96})
    (finding,) = result.findings
    assert (finding.code, finding.ranks) == ("race-read-write", list(range(8)))
    assert finding.evidence[0].startswith("seen on aiv")
    assert result.extra["cores"] == {"arch": 2201, "launches": 24, "count": 96}

    junit = tmp_path / "results.xml"
    outcome = cli("run", BROKEN, DRIVER, "--ranks", "1,2", "--no-auto-sync", "--junit", junit)
    assert (outcome.status, "--no-auto-sync --ranks 2" in outcome.text) == (1, True)
    assert "race-read-write" in junit.read_text()


def test_the_trace_has_a_lane_for_each_pipe_of_each_core(cli, tmp_path):
    trace, scenario = tmp_path / "trace.json", tmp_path / "k.toml"
    outcome = cli(
        "run", DISPATCH, DRIVER, "--param", "cores=2", "--trace", trace, "--emit", scenario
    )
    events = json.loads(trace.read_text())["traceEvents"]
    lanes = {event["args"]["name"] for event in events if event["name"] == "thread_name"}
    pipes = {f"rank{r}.aiv{b}.{p}" for r in (0, 1) for b in (0, 1) for p in ("S", "MTE2", "MTE3")}
    assert lanes == pipes | {"rank0", "rank1"}
    assert (outcome.status, scenario.exists(), "cannot hold" in outcome.err) == (0, False, True)


@pytest.mark.slow
def test_the_runtime_under_sanitizers(monkeypatch):
    monkeypatch.setenv("CXXFLAGS", "-fsanitize=address,undefined -fno-sanitize-recover=all")
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # the checker lives until the process ends
    for name in ("rules.asc", "launches.asc", "cross_flags.asc", "matmul.asc", "hccl.asc"):
        cases = [case for case in cases_of(name) if not case.options and case.code != "refused"]
        lines = [case.line for case in cases]
        runs = ccutool.sweep(FOLDER / name, ranks=RANKS.get(name, 1), params={"case": lines}).runs
        assert [[*codes(run.result), "ok"][0] for run in runs] == [case.code for case in cases]
    monkeypatch.setenv("DATA", os.devnull)
    ccutool.run(RULES.with_name("arithmetic.asc"), ranks=1).assert_ok()
