"""The public functions. docs/api.md lists them; `ccutool` itself exports them."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from ccutool.codec import decode as decoding
from ccutool.codec.encode import Encoder
from ccutool.codec.encode_calls import encode_calls
from ccutool.codec.registry import checked_reading
from ccutool.codec.verify import Verifier
from ccutool.core import limits
from ccutool.core.errors import CcuToolError, located
from ccutool.core.findings import CcuToolWarning, Finding, Record
from ccutool.core.values import integer
from ccutool.diagnosis import diagnose as diagnosing
from ccutool.diagnosis.identify.choosing import Choice
from ccutool.files.source import Input, input_name
from ccutool.formats.dumps import window
from ccutool.formats.names import name_table
from ccutool.logs.knowledge import with_team_lines
from ccutool.replays.queues import checked_replay
from ccutool.report.record import Diagnosis
from ccutool.sim import simulate as simulating
from ccutool.sim.builder.program import Program
from ccutool.sim.engine.result import Simulation
from ccutool.sim.launch.host import Launcher
from ccutool.sim.launch.request import Launch
from ccutool.sim.launch.result import LaunchResult
from ccutool.sim.memory.buffers import Options
from ccutool.source.results import Sweep

_PROCESS_LAUNCHER = Launcher()


def _warn(finding: Finding) -> None:
    warnings.warn(CcuToolWarning(finding), stacklevel=3)


def encode(*items: str | Mapping[str, Any], raw: bool = False) -> bytes:
    """The bytes of call lines and records, back to back. `raw` keeps `valid` and `xor`."""
    if all(isinstance(item, str) for item in items):
        encoder = encode_calls(map(str, items), raw)
    else:
        encoder = Encoder(raw)
        for number, item in enumerate(items, 1):
            with located(f"record {number}"):
                encoder.add(item)
    data = encoder.result()
    for finding in encoder.warnings:
        _warn(finding)
    return data


def decode(
    source: Input,
    *,
    kind: str | None = None,
    offset: int = 0,
    ranks: int | None = None,
    names: Mapping[str, int] | None = None,
    start: int | None = None,
) -> Iterator[Record]:
    """The records of `ccutool decode --json`, for a path or for bytes."""
    items = decoding.decode(source, checked_reading(kind, offset, ranks, start))
    return decoding.records_of(items, _warn, name_table((names or {}).items()))


def verify(
    source: Input,
    *,
    kind: str | None = None,
    offset: int = 0,
    ranks: int | None = None,
    start: int | None = None,
) -> list[Finding]:
    """Every error and warning; an empty list means that all is well."""
    return list(Verifier(checked_reading(kind, offset, ranks, start)).findings(source))


def scan(
    source: Input,
    *,
    offset: int = 0,
    ranks: int | None = None,
    names: Mapping[str, int] | None = None,
) -> Iterator[Record]:
    """The records of the areas, messages and HcclMsgExts anywhere in a dump."""
    items = decoding.scan_input(source, checked_reading(None, offset, ranks))
    return decoding.records_of(items, _warn, name_table((names or {}).items()))


def launch(request: Launch | None = None, /, **fields: Any) -> LaunchResult:
    """One launch, from a `Launch` or its fields, through this process's one cache."""
    if request is not None and fields:
        raise CcuToolError("give a Launch or its fields, not both")
    return _PROCESS_LAUNCHER.launch(request or Launch.from_values(fields))


def diagnose(
    *sources: Input,
    ranks: int | None = None,
    group: str | None = None,
    rank_of: Mapping[Any, int] | None = None,
    run: int | str | None = None,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    shared_experts: int = 0,
    shared_ranks: int = 0,
    knowledge: Input | None = None,
) -> Diagnosis:
    """Diagnose files, folders, archives and bytes together. Unreadable ones are in `errors`.

    `rank_of` maps the path of a file or folder to its rank, as `--rank PATH=N` does.
    `knowledge` is a team's own table of lines and remedies.
    """
    choice, shared = Choice(run, since, until), window.shared_experts(shared_experts, shared_ranks)
    with with_team_lines([] if knowledge is None else [knowledge]):
        judgement = diagnosing.diagnose(sources, ranks, rank_of, group, choice, shared)
    return Diagnosis.of(judgement)


def replay(diagnosis: Diagnosis) -> Record:
    """A scenario that hangs as the diagnosed job did; with a warning if it only comes close."""
    scenario, doubt = checked_replay(diagnosis)
    if doubt:
        _warn(doubt)
    return scenario


