"""What `simulate` shows of a CCU kernel, and what it says to the wrong input."""

import json

import pytest
from support import SAMPLES, codes, hccl
from test_ccu import run

import ccutool

MESH, RING, HANGS = (SAMPLES / f"ccu/{n}.toml" for n in ("allgather", "ring", "allgather-hangs"))


def test_steps_resolve_buffers_and_peers(cli):
    assert "copy rank 2's all[64:128] <- mine[0:64]" in cli("simulate", MESH, "--steps").text
    (record,) = cli("simulate", MESH, "--steps", "--json").records
    write = next(step for step in record["steps"] if step.get("bytes") and "peer" in step)
    assert (write["rank"], write["peer"], write["to"]) == (0, 1, "rank 1's all[0:64]")


def test_a_deadlock_is_told_once_and_its_steps_end_with_its_state(cli):
    text = cli("simulate", HANGS, "--steps").text
    assert text.count("waiting for bits") == 1
    assert "the same on ranks 1-3" in text
    assert (
        "BLOCKED: wait cke2:0x7, for bits 0x4 of cke2 Its flags: cke0 = 0xffff, cke2 = 0xb" in text
    )
    assert codes(ccutool.simulate(HANGS)) == ["blocked"] * 4


def test_a_ring_costs_a_longer_chain_than_a_mesh():
    mesh, ring = (ccutool.simulate(file).record()["cost"] for file in (MESH, RING))
    assert (mesh["longest_chain"], ring["longest_chain"]) == (3, 7)
    written = [
        [row["bytes_written"] for row in c["channels"] if row["rank"] == 0] for c in (mesh, ring)
    ]
    assert written == [[320, 64, 64, 64], [64, 192, 0]]
    assert {row["name"]: row["used"] for row in mesh["resources"]}["cke"] == 4


def test_the_trace_has_an_arrow_from_each_set_to_its_wait(cli, tmp_path):
    cli("simulate", RING, "--trace", tmp_path / "t.json")
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    starts, ends = ([event for event in events if event["ph"] == phase] for phase in "sf")
    assert len(starts) == len(ends) == 4 * 8
    assert all(start["ts"] < end["ts"] for start, end in zip(starts, ends, strict=True))
    assert any(event.get("args", {}).get("to") == "rank 1's all[0:64]" for event in events)


def test_the_timeline_shows_every_track_on_request(cli, put):
    programs = {f"rank{rank}": ["set cke1:1"] * (rank + 1) for rank in range(10)}
    file = put("many.json", {"kind": "ccu", "ranks": 10, "programs": programs})
    assert "2 more tracks" in cli("simulate", file).text
    text = cli("simulate", file, "--limit", "0").text
    assert "rank 9" in text
    assert "#" * 30 in text


ROOTED = "g1 = arg0\ng2 = arg1\nx1 = 8\ncopy [g2, x0] <- [g1, x0] len=x1 set=cke1:1\nwait cke1:1\n"


@pytest.mark.parametrize(
    ("collective", "source", "size"), [("broadcast", "a", 8), ("scatter", "a + 8*rank", 16)]
)
@pytest.mark.parametrize("root", [0, 1])
def test_rooted_collectives(collective, source, size, root):
    def pull(channel):
        return {
            "code": ROOTED.replace("<- [", f"<- ch{channel}["),
            "channels": "ring",
            "args": [source, "b"],
        }

    buffers = {"a": {"size": size, "init": "index"}, "b": 8}
    expect = {"collective": collective, "send": "a", "recv": "b", "root": root}
    keys = {"programs": {"rank0": pull(1), "rank1": pull(0)}, "scratch": ["a"]}
    assert run("", 2, buffers, expect=expect, **keys).verdict == ["error", "ok"][root]


def test_a_wrong_result_names_its_writer_and_a_lone_input():
    buffers = {"a": {"size": 8, "init": "index"}, "b": 8}
    expect = {"collective": "reduce", "send": "a", "recv": "b", "root": 1}
    (finding,) = run(ROOTED, 2, buffers, args="ab", expect=expect).findings
    assert finding.ranks == [1]
    assert "That is rank 1's input alone, not the sum" in finding.message
    assert "last written by rank 1, instruction 3" in finding.message


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("256*((rank+1)%4)", [256, 512, 768, 0]),
        ("10 - rank*2 + -1", [9, 7, 5, 3]),
        ("ranks/2", [2] * 4),
    ],
)
def test_arithmetic_in_args(text, values):
    registers = run("x1 = arg0", 4, args=[text]).record()["registers"]
    assert [int(each["xn"].get("1", "0"), 16) for each in registers] == values


