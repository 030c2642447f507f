"""The API takes what Python programs hold, and does all that the commands do."""

import json
import warnings

import numpy as np
import pytest
from support import GOOD, MESSAGE, areas, cause, hang, logs

import ccutool.replays.queues


@pytest.mark.parametrize("kind", [bytearray, memoryview])
def test_any_bytes_are_a_source(kind):
    assert list(ccutool.decode(kind(MESSAGE))) == list(ccutool.decode(MESSAGE))
    assert cause(ccutool.diagnose(*map(kind, areas(hang())))) == ("missing-commit", 1, [2])
    assert ccutool.hash_tag(kind(b"x")) == ccutool.hash_tag("x")


def test_numpy_numbers_are_numbers():
    record = {
        "type": np.int32(2),
        "send": np.uint64(0x1000),
        "recv": 0x2000,
        "count": np.int64(1024),
        "dtype": "fp16",
        "repeat": np.uint8(1),
    }
    assert ccutool.encode(record) == MESSAGE
    result = ccutool.Launcher().launch(
        ccutool.Launch(die_mask=np.int8(2), args=np.arange(3), legacy=np.True_)
    )
    assert (result.die, json.dumps(result.record()["sqe"]["info"]["args"][2])) == (1, '"0x2"')
    scenario = ccutool.hccl_scenario(
        np.int64(2), lambda p: p.finalize(), groups={"g": np.arange(2)}
    )
    assert ccutool.simulate(scenario, seed=np.int64(1)).verdict == "ok"


def test_warnings_are_python_warnings():
    with pytest.warns(ccutool.CcuToolWarning, match="count 0") as caught:
        ccutool.encode("allreduce send=1 recv=2")
    assert [(w.message.finding.code, w.filename) for w in caught] == [("zero-count", __file__)]
    with pytest.warns(ccutool.CcuToolWarning, match="Skipped"):
        list(ccutool.decode(logs(hang())[0].replace("dataCnt:1024,", "").encode()))


def test_the_rank_of_a_file(put):
    paths = [put(f"{name}.bin", data) for name, data in zip("abcd", areas(hang()), strict=True)]
    diagnosis = ccutool.diagnose(*paths, rank_of=dict(zip(paths, [3, 2, 1, 0], strict=True)))
    assert cause(diagnosis) == ("missing-commit", 1, [1])


def test_names():
    assert next(ccutool.decode(MESSAGE, names={"x": 0x1000}))["send_name"] == "x"


def test_a_replay_is_run_first(monkeypatch):
    diagnosis = ccutool.diagnose(*areas(hang()))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        ccutool.replay(diagnosis)
    healthy = {"kind": "hccl", "ranks": 1, "programs": {"all": GOOD}}
    monkeypatch.setattr(ccutool.replays.queues, "replay_scenario", lambda _: healthy)
    with pytest.warns(ccutool.CcuToolWarning, match="only comes close"):
        ccutool.replay(diagnosis)
