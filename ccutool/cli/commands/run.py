import math
import os
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from ccutool.cli import terminal
from ccutool.cli.areas import warn_of_leftovers
from ccutool.cli.checking import Checks, Junit, Sarif, Strict
from ccutool.cli.guard import guard_outputs
from ccutool.cli.options import Json, Limit, Steps, Trace, number_option, pairs
from ccutool.core import limits
from ccutool.core.errors import CcuToolError
from ccutool.core.values import integer

if TYPE_CHECKING:
    from ccutool.source.request import RunRequest
    from ccutool.source.results import Sweep, SweepRun

EXAMPLES = """
ccutool run kernel.cc driver.cc --ranks 4
ccutool run kernel.cc driver.cc --ranks 2,8 --param count=1,8193
ccutool run kernel.cc host.cc main.cc --ranks 8 -I inc --expect allgather,buf0,buf1
ccutool run @library.txt driver.cc --ranks 16 --topology server=8 --mode ccu_sched
ccutool run dispatch.cpp driver.cc --ranks 4 --arch 3510 --no-auto-sync
ccutool run matmul_allreduce.asc --ranks 8 --out areas
ccutool run main.asc --ranks 2 --steps --strict --junit results.xml
ccutool run main.asc --allow stale-cache@main.asc:40 --sarif found.sarif --report run.html
"""

_STDERR = 2
_WORDS = "ccutool.words"
# A command that repeats one run leaves these out.
_FLAGS_OF_A_SWEEP = ("--json", "--strict")
_OPTIONS_OF_A_SWEEP = ("--ranks", "--param", "--junit", "--sarif", "--report", "--jobs", "-j")
_FILES_WORTH_PROGRESS, _PROGRESS_LINES = 30, 10


