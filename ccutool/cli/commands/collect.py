import sys
import time
from typing import Annotated

import typer

from ccutool.cli import terminal
from ccutool.cli.options import Json, number_option
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Record
from ccutool.core.wording import counted, numbered

EXAMPLES = """
ccutool collect
ccutool collect --pid 4100 -o /shared/node-a.tar.gz
ssh node-b ccutool collect -o - > node-b.tar.gz
"""
_MOST_SAMPLES, _LONGEST_INTERVAL = 100, 600


def _summary(manifest: Record, output: str) -> str:
    files = counted(manifest["files"], "file")
    if not manifest["processes"]:
        return f"No job is running here. {output} has {files} of the latest run."
    ranks = f" ({numbered('rank', manifest['ranks'])})" if manifest["ranks"] else ""
    processes = counted(manifest["processes"], "process", "processes")
    return (
        f"{output} has {counted(manifest['stacks'], 'stack')} of {processes}{ranks}, and {files}."
    )


def command(
    output: Annotated[
        str | None,
        typer.Option(
            "-o",
            "--output",
            metavar="FILE",
            help="The archive, or - for stdout. Default: HOST-TIME.tar.gz.",
        ),
    ] = None,
    pid: Annotated[
        int | None, number_option("--pid", "Take only this process and those under it.")
    ] = None,
    samples: Annotated[int, number_option("--samples", "How many times to take the stacks.")] = 3,
    interval: Annotated[
        float, typer.Option("--interval", metavar="SECONDS", help="The time between samples.")
    ] = 2,
    as_json: Json = False,
) -> int:
    """Take a frozen job's stacks and logs on this node, for `diagnose`.

    It leaves the job running, sends it no signal, and opens no socket. Stacks need the right to
    trace the job: root, or SYS_PTRACE in a container. With no job running, it takes the logs of
    the latest run. The exit status is 1 if there was nothing to take.
    """
    import tempfile

    from ccutool.core.values import integer
    from ccutool.files.output import write_file
    from ccutool.files.source import BLOCK

    if sys.platform != "linux":
        raise CcuToolError("collect needs Linux: it reads /proc")
    from ccutool.live.collect import collect, host_name

    samples = integer(samples, "--samples", 1, _MOST_SAMPLES)
    if not 0 <= interval <= _LONGEST_INTERVAL:
        raise CcuToolError(f"--interval takes 0 to {_LONGEST_INTERVAL} seconds")
    if output == "-" and (as_json or terminal.is_terminal()):
        raise CcuToolError("with -o -, stdout is the archive: redirect it, and leave out --json")
    output = output or f"{host_name()}-{time.strftime('%Y%m%d-%H%M%S')}.tar.gz"
    with tempfile.TemporaryFile() as spool:
        manifest = collect(spool, pid, samples, interval, terminal.show_step)
        terminal.show_step("")
        is_empty = not (manifest["processes"] or manifest["files"])
        spool.seek(0)
        chunks = iter(lambda: spool.read(BLOCK), b"")
        if is_empty:
            terminal.complain("found no job, and no CANN log of this user; try --pid N", "warning")
        elif output == "-":
            for chunk in chunks:
                terminal.write_bytes(chunk)
        else:
            write_file(output, chunks)
    for problem in manifest["problems"]:
        terminal.complain(f"{problem['what']}. {problem['remedy']}", "warning")
    if as_json:
        terminal.write_records([manifest | {"file": None if is_empty else output}])
    elif not (is_empty or output == "-"):
        advice = "Bring every node's archive together, and run `ccutool diagnose` on them."
        terminal.write(f"{terminal.safe(_summary(manifest, output))}\n{advice}\n")
    return int(is_empty)
