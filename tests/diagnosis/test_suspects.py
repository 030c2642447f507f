"""Best guesses: who is named where nothing is proved, and when nobody is."""

import json

import pytest
from answers import answer, of_text, said, suspected
from frozen import (
    LOADING,
    MAIN,
    PEER_LOST,
    py_spy,
    torchrun_ends,
    traceback,
    waiting,
    write_job,
)

import ccutool

BACKWARD = [
    "_engine_run_backward (torch/autograd/graph.py:9)",
    "backward (torch/_tensor.py:6)",
    *MAIN,
]
BARRIER = waiting("barrier", 70)
OWN = ["augment (train.py:32)", *MAIN]
IDLE = ["dequeue (vllm/shm_broadcast.py:9)", "worker_busy_loop (vllm/executor.py:9)", *MAIN]


def timeouts(ranks, frames=BACKWARD):
    return "".join(traceback(rank, frames) for rank in ranks)


def test_one_rank_apart_is_named_with_both_places(tmp_path, cli):
    diagnosis = ccutool.diagnose(write_job(tmp_path, [BACKWARD, BARRIER, BACKWARD, BACKWARD]))
    assert (suspected(diagnosis), answer(diagnosis).ranks) == ([1], [])
    shown = cli("diagnose", tmp_path, "--why", "--report", tmp_path / "r.html")
    assert shown.text.startswith(
        "SUSPECT: Rank 1: it alone stood in barrier, called from sync (train.py:70), and ranks 0, "
        "2, 3 in backward, called from main (train.py:90)"
    )
    assert "Suspects rank 1" in shown.text
    assert "Suspects: rank 1" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize("stacks", [[BACKWARD] * 4, [BACKWARD, BARRIER] * 2, [BACKWARD, BARRIER]])
def test_nobody_is_named_where_all_agree_or_split_evenly(tmp_path, stacks):
    assert suspected(ccutool.diagnose(write_job(tmp_path, stacks))) == []
    console = "".join(traceback(rank, frames) for rank, frames in enumerate(stacks))
    assert suspected(of_text(console, torchrun_ends(len(stacks), range(len(stacks))))) == []


def test_tracebacks_are_stacks_and_give_the_signature():
    def hang(frames):
        ends = torchrun_ends(4, range(4))
        return of_text(timeouts([0, 1, 3]), traceback(2, frames, PEER_LOST), ends)

    assert suspected(hang(BARRIER)) == [2]
    assert hang(BARRIER).signature != hang(waiting("broadcast")).signature
    assert "ChildFailedError" not in json.dumps(hang(BARRIER).record()["findings"])


@pytest.mark.parametrize(("first", "silent"), [(0, 0), (0, 2), (0, 7), (8, 8), (8, 15), (24, 27)])
def test_the_launcher_shows_who_said_nothing(first, silent):
    others = [rank for rank in range(first, first + 8) if rank != silent]
    diagnosis = of_text(timeouts(others), torchrun_ends(8, others, first))
    assert (suspected(diagnosis), "SIGTERM" in said(diagnosis)) == ([silent], True)


def test_the_size_comes_from_the_user_or_the_ranks_seen():
    assert suspected(of_text(timeouts([0, 1, 3]))) == [2]
    assert suspected(of_text(timeouts([0, 1, 2]))) == []
    assert suspected(ccutool.diagnose(timeouts([0, 1, 2]).encode(), ranks=4)) == [3]
    assert suspected(ccutool.diagnose(timeouts([0, 1, 2]).encode(), ranks=8)) == []
    assert suspected(of_text(timeouts([0]), torchrun_ends(2, [0]))) == [1]


def test_ranks_that_lost_a_peer_did_not_time_out():
    lost = "".join(traceback(rank, BACKWARD, PEER_LOST) for rank in (0, 1, 3))
    assert "ranks 0, 1, 3 lost a peer" in said(of_text(lost))


def test_a_missing_stack_leaves_only_a_suspicion(tmp_path):
    diagnosis = ccutool.diagnose(write_job(tmp_path, [waiting(), None, LOADING, waiting()]))
    assert (suspected(diagnosis), "no stack of rank 1" in said(diagnosis)) == ([1, 2], True)


def test_a_straggler_is_no_moving_job(tmp_path):
    def moving(sample):
        return waiting(line=60 + sample)

    diagnosis = ccutool.diagnose(write_job(tmp_path / "a", [moving, OWN, moving, moving]))
    assert (suspected(diagnosis), "augment" in said(diagnosis)) == ([1], True)
    assert ccutool.diagnose(write_job(tmp_path / "b", [moving] * 4)).verdict == "ok"


def test_a_rank_that_has_arrived_is_not_accused(tmp_path):
    def passing(sample):
        return waiting() if sample else MAIN

    diagnosis = ccutool.diagnose(write_job(tmp_path, [passing, waiting(), OWN, waiting()]))
    assert (answer(diagnosis).ranks, "can be normal" in said(diagnosis)) == ([2], True)