def hccl_scenario(ranks: int, program: Callable[[Program], object], **keys: Any) -> Record:
    """A scenario whose lines come from calling `program` once for each rank."""
    ranks = integer(ranks, "ranks", 1, limits.RANKS)
    programs = [Program(rank, ranks) for rank in range(ranks)]
    for each in programs:
        program(each)
    lines = {f"rank{each.rank}": each.lines() for each in programs}
    return {"kind": "hccl", "ranks": ranks, **keys, "programs": lines}


def simulate(
    scenario: Mapping[str, Any] | Input,
    *,
    data: bool = False,
    inputs: Mapping[str, Any] | None = None,
    schedules: int = 1,
    seed: int | None = None,
    strict: bool = False,
    steps: bool = False,
) -> Simulation:
    """Run a scenario, given as a mapping, a path, or the bytes of JSON or TOML.

    With `strict`, a warning fails the result's `ok` and `assert_ok()`.
    """
    options = Options(None, False, data, inputs or {}, steps)
    if isinstance(scenario, Mapping):
        result = simulating.explore(simulating.load(scenario, options), schedules, seed)
    else:
        options.file = input_name(scenario)
        result = simulating.simulate_file(scenario, options, schedules, seed)
    result.strict = strict
    return result


def _swept(
    files: Sequence[str | os.PathLike[str]],
    includes: Sequence[str | os.PathLike[str]],
    defines: Sequence[str],
    strict: bool,
    **options: Any,
) -> Sweep:
    from ccutool.source.build.option_files import sources_in
    from ccutool.source.request import RunRequest
    from ccutool.source.running import run_sweep

    words = [
        *(os.fspath(file) for file in files),
        *(f"-I{os.fspath(folder) or '.'}" for folder in includes),
    ]
    words += [f"-D{name}" for name in defines]
    request = RunRequest(sources_in(words), **options)
    result = run_sweep(request)
    result.complete([*words, *request.options()], strict)
    for each in result.runs:
        if each.refusal:
            raise CcuToolError(each.refusal.cause, each.label, *each.refusal.where)
    return result


def run(
    *files: str | os.PathLike[str],
    ranks: int = 2,
    includes: Sequence[str | os.PathLike[str]] = (),
    defines: Sequence[str] = (),
    params: Mapping[str, int] | None = None,
    expect: str | None = None,
    topology: str | None = None,
    mode: str | None = None,
    launches: int | None = None,
    timeout: int = limits.HOST_SECONDS,
    cache_key: str = "tag",
    jobs: int | None = None,
    arch: int = 2201,
    auto_sync: bool | None = None,
    allow: Sequence[str] = (),
    strict: bool = False,
    steps: bool = False,
) -> Simulation:
    """Compile C++ files and execute them, and check their CCU or Ascend C kernels."""
    result = _swept(
        files,
        includes,
        defines,
        strict,
        ranks=[ranks],
        params={name: [value] for name, value in (params or {}).items()},
        expect=expect,
        topology=topology,
        mode=mode,
        launches=launches,
        timeout=timeout,
        cache_key=cache_key,
        jobs=jobs,
        arch=arch,
        auto_sync=auto_sync,
        allow=list(map(str, _listed(allow))),
        steps=steps,
    )
    return result.runs[0].result


def _listed(values: object) -> list[object]:
    return (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    )


def sweep(
    *files: str | os.PathLike[str],
    ranks: int | Iterable[int] = 2,
    includes: Sequence[str | os.PathLike[str]] = (),
    defines: Sequence[str] = (),
    params: Mapping[str, int | Iterable[int]] | None = None,
    expect: str | None = None,
    topology: str | None = None,
    mode: str | None = None,
    launches: int | None = None,
    timeout: int = limits.HOST_SECONDS,
    cache_key: str = "tag",
    jobs: int | None = None,
    arch: int = 2201,
    auto_sync: bool | None = None,
    allow: Sequence[str] = (),
    strict: bool = False,
) -> Sweep:
    """Build C++ files once, and `run` them with every combination of `ranks` and `params`."""
    return _swept(
        files,
        includes,
        defines,
        strict,
        ranks=_listed(ranks),
        params={name: _listed(values) for name, values in (params or {}).items()},
        expect=expect,
        topology=topology,
        mode=mode,
        launches=launches,
        timeout=timeout,
        cache_key=cache_key,
        jobs=jobs,
        arch=arch,
        auto_sync=auto_sync,
        allow=list(map(str, _listed(allow))),
    )
