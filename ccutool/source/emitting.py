"""Writes a program's latest tasks as a `ccu` scenario, for `--emit`."""

from ccutool.core.findings import SCHEMA, Record
from ccutool.formats.enums import DTYPE
from ccutool.sim.ccu.steps import CcuStep, RankProgram
from ccutool.sim.memory.buffers import BufferSpec
from ccutool.source.assembling import SourceStep
from ccutool.source.devices import HCCL_BUFFER
from ccutool.source.syncs import Syncs


def _line(step: CcuStep) -> str:
    lines = step.statement.site.lines if isinstance(step, SourceStep) else ()
    remark = f"  # {lines[0].short}: {lines[0].text}" if lines else ""
    return f"{step.id}: {step.text:<50}{remark}".rstrip()


def _program(program: RankProgram) -> Record:
    tasks = [
        {"mission": t.mission, "start": t.start, "count": t.length, "args": list(map(hex, t.args))}
        for t in program.tasks
    ]
    return {
        "addresses": {name: hex(address) for name, address in program.addresses.items()},
        "channels": [{"id": n, "rank": peer} for n, (peer, _) in sorted(program.channels.items())],
        "tasks": tasks,
        "code": [_line(step) for step in program.steps.values()] or ["x0 = 0"],
    }


def emitted_scenario(syncs: Syncs, launches: int | None) -> Record:
    specs: dict[str, BufferSpec] = {}
    for name, buffer in (item for own in syncs.buffers for item in own.items()):
        specs[name] = max(specs.get(name, buffer.spec), buffer.spec, key=lambda spec: spec.size)
    expect = syncs.expect if syncs.expect and syncs.expect.findings is not None else None
    specs |= expect.specs if expect else {}
    buffers: Record = {n: {"size": s.size, "dtype": DTYPE.name(s.dtype)} for n, s in specs.items()}
    scenario: Record = {
        "schema": SCHEMA,
        "kind": "ccu",
        "note": (
            "The last tasks that `ccutool run` ran. What the host wrote in the buffers is not here"
        ),
        "ranks": len(syncs.programs),
        "layout": "distinct",
    }
    if expect:
        scenario["expect"] = expect.values
        if specs[expect.values["send"]].dtype == DTYPE["int32"]:
            buffers[expect.values["send"]]["init"] = "index"
    if HCCL_BUFFER in specs:
        scenario["scratch"] = [HCCL_BUFFER]
    if launches:
        scenario["launches"] = launches
    programs = {f"rank{program.rank}": _program(program) for program in syncs.programs}
    return scenario | {"buffers": buffers, "programs": programs}
