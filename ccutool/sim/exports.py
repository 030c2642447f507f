"""A simulation's results as files: areas, queue dumps, arrays and a timeline."""

import json
from collections.abc import Iterator

from ccutool.core.findings import Place
from ccutool.formats.queue.area import parse_area
from ccutool.formats.queue.message import DAMAGED
from ccutool.logs import writer
from ccutool.sim.engine.result import FinalArea, Simulation

File = tuple[str, list[bytes]]

_AREA_ADDRESS, _WORKSPACE = 0x12C001000000, 16 << 20


def _path(area: FinalArea, name: str) -> str:
    return name if area.group is None else f"group-{area.group}/{name}"


def area_files(result: Simulation) -> Iterator[File]:
    for area in result.areas:
        yield _path(area, f"rank{area.rank}.bin"), [area.data]


def queue_dump(final: FinalArea) -> str:
    """The device log that this rank's server would print."""
    area, pid = parse_area(final.data, Place(), final.ranks), 1000 + final.rank
    refused = [msg for msg, _ in area.messages.values() if msg.state in DAMAGED]
    lines = [(body, "INFO") for msg in refused[:1] for body in writer.rejection_lines(msg)]
    lines += [
        (body, "ERROR") for body in writer.dump_lines(area, _AREA_ADDRESS + final.rank * _WORKSPACE)
    ]
    return "".join(
        writer.prefixed(body, pid, tick, level) for tick, (body, level) in enumerate(lines)
    )


def log_files(result: Simulation) -> Iterator[File]:
    for area in result.areas:
        yield _path(area, f"rank{area.rank}.log"), [queue_dump(area).encode()]


def array_files(result: Simulation) -> Iterator[File]:
    from ccutool.sim.memory.data import npy_bytes

    for name, array in result.arrays.items():
        yield f"{name}.npy", [npy_bytes(array)]


def trace_chunks(result: Simulation) -> Iterator[bytes]:
    """Chrome's trace event format, which Perfetto opens: a process a rank, a track an actor."""
    tracks: dict[object, tuple[int, int]] = {}
    yield b'{"traceEvents": ['
    for span in result.spans:
        actor, events = span.actor, []
        separator = ",\n" if tracks else "\n"
        if actor not in tracks:
            pid, tid = tracks[actor] = (actor.rank or 0) + 1, len(tracks) + 1
            names = {
                "process_name": "device" if actor.rank is None else actor.owner,
                "thread_name": actor.label,
            }
            events = [
                {"ph": "M", "name": key, "pid": pid, "tid": tid, "args": {"name": name}}
                for key, name in names.items()
            ]
        pid, tid = tracks[actor]
        timing = {"ts": span.start, "dur": span.end - span.start}
        events.append(
            {
                "ph": "X",
                "name": span.name[:200],
                "pid": pid,
                "tid": tid,
                **timing,
                "args": span.details or {},
            }
        )
        yield (separator + ",\n".join(map(json.dumps, events))).encode()
    for number, arrow in enumerate(result.arrows):
        ends = (("s", arrow.setter, arrow.set_at), ("f", arrow.waiter, arrow.taken_at))
        for phase, actor, time in ends if arrow.setter in tracks else ():
            pid, tid = tracks[actor]
            flow = {"ph": phase, "bp": "e", "id": number, "name": "flag", "cat": "flag"}
            yield (",\n" + json.dumps(flow | {"pid": pid, "tid": tid, "ts": time + 0.5})).encode()
    yield b"\n]}\n"
