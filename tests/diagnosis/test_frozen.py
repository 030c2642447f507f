"""Stacks, recorders and status files."""

import json
import pickle

import pytest
from answers import answer, said, suspected
from frozen import (
    LOADING,
    MAIN,
    faulthandler,
    parts,
    py_spy,
    py_spy_json,
    recorder,
    waiting,
    write_job,
)
from jobs import Job

import ccutool

OWN = ["pick (train.py:47)", *MAIN]
DONE = [("all_reduce", 8, True)] * 2


@pytest.fixture
def frozen(tmp_path):
    """Diagnose four ranks, of which rank 2 has these frames and the others wait."""

    def run(frames, others=None, **options):
        others = others or waiting()
        return ccutool.diagnose(write_job(tmp_path, [others, others, frames, others], **options))

    return run


def test_the_reason_is_the_first_sentence(frozen, cli, tmp_path):
    assert frozen(LOADING).findings[0].message == (
        "Rank 2 is loading data, in read_shard (train.py:23); ranks 0, 1, 3 wait for it in "
        "all_reduce"
    )
    shown = cli("diagnose", tmp_path, "--report", tmp_path / "r.md").text
    assert shown.index("Rank 2 (loading") < shown.index("Ranks 0, 1, 3 (in a collective")
    assert "    read_shard (train.py:23)" in (tmp_path / "r.md").read_text()


@pytest.mark.parametrize(
    ("leaf", "figures", "code"),
    [
        ("_shutdown (threading.py:1590)", {}, "exiting"),
        ("_store_based_barrier (torch/distributed/distributed_c10d.py:9)", {}, "store-wait"),
        ("compile_fx (torch/_inductor/compile_fx.py:9)", {}, "compiling"),
        ("Condition.wait (threading.py:327)", {}, "lock-wait"),
        ("readinto (socket.py:706)", {}, "blocked-io"),
        ("open64 (libc.so.6)", {}, "blocked-io"),
        ("pick (train.py:47)", {}, "silent-rank"),
        ("pick (train.py:47)", {"main_cpu_s": lambda sample: 1.5 * sample}, "busy"),
        ("pick (train.py:47)", {"main_cpu_s": lambda sample: 0.1 * sample}, "silent-rank"),
        ("pick (train.py:47)", {"wchan": "pipe_read"}, "blocked-io"),
        ("pick (train.py:47)", {"wchan": "futex_wait"}, "lock-wait"),
        ("pick (train.py:47)", {"state": "D"}, "blocked-io"),
        ("pick (train.py:47)", {"state": "Z"}, "process-died"),
        ("pick (train.py:47)", {"state": lambda sample: "DSD"[sample]}, "silent-rank"),
        (waiting()[0], {"state": "T"}, "stopped"),
    ],
)
def test_each_reason(frozen, leaf, figures, code):
    diagnosis = frozen([leaf, *MAIN], **{key: {2: value} for key, value in figures.items()})
    assert answer(diagnosis) == ("fault", code, [2])


def test_a_rank_that_still_writes_is_only_slow(frozen):
    diagnosis = frozen(OWN, rchar={2: lambda sample: sample << 20})
    assert (answer(diagnosis), diagnosis.findings[0].severity) == (
        ("unknown", "slow-rank", [2]),
        "warning",
    )


def test_one_snapshot_is_only_a_suspicion(frozen):
    assert answer(frozen(LOADING, samples=1)) == ("unknown", "data-loading", [2])


def test_one_snapshot_explains_the_rank_that_timeouts_lead_to(put, judge):
    put("node1/stack.txt", py_spy(1002, LOADING))
    diagnosis = judge(Job().hang(2))
    assert answer(diagnosis) == ("fault", "data-loading", [2])
    assert diagnosis.findings[0].message.startswith("Rank 2 (node1, device 0) is loading data")


def test_a_waiting_stack_does_not_clear_the_rank_that_timeouts_lead_to(put, judge):
    put("node1/stack.txt", py_spy(1002, ["synchronize (torch_npu/npu/utils.py:9)", *MAIN]))
    diagnosis = judge(Job().hang(2))
    assert answer(diagnosis) == ("fault", "wait-chain", [2]) and "device" in said(diagnosis)


def test_a_moving_job_is_ok_whatever_it_logged(tmp_path):
    write_job(tmp_path, [lambda sample: [OWN, waiting(), LOADING][sample]] * 3 + [waiting()])
    (tmp_path / "out.txt").write_text("[rank1]: OSError: could not upload\n")
    assert answer(ccutool.diagnose(tmp_path)) == ("ok", "job-moving", [])


def test_of_two_ranks_one_that_spins_is_no_moving_job(tmp_path):
    write_job(tmp_path, [waiting(), lambda sample: [f"pick (train.py:4{sample})", *MAIN]])
    assert answer(ccutool.diagnose(tmp_path))[::2] == ("fault", [1])


def test_an_idle_worker_is_at_fault_if_others_wait_for_it(frozen):
    idle = ["dequeue (vllm/shm_broadcast.py:9)", "worker_busy_loop (vllm/executor.py:9)", *MAIN]
    assert "no work" in said(frozen(idle))


