"""The fast path for a loop group whose copies tile memory and wait only for themselves.

Such a body is checked once, as ranges, and each iteration's data moves for all copies in one call.
Any other group is left to the missions, which step through it. A property test holds the two equal.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product

import numpy as np
from msgspec.structs import replace
from numpy.lib.stride_tricks import as_strided

from ccutool.sim.ccu.accesses import CcuAccess
from ccutool.sim.ccu.actions import Execution
from ccutool.sim.ccu.arithmetic import folded_bytes, reduction_result, transfer_fold
from ccutool.sim.ccu.describing import mark_of, step_record
from ccutool.sim.ccu.flags import bits_of
from ccutool.sim.ccu.loops import GroupLoop
from ccutool.sim.ccu.machine import CcuMachine
from ccutool.sim.ccu.operands import MOST_REMOTE_BYTES, Operands
from ccutool.sim.ccu.steps import CcuFault, RankProgram
from ccutool.sim.ccu.stores import ByteStore, MsStore, RangeAccess
from ccutool.sim.memory.data import Array
from ccutool.sim.memory.shadow import Sharing


class _Irregular(Exception):
    """The group must be stepped through."""


def _require(condition: object) -> None:
    if not condition:
        raise _Irregular


@dataclass
class Tiling:
    """One operand's ranges, over all of a loop's copies and iterations."""

    store: ByteStore
    starts: Array  # by copy, then by iteration
    length: int
    writes: bool

    def view(self, iteration: int) -> Array:
        """Its bytes in one iteration, a row for each copy."""
        data = self.store.writable() if self.writes else self.store.data
        starts = self.starts[:, iteration]
        stride = int(starts[1] - starts[0]) if len(starts) > 1 else 0
        return as_strided(data[starts[0] :], (len(starts), self.length), (stride, 1))


@dataclass(eq=False)
class BodyStep:
    """One instruction of a loop's body, and the ranges that it touches."""

    execution: Execution  # as the first copy's first iteration has it
    tilings: list[Tiling] = field(default_factory=list)  # the destination first
    chain: int = 0


def _runs(tilings: list[Tiling]) -> list[tuple[int, int]]:
    """The stretches that the ranges cover, joined where they touch."""
    starts = np.concatenate([each.starts.ravel() for each in tilings])
    ends = np.concatenate([each.starts.ravel() + each.length for each in tilings])
    order = starts.argsort()
    starts, ends = starts[order], np.maximum.accumulate(ends[order])
    gaps = starts[1:] > ends[:-1]
    firsts, lasts = starts[np.r_[True, gaps]], ends[np.r_[gaps, True]]
    return list(zip(firsts.tolist(), lasts.tolist(), strict=True))


def _require_apart(one: BodyStep, other: BodyStep) -> None:
    """Require that two concurrent steps never use the same range where one of them writes.

    Their ranges are already known to be equal or disjoint.
    """
    for mine, theirs in product(one.tilings, other.tilings):
        if mine.store is theirs.store and (mine.writes or theirs.writes):
            _require((mine.starts != theirs.starts).all())


