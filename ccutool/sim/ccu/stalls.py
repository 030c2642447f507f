"""Explains why a mission is blocked, from the instructions that should set its bits."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, MissingEdge, Record, Side, error
from ccutool.core.wording import numbered, sentence
from ccutool.formats.ccu.isa import Space
from ccutool.sim.ccu.machine import CcuMachine
from ccutool.sim.ccu.mission import Mission
from ccutool.sim.ccu.naming import BY_ID
from ccutool.sim.ccu.steps import CcuStep, RankProgram, place_finding
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.run import MOST_OF_A_CODE, actor_names
from ccutool.sim.engine.scheduler import Reason


class FlagSource(NamedTuple):
    """An instruction that sets bits of a flag, and the rank that it belongs to."""

    rank: int
    die: int
    step: CcuStep
    mask: int

    def __str__(self) -> str:
        return f"rank {self.rank}'s {self.step}"


def _setters(programs: Sequence[RankProgram]) -> dict[tuple[int, int, int], list[FlagSource]]:
    """Return the instructions that set each flag, keyed by the flag's rank, die and CKE id."""
    setters: dict[tuple[int, int, int], list[FlagSource]] = defaultdict(list)
    for program in programs:
        for step in program.steps.values():
            for channel, cke, mask in step.instruction.flags_set():
                die = (
                    (program.rank, program.die)
                    if channel is None
                    else program.channels.get(channel)
                )
                if die:
                    setters[die[0], die[1], cke].append(
                        FlagSource(program.rank, program.die, step, mask)
                    )
    return setters


class Stalls:
    """Builds the findings for missions that are blocked at the end of a launch."""

    def __init__(
        self,
        machine: CcuMachine,
        programs: Sequence[RankProgram],
        busy: Collection[int],
        blocked: Sequence[Mission],
    ) -> None:
        """`busy` has the ranks that were given tasks."""
        self._machine, self._busy = machine, busy
        self._blocked = {mission.program.rank: mission for mission in reversed(blocked)}
        self._setters = _setters(programs) if blocked else {}

    def _why_not_set(self, setter: FlagSource, waiter: Mission) -> str:
        held = self._blocked.get(setter.rank)
        if (setter.rank, setter.step) in self._machine.reached:
            if "locCKEId" in (fields := setter.step.instruction.fields):
                source = self._machine.die(setter.rank, setter.die).flags.values[fields["locCKEId"]]
                if source & setter.mask != setter.mask:
                    return (
                        f"it ran, but copies its bits from cke{fields['locCKEId']}, which holds "
                        f"{source:#x}"
                    )
            return (
                "it ran, but too few times: an earlier wait took them, or two sets merged into one"
            )
        if held is waiter:
            return "that comes after this wait"
        if held and held.step:
            return f"that rank is itself blocked, at {held.step.short_name}"
        return (
            "that rank never ran it" if setter.rank in self._busy else "that rank was given no task"
        )

    def explain(self, mission: Mission) -> tuple[Finding, list[int]]:
        """Return a blocked mission's finding, and the ranks that should have set its bits."""
        assert mission.awaited and mission.step
        (cke, mask), step, program = mission.awaited, mission.step, mission.program
        value = mission.die.flags.values[cke]
        missing = mask & ~value
        # In a loop's copy, the instructions name the flag without the copy's offset.
        named = dict.fromkeys((cke, step.instruction.fields["waitCKEId"]))
        same_flag = [
            s
            for number in named
            for s in self._setters.get((program.rank, program.die, number), ())
        ]
        setters = [setter for setter in same_flag if setter.mask & missing]
        setters.sort(
            key=lambda s: ((s.rank, s.step) in self._machine.reached, s.rank in self._blocked)
        )
        flag = mission.flag_name(cke)
        peers = {rank for rank, _ in program.channels.values()}
        idle = sorted(rank for rank in peers if rank not in self._busy)
        text = (
            f"{actor_names([mission])}, {step}: waiting for bits {missing:#x} of {flag}, which "
            f"holds {value:#x}. "
        )
        if setters:
            text += (
                f"{sentence(str(setters[0]))} should set {setters[0].mask & missing:#x}; "
                f"{self._why_not_set(setters[0], mission)}"
            )
        elif idle and not same_flag:
            text += (
                f"No instruction that runs sets them, and {numbered('rank', idle)} launched nothing"
            )
        else:
            text += "No instruction of any rank sets them"
            same_flag.sort(
                key=lambda setter: bool(setter.mask & ~mask)
            )  # last, one that sets unwanted bits
            text += (
                f"; {same_flag[-1]} sets {same_flag[-1].mask:#x} there"
                if same_flag
                else ": check the peer's flag and channel"
            )
        evidence = [
            f"{setter} also sets {setter.mask & missing:#x}: {self._why_not_set(setter, mission)}"
            for setter in setters[1:3]
        ]
        finding = error(
            Code.BLOCKED,
            text,
            ranks=[program.rank],
            expected=hex(mask),
            found=hex(value),
            evidence=evidence,
        )
        finding.advice = (
            "Give each wait one set of the same bits, and let every rank notify before it waits."
        )
        named_steps = [step, *(setter.step for setter in setters[:3] or same_flag[-1:])]
        place_finding(finding, named_steps, self._machine.run.file)
        fate = self._why_not_set(setters[0], mission) if setters else ""
        source, file = Side("no rank", "sets these bits"), self._machine.run.file
        if setters:
            own = setters[0].step
            source = Side(f"rank {setters[0].rank}", f"{own}: {fate}", own.place(file))
        waiter = self._machine.run.side(mission, step, f"{step} waits")
        bits = self._machine.reporter.naming(mission.rank).bits(cke, missing)
        finding.edge = MissingEdge(source, waiter, bits)
        # The ranks' numbers, and the bits that stand for them, are all that may differ.
        finding.likeness = (step.file, step.number, missing.bit_count(), fate)
        return finding, sorted({setter.rank for setter in setters})

    def explained(
        self, blocked: Sequence[Mission]
    ) -> tuple[list[Finding], list[tuple[Actor, Reason]]]:
        """Return the findings and wait reasons of the blocked missions.

        Findings of missions that only wait for other blocked ranks come last.
        """
        told = [(mission, *self.explain(mission)) for mission in blocked]
        reasons: list[tuple[Actor, Reason]] = [
            (mission, reason._replace(suppliers=[f"rank{rank}" for rank in ranks]))
            for mission, _, ranks in told
            if mission.wait and (reason := mission.wait.reason())
        ]
        told.sort(
            key=lambda item: (
                bool(item[2])
                and all(rank in self._blocked and rank != item[0].rank for rank in item[2])
            )
        )
        return [finding for _, finding, _ in told[: max(MOST_OF_A_CODE, len(self._busy))]], reasons


