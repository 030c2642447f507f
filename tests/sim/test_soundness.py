"""A kernel that passes `--strict` is right under every schedule."""

import random

import pytest
from late_machine import PIECE, RECV, SEND, LateMachine
from support import codes
from test_ccu import run

import ccutool

ONES = "set cke0:0xffff\n"


def barrier(cke, ranks):
    notifies = [f"notify ch{k}.cke{cke} <- cke0:{1 << k}" for k in range(1, ranks)]
    return [*notifies, f"wait cke{cke}:{(1 << ranks) - 2}"]


def allgathers(ranks):
    """By writes, by reads, and round a ring. g1 is the input, and g(2+k) the piece k ranks on."""
    head = [*(f"g{n + 1} = arg{n}" for n in range(ranks + 1)), f"x1 = {PIECE}", ONES.strip()]
    own, peers = "copy [g2, x0] <- [g1, x0] len=x1 set=cke1:1", range(1, ranks)
    pushes = [f"copy ch{k}[g2, x0] <- [g1, x0] len=x1 set=cke1:{1 << k}" for k in peers]
    pulls = [f"copy [g{2 + k}, x0] <- ch{k}[g1, x0] len=x1 set=cke1:{1 << k}" for k in peers]
    for copies in (pushes, pulls):
        landed = f"wait cke1:{(1 << ranks) - 1}"
        yield [*head, *barrier(2, ranks), own, *copies, landed, *barrier(3, ranks)]
    ring = [*head, f"notify ch{ranks - 1}.cke2 <- cke0:1", own, "wait cke2:1", "wait cke1:1"]
    for step in range(ranks - 1):
        piece = f"[g{2 + -step % ranks}, x0]"
        ring += [f"copy ch1{piece} <- {piece} len=x1 set=cke1:1", "wait cke1:1"]
        ring += [f"notify ch1.cke3 <- cke0:{1 << step}", f"wait cke3:{1 << step}"]
    yield ring


def mutated(lines, first, chance):
    lines = list(lines)
    for _ in range(chance.choice([1, 1, 2, 3])):
        at, other = (chance.randrange(first, len(lines)) for _ in range(2))
        cke, new_cke, bit, new_bit = (chance.choice("123") for _ in range(4))
        change = chance.randrange(7)
        if change == 0:
            del lines[at]
        elif change == 1:
            lines.insert(other, lines.pop(at))
        elif change == 2:
            lines.insert(other, lines[at])
        elif change == 3:
            lines = [line.replace(f"cke{cke}", f"cke{new_cke}") for line in lines]
        elif change == 4:
            lines[at:] = [line.replace(f":{bit}", f":{new_bit}") for line in lines[at:]]
        elif change == 5:
            lines.insert(at, f"{chance.choice(['set', 'clear'])} cke{cke}:{bit}")
        elif lines[at].startswith("wait") and "keep" not in lines[at]:
            lines[at] += " keep"
    return lines


def passes(lines, ranks):
    scenario = {
        "kind": "ccu",
        "ranks": ranks,
        "layout": "same",
        "expect": {"collective": "allgather", "send": "a", "recv": "b"},
        "buffers": {"a": {"size": PIECE, "init": "index"}, "b": PIECE * ranks},
        "programs": {"all": {"code": lines, "channels": "ring"}},
    }
    pieces = [f"b + {PIECE}*((rank+{k})%ranks)" for k in range(ranks)]
    scenario["programs"]["all"]["args"] = ["a", *pieces]
    return ccutool.simulate(scenario, strict=True).ok


def is_harmful(lines, ranks, schedules):
    def args_of(rank):
        return [SEND, *(RECV + PIECE * ((rank + k) % ranks) for k in range(ranks))]

    machines = (LateMachine(lines, ranks, args_of, random.Random(s)) for s in range(schedules))
    return any(machine.is_harmed() for machine in machines)


@pytest.mark.parametrize("ranks", [2, 3])
def test_no_harmful_mutant_passes(ranks, mutants=60):
    chance, passed, harmful = random.Random(ranks), 0, 0
    for kernel in allgathers(ranks):
        assert passes(kernel, ranks)
        assert not is_harmful(kernel, ranks, 20)
        for _ in range(mutants):
            lines = mutated(kernel, ranks + 2, chance)
            if not passes(lines, ranks):
                harmful += is_harmful(lines, ranks, 5)
            elif lines != kernel:
                passed += 1
                assert not is_harmful(lines, ranks, 40), "\n".join(lines)
    assert passed > 10
    assert harmful > 60


COPY = "copy ms{} <- ms0 set=cke1:{}\n".format
NOTIFY, WAIT = "notify ch1.cke2 <- cke0:1\n", "wait cke2:1\n"