class TiledLoop:
    """One loop, resolved to ranges. Raises _Irregular if it cannot take the fast path."""

    def __init__(
        self, machine: CcuMachine, program: RankProgram, loop: GroupLoop, group: CcuAccess
    ) -> None:
        self.loop, self._machine, self._program, self._group = loop, machine, program, group
        self.steps = [self._resolved(at) for at in loop.body]
        self.last_waits: dict[tuple[int, int], CcuAccess] = {}  # by the first copy's flag and bit
        self.chain = 0  # of one iteration
        self._follow_one_iteration()

    def _resolved(self, at: int) -> BodyStep:
        step = self._program.steps.get(at)
        if step is None or step.fault or "waitCKEMask" not in step.instruction.fields:
            raise _Irregular
        fields, loop, touch = step.instruction.fields, self.loop, replace(self._group, step=step)

        def operands(copy: int, iteration: int) -> Operands:
            return Operands(self._machine, self._program, touch, loop.shift(copy, iteration))

        execution = Execution(operands(0, 0))
        last = operands(loop.copies - 1, loop.iterations - 1)
        _require(not fields.get("setRmtCKEMask") and not fields.get("clearMask"))
        _require(fields["clearType"] or not fields["waitCKEMask"])
        _require(bool(fields.get("setCKEMask")) == step.instruction.moves_data)
        if not step.instruction.moves_data:
            _require(not step.instruction.is_remote)
            return BodyStep(execution)
        length = execution.length = execution.operands.length()
        _require(0 < length <= MOST_REMOTE_BYTES and last.cke("setCKEId") >= 0)
        execution.extents = execution.operands.extents(length)
        next_copy = operands(min(1, loop.copies - 1), 0).extents(length)
        next_iteration = operands(0, min(1, loop.iterations - 1)).extents(length)
        tilings: list[Tiling] = []
        for first, *others in zip(
            execution.extents, next_copy, next_iteration, last.extents(length), strict=True
        ):
            if not isinstance(first.store, ByteStore):
                raise _Irregular
            _require(all(other.store is first.store for other in others))
            across = np.arange(loop.copies) * (others[0].start - first.start)
            along = np.arange(loop.iterations) * (others[1].start - first.start)
            starts = first.start + across[:, None] + along
            tilings.append(Tiling(first.store, starts, length, writes=not tilings))
        # A trial on zeros shows a length that is not whole elements, and a sum that widens.
        _require(len(_result(execution, [np.zeros(length, np.uint8)] * len(tilings))) == length)
        return BodyStep(execution, tilings)

    def _follow_one_iteration(self) -> None:
        """Require that each bit is set once then taken, and no transfer outlasts an iteration."""
        pending: dict[tuple[int, int], BodyStep] = {}
        self.overlapping: list[tuple[BodyStep, BodyStep]] = []
        in_flight: list[BodyStep] = []
        for step in self.steps:
            operands, fields = step.execution.operands, step.execution.operands.fields
            awaited = [(fields["waitCKEId"], bit) for bit in bits_of(fields["waitCKEMask"])]
            made = [(fields.get("setCKEId", 0), b) for b in bits_of(fields.get("setCKEMask", 0))]
            _require(all(key in pending for key in awaited))
            _require(not any(key in pending for key in made))
            for key in awaited:
                landed, self.last_waits[key] = pending.pop(key), operands.touch
                self.chain = max(self.chain, landed.chain)
                in_flight = [other for other in in_flight if other is not landed]
            if step.tilings:
                self.overlapping += [(step, other) for other in in_flight]
                step.chain = self.chain + operands.leaves_rank
                in_flight.append(step)
                pending |= dict.fromkeys(made, step)
        _require(not pending)

    def flag_uses(self) -> Iterator[tuple[int, int, CcuAccess]]:
        """Each copy's flags and bits, with the wait that takes them last."""
        for copy in range(self.loop.copies):
            for (cke, bit), wait in self.last_waits.items():
                yield cke + copy * self.loop.per_copy.cke, bit, wait

    def move_data(self) -> None:
        moving = [step for step in self.steps if step.tilings]
        for iteration, step in product(range(self.loop.iterations), moving):
            views = [tiling.view(iteration) for tiling in step.tilings]
            views[0][:] = _result(step.execution, views).reshape(views[0].shape)


def _result(execution: Execution, parts: list[Array]) -> Array:
    """Return the bytes that a step stores, given its operands' bytes."""
    instruction = execution.operands.instruction
    fold = transfer_fold(instruction)
    if not (fold or instruction.buffer_fields):
        return parts[1]
    flat = [np.ascontiguousarray(part).ravel() for part in parts]
    return folded_bytes(flat, *fold) if fold else reduction_result(instruction, flat)


