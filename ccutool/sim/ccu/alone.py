"""Runs a launched kernel as far as one rank can, with no peers and no memory."""

from collections.abc import Sequence

from ccutool.core.findings import Record
from ccutool.formats.ccu.kernel import CcuKernel
from ccutool.sim.ccu.launches import CcuLaunch
from ccutool.sim.ccu.machine import CcuMachine
from ccutool.sim.ccu.steps import RankProgram, default_xn_base, steps_of, vendor_tasks
from ccutool.sim.engine.run import Run

_MOST_STEPS = 200_000


def run_alone(kernel: CcuKernel, die: int, args: Sequence[int]) -> Record:
    machine = CcuMachine(_MOST_STEPS)
    machine.alone = True
    program = RankProgram(
        0, die, steps_of(kernel), vendor_tasks(kernel, args), default_xn_base(die)
    )
    launch = CcuLaunch(machine, [program], Run(None, None, trace=False))
    (mission,), blocked = launch.missions, launch.halt.blocked
    faults = [finding for finding in machine.run.findings() if finding.is_error]
    if blocked:
        outcome, step = "waiting", blocked[0].step
        text = f"it waits at {step}, for bits that this rank does not set"
    elif mission.finished:
        outcome, step, text = "finished", None, "it ran to its end"
    else:
        outcome, step, text = "stopped", mission.step, faults[-1].message.removeprefix("rank 0, ")
    registers = machine.die(0, die).record()
    del registers["rank"]
    return {
        "outcome": outcome,
        "instruction": step and step.id,
        "text": text,
        "instructions_run": machine.steps,
        "registers": registers,
    }
