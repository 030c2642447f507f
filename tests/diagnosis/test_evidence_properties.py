"""Three properties: of evidence that is lost, that agrees, and that was outlived."""

import random
import shutil

import pytest
from answers import CORE_EXCEPTION, answer, cqe, suspected
from frozen import LOADING, MAIN, PEER_LOST, torchrun_ends, traceback, waiting, write_job
from jobs import Job

import ccutool

NO_MEMORY = "rtMalloc execute failed, reason=[driver error:out of memory]"
CAUGHT = (
    'Traceback (most recent call last):\n  File "/job/tracking.py", line 3, in connect\n'
    "ConnectionRefusedError: [Errno 111] Connection refused\nstep 1 loss 2.5\n"
)
BACKWARD = ["_engine_run_backward (torch/autograd/graph.py:9)", *MAIN]
LOGGED = ["silent", "error", "memory", "late", "heartbeat", "cqe"]
FROZEN = {"loader": LOADING, "other call": waiting("broadcast", 70), "other wait": BACKWARD}


def logged_job(chance, kind):
    """A job with one culprit, in which each fact has at least two witnesses."""
    job = Job(chance.randint(2, 3), chance.randint(3, 4)).with_addresses()
    culprit, *others = chance.sample(job.ranks, len(job.ranks))
    if kind == "late":
        for rank in others:
            job.time_out(rank, None, called=600)
        job.time_out(culprit, None, 1400, called=1100)
        return job, culprit
    job.wait(dict.fromkeys(others, None if kind == "heartbeat" else culprit), called=600)
    if kind in ("error", "memory", "cqe"):
        job.log(culprit, 590, NO_MEMORY if kind == "memory" else CORE_EXCEPTION)
    if kind == "cqe":
        cqe(job, others[0], culprit, 610)
    for reporter in job.ranks if kind == "heartbeat" else ():
        if reporter != culprit:
            job.report(reporter, culprit, "LOST", 620)
            job.report(reporter, others[0], "LOST", 890)
    return job, culprit


def frozen_job(chance, folder):
    size, kind = chance.randint(4, 9), chance.choice(list(FROZEN))
    culprit = chance.randrange(size)
    stacks = [FROZEN[kind] if rank == culprit else waiting() for rank in range(size)]
    write_job(folder, stacks)
    return stacks, culprit, kind


def console_of(chance, stacks, culprit, kind):
    """The job's console, up to its timeout. A slow rank may come after it."""
    failed = [rank for rank in range(len(stacks)) if rank != culprit or kind != "loader"]
    text = "".join(traceback(rank, stacks[rank]) for rank in failed)
    if culprit not in failed and chance.random() < 0.5:
        text += traceback(culprit, waiting(), PEER_LOST)
    return text + torchrun_ends(len(stacks), failed)


def pointed_at(diagnosis):
    first = diagnosis.findings[0]
    return first.job_ranks if diagnosis.verdict == "fault" else first.suspects


def lose(chance, paths):
    for path in paths:
        if chance.random() < 0.5:
            path.unlink()
        else:
            path.write_bytes(path.read_bytes()[: chance.randrange(path.stat().st_size)])


@pytest.mark.parametrize("seed", range(120))
def test_losing_logs_never_moves_the_blame(seed, tmp_path):
    chance = random.Random(seed)
    job, culprit = logged_job(chance, LOGGED[seed % len(LOGGED)])
    assert pointed_at(ccutool.diagnose(job.write(tmp_path))) == [culprit]
    lost = chance.choice([culprit, chance.choice(job.ranks)])
    if chance.random() < 0.3:
        shutil.rmtree(tmp_path / f"node{lost // job.per_host}")
    else:
        lose(chance, sorted(tmp_path.rglob(f"plog-{job.first_pid + lost}_*")))
    verdict, _, ranks = answer(ccutool.diagnose(tmp_path))
    is_traceless = LOGGED[seed % len(LOGGED)] == "cqe" and culprit in ranks  # both ends are named
    assert verdict == "unknown" or ranks in ([culprit], []) or is_traceless


@pytest.mark.parametrize("seed", range(40))
def test_losing_stacks_never_moves_the_blame(seed, tmp_path):
    chance = random.Random(seed)
    stacks, culprit, _ = frozen_job(chance, tmp_path)
    assert pointed_at(ccutool.diagnose(tmp_path)) == [culprit]
    for path in tmp_path.glob(f"stacks/rank{chance.randrange(len(stacks))}.*"):
        path.unlink()
    diagnosis = ccutool.diagnose(tmp_path)
    assert culprit in (suspected(diagnosis) or [culprit])


@pytest.mark.parametrize("seed", range(30))
def test_the_same_error_on_a_further_rank_adds_it(seed, tmp_path):
    chance, kind = random.Random(seed), ("error", "memory")[seed % 2]
    job, culprit = logged_job(chance, kind)
    further = chance.choice([rank for rank in job.ranks if rank != culprit])
    job.lines.pop((further, "debug"))
    job.log(further, chance.randint(585, 595), NO_MEMORY if kind == "memory" else CORE_EXCEPTION)
    verdict, _, ranks = answer(ccutool.diagnose(job.write(tmp_path)))
    assert (verdict, ranks) == ("fault", sorted([culprit, further]))


@pytest.mark.parametrize("seed", range(40))
def test_a_console_keeps_or_sharpens_the_answer(seed, tmp_path):
    chance = random.Random(seed)
    stacks, culprit, kind = frozen_job(chance, tmp_path)
    before = ccutool.diagnose(tmp_path)
    (tmp_path / "console.log").write_text(console_of(chance, stacks, culprit, kind))
    after = ccutool.diagnose(tmp_path)
    assert pointed_at(after) == [culprit]
    assert after.verdict in ("fault", before.verdict)


@pytest.mark.parametrize("seed", range(40))
def test_a_caught_traceback_at_the_start_changes_nothing(seed, tmp_path):
    chance, console = random.Random(seed), tmp_path / "console.log"
    if seed % 2:
        text = console_of(chance, *frozen_job(chance, tmp_path))
    else:
        logged_job(chance, chance.choice(LOGGED))[0].write(tmp_path)
        text = "step 2 loss 2.4\n"
    prefix = chance.choice(["", "[rank0]: "])
    answers = []
    for start in ("", "".join(prefix + line for line in CAUGHT.splitlines(True))):
        console.write_text(start + text)
        each = [ccutool.diagnose(source) for source in (tmp_path, console)]
        answers.append([(answer(d), pointed_at(d), d.signature) for d in each])
    assert answers[0] == answers[1]
