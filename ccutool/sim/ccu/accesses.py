"""Executions of instructions, and the findings that name them."""

from collections.abc import Hashable, Sequence

from msgspec import Struct

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, MissingEdge, Severity, Side
from ccutool.sim.ccu.lanes import LaneClock, Tick
from ccutool.sim.ccu.naming import BY_ID, Naming
from ccutool.sim.ccu.steps import CcuStep, Operation, place_finding
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.run import Run, actor_names


class CcuAccess(Struct):
    """One execution of an instruction: its issue, or the later landing of what it sent."""

    tick: Tick
    actor: Actor
    step: Operation
    lane_clock: LaneClock
    launch: int

    def happens_after(self, earlier: "CcuAccess") -> bool:
        """True if `earlier` is this event, or is ordered before this actor's present step."""
        clock, tick = self.lane_clock, earlier.tick
        return tick.lane == clock.lane or clock.knows(tick) or tick == self.tick


COPIES_APART = (
    "A group's loops run side by side: its offsets must give each copy a flag, buffers and a range "
    "of its own, no shorter than the transfer's length."
)


_STREAMS_APART = (
    "Streams and threads run side by side. Order the two with an event or a thread's notify, or "
    "queue both on one stream."
)


def are_copies_of_a_loop(one: CcuAccess, other: CcuAccess) -> bool:
    actors = (one.actor, other.actor)
    are_two = one.actor is not other.actor and one.actor.rank == other.actor.rank
    return are_two and not any(actor.in_timeline for actor in actors)


def awaiting_advice(earlier: CcuAccess, later: CcuAccess | None, naming: Naming) -> str:
    """Return advice on the wait that would order `earlier` before `later` or the kernel's end."""
    own, step = earlier.actor.rank, earlier.step
    if later and are_copies_of_a_loop(earlier, later):
        return COPIES_APART
    if not isinstance(step, CcuStep) or (later and not isinstance(later.step, CcuStep)):
        return _STREAMS_APART
    flags = list(step.instruction.flags_set())
    goal = f"before {later.step}" if later else "before the kernel ends"
    if step.instruction.name in ("SyncXn", "SyncGSA") and not earlier.lane_clock.knows(
        earlier.tick
    ):
        return f"Wait for the signal of {step} {goal}: a later notify can overtake it."
    needs = ""
    if step.instruction.moves_data:
        bits = naming.bits(flags[0].cke, flags[0].mask) if flags else ""
        needs = f"wait for {bits}, which {step} sets," if bits else ""
        needs = needs or f"give {step} a bit with `set=`, and wait for it"
    if later is None or later.actor.rank == own:
        return f"Rank {own} must {needs or f'pass on a flag after {step}, to be awaited'} {goal}."
    other = later.actor.rank
    first = (
        f"{needs} and then notify rank {other}" if needs else f"notify rank {other} after {step}"
    )
    return f"Rank {own} must {first}, which must wait for that notify {goal}."


class Reporter:
    """Adds findings to the launch that is running, once for each rank and set of instructions."""

    def __init__(self, run: Run) -> None:
        self.run, self.launch = run, 0
        self.namings: dict[int, Naming] = {}  # by rank
        self._seen: set[object] = set()

    def forked(self) -> "Reporter":
        twin = Reporter(self.run)
        twin.launch, twin.namings = self.launch, self.namings
        return twin

    def naming(self, rank: int | None) -> Naming:
        return BY_ID if rank is None else self.namings.get(rank, BY_ID)

    def begin_launch(self, run: Run) -> None:
        self.run, self.launch, self._seen = run, self.launch + 1, set()

    def name(self, touch: CcuAccess) -> str:
        when = "" if touch.launch == self.launch else " in the launch before"
        return f"{actor_names([touch.actor])}, {touch.step}{when}"

    def report(
        self,
        code: Code,
        touches: Sequence[CcuAccess],
        text: str,
        advice: str | None = None,
        severity: Severity = Severity.ERROR,
        key: Hashable = None,
        edge: MissingEdge | None = None,
    ) -> None:
        """Add a finding at the first of `touches`. Findings with the same `key` are merged."""
        lines = frozenset((touch.step.file, touch.step.number) for touch in touches)
        actor = touches[0].actor
        if (code, key, lines, actor.rank) not in self._seen:
            self._seen.add((code, key, lines, actor.rank))
            finding = Finding(code, severity, text, advice=advice, edge=edge)
            place_finding(finding, [touch.step for touch in touches], self.run.file)
            self.run.add(key or lines, finding, actor)

    def side(self, touch: CcuAccess, verb: str) -> Side:
        return self.run.side(touch.actor, touch.step, f"{touch.step} {verb}")

    def warn(self, code: Code, touches: Sequence[CcuAccess], text: str) -> None:
        self.report(code, touches, text, severity=Severity.WARNING)

    def race(
        self, what: str, earlier: CcuAccess, wrote: bool, later: CcuAccess, writes: bool
    ) -> None:
        # The same order under every schedule, so that the same race reads the same.
        sides = sorted(
            [(earlier, wrote), (later, writes)],
            key=lambda side: (not side[1], side[0].actor.label, side[0].step.id),
        )
        first, second = (f"{self.name(touch)} {'writes' if w else 'reads'}" for touch, w in sides)
        ends = [self.side(touch, "writes" if w else "reads") for touch, w in sides]
        self.report(
            Code.RACE_WRITE_WRITE if wrote and writes else Code.RACE_READ_WRITE,
            [sides[1][0], sides[0][0]],
            f"{first} {what}, and {second} it: no flag that is waited for leads from one to the "
            "other",
            awaiting_advice(earlier, later, self.naming(earlier.actor.rank)),
            edge=MissingEdge(ends[0], ends[1], "a flag that is waited for", is_directed=False),
        )
