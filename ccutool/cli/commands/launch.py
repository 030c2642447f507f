from collections.abc import Callable, Iterable
from typing import Annotated, Any

import typer

from ccutool.cli import terminal
from ccutool.cli.checking import Checks, Junit, Strict
from ccutool.cli.guard import guard_outputs
from ccutool.cli.options import Json, completing, number_option
from ccutool.core.errors import CcuToolError

EXAMPLES = """
ccutool launch --die-mask 1
ccutool launch --tag allreduce_die1 --die-mask 2 --arg 0x1000 --arg 64
ccutool launch --fail register=UNAVAIL
ccutool launch --program kernel.ccu --arg 0x1000 --arg 64
ccutool launch --from launches.json --json
"""


def _value(
    name: str, text: str, metavar: str, choices: Callable[[], Iterable[str]] | None = None
) -> Any:
    return typer.Option(
        name, metavar=metavar, help=text, autocompletion=choices and completing(choices)
    )


def _faults() -> Iterable[str]:
    from ccutool.sim.launch.request import FAULTS

    return FAULTS


def command(
    die_mask: Annotated[
        int | None, number_option("--die-mask", "1 for die 0 (the default), 2 for die 1.")
    ] = None,
    num_blocks: Annotated[
        int | None, number_option("--num-blocks", "Only 1, the default, is accepted.")
    ] = None,
    tag: Annotated[str | None, _value("--tag", "Hash this into the cache tag.", "TEXT")] = None,
    cache_tag: Annotated[
        int | None,
        number_option("--cache-tag", "The cache tag; 0, the default, turns the cache off."),
    ] = None,
    kernel: Annotated[str | None, _value("--kernel", "The kernel's name.", "TEXT")] = None,
    args: Annotated[
        list[int] | None, number_option("--arg", "A 64-bit argument. Repeatable.", "WORD")
    ] = None,
    fail: Annotated[
        str | None,
        _value(
            "--fail",
            "Make a step fail: api-missing, register-start, register, register-end, task-args-num, "
            "zero-handle, kernel-missing, generate, exception, multi-task or runtime. A backend "
            "call may name its own code: register=UNAVAIL.",
            "STEP[=RESULT]",
            _faults,
        ),
    ] = None,
    null: Annotated[
        list[str] | None,
        _value(
            "--null",
            "Pass null for kernel, cfg, args or stream. Repeatable.",
            "WHAT",
            lambda: ("kernel", "cfg", "args", "stream"),
        ),
    ] = None,
    instructions: Annotated[
        int | None, number_option("--instructions", "The kernel's length (default 4).")
    ] = None,
    program: Annotated[
        str | None,
        _value(
            "--program",
            "Register these real instructions, and run them as far as one rank can.",
            "FILE",
        ),
    ] = None,
    start: Annotated[
        int | None, number_option("--start", "The program's first id, if it is bare bytes.", "ID")
    ] = None,
    cache_key: Annotated[
        str | None,
        _value(
            "--cache-key",
            "tag (the default), or scoped: the revision that also keys on instance and die.",
            "KEY",
            lambda: ("tag", "scoped"),
        ),
    ] = None,
    arg_size: Annotated[
        int | None, number_option("--arg-size", "The task's argSize (default 13).")
    ] = None,
    no_context: Annotated[
        bool, typer.Option("--no-context", help="Launch from a thread with no context.")
    ] = False,
    foreign_stream: Annotated[
        bool, typer.Option("--foreign-stream", help="Use another context's stream.")
    ] = False,
    legacy: Annotated[
        bool, typer.Option("--legacy", help="Go through HcommCcuHostKernelLaunch.")
    ] = False,
    file: Annotated[
        str | None,
        _value("--from", 'Run the launches in {"launches": [...]}, which share one cache.', "FILE"),
    ] = None,
    strict: Strict = False,
    junit: Junit = None,
    as_json: Json = False,
) -> int:
    """Simulate the launch of a CCU kernel.

    Shows each step of the host path, the one that refuses the launch and its fix, the cache's
    traps, and the SQE. The defaults succeed. The exit status is 1 if any launch fails.
    """
    from ccutool.core.spelling import choose
    from ccutool.files.packing import open_source
    from ccutool.sim.launch.host import Launcher
    from ccutool.sim.launch.request import Launch, read_launches

    if tag is not None and cache_tag is not None:
        raise CcuToolError("give --tag or --cache-tag, not both")
    values: dict[str, Any] = {
        "die_mask": die_mask,
        "num_blocks": num_blocks,
        "tag": tag,
        "cache_tag": cache_tag,
        "kernel": kernel,
        "args": args,
        "fail": fail,
        "instructions": instructions,
        "program": program,
        "start": start,
        "arg_size": arg_size,
        "context": False if no_context else None,
        "foreign_stream": foreign_stream or None,
        "legacy": legacy or None,
    }
    values = {key: value for key, value in values.items() if value is not None}
    nulls = {"kernel": None, "cfg": False, "args": None, "stream": False}
    for name in null or ():
        key = choose(name, "pointer", nulls)
        values[key] = nulls[key]
    if program is not None and instructions is not None:
        raise CcuToolError("give --program or --instructions, not both")
    if file is None:
        launches = [Launch(**values, cache_key=cache_key or "tag")]
    elif values:
        raise CcuToolError(
            "--from takes each launch's values from the file; leave out the other options"
        )
    else:
        with open_source(file) as source:
            launches = read_launches(source, cache_key)
    inputs = list(filter(None, [file, program]))
    guard_outputs({"--junit": junit}, inputs)
    checks = Checks("launch", strict, junit, inputs)
    launcher = Launcher()
    results = [launcher.launch(launch) for launch in launches]
    if as_json:
        terminal.write_records(result.record() for result in results)
    else:
        from ccutool.cli.views.launch import show_launches

        show_launches(results)
    for number, result in enumerate(results, 1):
        failures = (
            f"{result.result} at {step.name}: {step.detail}" for step in result.steps if not step.ok
        )
        checks.add(f"launch {number}", result.findings, next(failures, None))
    return checks.finish()