@pytest.mark.parametrize(
    ("code", "first"),
    [
        (COPY(1, 1) + COPY(2, 2) + "wait cke1:3", None),
        (COPY(1, 1) + COPY(2, 1) + "wait cke1:1", "notify-merged"),
        (COPY(1, 1) + COPY(2, 1) + "wait cke1:1 keep", "notify-merged"),
        (COPY(1, 1) + "wait cke1:1 keep\n" + COPY(2, 1) + "wait cke1:1", "notify-merged"),
        (COPY(1, 1) + "wait cke1:1 keep\nclear cke1:1", None),
        (COPY(1, 3) + "wait cke1:2\n" + "set cke1:1\nwait cke1:1", None),
        (COPY(1, 1) + "clear cke1:1", "flag-race"),
        (COPY(1, 1) + "notify ch1.cke2 <- cke1:1\nwait cke1:1\n" + WAIT, "flag-race"),
        (COPY(1, 1), "unfinished-transfer"),
        (ONES + NOTIFY + WAIT + NOTIFY + WAIT, "notify-merged"),
        (ONES + NOTIFY, "notify-left-set"),
        (ONES + NOTIFY + WAIT, "unsafe-relaunch"),
        ("x2 = 1\nx1 = x1 + x2", "stale-register"),
        ("send ch1.x9 <- x1\n" + ONES + NOTIFY + WAIT + "x2 = x9 + x0", "race-read-write"),
    ],
)
def test_the_rules(code, first):
    for seed in (None, 1, 2):
        scenario = {
            "kind": "ccu",
            "ranks": 2,
            "programs": {"all": {"code": code, "channels": "ring"}},
        }
        result = ccutool.simulate(scenario, seed=seed)
        found = [code for code in codes(result) if code != "blocked"]
        assert found[:1] == ([first] if first else [])


def missions(*codes_):
    lines = [code.strip().split("\n") for code in codes_]
    starts = [sum(map(len, lines[:number])) for number in range(len(lines))]
    tasks = [
        {"mission": number, "start": start, "count": len(lines[number])}
        for number, start in enumerate(starts)
    ]
    program = {"code": [line for own in lines for line in own], "tasks": tasks, "channels": "ring"}
    return ccutool.simulate(
        {"kind": "ccu", "ranks": 1, "launches": 1, "programs": {"all": program}}
    )


@pytest.mark.parametrize(
    ("programs", "first"),
    [
        (
            ["set cke1:1\nwait cke2:1\nset cke1:1", "wait cke1:1\nset cke2:1", "wait cke1:1"],
            "flag-race",
        ),
        (["notify ch0.cke2 <- cke1:1", "set cke3:1\nset cke1:1"], "flag-race"),
        (["set cke1:1", "wait cke1:1 keep", "set cke3:1\nset cke3:1\nset cke1:1"], "notify-merged"),
        (["set cke1:1", "wait cke1:1 keep", "set cke3:1\nwait cke1:1"], "flag-race"),
    ],
)
def test_the_rules_between_missions(programs, first):
    assert codes(missions(*programs))[0] == first


WRITE = (
    "g1 = arg0\ng2 = arg1\nx1 = 8\ncopy ch1[g2, x0] <- [g1, x0] len=x1 set=cke1:1\nwait cke1:1\n"
)
AB = {"a": 8, "b": 8}


@pytest.mark.parametrize(
    ("args", "keys", "found"),
    [
        (["a", "b"], {}, ["access-after-end", "access-before-start", "own-address"]),
        (["a", "b"], {"scratch": ["b"]}, ["own-address"]),
        (["a", "b"], {"scratch": ["b"], "layout": "same"}, []),
        (["a", "b@ch1"], {"scratch": ["b"]}, []),
        (["a", "b"], {"layout": "distinct"}, ["unmapped-memory"]),
        (["a", "b@ch1"], {"scratch": ["b"], "layout": "distinct"}, []),
    ],
)
def test_whose_buffer_it_is(args, keys, found):
    assert codes(run(WRITE, 2, AB, args=args, **keys)) == found


def test_launches():
    code = ONES + NOTIFY + WAIT
    assert codes(run(code, 2, launches=1)) == []
    assert codes(run(code, 2, launches=2), "error") == ["unsafe-relaunch"]
    assert run(code, 2).verdict == "ok"


def test_a_second_launch_that_gives_other_data():
    code = "x2 = 1\nx1 = x1 + x2\ng1 = arg0\ng2 = arg1\n" + WRITE.split("\n", 3)[3]
    result = run(code.replace("ch1", ""), 1, {"a": {"size": 8, "init": 5}, "b": 8}, args="ab")
    assert codes(result) == ["stale-register", "unsafe-relaunch"]
    assert "b ends with other data, from byte 1" in result.findings[1].message
    assert result.arrays["b"][0].tolist() == [5, 0, 0, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("op", "awaited", "found"),
    [
        ("sum", 3, "concurrent-reduce"),
        ("max", 3, "race-write-write"),
        ("sum", 2, "race-read-write"),
    ],
)
def test_reductions_into_one_range(op, awaited, found):
    reduce = "copy ch0[g2, x0] <- [g1, x0] len=x1 reduce={}:int8 set=cke1:{}\n".format
    code = f"g1 = arg0\ng2 = arg1\nx1 = 8\n{reduce('sum', 1)}{reduce(op, 2)}wait cke1:{awaited}\n"
    code += "copy ms0 <- [g2, x0] len=x1 set=cke1:4\nwait cke1:4"
    assert codes(run(code, 1, AB, args="ab"))[0] == found


def test_the_advice_names_the_transfer_and_its_wait():
    advice = run(COPY(1, 4) + "copy ms2 <- ms1").findings[0].next_step
    assert "wait for cke1:0x4, which instruction 0 (copy ms1 <- ms0 set=cke1:0x4) sets" in advice
    assert "a bit with `set=`" in run("copy ms1 <- ms0").findings[0].next_step
