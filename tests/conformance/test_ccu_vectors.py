import hashlib
import re

import numpy as np
import pytest
import tomli
from support import codes
from vectors import VECTORS, each, each_case, load, needs_vectors

import ccutool
from ccutool.codec.kernels import read_kernel
from ccutool.formats.ccu.instruction import Instruction
from ccutool.formats.ccu.readable import parse_instruction, readable_text
from ccutool.formats.ccu.vendor_text import vendor_text

pytestmark = needs_vectors
PROGRAMS = sorted(path.stem for path in VECTORS.glob("ccu/programs/*.json"))


@each("ccu/instructions.json")
def test_instructions(row):
    data = bytes.fromhex(row["hex"])
    (record,) = ccutool.decode(data, kind="instr")
    assert record == record | row
    assert (
        ccutool.encode(
            {"kind": "instr", "op": row["op"], "fields": row["fields"]} if row["op"] else record
        )
        == data
    )
    assert parse_instruction(readable_text(Instruction(data))).data == data
    assert vendor_text(parse_instruction(row["text"])) == row["text"]


def filled(memory):
    fill = memory["fill"]
    dtype = np.dtype(f"<{fill['type'][0]}{int(fill['type'][1:]) // 8}")
    index = np.arange(
        memory["size"] // dtype.itemsize, dtype=object if fill["mod"] > 2**32 else np.int64
    )
    return (
        ((fill["mul"] * index + fill["add"]) % fill["mod"] - fill["sub"])
        .astype(dtype)
        .view(np.uint8)
    )


def simulate(program, seed=None):
    programs = {
        f"rank{rank['rank']}": {
            "code": rank["code"],
            "start": rank["startId"],
            "die": rank["die"],
            "xn_base": rank["xnBase"],
            "channels": rank["channels"],
            "addresses": {memory["name"]: memory["addr"] for memory in rank["memory"]},
            "tasks": [
                {
                    "mission": t["missionId"],
                    "start": t["instStartId"],
                    "count": t["instCnt"],
                    "args": t["args"],
                }
                for t in rank["tasks"]
            ],
        }
        for rank in program["ranks"]
    }
    memories = list(zip(*(rank["memory"] for rank in program["ranks"]), strict=True))
    buffers = {each[0]["name"]: each[0]["size"] for each in memories}
    inputs = {each[0]["name"]: np.stack([filled(memory) for memory in each]) for each in memories}
    scenario = {"kind": "ccu", "ranks": len(programs), "buffers": buffers, "programs": programs}
    return ccutool.simulate(scenario, inputs=inputs, seed=seed)


def check_memory(result, expect):
    for rank in expect["ranks"]:
        for name, memory in rank["memory"].items():
            assert hashlib.sha256(result.arrays[name][rank["rank"]]).hexdigest() == memory["sha256"]


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs(name):
    program = load(f"ccu/programs/{name}.json")
    expect = program["expect"]
    for seed in [None] if name == "rare-opcodes" else [None, *range(1, 20)]:
        result = simulate(program, seed)
        record = result.record()
        check_memory(result, expect)
        for found, wanted in zip(record["registers"], expect["ranks"], strict=True):
            for space in ("xn", "gsa", "cke"):
                assert {key: int(value, 16) for key, value in found[space].items()} == wanted[space]
        stuck = [
            [*list(each.values())[:4], int(each["mask"], 16), int(each["value"], 16)]
            for each in record["stuck"]
        ]
        assert stuck == [list(each.values()) for each in expect.get("blocked", [])]
        assert name == "rare-opcodes" or set(codes(result)) == ({"blocked"} if stuck else set())


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs_verify_and_go_through_both_texts(name, cli, put):
    program = load(f"ccu/programs/{name}.json")
    for rank in program["ranks"]:
        data = bytes.fromhex("".join(rank["code"]))
        file = put("k.bin", data)
        assert {finding.severity for finding in ccutool.verify(file, kind="instr")} <= {
            "warning",
            "note",
        }
        listing = cli("decode", file, "--as", "instr", "--start", rank["startId"]).stdout
        assert cli("encode", "--as", "instr", "--from", put("k.ccu", listing)).stdout == data
        if program["origin"] != "encoder":
            assert (
                read_kernel(str(file)).entry - read_kernel(str(file)).start
                == rank["tasks"][0]["instStartId"] - rank["startId"]
            )
        rank["code"] = [record["text"] for record in ccutool.decode(file, kind="instr")]
    check_memory(simulate(program), program["expect"])


@each("ccu/dropped-waits.json")
def test_dropped_waits(row):
    program = load(f"ccu/programs/{row['program']}.json")
    rank = program["ranks"][row["rank"]]
    rank["code"][row["id"] - rank["startId"]] = row["hex"]
    result = simulate(program)
    assert result.verdict == "error"
    assert any(code.startswith("race-") for code in codes(result))


@pytest.mark.parametrize("rank", [0, 1])
def test_listings(rank, put):
    wanted = load("ccu/programs/allgather-2.json")["ranks"][rank]
    log = VECTORS / f"ccu/listings/allgather-2.rank{rank}.log"
    records = list(ccutool.decode(log))
    assert [(r["id"], r["hex"]) for r in records] == list(
        enumerate(wanted["code"], wanted["startId"])
    )
    statements = put(
        "run.log", "".join(line for line in log.read_text().splitlines(True) if "microcode" in line)
    )
    assert len(list(ccutool.decode(statements))) == len(records) - 4
    assert [finding.code for finding in ccutool.verify(statements)] == ["incomplete-listing"]


def test_from_a_hang_to_a_run(cli, tmp_path):
    replay = tmp_path / "hang.toml"
    text = cli("diagnose", VECTORS / "ccu/failures/with-listing", "--replay", replay).text
    assert "-> [ 63] wait cke32:0x6" in text
    assert "Rank 1 would set those bits here -> [ 361] send" in text
    assert cli("simulate", replay).refused("FILL-IN")
    scenario = tomli.loads(replay.read_text())
    for rank, program in enumerate(scenario["programs"].values()):
        program["channels"][0]["rank"] = 1 - rank
    scenario["programs"]["rank0"]["args"] = [0] * 8
    assert [each["instruction"] for each in ccutool.simulate(scenario).record()["stuck"]] == [63]


@each_case("soundness/expected.json")
def test_soundness(case, row):
    for seed in (None, 1, 2, 3):
        result = ccutool.simulate(VECTORS / f"soundness/{case}.toml", strict=True, seed=seed)
        assert result.ok == (row["expect"] == "clean")
        assert result.ok or re.match(r"[\w-]+", row["why"])[0] in codes(result)


def test_the_large_allreduce():
    ccutool.simulate(VECTORS / "soundness/large-allreduce.json", strict=True).assert_ok()