def stuck_record(mission: Mission) -> Record:
    assert mission.awaited and mission.step
    cke, mask = mission.awaited
    place = {"rank": mission.rank, "task": mission.task, "instruction": mission.step.id}
    return place | {"cke": cke, "mask": hex(mask), "value": hex(mission.die.flags.values[cke])}


def state_record(mission: Mission) -> Record:
    """Return the flags and registers that are relevant to a blocked mission.

    Those registers are the ones that its instruction names, that jumps test, and that peers sent.
    """
    assert mission.awaited and mission.step
    die, rank = mission.die, mission.program.rank
    flags = {cke: value for cke, value in die.flags.values.items() if value}
    flags.setdefault(mission.awaited.cke, 0)
    names = {
        (each.space, each.id) for each in mission.step.instruction.operands() if not each.remote
    }
    for step in mission.program.steps.values():
        if step.instruction.name == "Jmp":
            names.add((Space.X, step.instruction.fields["conditionXnId"]))
    naming = mission.machine.reporter.naming(rank)
    registers, names_shown = {}, {f"cke{cke}": naming.one(Space.CKE, cke) for cke in flags}
    for space, own in ((Space.X, die.x), (Space.G, die.g)):
        for number, value in sorted(own.values.items()):
            if (space, number) in names or own.senders[number]:
                registers[f"{space}{number}"] = mission.machine.value_text(value, rank)
                names_shown[f"{space}{number}"] = naming.one(space, number)
    shown = {f"cke{cke}": hex(value) for cke, value in sorted(flags.items())}
    record = {"rank": rank, "actor": mission.label, "flags": shown, "registers": registers}
    return record if naming is BY_ID else record | {"names": names_shown}
