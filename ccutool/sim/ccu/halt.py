"""The result of a machine that has stopped: who is stuck, why, and in what state."""

from collections.abc import Collection, Sequence

from ccutool.core.codes import Code
from ccutool.core.findings import Finding
from ccutool.sim.ccu.machine import CcuMachine, Die
from ccutool.sim.ccu.mission import Mission
from ccutool.sim.ccu.stalls import Stalls, state_record, stuck_record
from ccutool.sim.ccu.steps import Operation, RankProgram
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.result import Simulation, conclude
from ccutool.sim.engine.scheduler import Reason

# An actor that is no mission and cannot move, with its finding.
OtherStall = tuple[Actor, Reason, Finding]


class Halt:
    """The missions of a machine in which nothing more will move."""

    def __init__(self, machine: CcuMachine, is_final: bool = True) -> None:
        """Without `is_final` the run was cut short, and a mission that waits is not stuck."""
        self._machine, self.is_final = machine, is_final
        actors = machine.run.scheduler.actors if is_final else []
        missions = [actor for actor in actors if isinstance(actor, Mission)]
        for mission in missions:
            if mission.spinning:
                text = f"{mission.loop_text} with no register changing, so it never ends"
                machine.run.error(Code.ENDLESS_LOOP, mission, text, is_fatal=True)
        self.has_fault = any(mission.faulted or mission.spinning for mission in missions)
        self.blocked = sorted((m for m in missions if m.awaited), key=lambda m: m.program.rank)

    def result(
        self,
        programs: Sequence[RankProgram],
        busy: Collection[int],
        before: Sequence[OtherStall] = (),
        after: Sequence[OtherStall] = (),
    ) -> Simulation:
        """Return the verdict and findings. Other stalls go `before` or `after` the missions'."""
        stalls = Stalls(self._machine, programs, busy, self.blocked)
        findings, reasons = stalls.explained(self.blocked)
        findings = [*(stall[2] for stall in before), *findings, *(stall[2] for stall in after)]
        findings = list(
            {id(finding): finding for finding in findings}.values()
        )  # actors may share one
        reasons += [(actor, reason) for actor, reason, _ in (*before, *after)]
        # A hang is the verdict, unless a mission stopped at a fault and so left the others waiting.
        return conclude(self._machine.run, reasons, None if self.has_fault else [], findings)

    def add_state(self, result: Simulation, dies: Sequence[Die]) -> None:
        """Add the registers of these dies, the cost and the stuck missions to a result."""
        machine = self._machine
        result.extra = {
            "stuck": [stuck_record(mission) for mission in self.blocked],
            "registers": [die.record() for die in dies],
            "instructions_run": machine.steps,
            "cost": machine.traffic.record([die.used() for die in machine.dies.values()]),
        }
        if machine.describes:
            result.extra["stuck_state"] = [state_record(mission) for mission in self.blocked]
            for span in result.spans:
                if span.blocked and span.details and isinstance(step := span.actor.line, Operation):
                    span.details["at"] = step.short_name
