import json

import ml_dtypes
import numpy as np
import pytest
from support import SAMPLES, codes

import ccutool


def run(code, ranks=1, buffers=None, inputs=None, args=(), **keys):
    program = {"code": code, "channels": "ring", "args": list(args)}
    scenario = {
        "kind": "ccu",
        "ranks": ranks,
        "buffers": buffers or {},
        "programs": {"all": program},
    }
    return ccutool.simulate(scenario | keys, inputs=inputs)


@pytest.mark.parametrize(
    ("name", "verdict", "first"),
    [
        ("allgather", "ok", []),
        ("ring", "ok", []),
        ("loop-group", "ok", []),
        ("allgather-hangs", "deadlock", ["blocked"]),
        ("allgather-races", "error", ["race-read-write"]),
    ],
)
def test_the_samples(name, verdict, first):
    for seed in (None, 1, 2, 3):
        result = ccutool.simulate(SAMPLES / "ccu" / f"{name}.toml", seed=seed)
        assert (result.verdict, codes(result)[:1]) == (verdict, first)


def test_a_deadlock_names_the_peers_instruction():
    result = run("set cke0:0xffff\nwait cke2:0x1\nnotify ch1.cke2 <- cke0:0x1", 2)
    assert (
        "Rank 1's instruction 2 (notify ch1.cke2 <- cke0:0x1) should set 0x1"
        in result.findings[0].message
    )
    assert result.record()["stuck"][1] == {
        "rank": 1,
        "task": 0,
        "instruction": 1,
        "cke": 2,
        "mask": "0x1",
        "value": "0x0",
    }


TYPES = {"fp32": np.float32, "fp16": np.float16, "bf16": ml_dtypes.bfloat16, "int16": np.int16}
OPS = {"add": np.add, "max": np.maximum, "min": np.minimum}


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("op", OPS)
def test_reductions_against_numpy(op, dtype):
    values = (np.random.default_rng(1).normal(size=(3, 32)) * 9000).astype(TYPES[dtype])
    size = values[0].nbytes
    loads = [f"copy ms{n} <- [g1, x0] len=x1 set=cke1:{1 << n}\ng1 = g1 + x1" for n in range(3)]
    code = [
        f"g1 = arg0\ng2 = arg1\ng3 = arg0\ng4 = arg2\nx1 = {size}",
        *loads,
        f"{op} ms0, ms1, ms2 dtype={dtype} len=x1 wait=cke1:7 set=cke1:8",
        "copy [g2, x0] <- ms0 len=x1 wait=cke1:8 set=cke3:1",
        "copy [g4, x0] <- [g3, x0] len=x1 set=cke2:1\ng3 = g3 + x1",
        f"copy ch0[g4, x0] <- [g3, x0] len=x1 wait=cke2:1 "
        f"reduce={op.replace('add', 'sum')}:{dtype} set=cke3:2",
        "wait cke3:3",
    ]
    buffers = {
        name: {"count": count, "dtype": dtype} for name, count in (("a", 96), ("b", 32), ("c", 32))
    }
    result = run("\n".join(code), 1, buffers, {"a": values}, "abc")
    assert [finding.message for finding in result.findings] == []
    wide = values.astype(np.float32) if dtype != "int16" else values
    with np.errstate(all="ignore"):
        assert (
            result.arrays["b"][0].tobytes()
            == OPS[op].reduce(wide, dtype=wide.dtype).astype(values.dtype).tobytes()
        )
        assert result.arrays["c"][0].tobytes() == OPS[op](values[0], values[1]).tobytes()


@pytest.mark.parametrize(
    ("code", "found", "words"),
    [
        ("top: x1 = top\njump x1 if x0 != 1", "endless-loop", "instructions 0 to 1"),
        (
            "x2 = 1\ntop: x3 = x3 + x2\nx1 = top\njump x1 if x0 != 1",
            "endless-loop",
            "limit of 999 instructions; it went round instructions 1 to 3",
        ),
        ("x1 = 9\njump x1 if x0 != 1", "bad-jump", "jumps to 9"),
        ("copy ms0 <- [g0, x0]", "unmapped-memory", "0x0"),
        ("copy ms1:0 <- ms1", "bad-operand", "die 1"),
        ("send ch7.x1 <- x1", "bad-operand", "channel 7"),
        ("a: x1 = 1\nx1 = 2\nloop a..a with x1", "bad-loop", "outside a LoopGroup"),
        (
            "copy ms1 <- ms0\ncopy ms2 <- ms1",
            "race-read-write",
            "instruction 0 (copy ms1 <- ms0) writes",
        ),
    ],
)
def test_faults(code, found, words):
    result = run(code, max_steps=999)
    assert (result.verdict, codes(result)[0]) == ("error", found)
    assert words in result.findings[0].message