def _require_tiled(loops: list[TiledLoop]) -> None:
    """Require that ranges in a written store are disjoint, or are equal and of the same copy."""
    rows: dict[ByteStore, list[Array]] = defaultdict(list)
    written, first_copy = set(), 0
    for each in loops:
        copies = first_copy + np.arange(each.loop.copies)[:, None]
        first_copy += each.loop.copies
        for tiling in (tiling for step in each.steps for tiling in step.tilings):
            columns = np.broadcast_arrays(tiling.starts, tiling.starts + tiling.length, copies)
            rows[tiling.store].append(np.stack(columns).reshape(3, -1))
            if tiling.writes:
                written.add(tiling.store)
    for store in written:
        table = np.concatenate(rows[store], axis=1)
        table = table[:, table[0].argsort()]
        equal = (table[:, 1:] == table[:, :-1]).all(axis=0)
        _require((equal | (table[1, :-1] <= table[0, 1:])).all())
    for each in loops:
        for one, other in each.overlapping:
            _require_apart(one, other)


class TiledGroup:
    """A loop group that runs on the fast path.

    Nothing outside can be ordered after its transfers until it ends. So they all count as the
    mission's own work, at the moment of the LoopGroup.
    """

    def __init__(
        self, machine: CcuMachine, program: RankProgram, loops: list[GroupLoop], group: CcuAccess
    ) -> None:
        self._machine, self._group = machine, group
        self._flags = machine.die(program.rank, program.die).flags
        self._steps = sum(len(loop.body) * loop.copies * loop.iterations for loop in loops)
        _require(machine.steps + self._steps <= machine.most_steps)
        self._loops = [
            TiledLoop(machine, program, loop, group) for loop in loops if loop.iterations
        ]
        _require_tiled(self._loops)
        self._flag_uses = [use for each in self._loops for use in each.flag_uses()]
        _require(len({use[:2] for use in self._flag_uses}) == len(self._flag_uses))
        _require(all(self._flags.are_free(cke, bit, group) for cke, bit, _ in self._flag_uses))

    def _note_accesses(self) -> None:
        on_chip: dict[tuple[ByteStore, bool], list[Tiling]] = defaultdict(list)
        for step in (step for each in self._loops for step in each.steps):
            operands = step.execution.operands
            fold = transfer_fold(operands.instruction)
            for tiling in reversed(step.tilings):
                if isinstance(tiling.store, MsStore):  # small and many: these are joined
                    on_chip[tiling.store, tiling.writes].append(tiling)
                    continue
                sharing = Sharing(fold, False) if fold and tiling.writes else None
                for run in _runs([tiling]):
                    tiling.store.note(RangeAccess(operands.touch, tiling.writes, *run, sharing))
        for (store, writes), tilings in on_chip.items():
            for run in _runs(tilings):
                store.note(RangeAccess(self._group, writes, *run))

    def _record_cost_and_steps(self, each: TiledLoop) -> None:
        machine, loop, actor = self._machine, each.loop, self._group.actor
        for step in each.steps:
            operands, details = step.execution.operands, None
            operands.count_transfers(loop.copies * loop.iterations, step.execution.length)
            machine.reached.add((operands.die.rank, operands.step))
            machine.fetched.add(operands.step)
            if machine.describes:
                details = step_record(step.execution, [])
                details["does"] += f" (the first of {loop.copies} x {loop.iterations})"
                details |= {"copies": loop.copies, "iterations": loop.iterations}
            machine.run.spend(actor, operands.step.title, details, mark_of(operands))

    def run(self) -> None:
        machine, lane_clock = self._machine, self._group.lane_clock
        self._note_accesses()
        for each in self._loops:
            each.move_data()
            self._record_cost_and_steps(each)
        for cke, bit, wait in self._flag_uses:
            self._flags.set_and_take(cke, bit, wait)
        machine.steps += self._steps
        lane_clock.chain += max(
            (each.chain * each.loop.iterations for each in self._loops), default=0
        )
        machine.traffic.longest_chain = max(machine.traffic.longest_chain, lane_clock.chain)


def tiled_group(
    machine: CcuMachine, program: RankProgram, loops: list[GroupLoop], group: CcuAccess
) -> TiledGroup | None:
    """Return the group's fast path, or None if it is irregular or faults and must be stepped."""
    try:
        return TiledGroup(machine, program, loops, group)
    except (_Irregular, CcuFault):
        return None
