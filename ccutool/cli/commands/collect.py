import glob
import os
import sys
import time
from collections.abc import Iterable
from typing import Annotated

import typer

from ccutool.cli import terminal
from ccutool.cli.options import Json, number_option
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import SCHEMA, Record
from ccutool.core.wording import counted, numbered

EXAMPLES = """
ccutool collect
ccutool collect --pid 4100 -o /shared/node-a.tar.gz
ccutool collect --when-quiet 120 --pid 4100 --watch train.log
ssh node-b ccutool collect -o - > node-b.tar.gz
"""
_MOST_SAMPLES, _LONGEST_INTERVAL, _LONGEST_QUIET = 100, 600, 86400


def _summary(manifest: Record, output: str) -> str:
    files = counted(manifest["files"], "file")
    if not manifest["processes"]:
        return f"No job is running here. {output} has {files} of the latest run."
    ranks = f" ({numbered('rank', manifest['ranks'])})" if manifest["ranks"] else ""
    processes = counted(manifest["processes"], "process", "processes")
    return (
        f"{output} has {counted(manifest['stacks'], 'stack')} of {processes}{ranks}, and {files}."
    )


def _check_output(output: str | None, pids: Iterable[int] = ()) -> None:
    """Refuse to replace anything but an archive, or an empty file that the job has not opened."""
    import tarfile

    from ccutool.live.finding import open_paths

    if output is None or output == "-":
        return
    if not os.path.isdir(os.path.dirname(output) or "."):
        raise CcuToolError("its folder does not exist", output)
    if os.path.isfile(output):
        is_open = any(os.path.realpath(output) in open_paths(pid).values() for pid in pids)
        if is_open or (os.path.getsize(output) and not tarfile.is_tarfile(output)):
            raise CcuToolError("-o replaces only an archive, which this file is not", output)


def _job_has_ended(as_json: bool, to_stdout: bool) -> int:
    text = "The job ended before it went quiet, or was never found. Nothing was written."
    if as_json:
        terminal.write_records([{"schema": SCHEMA, "kind": "collection", "file": None}])
    if to_stdout and not as_json:
        terminal.write(f"{text}\n")
    else:
        terminal.complain(text, "note")
    return 0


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
    when_quiet: Annotated[
        float | None,
        typer.Option(
            "--when-quiet",
            metavar="SECONDS",
            help="Wait beside the job, until it has made no progress for so long.",
        ),
    ] = None,
    watch: Annotated[
        list[str] | None,
        typer.Option(
            "--watch",
            metavar="PATH",
            help="With --when-quiet: a file or folder whose growth is progress. May be repeated.",
        ),
    ] = None,
    as_json: Json = False,
) -> int:
    """Take a frozen job's stacks and logs on this node, for `diagnose`.

    It leaves the job running, sends it no signal, and opens no socket. Stacks need the right to
    trace the job: root, or SYS_PTRACE in a container. With no job running, it takes the logs of
    the latest run. The exit status is 1 if there was nothing to take.

    With --when-quiet, progress is growth of the job's console or of a watched file, or a rising
    number in its status files. If the job ends first, nothing is written and the status is 0.
    """
    import tempfile

    from ccutool.core.values import integer
    from ccutool.files.output import write_file
    from ccutool.files.source import BLOCK

    if sys.platform != "linux":
        raise CcuToolError("collect needs Linux: it reads /proc")
    from ccutool.live.collect import collect, host_name
    from ccutool.live.finding import find_processes
    from ccutool.live.watching import wait_until_quiet

    samples = integer(samples, "--samples", 1, _MOST_SAMPLES)
    if not 0 <= interval <= _LONGEST_INTERVAL:
        raise CcuToolError(f"--interval takes 0 to {_LONGEST_INTERVAL} seconds")
    if output == "-" and (as_json or terminal.is_terminal()):
        raise CcuToolError("with -o -, stdout is the archive: redirect it, and leave out --json")
    if watch and when_quiet is None:
        raise CcuToolError("--watch needs --when-quiet")
    if when_quiet is not None and not 0 < when_quiet <= _LONGEST_QUIET:
        raise CcuToolError(f"--when-quiet takes more than 0 and at most {_LONGEST_QUIET} seconds")
    _check_output(output)
    if when_quiet is None:
        terminal.show_step("looking for the job")
        processes = find_processes(pid)
    else:
        for path in (path for path in watch or [] if not (os.path.exists(path) or glob.glob(path))):
            terminal.complain(f"{path} is not there yet; it is watched once it is", "warning")
        processes = wait_until_quiet(pid, when_quiet, watch or [])
        if not processes:
            return _job_has_ended(as_json, to_stdout=output != "-")
    _check_output(output, [each.process.pid for each in processes])
    output = output or f"{host_name()}-{time.strftime('%Y%m%d-%H%M%S')}.tar.gz"
    with tempfile.TemporaryFile() as spool:
        manifest = collect(spool, processes, samples, interval, terminal.show_step)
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