def test_missions_run_side_by_side():
    tasks = [{"mission": 0, "start": 0, "count": 1}, {"mission": 1, "start": 1}]
    program = {"code": ["wait cke1:1", "set cke1:1"], "tasks": tasks}
    assert (
        ccutool.simulate({"kind": "ccu", "ranks": 1, "programs": {"all": program}}).verdict == "ok"
    )


def test_expect_shows_the_first_wrong_element():
    text = (SAMPLES / "ccu/allgather.toml").read_text().replace("x1 = 64", "x1 = 60")
    (finding,) = ccutool.simulate(text.encode()).findings
    assert (
        finding.message == "On rank 0, all[15] is 0, where the allgather gives 15. Nothing wrote it"
    )


@pytest.mark.parametrize(("op", "verdict"), [("sum", "ok"), ("max", "error")])
def test_expect_of_a_float_sum(op, verdict):
    code = """g1 = arg0\ng2 = arg1\nx1 = 128
        copy [g2, x0] <- [g1, x0] len=x1 set=cke1:1
        copy [g2, x0] <- ch1[g1, x0] len=x1 reduce=sum:bf16 wait=cke1:1 set=cke1:2
        copy [g2, x0] <- ch2[g1, x0] len=x1 reduce=sum:bf16 wait=cke1:2 set=cke1:4
        set cke0:3 wait=cke1:4
        notify ch1.cke2 <- cke0:1
        notify ch2.cke2 <- cke0:2
        wait cke2:3"""
    buffers = {name: {"count": 64, "dtype": "bf16"} for name in "ab"}
    inputs = {"a": np.random.default_rng(2).normal(size=(3, 64))}
    expect = {"collective": "allreduce", "send": "a", "recv": "b", "op": op}
    assert run(code, 3, buffers, inputs, "ab", expect=expect).verdict == verdict


def test_256_ranks_and_a_trace(cli, put, tmp_path):
    program = {
        "code": "x1 = arg0\nsend ch1.x2 <- x1 signal=cke1:1\nwait cke1:1\nx3 = x2 + x0",
        "channels": "ring",
        "args": ["rank"],
    }
    file = put("ring.json", {"kind": "ccu", "ranks": 256, "programs": {"all": program}})
    (record,) = cli("simulate", file, "--json", "--trace", tmp_path / "t.json").records
    assert (record["verdict"], record["registers"][0]["xn"]["3"]) == ("ok", "0xff")
    assert (
        sum(e["ph"] == "X" for e in json.loads((tmp_path / "t.json").read_text())["traceEvents"])
        == 512
    )


def test_a_peers_write_races_with_an_earlier_read_of_the_register():
    program = {"channels": "ring"}
    reader, writer = "x3 = x1 + x1\nwait cke2:0x1", "x2 = 5\nsend ch1.x1 <- x2 signal=cke2:0x1"
    programs = {"rank0": program | {"code": reader}, "rank1": program | {"code": writer}}
    result = ccutool.simulate({"kind": "ccu", "ranks": 2, "programs": programs, "launches": 1})
    assert codes(result, "error") == ["race-read-write"]


@pytest.mark.parametrize(("length", "found"), [(64, []), (65, ["unmapped-memory"])])
def test_a_transfer_may_end_at_a_buffers_last_byte_and_no_later(length, found):
    code = f"g1 = arg0\nx1 = {length}\ncopy ms0 <- [g1, x0] len=x1 set=cke1:0x1\nwait cke1:0x1"
    buffers = {"a": {"count": 16, "dtype": "int32"}}
    assert codes(run(code, buffers=buffers, args=["a"]), "error") == found
