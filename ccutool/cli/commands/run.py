from typing import TYPE_CHECKING, Annotated

import typer

from ccutool.cli import terminal
from ccutool.cli.checking import Checks, Junit, Strict
from ccutool.cli.guard import guard_outputs
from ccutool.cli.options import Json, Limit, Steps, Trace, number_option, pairs
from ccutool.core import limits
from ccutool.core.findings import Finding
from ccutool.core.values import integer

if TYPE_CHECKING:
    from ccutool.sim.engine.result import Simulation

EXAMPLES = """
ccutool run kernel.cc driver.cc --ranks 4
ccutool run kernel.cc host.cc main.cc --ranks 8 -I inc --expect allgather,buf0,buf1
ccutool run main.asc --ranks 2 --steps --strict --junit results.xml
"""

_STDERR = 2


def _repeated(name: str, metavar: str, text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        name, metavar=metavar, help=f"{text} Repeatable."
    )
    return option


def command(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="C++ or .asc sources.")],
    ranks: Annotated[int, number_option("--ranks", "How many devices the program finds.")] = 2,
    includes: Annotated[list[str] | None, _repeated("-I", "DIR", "A folder of headers.")] = None,
    defines: Annotated[list[str] | None, _repeated("-D", "NAME[=VALUE]", "Define a macro.")] = None,
    params: Annotated[
        list[str] | None, _repeated("--param", "NAME=N", "A number for the driver's param().")
    ] = None,
    expect: Annotated[
        str | None,
        typer.Option(
            "--expect",
            metavar="COLLECTIVE,SEND,RECV",
            help="Check the result. A main()'s buffers are buf0, buf1... as it allocates them.",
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
        str, typer.Option("--cache-key", metavar="tag|scoped", help="The launch cache's revision.")
    ] = "tag",
    emit: Annotated[
        str | None,
        typer.Option("--emit", metavar="FILE", help="Write the last tasks as a scenario."),
    ] = None,
    trace: Trace = None,
    steps: Steps = False,
    strict: Strict = False,
    junit: Junit = None,
    limit: Limit = 6,
    as_json: Json = False,
) -> int:
    """Compile CCU kernels from C++, and run them with no device.

    It EXECUTES the code that it is given, with your rights, against a fake ACL and HCCL. It needs
    Linux, and g++ or $CXX. The exit status is 0 for the verdict ok, and 1 for deadlock or error.
    """
    from ccutool.files.documents import document_text
    from ccutool.files.output import Outputs
    from ccutool.sim.exports import trace_chunks
    from ccutool.source.building import BuildError
    from ccutool.source.running import RunRequest, run_program

    guard_outputs({"--emit": emit, "--trace": trace, "--junit": junit}, files)
    checks = Checks("run", strict, junit, files)

    def run(name: str) -> list[Finding]:
        numbers = {key: integer(n, key) for key, n in pairs(params, "--param", "NAME=N")}
        request = RunRequest(
            files,
            ranks,
            includes=includes or [],
            defines=defines or [],
            params=numbers,
            expect=expect,
            launches=launches,
            timeout=timeout,
            cache_key=cache_key,
            trace=not as_json,
            steps=steps or trace is not None,
            output=_STDERR if as_json else None,
        )
        try:
            program = run_program(request)
        except BuildError as failure:
            terminal.write_stderr(
                "".join(terminal.safe(x) + "\n" for x in failure.output.splitlines())
            )
            raise
        result = program.result()
        with Outputs(files) as outputs:
            if trace is not None:
                outputs.write(trace, trace_chunks(result))
            if emit is not None and result.extra["syncs"]:
                text = document_text(program.scenario(), toml=not emit.endswith(".json"))
                outputs.write(emit, [text.encode(errors="replace")])
            elif emit is not None:
                terminal.complain(f"no kernel ran, so {emit} is not written", "warning")
        _show(result, name, steps, limit, as_json)
        return result.findings

    checks.each([" ".join(files)], run)
    return checks.finish()


def _show(result: "Simulation", name: str, steps: bool, limit: int, as_json: bool) -> None:
    if as_json:
        terminal.write_records([result.record(steps) | {"file": name}])
    else:
        from ccutool.cli.views.simulation import show_simulation

        show_simulation(result, limit or None, None, False, steps)