def test_all_in_one_place_is_unknown(frozen):
    assert answer(frozen(waiting())) == ("unknown", "insufficient-evidence", [])


def test_another_collective_is_a_mismatch_unless_the_job_has_stages(frozen):
    assert answer(frozen(waiting("broadcast"))) == ("fault", "call-mismatch", [2])
    assert answer(frozen(waiting("recv"))) == ("unknown", "call-mismatch", [2])


def test_device_waits_at_different_sites_prove_nothing(frozen):
    sync = "synchronize (torch_npu/npu/utils.py:9)"
    assert answer(frozen([sync, *OWN], [sync, *MAIN])) == ("unknown", "insufficient-evidence", [])


def test_ranks_on_gloo_wait_for_one_that_waits_for_its_device(frozen):
    on_host = [waiting()[0], "_sync_metadata_across_dp (runner.py:9)", *MAIN]
    assert answer(frozen(["synchronize (torch_npu/npu/utils.py:9)", *MAIN], on_host)).ranks == [2]


def test_a_wait_that_leaves_no_frame_needs_its_source_or_native_frames(frozen, tmp_path):
    assert answer(frozen(LOADING, OWN)) == ("unknown", "data-loading", [2])
    native = tmp_path / "native.txt"
    native.write_text(py_spy(100, ["aclrtSynchronizeStream (libascendcl.so)", *OWN]))
    assert answer(ccutool.diagnose(tmp_path)) == ("fault", "data-loading", [2])


def test_a_source_line_shows_a_wait(put, tmp_path):
    for rank in range(3):
        for sample in (1, 2):
            frames, line = (OWN, "print(loss.item())") if rank else (LOADING, "")
            put(f"rank{rank}.{sample}.json", py_spy_json(100 + rank, frames, line))
    assert answer(ccutool.diagnose(tmp_path)) == ("fault", "data-loading", [0])


def test_a_failed_dump_is_no_silence(frozen, put, tmp_path):
    assert suspected(frozen(None)) == [2]
    put("stacks/rank2.1.txt", "Permission Denied: Try running again with elevated permissions\n")
    assert answer(ccutool.diagnose(tmp_path)) == ("unknown", "silent-rank", [2])


@pytest.mark.parametrize("kept", [0.3, 0.62, 0.8])
def test_a_cut_dump_accuses_nobody_else(frozen, tmp_path, kept):
    frozen(LOADING)
    for path in tmp_path.glob("stacks/rank0.*"):
        path.write_text(path.read_text()[: int(kept * path.stat().st_size)])
    assert answer(ccutool.diagnose(tmp_path)).ranks == [2]


def test_the_stacks_of_one_node_of_two_prove_nothing(tmp_path):
    write_job(tmp_path / "a", [waiting(), LOADING], size=4)
    assert answer(ccutool.diagnose(tmp_path)) == ("unknown", "data-loading", [1])
    write_job(tmp_path / "b", [waiting()] * 2, host="node1", first_rank=2, size=4)
    assert said(ccutool.diagnose(tmp_path)).startswith("Rank 1 (node0) is loading data")


def test_ranks_by_title(put):
    titles = [f"VLLM::Worker_DP{d}_TP{t}" for d in (0, 1) for t in (0, 1)]
    dumps = (py_spy(7 + n, LOADING if n == 2 else waiting(), t) for n, t in enumerate(titles))
    diagnosis = ccutool.diagnose(put("all.txt", "".join(dumps) * 2))
    assert answer(diagnosis) == ("fault", "data-loading", [2])
    assert "assumed-rank" in [finding.code for finding in diagnosis.findings]


def test_stacks_with_no_rank_are_named_by_pid():
    dumps = "".join(py_spy(pid, LOADING if pid == 8 else waiting()) for pid in (7, 8, 9))
    assert said(ccutool.diagnose(dumps.encode())).startswith("Pid 8 is loading data")


def test_stacks_inside_a_console(put):
    def printed(rank, text):
        return "".join(f"[rank{rank}]: {line}" for line in text.splitlines(True))

    dumps = "".join(printed(r, faulthandler(r, waiting() if r else LOADING)) for r in range(3))
    steps = "step 1 loss 2.5\n" * 4
    assert answer(ccutool.diagnose(put("a.log", steps + dumps))) == ("unknown", "data-loading", [0])
    assert answer(ccutool.diagnose(put("b.log", steps + dumps + steps))).code == "no-failure"


def test_a_crashs_dump_is_no_stack():
    crash = "Fatal Python error: Segmentation fault\n\n" + faulthandler(1, OWN)
    assert ccutool.diagnose(crash.encode()).record()["stacks"] == []


def test_pastes_without_headings_or_indentation(put, tmp_path):
    for rank in range(3):
        put(f"rank{rank}.txt", "\r\n".join(waiting() if rank else LOADING))
    assert answer(ccutool.diagnose(tmp_path)) == ("unknown", "data-loading", [0])


