"""A mission, or one copy of a loop: the actor that steps through instructions."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ccutool.core.codes import Code
from ccutool.core.values import U64
from ccutool.formats.ccu.isa import Op, Space
from ccutool.rules.kernels import NOT_IN_A_BODY
from ccutool.sim.ccu.accesses import CcuAccess
from ccutool.sim.ccu.actions import Execution
from ccutool.sim.ccu.describing import mark_of, step_record
from ccutool.sim.ccu.lanes import LaneClock
from ccutool.sim.ccu.loops import GroupLoop, loops_of
from ccutool.sim.ccu.machine import CcuMachine
from ccutool.sim.ccu.operands import Operands, Shift
from ccutool.sim.ccu.steps import CcuFault, CcuStep, CcuTask, PeerAddress, RankProgram
from ccutool.sim.ccu.stores import NOBODY
from ccutool.sim.ccu.tiles import tiled_group
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.scheduler import Body, Reason, Signal, Wait

# Each load's destination, and the fields that it adds up.
_LOADS = {
    "LoadSqeArgsToGSA": (("g", "gsaId"), []),
    "LoadSqeArgsToXn": (("x", "xnId"), []),
    "LoadImdToGSA": (("g", "gsaId"), []),
    "LoadImdToXn": (("x", "xnId"), []),
    "LoadGSAXn": (("g", "gsAdId"), [("g", "gsAmId"), ("x", "xnId")]),
    "LoadGSAGSA": (("g", "gsAdId"), [("g", "gsAmId"), ("g", "gsAnId")]),
    "LoadXX": (("x", "xdId"), [("x", "xmId"), ("x", "xnId")]),
}
_JUMPS_A_TURN = 16
_NO_SHIFT = Shift()


class FlagWait(NamedTuple):
    """The flag and bits that a mission is waiting for."""

    cke: int
    mask: int


class Mission(Actor):
    """An actor that executes a rank's tasks in order, or one copy of a loop."""

    def __init__(
        self, machine: CcuMachine, program: RankProgram, lane_clock: LaneClock, name: str
    ) -> None:
        super().__init__(name, program.rank)
        self.machine, self.program = machine, program
        self.die = machine.die(program.rank, program.die)
        self.lane_clock = lane_clock
        self.task = 0  # its index among the rank's
        self.step: CcuStep | None = None
        self.awaited: FlagWait | None = None
        self.spinning = False
        self.finished = False
        self.faulted = False
        self.ended = Signal()
        self._registers = {"x": self.die.x, "g": self.die.g}
        self._args: Sequence[int] = ()
        self._copies: list[Mission] = []
        self._last_turn: tuple[int, int] | None = None  # the latest jump back: to, from
        self._effects = 0
        machine.run.scheduler.actors.append(self)

    @property
    def loop_text(self) -> str:
        if self._last_turn is None:
            return "it was in no loop of jumps"
        return self.program.steps[self._last_turn[1]].loop_text(self._last_turn[0])

    def flag_name(self, cke: int) -> str:
        return self.machine.reporter.naming(self.rank).one(Space.CKE, cke)

    def _guarded(self, body: Body) -> Body:
        try:
            yield from body
        except CcuFault as fault:
            self.faulted = True
            self.machine.run.error(fault.code, self, fault.text, is_fatal=True)

    def start(self, program: RankProgram, tasks: Mapping[int, CcuTask]) -> None:
        """Begin to run tasks, keyed by their index among the rank's. `ended` fires after them."""
        self.program, self.finished, self._last_turn = program, False, None
        self.machine.run.scheduler.restart(self, self._guarded(self._tasks(tasks)))

    def _tasks(self, tasks: Mapping[int, CcuTask]) -> Body:
        for self.task, task in tasks.items():
            self._args = task.args
            yield from self._run(task.start, task.start + task.length)
        self.finished = True
        self.machine.run.scheduler.fire(self.ended)

    def _fetch(self, at: int) -> CcuStep:
        if (step := self.program.steps.get(at)) is None:
            raise CcuFault(
                Code.INCOMPLETE_LISTING,
                f"next comes id {at}, which is not among the instructions given",
            )
        self.line = self.step = step
        if step.fault:
            raise CcuFault(*step.fault)
        machine = self.machine
        machine.steps += 1
        machine.fetched.add(step)
        if machine.steps > machine.most_steps:
            raise CcuFault(
                Code.ENDLESS_LOOP,
                f"the run passed the limit of {machine.most_steps:,} instructions; "
                f"{self.loop_text}",
            )
        return step

    def _load(self, name: str, fields: Mapping[str, int], touch: CcuAccess) -> None:
        (space, target), parts = _LOADS[name]
        value = (
            self._args[fields["sqeArgsId"]] if "sqeArgsId" in fields else fields.get("immediate", 0)
        )
        senders = frozenset([value.rank]) if isinstance(value, PeerAddress) else NOBODY
        for source, field in parts:
            registers, number = self._registers[source], fields[field]
            value += registers.read(number, touch)
            if theirs := registers.senders.get(number):
                senders |= theirs
        self._registers[space].write(fields[target], value & U64, touch, senders)

    def _run(self, at: int, end: int, shift: Shift | None = None) -> Body:
        """Execute a task's instructions or, with `shift`, one iteration of a loop's body."""
        spin, clock = _SpinWatch(self), self.lane_clock
        while at != end:
            step = self._fetch(at)
            touch = CcuAccess(clock.now, self, step, clock, self.machine.reporter.launch)
            op, fields = step.instruction.op, step.instruction.fields
            assert op is not None
            at += 1
            if op.name in _LOADS:
                self._load(op.name, fields, touch)
            elif op.name not in NOT_IN_A_BODY:
                operands = Operands(self.machine, self.program, touch, shift or _NO_SHIFT)
                self.began = self.time
                if fields["waitCKEMask"]:
                    yield self._wait(operands)
                self._handshake(op, operands)
                yield None
            elif shift is not None or op.name == "Loop":
                where = "outside a LoopGroup: jump over it" if shift is None else "in a loop's body"
                raise CcuFault(Code.BAD_LOOP, f"a {op.name} cannot run {where}")
            elif op.name == "LoopGroup":
                yield from self._group(step, touch)
            elif self.die.x.read(fields["conditionXnId"], touch) != fields["expectData"]:
                at = self._jump(self.die.x.read(fields["dstInstrXnId"], touch), step.id, end)
                if at <= step.id:
                    yield from spin.turn((at, self._effects))

    def _jump(self, target: int, origin: int, end: int) -> int:
        if target > end or target < next(iter(self.program.steps)):
            raise CcuFault(
                Code.BAD_JUMP, f"it jumps to {target}, outside its task, which ends at {end - 1}"
            )
        if target <= origin:
            self._last_turn = target, origin
        return target

    def _wait(self, operands: Operands) -> Wait:
        flags, cke, mask = self.die.flags, operands.cke("waitCKEId"), operands.fields["waitCKEMask"]
        self.awaited = FlagWait(cke, mask)
        return Wait(
            flags.signals[cke],
            lambda: flags.values[cke] & mask == mask,
            lambda: Reason(f"bits {mask & ~flags.values[cke]:#x} of {self.flag_name(cke)}"),
        )

    def _handshake(self, op: Op, operands: Operands) -> None:
        """Execute an instruction that uses flags, once any that it waits for are set."""
        machine, flags, touch = self.machine, self.die.flags, operands.touch
        released_by = []
        if self.awaited:
            keeps = not operands.fields["clearType"]
            released_by, self.awaited = flags.pass_wait(*self.awaited, touch, keeps), None
        execution, details = Execution(operands), None
        execution.perform(op)
        self._effects += 1
        machine.reached.add((self.program.rank, operands.step))
        if machine.describes:
            details = step_record(execution, released_by)
            flags.draw_arrows(released_by, touch)
        if machine.run.keeps_timeline:
            machine.run.spend(self, operands.step.title, details, mark_of(operands))
        else:
            machine.run.spend(self, "")

    def _iterate(self, loop: GroupLoop, copy: int, done: Callable[[], None]) -> Body:
        for iteration in range(loop.iterations):
            yield from self._run(loop.body.start, loop.body.stop, loop.shift(copy, iteration))
        done()

    def _step_through(self, loops: list[GroupLoop]) -> Body:
        """Runs each copy of each loop as an actor of its own, and waits for them all."""
        scheduler, joined_all = self.machine.run.scheduler, Signal()
        work = [(loop, copy) for loop in loops for copy in range(loop.copies)]
        ended: list[None] = []

        def done() -> None:
            ended.append(None)
            scheduler.fire(joined_all)

        while len(self._copies) < len(work):  # they are kept, and so are their lanes
            name = f"{self.name}{'.' if self.name else ''}loop{len(self._copies)}"
            engine = Mission(self.machine, self.program, self.lane_clock.successor(), name)
            engine.in_timeline = False
            self._copies.append(engine)
        snapshot = [self.lane_clock.release()]
        for engine, (loop, copy) in zip(self._copies, work, strict=False):
            engine.task, engine.time, engine._args = self.task, self.time, self._args
            engine.program = self.program
            engine.lane_clock.learn(snapshot)
            scheduler.restart(engine, engine._guarded(engine._iterate(loop, copy, done)))
        yield Wait(joined_all, lambda: len(ended) == len(work), lambda: None)
        self.lane_clock.learn([engine.lane_clock.release() for engine in self._copies[: len(work)]])

    def _group(self, step: CcuStep, touch: CcuAccess) -> Body:
        machine, self.began = self.machine, self.time
        loops = list(loops_of(self.program, self.die, touch))
        engines = sum(loop.copies for loop in loops)
        self.die.loop_engines = max(self.die.loop_engines, engines)
        if self.program.most_loops is not None and engines > self.program.most_loops:
            text = (
                f"{machine.reporter.name(touch)} runs {engines} copies of its loops, clones "
                f"included, and the kernel's largest maxLoops is {self.program.most_loops}"
            )
            advice = "Raise maxLoops to the most copies that the group can run, clones included."
            machine.reporter.report(Code.BAD_LOOP, [touch], text, advice)
        if tiled := tiled_group(machine, self.program, loops, touch):
            tiled.run()
        else:
            yield from self._step_through(loops)
        self._effects += 1
        machine.steps += engines
        machine.run.spend(self, step.title)
        yield None


class _SpinWatch:
    """Notices a mission that comes back to the same state, which only a peer can then change."""

    def __init__(self, mission: Mission) -> None:
        self._mission = mission
        self._turns = 0
        self._saved: tuple[object, dict[int, int]] | None = None

    def turn(self, position: object) -> Body:
        mission, registers = self._mission, self._mission.die.x
        self._turns += 1
        if self._saved == (position, registers.values):
            before = dict(registers.values)
            mission.spinning = True
            yield Wait(registers.changed, lambda: registers.values != before, lambda: None)
            mission.spinning, self._saved = False, None
        elif self._turns & (self._turns - 1) == 0:  # at each power of two, as in Brent's method
            self._saved = position, dict(registers.values)
        if self._turns % _JUMPS_A_TURN == 0:
            yield None
