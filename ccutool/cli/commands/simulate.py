import os
from typing import TYPE_CHECKING, Annotated

import typer

from ccutool.cli import terminal
from ccutool.cli.areas import warn_of_leftovers
from ccutool.cli.checking import Checks, Junit, Sarif, Strict
from ccutool.cli.guard import guard_outputs
from ccutool.cli.options import Json, Limit, Steps, Trace, number_option, pairs
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Finding, Verdict

if TYPE_CHECKING:
    from ccutool.sim.engine.result import Simulation

EXAMPLES = """
ccutool simulate kernel.toml
ccutool simulate kernel.toml --out areas --logs --trace trace.json
ccutool simulate kernel.toml --input x=x.npy --save results
ccutool simulate kernels/*.toml --strict --junit results.xml
ccutool simulate allgather.toml --steps
ccutool simulate cores.toml --schedules 100
"""


def _write(
    result: "Simulation",
    out: str | None,
    logs: bool,
    save: str | None,
    trace: str | None,
    inputs: list[str],
) -> None:
    from ccutool.files.output import Outputs
    from ccutool.sim import exports

    if out is not None and not result.areas and result.verdict != Verdict.ERROR:
        raise CcuToolError("--out writes message areas, and only an hccl scenario has them")
    written = set()
    with Outputs(inputs) as outputs:
        wanted = (
            (out, exports.area_files),
            (out if logs else None, exports.log_files),
            (save, exports.array_files),
        )
        for folder, files in wanted:
            for name, chunks in files(result) if folder is not None else ():
                outputs.write(os.path.join(folder or "", name), chunks, make_folders=True)
                written.add(name)
        if trace is not None:
            outputs.write(trace, exports.trace_chunks(result))
    if out and written:
        warn_of_leftovers(out, written)


def command(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Scenarios in JSON or TOML; - is stdin.")
    ],
    out: Annotated[
        str | None,
        typer.Option("--out", metavar="DIR", help="Write each rank's area as rankN.bin."),
    ] = None,
    logs: Annotated[
        bool, typer.Option("--logs", help="With --out, write queue dumps as rankN.log too.")
    ] = False,
    trace: Trace = None,
    data: Annotated[
        bool, typer.Option("--data", help="Hold real values in the buffers, and move them.")
    ] = False,
    inputs: Annotated[
        list[str] | None,
        typer.Option(
            "--input", metavar="NAME=FILE", help="Fill a buffer from a .npy file. Repeatable."
        ),
    ] = None,
    save: Annotated[
        str | None,
        typer.Option("--save", metavar="DIR", help="Write each buffer's final values as NAME.npy."),
    ] = None,
    schedules: Annotated[int, number_option("--schedules", "Try this many interleavings.")] = 1,
    seed: Annotated[
        int | None, number_option("--seed", "The first interleaving's seed.", "S")
    ] = None,
    steps: Steps = False,
    strict: Strict = False,
    junit: Junit = None,
    sarif: Sarif = None,
    limit: Limit = 6,
    as_json: Json = False,
) -> int:
    """Run a kernel's calls with no device.

    A scenario's kind is hccl (ranks, their queues and their cores), ccu (real CCU
    instructions), cores, memory or threads.
    The exit status is 0 for the verdict ok; deadlock and error give 1.
    """
    from ccutool.sim.memory.buffers import Options
    from ccutool.sim.simulate import simulate_file

    if logs and out is None:
        raise CcuToolError("--logs needs --out DIR")
    arrays = dict(pairs(inputs, "--input", "NAME=FILE"))
    if len(files) > 1 and any(target is not None for target in (out, save, trace)):
        raise CcuToolError("--out, --save and --trace take one scenario at a time")
    guard_outputs(
        {"--trace": trace, "--junit": junit, "--sarif": sarif}, [*files, *arrays.values()]
    )
    checks = Checks("simulate", strict, junit, files, sarif)

    def simulate(file: str) -> list[Finding]:
        options = Options(file, trace is not None or not as_json, data or save is not None, arrays)
        options.steps = steps or trace is not None
        result = simulate_file(file, options, schedules, seed)
        result.strict = strict
        if steps and "cost" not in result.extra:
            raise CcuToolError("--steps is for a ccu scenario; --trace FILE shows the others", file)
        _write(result, out, logs, save, trace, [file, *arrays.values(), *options.files_read])
        if as_json:
            terminal.write_records([result.record(steps) | {"file": file}])
        else:
            from ccutool.cli.views.simulation import show_simulation

            title = file if len(files) > 1 else None
            show_simulation(result, limit or None, title, bool(checks.outcomes), steps)
        return result.findings

    checks.each(files, simulate)
    if not as_json and (len(files) > 1 or strict):
        failed = sum(bool(each.failure or each.unreadable) for each in checks.outcomes)
        terminal.write(
            f"\n{len(files) - failed} passed, {failed} failed{' (--strict)' if strict else ''}\n"
        )
    return checks.finish()