@pytest.mark.parametrize(
    ("engine", "verdict", "words"),
    [
        (["wait (threading.py:3)", "get (queue.py:171)"], "ok", "idle"),
        (["poll (zmq/sugar/poll.py:106)"], "ok", "idle"),
        (["load_lora (core.py:15)"], "unknown", "engine, pid 99: it stands in load_lora"),
        (["get (queue.py:171)", "collective_rpc (executor.py:5)"], "unknown", "collective_rpc"),
        (None, "unknown", "no stack shows that their engine waits"),
    ],
)
def test_workers_are_idle_only_if_their_engine_waits(tmp_path, cli, engine, verdict, words):
    write_job(tmp_path, [IDLE, IDLE])
    if engine:
        (tmp_path / "stacks/engine.txt").write_text(
            py_spy(99, [*engine, *MAIN], "VLLM::EngineCore")
        )
        assert "Pid 99 (VLLM::EngineCore)" in cli("diagnose", tmp_path, "--why").text
    diagnosis = ccutool.diagnose(tmp_path)
    assert (diagnosis.verdict, words in said(diagnosis)) == (verdict, True)


def test_trimming_keeps_the_users_frame(tmp_path, cli):
    deep = [*(f"call{n} (torch/nn/module.py:{n + 1})" for n in range(12)), *OWN]
    text = cli("diagnose", write_job(tmp_path, [waiting(), deep, waiting()])).text
    assert "(7 of libraries) augment (train.py:32) and 2 more" in text


def test_a_debugger_is_named(tmp_path):
    prompt = ["cmdloop (cmd.py:126)", "interaction (pdb.py:433)", *OWN]
    diagnosis = ccutool.diagnose(write_job(tmp_path, [waiting(), prompt, waiting()]))
    assert "debugger's prompt, in augment" in said(diagnosis)


def test_children_that_inherit_one_rank_are_ranks(tmp_path):
    tracker = ["main (multiprocessing/resource_tracker.py:227)", "<module> (<string>:1)"]
    inherited = {rank: {"SLURM_PROCID": "0"} for rank in range(4)}
    write_job(tmp_path, [waiting(), OWN, waiting(), tracker], env=inherited)
    diagnosis = ccutool.diagnose(tmp_path)
    assert said(diagnosis).startswith("Pid 101 is at other work, in augment (train.py:32); 2 proc")


def test_locals_end_no_stack(put):
    text = py_spy(7, waiting()).replace(
        ")\n    sync", ")\n      Locals:\n        a: (1, 2)\n    sync"
    )
    (group,) = ccutool.diagnose(put("rank0.txt", text)).record()["stacks"]
    assert len(group["frames"]) == len(waiting())


def test_in_a_batch_of_sends_only_who_has_ended_counts(put, tmp_path):
    for rank, (number, status) in enumerate([(9, "start"), (20, "end"), (5, "start")]):
        call = {"seq": str(number), "op_type": "UNKNOWN", "pg_id": "pp", "status": status}
        put(
            f"torch_hccl_status-{rank}_a_0_3_{rank + 70}_1.log",
            json.dumps({"last_comm_op": [call]}),
        )
    assert suspected(ccutool.diagnose(tmp_path)) == [1]


@pytest.mark.parametrize(
    "leaf",
    [
        "_store_based_barrier (torch/distributed/distributed_c10d.py:9)",
        "acquire (filelock/_api.py:9)",
    ],
)
def test_a_majority_that_waits_for_another_process_is_not_accused(tmp_path, leaf):
    held = [leaf, "refresh (train.py:32)", *MAIN]
    assert suspected(ccutool.diagnose(write_job(tmp_path, [held, BARRIER, held, held]))) == [1]


def test_a_majority_in_its_loaders_is_accused(tmp_path):
    diagnosis = ccutool.diagnose(write_job(tmp_path, [LOADING, BARRIER, LOADING, LOADING]))
    assert (diagnosis.verdict, answer(diagnosis).ranks) == ("fault", [0, 2, 3])
    assert "rank 1 waits for them" in diagnosis.findings[0].message


@pytest.mark.parametrize(("others", "suspects"), [(4, []), (5, [0, 1])])
def test_two_ranks_are_few_only_beside_more_than_twice_as_many(tmp_path, others, suspects):
    job = write_job(tmp_path, [BARRIER] * 2 + [BACKWARD] * others)
    assert suspected(ccutool.diagnose(job)) == suspects


def test_only_the_last_traceback_of_a_chain_shows_where_a_rank_waited():
    def chained(rank):
        caught = traceback(rank, [f"retry (train.py:{rank + 1})", *MAIN], "KeyError: 'x'")
        link = "During handling of the above exception, another exception occurred:"
        return f"{caught}[rank{rank}]: \n[rank{rank}]: {link}\n[rank{rank}]: \n"

    stacks = [BACKWARD, BARRIER, BACKWARD, BACKWARD]
    console = "".join(chained(rank) + traceback(rank, own) for rank, own in enumerate(stacks))
    assert suspected(of_text(console, torchrun_ends(4, range(4)))) == [1]