class OptionFileCommand(TyperCommand):
    """Reads each `@FILE` before its words are parsed."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta[_WORDS] = list(args)
        if any(word.startswith("@") for word in args) and not ctx.resilient_parsing:
            from ccutool.source.build.option_files import expanded

            args = list(expanded(args))
        return super().parse_args(ctx, args)


PARSER = OptionFileCommand


def _repeated(name: str, metavar: str, text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        name, metavar=metavar, help=f"{text} Repeatable."
    )
    return option


def _text(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text)


def command(
    context: typer.Context,
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="C++ or .asc sources. @FILE has more, and options."),
    ],
    ranks: Annotated[
        str, _text("--ranks", "N[,N...]", "How many devices the program finds. A list is a sweep.")
    ] = "2",
    includes: Annotated[list[str] | None, _repeated("-I", "DIR", "A folder of headers.")] = None,
    defines: Annotated[list[str] | None, _repeated("-D", "NAME[=VALUE]", "Define a macro.")] = None,
    params: Annotated[
        list[str] | None,
        _repeated(
            "--param", "NAME=N[,N...]", "A number for the driver's param(). A list is a sweep."
        ),
    ] = None,
    expect: Annotated[
        str | None,
        _text(
            "--expect",
            "COLLECTIVE,SEND,RECV",
            "Check the result. A main()'s buffers are buf0, buf1... as it allocates them.",
        ),
    ] = None,
    topology: Annotated[
        str | None,
        _text(
            "--topology",
            "server=N,dies=2,mesh=N",
            "How the devices are wired; any of the keys. Default: one mesh.",
        ),
    ] = None,
    mode: Annotated[
        str | None,
        _text(
            "--mode",
            "ccu_ms|ccu_sched",
            "The default pools. Default: $HCCL_OP_EXPANSION_MODE, or ccu_ms.",
        ),
    ] = None,
    arch: Annotated[
        int, number_option("--arch", "The AI Cores': 2201 (A2, A3) or 3510 (Ascend 950).", "ARCH")
    ] = 2201,
    auto_sync: Annotated[
        bool | None,
        typer.Option(
            "--auto-sync/--no-auto-sync",
            help="Whether Ascend C is built with auto-sync. Default: warn where that matters.",
            show_default=False,
        ),
    ] = None,
    launches: Annotated[
        int | None,
        number_option("--launches", "1 skips the second launch; 2 makes its failure an error."),
    ] = None,
    timeout: Annotated[
        int, number_option("--timeout", "How long the host's own code may take.", "SECONDS")
    ] = limits.HOST_SECONDS,
    cache_key: Annotated[
        str, _text("--cache-key", "tag|scoped", "The launch cache's revision.")
    ] = "tag",
    jobs: Annotated[
        int | None,
        typer.Option(
            "-j",
            "--jobs",
            metavar="N",
            help="Compilers, and then runs, at once. Default: all cores.",
        ),
    ] = None,
    allow: Annotated[
        list[str] | None,
        _repeated(
            "--allow",
            "CODE[@FILE[:LINE]]",
            "Make such findings notes, as `// ccutool: allow CODE` on their line does.",
        ),
    ] = None,
    emit: Annotated[
        str | None, _text("--emit", "FILE", "Write the last tasks as a scenario.")
    ] = None,
    out: Annotated[
        str | None, _text("--out", "DIR", "Write each rank's message area as rankN.bin.")
    ] = None,
    report: Annotated[
        str | None, _text("--report", "FILE", "Write a report with the source: .md or .html.")
    ] = None,
    trace: Trace = None,
    steps: Steps = False,
    strict: Strict = False,
    junit: Junit = None,
    sarif: Sarif = None,
    limit: Limit = 6,
    as_json: Json = False,
) -> int:
    """Compile CCU or Ascend C kernels from C++, and run them with no device.

    It EXECUTES the code that it is given, with your rights, against a fake ACL and HCCL. It needs
    Linux, and g++ or $CXX. The exit status is 0 for the verdict ok, and 1 for deadlock or error;
    that of a sweep is the worst of its runs'.
    """
    from ccutool.report.rendering import format_of
    from ccutool.source.build.sources import Sources
    from ccutool.source.request import RunRequest

    report_format = None if report is None else format_of(report)
    results = {"--junit": junit, "--sarif": sarif, "--report": report}
    guard_outputs({"--emit": emit, "--trace": trace, **results}, files)
    checks, name = Checks("run", strict, junit, files, sarif), " ".join(files)
    try:
        request = RunRequest(
            Sources(files, includes or [], defines or []),
            _numbers(ranks, "ranks"),
            {key: _numbers(text, key) for key, text in pairs(params, "--param", "NAME=N")},
            expect=expect,
            topology=topology,
            mode=mode,
            launches=launches,
            timeout=timeout,
            cache_key=cache_key,
            jobs=jobs,
            arch=arch,
            auto_sync=auto_sync,
            allow=allow or [],
            steps=steps or trace is not None,
            emit=emit is not None,
        )
        if request.run_count > 1 and {emit, out, trace} != {None}:
            raise CcuToolError(
                f"--emit, --out and --trace need a single run, and these are {request.run_count}"
            )
        request.timeline = request.run_count == 1 and not as_json
        sweep = _run(request, as_json)
        _write_files(sweep.runs[0], emit, out, trace, files)
    except CcuToolError as error:
        checks.refuse(name, error)
        if report and report_format:
            _write_report(report, report_format, name, error)
        return checks.finish()

    inherited_mode = ["--mode", request.chosen_mode] if request.inherits_mode else []
    sweep.complete([*_shared_words(context.meta[_WORDS]), *inherited_mode], strict)
    if report and report_format:
        _write_report(report, report_format, name, sweep)
    _show(sweep, name, steps, limit or None, as_json)
    checks.for_review += [(files[0], finding) for finding in sweep.findings_with_runs()]
    for run in sweep.runs:
        title = f"{name} ({run.label})" if len(sweep.runs) > 1 else name
        if run.refusal:
            checks.refuse(title, CcuToolError(run.refusal.cause, run.label, *run.refusal.where))
        else:
            checks.add(title, run.result.findings)
    return checks.finish()


def _numbers(text: str, name: str) -> list[int]:
    return [integer(part.strip(), name) for part in text.split(",")]


def _shared_words(words: list[str]) -> list[str]:
    """Return the command's words that every run shares. An @FILE stays as it was given."""
    kept, rest = [], iter(words)
    for word in rest:
        option = "-j" if word.startswith("-j") else word.partition("=")[0]
        if word in _OPTIONS_OF_A_SWEEP:
            next(rest, None)
        elif option not in (*_OPTIONS_OF_A_SWEEP, *_FLAGS_OF_A_SWEEP):
            kept.append(word)
    return kept


