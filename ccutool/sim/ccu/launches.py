"""Runs every rank's tasks once, checks how they end, and then tries them a second time."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from ccutool.core.findings import Finding, Verdict, by_severity
from ccutool.sim.ccu.endings import check_ends, relaunch_findings, warn_of_leftovers
from ccutool.sim.ccu.halt import Halt
from ccutool.sim.ccu.machine import CcuMachine
from ccutool.sim.ccu.mission import Mission
from ccutool.sim.ccu.steps import CcuTask, RankProgram
from ccutool.sim.engine.result import Simulation
from ccutool.sim.engine.run import Run


class CcuLaunch:
    """One launch, run until nothing can move."""

    def __init__(self, machine: CcuMachine, programs: list[RankProgram], run: Run) -> None:
        self.machine, self.programs, self.run = machine, programs, run
        machine.begin_launch(run)
        for program in programs:
            machine.open_window(program.rank, program.die, program.xn_base)
        self.missions = [mission for program in programs for mission in self._start(program)]
        run.scheduler.run()
        self.halt = Halt(machine)
        self.finished = all(mission.finished for mission in self.missions)
        self.ends = {program.rank: machine.host(program.rank) for program in programs}

    def _start(self, program: RankProgram) -> list[Mission]:
        """The tasks of one mission run in order, and different missions side by side."""
        by_mission: dict[int, dict[int, CcuTask]] = defaultdict(dict)
        for index, task in enumerate(program.tasks):
            by_mission[task.mission][index] = task
        missions, host = [], self.machine.host(program.rank)
        for number, tasks in by_mission.items():
            name = f"mission{number}" if len(by_mission) > 1 else ""
            missions.append(Mission(self.machine, program, host.successor(), name))
            missions[-1].start(program, tasks)
        return missions

    def conclude(self, checks_leftovers: bool) -> Simulation:
        if self.finished:
            for mission in self.missions:
                self.ends[mission.program.rank].learn([mission.lane_clock.release()])
            check_ends(self.machine, self.ends)
            if checks_leftovers:
                warn_of_leftovers(self.machine)
        busy = {program.rank for program in self.programs if program.tasks}
        return self.halt.result(self.programs, busy)

    def tried_again(self, seed: int | None, launches: int | None) -> list[Finding]:
        """Launch a second time on a copy of the machine, and return its first error, if any."""
        twin = self.machine.forked(self.ends)
        second = CcuLaunch(twin, self.programs, Run(self.run.file, seed, False)).conclude(False)
        return list(relaunch_findings(self.machine, twin, second.findings, launches))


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
        result.findings += first.tried_again(seed, launches)
    result.findings = by_severity(result.findings)
    if result.verdict == Verdict.OK and any(finding.is_error for finding in result.findings):
        result.verdict = Verdict.ERROR
    first.halt.add_state(result, [machine.die(program.rank, program.die) for program in programs])
    return result
