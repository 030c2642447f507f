"""Loop groups, and that the fast way through them equals the plain one."""

import random

import numpy as np
import pytest
from support import SAMPLES, codes

import ccutool
from ccutool.sim.ccu import mission

SAMPLE = (SAMPLES / "ccu/loop-group.toml").read_text()
CHANGES = [
    *(("clones=3", f"clones={n}") for n in (0, 1, 4)),
    *(("iterations=4", f"iterations={n}") for n in (0, 1, 3)),
    *(("step=16384", f"step={n}") for n in (0, 4096, 16000)),
    *(("addr=4096", f"addr={n}") for n in (0, 2048)),
    *(("ms=2", f"ms={n}") for n in (1, 3)),
    *(("cke=1", f"cke={n}") for n in (0, 2)),
    ("wait cke8:0x3", "wait cke8:0x1"),
    ("set=cke8:0x2", "set=cke8:0x1"),
    ("last: wait cke8:0x1", "last: x9 = 0"),
    ("wait cke8:0x1\ncopy", "copy"),
    ("wait cke8:0x3\nadd ms0, ms1 dtype=int32", "add ms0, ms1 dtype=int32 wait=cke8:0x3"),
    ("add ms0", "max ms0"),
    ("copy [g3, x0] <- ms0", "copy [g1, x0] <- ms0"),
    ("copy [g3, x0] <- ms0", "copy ch0[g3, x0] <- [g1, x0] reduce=sum:int32"),
    ("wait cke1:0x1\n", ""),
    ("x1 = group", "set cke9:0x1\nx1 = group"),
    ("x1 = group", "copy ms2 <- ms20 set=cke2:0x1\nx1 = group"),
    ("loops=1", "loops=2, first=1"),
    (
        "loops: loop first..last with x3",
        "loops: loop first..last with x0\nloop first..last with x3",
    ),
]


def outcome(text):
    result = ccutool.simulate(text.encode())
    if result.verdict != "ok":
        return result.verdict, set(codes(result, "error"))
    record = result.record()
    data = {name: array.tobytes() for name, array in result.arrays.items()}
    return set(codes(result)), data, [record[k] for k in ("registers", "instructions_run", "cost")]


def test_the_fast_way_equals_the_plain_one(monkeypatch):
    chance, fast, taken = random.Random(1), mission.tiled_group, []

    def counting(*arguments):
        taken.append(fast(*arguments))
        return taken[-1]

    picks = [[change] for change in CHANGES] + [chance.sample(CHANGES, 2) for _ in range(80)]
    for changes in picks:
        text = SAMPLE.replace("expect =", "# ")
        for old, new in changes:
            text = text.replace(old, new)
        monkeypatch.setattr(mission, "tiled_group", counting)
        tiled = outcome(text)
        monkeypatch.setattr(mission, "tiled_group", lambda *arguments: None)
        assert outcome(text) == tiled, changes
    assert 50 < taken.count(None) < len(taken) - 100


@pytest.mark.parametrize("is_fast", [True, False])
def test_a_loop_group_sums(is_fast, monkeypatch):
    if not is_fast:
        monkeypatch.setattr(mission, "tiled_group", lambda *arguments: None)
    values = np.arange(2 * 16384).reshape(2, -1)
    result = ccutool.simulate(SAMPLE.encode(), inputs={"mine": values}, strict=True)
    result.assert_ok()
    assert (result.arrays["sum"] == values.sum(0)).all()


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ("ms=2", "ms=1", "race-write-write"),
        ("cke=1", "cke=0", "notify-merged"),
        ("clones=3", "clones=4", "unmapped-memory"),
        ("iterations=4", "iterations=3", "wrong-result"),
        ("loops=1", "loops=2", "bad-loop"),
    ],
)
def test_mistakes(old, new, found):
    assert found in codes(ccutool.simulate(SAMPLE.replace(old, new).encode()), "error")
