"""Runs every rank's tasks once, checks how they end, and then tries them a second time."""

from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, Severity, Verdict, by_severity
from ccutool.sim.ccu.machine import CcuMachine
from ccutool.sim.ccu.mission import Mission
from ccutool.sim.ccu.stalls import Stalls, state_record, stuck_record
from ccutool.sim.ccu.steps import CcuStep, CcuTask, RankProgram
from ccutool.sim.ccu.touches import awaiting_advice
from ccutool.sim.engine.result import Simulation, conclude
from ccutool.sim.engine.run import Run

# With `launches` left out, a second launch is tried, and its failure is a warning.
_RELAUNCH_SEVERITY = {None: Severity.WARNING, 2: Severity.ERROR}


class CcuLaunch:
    """One launch, run until nothing can move."""

    def __init__(self, machine: CcuMachine, programs: list[RankProgram], run: Run) -> None:
        self.machine, self.programs, self.run = machine, programs, run
        machine.begin_launch(run, programs)
        self.missions = [mission for program in programs for mission in self._start(program)]
        run.scheduler.run()
        actors = [actor for actor in run.scheduler.actors if isinstance(actor, Mission)]
        for mission in actors:
            if mission.spinning:
                text = f"{mission.loop_text} with no register changing, so it never ends"
                run.error(Code.ENDLESS_LOOP, mission, text)
        self._has_fault = any(mission.faulted or mission.spinning for mission in actors)
        self.blocked = sorted((m for m in actors if m.awaited), key=lambda m: m.program.rank)
        self.finished = all(mission.finished for mission in self.missions)

    def _start(self, program: RankProgram) -> list[Mission]:
        """The tasks of one mission run in order, and different missions side by side."""
        by_mission: dict[int, dict[int, CcuTask]] = defaultdict(dict)
        for index, task in enumerate(program.tasks):
            by_mission[task.mission][index] = task
        missions, host = [], self.machine.hosts[program.rank]
        for number, tasks in by_mission.items():
            name = f"mission{number}" if len(by_mission) > 1 else ""
            missions.append(Mission(self.machine, program, host.successor(), name))
            missions[-1].start(tasks)
        return missions

    def _check_end(self, rank: int) -> None:
        """Report transfers and peer accesses that may be unfinished when the rank ends."""
        machine, reporter, end = self.machine, self.machine.reporter, self.machine.hosts[rank]
        for transfer in machine.transfers[rank].values():
            if not end.knows(transfer.tick):
                text = f"{reporter.name(transfer)} can still be in flight when the kernel ends"
                advice = awaiting_advice(transfer, None)
                reporter.report(Code.UNFINISHED_TRANSFER, [transfer], text, advice)
        for _, store in machine.buffers[rank]:
            for visit in store.visits.values():
                if not end.knows(visit.touch.tick):
                    peer = visit.touch.actor.rank
                    text = (
                        f"{reporter.name(visit.touch)} can {visit.verb} "
                        f"{store.full_text(visit.start, visit.end)} after that rank's kernel has "
                        "ended"
                    )
                    advice = (
                        f"Rank {peer} must wait for that transfer and then notify rank {rank}, "
                        "which must wait for that notify before it ends."
                    )
                    reporter.report(Code.ACCESS_AFTER_END, [visit.touch], text, advice)

    def conclude(self, checks_leftovers: bool) -> Simulation:
        machine = self.machine
        if self.finished:
            for mission in self.missions:
                machine.hosts[mission.program.rank].learn([mission.lane_clock.release()])
            for program in self.programs:
                self._check_end(program.rank)
            if checks_leftovers:
                for die in machine.dies.values():
                    for part in (die.flags, die.x, die.g):
                        part.warn_of_leftovers()
        findings, reasons = Stalls(machine, self.programs, self.blocked).explained(self.blocked)
        # A hang is the verdict, unless a mission stopped at a fault and so left the others waiting.
        return conclude(self.run, reasons, None if self._has_fault else [], findings)


def _changed_data(first: CcuMachine, second: CcuMachine) -> Finding | None:
    for rank, buffers in first.buffers.items():
        for (_, before), (_, after) in zip(buffers, second.buffers[rank], strict=True):
            if before.is_scratch or before.data is after.data:
                continue
            if not np.array_equal(before.data, after.data):
                at = int((before.data != after.data).argmax())
                text = f"rank {rank}'s {before.name} ends with other data, from byte {at}"
                finding = Finding(Code.WRONG_RESULT, Severity.ERROR, text, ranks=[rank])
                writer = after.last_write(at)
                return writer.step.locate(finding, first.run.file) if writer else finding
    return None


def _relaunch(first: CcuLaunch, seed: int | None, severity: Severity) -> list[Finding]:
    """Launch a second time on a copy of the machine, and return the first error, if any.

    Each rank is ordered only after its own first launch, which covers every way they can overlap.
    """
    machine = first.machine.forked()
    result = CcuLaunch(machine, first.programs, Run(first.run.file, seed, False)).conclude(False)
    errors = [finding for finding in result.findings if finding.is_error]
    finding = errors[0] if errors else _changed_data(first.machine, machine)
    if finding is None:
        return []
    finding.evidence.insert(0, f"in the second launch, it is {finding.code}")
    finding.message = f"Launched a second time, {finding.message}"
    finding.code, finding.severity = Code.UNSAFE_RELAUNCH, severity
    finding.advice, finding.consequence = None, False
    return [finding]


def checked_launch(
    machine: CcuMachine,
    programs: list[RankProgram],
    run: Run,
    seed: int | None,
    launches: int | None,
    check_data: Callable[[], Iterable[Finding]],
) -> Simulation:
    """Run a launch and check it; if it has no error and `launches` is not 1, try a second.

    The result's data, registers and counts are those of the first launch.
    """
    first = CcuLaunch(machine, programs, run)
    result = first.conclude(checks_leftovers=launches != 1)
    if first.finished:
        result.findings += check_data()
    if launches != 1 and not any(finding.is_error for finding in result.findings):
        result.findings += _relaunch(first, seed, _RELAUNCH_SEVERITY[launches])
    result.findings = by_severity(result.findings)
    if result.verdict == Verdict.OK and any(finding.is_error for finding in result.findings):
        result.verdict = Verdict.ERROR
    result.extra = {
        "stuck": [stuck_record(mission) for mission in first.blocked],
        "registers": [machine.die(program.rank, program.die).record() for program in programs],
        "instructions_run": machine.steps,
        "cost": machine.traffic.record([die.used() for die in machine.dies.values()]),
    }
    if machine.describes:
        result.extra["stuck_state"] = [state_record(mission) for mission in first.blocked]
        for span in result.spans:
            if span.blocked and span.details and isinstance(step := span.actor.line, CcuStep):
                span.details["at"] = step.short_name
    return result