@pytest.mark.parametrize("text", ["(1", "1)", "1/0", "", "2*", "(" * 999, "a@ch9", "a@", "zz"])
def test_bad_args(text):
    with pytest.raises(ccutool.CcuToolError):
        run("x1 = arg0", 2, {"a": 8}, args=[text])


def test_assert_ok_gives_the_whole_finding():
    scenario = {"kind": "ccu", "ranks": 1, "programs": {"all": "x2 = 1\nx1 = x1 + x2"}}
    ccutool.simulate(scenario).assert_ok()
    with pytest.raises(AssertionError, match=r"(?s)warning \[stale-register\] rank 0.*Try: Load"):
        ccutool.simulate(scenario, strict=True).assert_ok()
    with pytest.raises(AssertionError, match=r"at .*allgather-hangs.toml:\d+"):
        ccutool.simulate(HANGS).assert_ok()


@pytest.mark.parametrize("command", [["verify"], ["decode"], ["launch", "--program"]])
def test_a_scenario_is_sent_to_simulate(cli, command):
    assert cli(*command, MESH).refused("run it with `ccutool simulate`")


def test_a_listing_is_no_scenario(cli, put):
    assert cli("simulate", put("k.ccu", "x1 = 4\nwait cke1:1\n")).refused("listing of CCU")


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("jump x1 if x2 != x3", "with a number"),
        ("x1 = g1", "nothing copies a g register"),
        ("g1 = x2", "`g1 = g0 + x2`"),
        ("nop", "write `x0 = 0`"),
    ],
)
def test_hints(cli, tmp_path, line, hint):
    assert cli("encode", "--as", "instr", line, "-o", tmp_path / "k").refused(hint)


def test_explain_deadlock(cli):
    assert "waits for another" in cli("explain", "deadlock").text


def cores(lines, mode="aiv", blocks=1):
    keys = {"mode": mode, "blocks": blocks, "buffers": {"a": {"size": 64, "init": 0}}}
    return codes(ccutool.simulate({"kind": "cores", **keys, "programs": {mode: lines}}))


@pytest.mark.parametrize(
    ("between", "found"),
    [
        ([], ["race-read-write"]),
        (["set_flag MTE3_V 0", "wait_flag MTE3_V 0"], ["race-read-write"]),
        (["set_flag MTE3_MTE2 0", "wait_flag MTE3_MTE2 0"], []),
        (["pipe_barrier"], []),
        (["cross_set 0 1 pipe=mte3", "cross_wait 1"], []),
    ],
)
def test_a_write_and_a_read_on_two_pipes(between, found):
    assert cores(["write a 0 32 pipe=mte3", *between, "read a 0 32 pipe=mte2"]) == found


def test_hwait_needs_a_set():
    assert cores(["hwait_flag M_FIX 0 L0C"], "aic") == ["blocked"]
    assert cores(["hset_flag M_FIX 0 L0C", "hwait_flag M_FIX 0 L0C"], "aic") == []


@pytest.mark.parametrize(
    ("lines", "is_clean"),
    [
        (["write a 0 32 value=1", "read a 0 32"], True),
        (["read a 0 32", "write a 0 32 value=1"], False),
        (["write a 0 32 value=1", "write a 0 32 value=2"], False),
        (["write a 0 32 value=1", "write a 0 32"], False),
        (["write a 0 16 value=1 per_core=8", "read a 0 24"], False),
    ],
)
def test_stores_of_one_value(lines, is_clean):
    assert (cores(lines, blocks=2) == []) == is_clean


def test_a_bad_argument_comes_before_the_wait_that_it_strands():
    programs = {"aiv": ["cross_set 4 24"], "aic": ["cross_wait 8 mode=4"]}
    assert codes(hccl(programs, arch=3510, mode="mix", blocks=1))[0] == "bad-argument"


@pytest.mark.parametrize(
    ("lines", "found"),
    [
        (["signal f 0 2 rank=self+1", "await f 0 1 at_least"], []),
        (["signal f 0 1 rank=self+1", "signal f 0 2 rank=self+1", "await f 0 1 at_least"], []),
        (["signal f 0 1 rank=self+1", "await f 0 2 at_least"], ["missing-signal"]),
        (["write d 0 8", "signal f 0 1", "await f 0 1 rank=self+1", "read d 0 8 rank=self+1"], []),
        (
            [
                "signal f 0 1",
                "write d 0 8",
                "signal f 0 2",
                "await f 0 1 at_least rank=self+1",
                "read d 0 8 rank=self+1",
            ],
            ["race-read-write"],
        ),
        (["await f 0 1 rank=self+1"], ["missing-signal"]),
    ],
)
def test_awaits(lines, found):
    assert codes(hccl(lines, buffers={"f": 8, "d": 8}))[:1] == found