def test_torch_npus_tracebacks(put, tmp_path):
    for rank in range(3):
        entries = [
            '  File "{1}", line {2}, in {0}\n    f()\n'.format(*parts(frame))
            for frame in reversed(waiting() if rank else LOADING)
        ]
        heading = f"pid: {rank + 7}\nthread <_MainThread(MainThread, started 1)>:\n"
        put(f"hccl_trace_rank_{rank}_py_traceback", heading + "".join(entries))
    assert "Rank 0 is loading data, in read_shard" in said(ccutool.diagnose(tmp_path))


def test_a_loaders_worker_is_its_ranks_helper(frozen, tmp_path):
    frozen(["_get_data (torch/utils/data/dataloader.py:9)", *MAIN])
    table = json.loads((tmp_path / "processes.json").read_text())
    for sample in table:
        sample["processes"].append({"pid": 200, "ppid": 102, "state": "S", "env": {"RANK": "2"}})
    (tmp_path / "processes.json").write_text(json.dumps(table))
    (tmp_path / "stacks/worker.txt").write_text(py_spy(200, LOADING))
    assert "its workers in read_shard" in said(ccutool.diagnose(tmp_path))


@pytest.fixture
def recorded(put, tmp_path):
    """Diagnose four recorders, of which rank 1's has these calls."""

    def run(odd, usual=("all_reduce", 8, False)):
        for rank in range(4):
            put(f"hccl_trace_rank_{rank}", recorder([*DONE, *(odd if rank == 1 else [usual])]))
        return ccutool.diagnose(tmp_path)

    return run


def test_recorders(recorded):
    assert answer(recorded([("broadcast", 8, False)])) == ("fault", "call-mismatch", [1])
    assert answer(recorded([("all_reduce", 9, False)])) == ("fault", "size-mismatch", [1])
    assert answer(recorded([])) == ("unknown", "wait-chain", [1])
    assert answer(recorded([("send", 9, False)])) == ("unknown", "wait-chain", [1])
    uneven = recorded([("all_to_all", 9, False)], ("all_to_all", 8, False))
    assert answer(uneven) == ("unknown", "insufficient-evidence", [])
    assert answer(recorded([("all_reduce", 9, True)], DONE[0])).ranks == []


def test_a_recorder_that_is_cut_is_not_behind(recorded, put, tmp_path):
    recorded([("all_reduce", 8, False)])
    path = tmp_path / "hccl_trace_rank_1"
    path.write_bytes(path.read_bytes()[:200])
    diagnosis = ccutool.diagnose(tmp_path)
    assert (answer(diagnosis).ranks, "cut off" in str(diagnosis.errors[0])) == ([], True)
    path.unlink()
    assert answer(ccutool.diagnose(tmp_path)).ranks == [1]


HEAD = b"\x80\x02}X\x07\x00\x00\x00version"


@pytest.mark.parametrize(
    "data",
    [
        HEAD + b"cos\nsystem\n(X\x04\x00\x00\x00truetRs.",
        HEAD + b"]r\xff\xff\xff\x7fj\x00\x00\x00\x01s.",
        HEAD + b"N" + b"s" + b")" + b"\x85" * 200_000 + b"Ns.",
        HEAD + b"X\xff\xff\xff\x7fab",
        HEAD + b"N" * 2_100_000,
        pickle.dumps({"version": {1, 2}}, 4),
    ],
    ids=["a-call", "a-far-memo", "a-deep-key", "a-long-string", "endless", "a-set"],
)
def test_a_hostile_pickle_is_refused(cli, put, data):
    assert cli("diagnose", put("trace_rank_0", data)).refused("pickle")


def test_a_cyclic_pickle_is_read_to_a_fixed_depth(put):
    entries = []
    entries += [entries, {"input_sizes": entries, "frames": entries, "process_group": entries}]
    diagnosis = ccutool.diagnose(put("0", pickle.dumps({"version": "2.4", "entries": entries}, 2)))
    assert (diagnosis.verdict, diagnosis.errors) == ("unknown", [])


@pytest.mark.parametrize(
    ("odd", "expected"),
    [
        ((6, "ALLREDUCE", "end"), ("unknown", "wait-chain", [1])),
        ((7, "BROADCAST", "start"), ("fault", "call-mismatch", [1])),
        ((7, "ALLREDUCE", "start"), ("unknown", "insufficient-evidence", [])),
        ((6, "SEND", "start"), ("unknown", "insufficient-evidence", [])),
    ],
)
def test_status_files(put, tmp_path, odd, expected):
    for rank in range(3):
        values = odd if rank == 1 else (7, "ALLREDUCE", "start")
        item = '{{"seq":{}, "op_type":"{}", "pg_id":g0, "comm_ids":"all", "status":"{}"}}'
        text = f'{{"last_comm_op":[{item.format(*values)}], "is_master":false}}'
        put(f"torch_hccl_status-{rank}_node_a_{rank}_3_{rank + 7}_1700000000000.log", text)
    assert answer(ccutool.diagnose(tmp_path)) == expected


def test_a_desync_report_names_the_lagging_rank():
    report = (
        "[rank0]:  - To our best knowledge, ranks [2] are the lagging ranks that caused this.\n"
    )
    assert answer(ccutool.diagnose(report.encode())) == ("fault", "wait-chain", [2])