def _show_progress(what: str, done: int, total: int) -> None:
    """On a terminal, keep one line current. Elsewhere a long build gets a few lines."""
    is_over = what == "running" and (total == 1 or done == total)
    text = f"ccutool: {what}" + (f", {done} of {total}" if total > 1 else "")
    terminal.show_step("" if is_over else text)
    is_long = what == "compiling" and total >= _FILES_WORTH_PROGRESS
    files_per_line = math.ceil(total / _PROGRESS_LINES)
    if is_long and not terminal.stderr_is_terminal() and done % files_per_line == 0:
        terminal.write_stderr(text + "\n")


def _run(request: "RunRequest", as_json: bool) -> "Sweep":
    from ccutool.source.build.toolchain import BuildError
    from ccutool.source.host.process import ProgramOutput
    from ccutool.source.running import run_sweep

    try:
        return run_sweep(request, ProgramOutput(_STDERR if as_json else None), _show_progress)
    except BuildError as failure:
        terminal.show_step("")
        terminal.write_stderr("".join(terminal.safe(x) + "\n" for x in failure.output.splitlines()))
        raise


def _write_files(
    run: "SweepRun", emit: str | None, out: str | None, trace: str | None, inputs: list[str]
) -> None:
    from ccutool.files.documents import document_bytes
    from ccutool.files.output import Outputs
    from ccutool.sim.exports import area_files, trace_chunks

    areas = dict(area_files(run.result)) if out is not None else {}
    with Outputs(inputs) as outputs:
        for name, chunks in areas.items():
            outputs.write(os.path.join(out or "", name), chunks, make_folders=True)
        if trace is not None:
            outputs.write(trace, trace_chunks(run.result))
        if emit is not None and isinstance(run.scenario, dict):
            outputs.write(emit, [document_bytes(run.scenario, emit, toml_by_default=True)])
        elif emit is not None:
            terminal.complain(f"{run.scenario}, so {emit} is not written", "warning")
    if out and areas:
        warn_of_leftovers(out, areas)
    elif out is not None and not areas:
        terminal.complain(f"no kernel made a queue call of Hccl, so {out} gets no areas", "warning")


def _write_report(path: str, format_name: str, name: str, outcome: "Sweep | CcuToolError") -> None:
    """A refusal is reported too, so that no earlier run's report is taken for this one's."""
    from ccutool.files.output import write_file
    from ccutool.report.run_report import refusal_report_text, run_report_text

    if isinstance(outcome, CcuToolError):
        text = refusal_report_text(str(outcome), name, format_name)
    else:
        text = run_report_text(outcome, name, format_name)
    write_file(path, [text.encode(errors="replace")])


def _show(sweep: "Sweep", name: str, steps: bool, limit: int | None, as_json: bool) -> None:
    if as_json:
        terminal.write_records(record | {"file": name} for record in sweep.records(steps))
    elif len(sweep.runs) > 1:
        from ccutool.cli.views.sweep import show_sweep

        show_sweep(sweep, limit, steps)
    else:
        from ccutool.cli.views.simulation import show_simulation

        result = sweep.runs[0].result
        # After an error, lines are unreached only because the run was stopped.
        unreached = sweep.coverage if result.verdict == "ok" else []
        show_simulation(result, limit, None, False, steps, unreached)
