"""Writes a program's latest batch of tasks as a `ccu` scenario, for `--emit`."""

from collections.abc import Sequence

from ccutool.core.errors import CcuToolError
from ccutool.core.findings import SCHEMA, Record
from ccutool.formats.ccu import isa
from ccutool.formats.ccu.isa import Space
from ccutool.formats.ccu.readable import parse_instruction
from ccutool.formats.enums import DTYPE
from ccutool.rules.kernels import instruction_fault
from ccutool.sim.ccu.steps import CcuTask, padded
from ccutool.sim.memory.buffers import BufferSpec
from ccutool.source.build.sites import Site
from ccutool.source.ccu.launching import KernelTask
from ccutool.source.ccu.registers import LOOPBACK, DeviceRegisters, Register
from ccutool.source.host.queues import AI_CORES, QueuedTask
from ccutool.source.host.tasks import (
    CopyTask,
    DeviceSide,
    EventWaitTask,
    NotifyRecordTask,
    NotifyTask,
)
from ccutool.source.serving import ProgramRun

_TOO_LARGE = "its kernels need more ids together than one die has, and a scenario has one die"


class RankListing:
    """One rank's tasks as a scenario's program. A stream is a mission, and every task is code."""

    def __init__(self, registers: DeviceRegisters, tasks: Sequence[QueuedTask]) -> None:
        self._registers, self._queued = registers, tasks
        self._code: dict[int, str] = {}
        self._flags: dict[object, Register] = {}
        self._tasks: list[CcuTask] = []
        for kernel in dict.fromkeys(task.kernel for task in tasks if isinstance(task, KernelTask)):
            for step in kernel.lowered.steps.values():
                self._add_line(step.id, step.text, step.statement.site)
        missions = {
            stream: number for number, stream in enumerate(dict.fromkeys(t.stream for t in tasks))
        }
        for task in tasks:
            parts = task.parts.values() if isinstance(task, KernelTask) else self._as_code(task)
            self._tasks += [part._replace(mission=missions[task.stream]) for part in parts]

    def _add_line(self, at: int, text: str, site: Site) -> None:
        if at in self._code or at >= isa.INSTRUCTIONS or instruction_fault(parse_instruction(text)):
            raise CcuToolError(_TOO_LARGE)
        remark = f"  # {site.lines[0].short}: {site.lines[0].text}" if site.lines else ""
        self._code[at] = f"{at}: {text:<50}{remark}".rstrip()

    def _new(self, space: Space) -> Register:
        return self._registers.reserve(space, 1, "")

    def _flag(self, key: object) -> Register:
        if key not in self._flags:
            self._flags[key] = self._new(Space.CKE)
        return self._flags[key]

    def _copy_lines(self, task: CopyTask) -> list[str]:
        to, source = task.to, task.source
        if not (isinstance(to, DeviceSide) and isinstance(source, DeviceSide)):
            return []  # a scenario has no host
        if {to.rank, source.rank} != {self._registers.device}:
            raise CcuToolError(f"{task.step} copies between devices, which a scenario cannot")
        target, origin, size = self._new(Space.G), self._new(Space.G), self._new(Space.X)
        landed = f"{self._flag(task.stream)}:0x1"
        channel, fold = (
            (f"ch{LOOPBACK}", " reduce={1}:{0}".format(*task.fold)) if task.fold else ("", "")
        )
        return [
            f"{target} = {to.address:#x}",
            f"{origin} = {source.address:#x}",
            f"{size} = {task.size}",
            f"copy {channel}[{target}, x0] <- [{origin}, x0] len={size} set={landed}{fold}",
            f"wait {landed}",
        ]

    def _lines(self, task: QueuedTask) -> list[str]:
        if isinstance(task, CopyTask):
            return self._copy_lines(task)
        if isinstance(task, NotifyTask):
            return [
                f"{'set' if isinstance(task, NotifyRecordTask) else 'wait'} "
                f"{self._flag(task.flag)}:0x1"
            ]
        if isinstance(task, EventWaitTask):
            return [f"wait {self._flag(task)}:0x1"] if task.record in self._queued else []
        waits = (
            each for each in self._queued if isinstance(each, EventWaitTask) and each.record is task
        )
        return [f"set {self._flag(wait)}:0x1" for wait in waits]

    def _as_code(self, task: QueuedTask) -> list[CcuTask]:
        lines, start = self._lines(task), max(self._code, default=-1) + 1
        for at, text in enumerate(lines, start):
            self._add_line(at, text, task.step.statement.site)
        return [CcuTask(0, start, len(lines), padded([]))] if lines else []

    def record(self) -> Record:
        routes = sorted(self._registers.routes.items())
        return {
            "channels": [{"id": number, "rank": peer} for number, (peer, _) in routes],
            "tasks": [
                {
                    "mission": t.mission,
                    "start": t.start,
                    "count": t.length,
                    "args": list(map(hex, t.args)),
                }
                for t in self._tasks
            ],
            "code": [line for _, line in sorted(self._code.items())] or ["x0 = 0"],
        }


def _programs(run: ProgramRun) -> Record:
    programs = {}
    for rank, registers in enumerate(run.services.kernels.registers):
        entries = run.world.batches.journal.get(rank, [])
        listing = RankListing(registers, [each for each in entries if isinstance(each, QueuedTask)])
        addresses = {each.name: hex(each.address) for each in run.world.memory.at_latest_run[rank]}
        programs[f"rank{rank}"] = {"addresses": addresses} | listing.record()
    return programs


def emitted_scenario(run: ProgramRun, launches: int | None) -> Record | CcuToolError:
    """Return the scenario, or why there can be none."""
    if not run.world.batches.runs:
        return CcuToolError("no kernel ran")
    if AI_CORES in run.world.batches.engines:
        return CcuToolError("a scenario cannot hold a kernel of the AI Cores")
    try:
        programs = _programs(run)
    except CcuToolError as why:
        return why
    stores = [store for own in run.world.memory.at_latest_run for store in own]
    specs: dict[str, BufferSpec] = {s.name: s.spec for s in sorted(stores, key=lambda s: s.size)}
    expect = run.services.expectation
    specs |= expect.specs
    buffers: Record = {n: {"size": s.size, "dtype": DTYPE.name(s.dtype)} for n, s in specs.items()}
    scenario: Record = {
        "schema": SCHEMA,
        "kind": "ccu",
        "note": (
            "The last tasks that `ccutool run` ran. What the host wrote in the buffers is not here"
        ),
        "ranks": run.world.devices,
        "layout": "distinct",
    }
    if expect.specs:
        scenario["expect"] = expect.values
        if specs[expect.values["send"]].dtype == DTYPE["int32"]:
            buffers[expect.values["send"]]["init"] = "index"
    if scratch := sorted({store.name for store in stores if store.is_scratch}):
        scenario["scratch"] = scratch
    if launches:
        scenario["launches"] = launches
    return scenario | {"buffers": buffers, "programs": programs}
