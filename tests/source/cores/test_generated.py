"""The checker against a second model, on generated kernels: whatever passes has one result.

$CCUTOOL_GENERATED_KERNELS=2000 searches for longer.
"""

import os
import random
from collections import Counter
from pathlib import Path

import numpy as np
from random_pipes import (
    ADD,
    ALL,
    AWAIT,
    BARRIER,
    GET,
    GLOBAL_SLOTS,
    LOAD,
    MTE2,
    MTE3,
    SET,
    SET_FLAG,
    STORE,
    SYNC_ALL,
    WAIT_FLAG,
    S,
    V,
    final_gm,
)
from support import needs_compiler

import ccutool

SOURCE = Path(__file__).with_name("generated.asc")
STEPS, DATA_SLOTS, NONZERO_SLOT, FIRST_FLAG, FIRST_RESULT = 400, 3, 4, 8, 20
PIPE_OF = {LOAD: MTE2, STORE: MTE3, ADD: V, GET: S, SET: S}


class Generator:
    """Writes kernels in which cores work in turn, with each needed sync there most of the time."""

    def __init__(self, chance):
        self.chance, self.slip = chance, chance.choice([0, 0.03, 0.1])
        self.ranks = chance.choice([1, 1, 2])
        self.programs = [[] for _ in range(2 if self.ranks == 2 else chance.randint(1, 3))]
        self.touched = [[] for _ in self.programs]  # each earlier step's pipe, reads and writes

    def sync(self, core, first, second):
        """Order one pipe after another: directly, through a third, or by a slip not at all."""
        program, chance = self.programs[core], self.chance
        if chance.random() < self.slip:
            first, second = chance.sample([S, V, MTE2, MTE3], 2)
        if first == second:
            program += [(BARRIER, first, 0, 0)] * (first != S)
        elif chance.random() < 0.2:
            third = chance.choice([p for p in (S, V, MTE2, MTE3) if p not in (first, second)])
            self.sync(core, first, third)
            self.sync(core, third, second)
        else:
            flag = (first, second, len(program) // 2 % 7)
            program += [(SET_FLAG, *flag), (WAIT_FLAG, *flag)]

    def add(self, core, op, x, y=0, z=0):
        """Add a step, after a sync with each pipe that it conflicts with. GM's slots are < 0."""
        reads, writes = {
            LOAD: ({~y}, {x}),
            STORE: ({y}, {~x}),
            ADD: ({y, z}, {x}),
            GET: ({x}, set()),
            SET: (set(), {x}),
        }[op]
        rivals = {p for p, r, w in self.touched[core] if w & (reads | writes) or r & writes}
        for pipe in sorted(rivals):
            self.sync(core, pipe, PIPE_OF[op])
        self.touched[core].append((PIPE_OF[op], reads, writes))
        self.programs[core].append((op, x, y, z))

    def hand_over(self, core, successor, flag):
        if self.ranks == 1 and self.chance.random() < 0.3:
            for program in self.programs * (self.chance.random() >= self.slip):
                program.append((SYNC_ALL, 0, 0, 0))
            return
        for pipe in (MTE2, MTE3):
            self.sync(core, pipe, MTE3)
        self.programs[core].append((STORE, flag, NONZERO_SLOT, 0))
        self.programs[successor] += [(AWAIT, flag, 0, 0)] * (self.chance.random() >= self.slip)

    def kernel(self):
        chance, cores = self.chance, len(self.programs)
        for turn in range(cores + 1):
            for _ in range(chance.randint(2, 5)):
                self.add(
                    turn % cores,
                    chance.choice(list(PIPE_OF)),
                    *chance.choices(range(DATA_SLOTS), k=3),
                )
            if cores > 1 and turn < cores:
                self.hand_over(turn, (turn + 1) % cores, FIRST_FLAG + turn)
        for core in range(cores):  # so that what UB ends with shows
            self.add(core, GET, 0)
            self.add(core, SET, 0)
            self.programs[core].append((BARRIER, ALL, 0, 0))
            for slot in range(DATA_SLOTS):
                self.programs[core].append(
                    (STORE, FIRST_RESULT + DATA_SLOTS * core + slot, slot, 0)
                )
        return self.programs


def checked(programs, ranks, data):
    """Return the GM that ccutool ends with, or None if it does not pass the kernel."""
    table = np.zeros((4, STEPS, 4), np.int32)
    for core, program in enumerate(programs):
        table[core, : len(program)] = program
    table.tofile(data)
    result = ccutool.run(SOURCE, ranks=ranks, params={"cores": len(programs)}, auto_sync=False)
    return (
        tuple(np.fromfile(data, np.uint32).reshape(GLOBAL_SLOTS, -1)[:, 0]) if result.ok else None
    )


@needs_compiler
def test_whatever_passes_has_one_result(tmp_path, monkeypatch):
    monkeypatch.setenv("DATA", str(tmp_path / "data"))
    count, seen = int(os.environ.get("CCUTOOL_GENERATED_KERNELS", 40)), Counter()
    for seed in range(count):
        chance = random.Random(seed)
        generator = Generator(chance)
        programs = generator.kernel()
        passed = checked(programs, generator.ranks, tmp_path / "data")
        results = {final_gm(programs, chance) for _ in range(20)}
        assert passed is None or results == {passed}, seed
        assert passed or generator.slip, seed
        seen["passed" if passed else "varies" if len(results) > 1 else "failed"] += 1
    print(dict(seen))
    assert min(seen["passed"], seen["varies"]) >= count // 10  # so the model can tell
