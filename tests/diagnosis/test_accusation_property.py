"""Whatever is added to or lost from a hung job's logs, no innocent rank is accused."""

import random

import pytest
from answers import CORE_EXCEPTION, answer
from jobs import Job

import ccutool

HARMLESS = [
    "ioctl failed, errno 22, the call will be tried again",
    "rtMalloc execute failed, reason=[driver error:out of memory]",
    "can not open the profiling folder, result 3",
]
TRACEBACK = [
    "Traceback (most recent call last):",
    '  File "/venv/site-packages/hub.py", line 3, in fetch',
    "ConnectionError: retrying",
    "step 500 loss 1.25",
]


def hung_job(chance):
    """A job, its culprit, and whom each other rank waits for."""
    job = Job(chance.randint(1, 3), chance.randint(2, 4))
    culprit, *others = order = chance.sample(job.ranks, len(job.ranks))
    shape = chance.choice(["star", "ring", "tree"])
    waits = {}
    for position, rank in enumerate(others):
        peer = {"star": 0, "ring": position, "tree": chance.randint(0, position)}[shape]
        waits[rank] = order[peer]
    job.wait(waits, called=600)
    if chance.random() < 0.4:
        job.log(culprit, 590, CORE_EXCEPTION)
    return job, culprit, waits


@pytest.mark.parametrize("seed", range(80))
def test_a_harmless_error_on_a_rank_that_nobody_waits_for_changes_nothing(seed, tmp_path):
    chance = random.Random(seed)
    job, culprit, waits = hung_job(chance)
    before = answer(ccutool.diagnose(job.write(tmp_path)))
    bystander = chance.choice([rank for rank in waits if rank not in waits.values()])
    if chance.random() < 0.7:
        job.log(bystander, chance.randint(10, 895), chance.choice(HARMLESS))
    else:
        console = "".join(f"[rank{bystander}]: {line}\n" for line in TRACEBACK)
        (tmp_path / "console.txt").write_text(console)
    assert answer(ccutool.diagnose(job.write(tmp_path))) == before
    assert before.ranks == [culprit]


@pytest.mark.parametrize("seed", range(150))
def test_a_lost_or_cut_file_gives_the_culprit_or_unknown(seed, tmp_path):
    chance = random.Random(seed)
    job, culprit, _ = hung_job(chance)
    path = chance.choice(sorted(job.write(tmp_path).rglob("*.log")))
    data = path.read_bytes()
    if chance.random() < 0.5:
        path.unlink()
    else:
        path.write_bytes(data[: chance.randrange(len(data))])
    verdict, _, ranks = answer(ccutool.diagnose(tmp_path))
    assert verdict == "unknown" or ranks == [culprit]
