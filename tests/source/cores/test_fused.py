"""Cube cores, Matmul and Hccl from source."""

import json

import pytest
from kernel_cases import FOLDER, cases_of
from support import SAMPLES, codes, needs_compiler

import ccutool
from ccutool.formats.queue.structs import parse_struct

pytestmark = needs_compiler

HCCL, FLAGS = FOLDER / "hccl.asc", FOLDER / "cross_flags.asc"
SAMPLE, BROKEN, DRIVER = (
    SAMPLES / "fused" / name for name in ("allreduce.cpp", "allreduce-broken.cpp", "driver.cc")
)
HANGS = [
    case
    for case in cases_of("hccl.asc")
    if case.code.startswith("missing-") or case.code.endswith("-mismatch")
    if "no server" not in (case.words or "")  # an area with no message shows nothing
]


@pytest.mark.parametrize("case", cases_of("cross_flags.asc", "matmul.asc", "hccl.asc"), ids=str)
def test_a_fused_rule(case):
    case.check()


@pytest.mark.parametrize("case", HANGS, ids=str)
def test_the_areas_of_a_hang_name_the_same_rank_and_call(cli, tmp_path, case):
    options = ["--ranks", 3, "--param", f"case={case.line}", "--out", tmp_path, "--json"]
    (run,) = cli("run", HCCL, *options).records
    (diagnosis,) = cli("diagnose", tmp_path, "--json").records
    keys = ("code", "ranks", "slot")
    errors = [f for f in diagnosis["findings"] if f["code"] == case.code]
    assert [run["findings"][0][key] for key in keys] in [[f[key] for key in keys] for f in errors]


def test_an_area_holds_the_kernels_own_message(cli, tmp_path):
    line = next(case.line for case in HANGS if case.code == "count-mismatch")
    cli("run", HCCL, "--ranks", 3, "--param", f"case={line}", "--out", tmp_path)
    _, message, *_ = cli("decode", tmp_path / "rank1.bin", "--json").records
    shown = [message[key] for key in ("type", "count", "dtype", "op", "finished")]
    assert shown == ["allreduce", 9, "int32", "sum", 0]


def test_a_loop_of_refused_calls_is_stopped_at_its_line():
    result = ccutool.run(HCCL, ranks=1, params={"case": 1}, timeout=1)
    assert {"refused-call", "host-timeout"} <= set(codes(result))


def test_a_cube_kernel_with_a_client_matmul_lacks_a_define():
    (finding,) = ccutool.run(FOLDER / "matmul.asc", ranks=1, params={"case": 1}).findings
    assert (finding.code, "ASCENDC_CUBE_ONLY" in finding.advice) == ("blocked", True)


def test_the_host_fills_tilings_as_decode_reads_them(monkeypatch, tmp_path):
    monkeypatch.setenv("TILING", str(tmp_path / "tiling"))
    ccutool.run(HCCL, ranks=1).assert_ok()
    data = (tmp_path / "tiling").read_bytes()
    first, second = (parse_struct("init-tiling", data[at:]) for at in (0, 1088))
    assert (first["version"], first["groupCount"], first["offsets"][:3]) == (100, 2, [64, 576, 0])
    assert (second["debugMode"], second["queueNum"], second["commBlockNum"]) == (2, 2, 1)
    assert parse_struct("cc-tiling", data[576:]) == {
        "skipLocalRankCopy": 1,
        "skipBufferWindowCopy": 2,
        "stepSize": 1,
        "version": 1,
        "commEngine": 5,
        "srcDataType": "fp32",
        "dstDataType": "fp16",
        "groupName": "world",
        "algConfig": "pairwise",
        "opType": "allgather",
        "reduceType": "max",
    }


@pytest.mark.parametrize(("kernel_type", "most"), [(0, 25), (2, 50), (3, 25)])
def test_a_launch_has_no_more_blocks_than_the_device(kernel_type, most):
    params = {"type": kernel_type, "blocks": [most, most + 1]}
    runs = ccutool.sweep(FLAGS, ranks=1, params=params).runs
    assert [codes(run.result) for run in runs] == [[], ["launch-limit"]]


def test_the_sample_passes_a_sweep_and_its_twin_is_one_finding():
    sizes = {"blocks": [1, 5], "rows": [1, 70]}
    ccutool.sweep(SAMPLE, DRIVER, ranks=[1, 3], params=sizes, auto_sync=False).assert_ok()
    assert codes(ccutool.run(SAMPLE, DRIVER, params={"tiles": 16})) == ["counter-overflow"]
    (finding,) = ccutool.run(BROKEN, DRIVER, ranks=4).findings
    assert (finding.code, finding.ranks) == ("race-commit-before-write", [0, 1, 2, 3])


def test_the_trace_has_the_cubes_pipes(cli, tmp_path):
    cli("run", SAMPLE, DRIVER, "--param", "blocks=1", "--trace", tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    lanes = {event["args"]["name"] for event in events if event["name"] == "thread_name"}
    assert {f"rank1.aic0.{pipe}" for pipe in ("S", "MTE2", "M", "FIX")} <= lanes
