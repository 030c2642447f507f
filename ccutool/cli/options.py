"""Options that several commands share. Numbers are taken as text, since they may be 0x."""

from typing import Annotated

import typer

Json = Annotated[
    bool, typer.Option("--json", help="Write JSON Lines, and nothing else, to stdout.")
]
Files = Annotated[
    list[str],
    typer.Argument(metavar="FILE...", help="Binary, hex text or logs, gzipped or not; - is stdin."),
]
As = Annotated[
    str | None,
    typer.Option(
        "--as",
        metavar="FORMAT",
        help="Read as msg, ext, area, sqe, ccu, hex, log, init-tiling, cc-tiling or context.",
    ),
]
Offset = Annotated[str, typer.Option("--offset", metavar="N", help="Start at this byte.")]
ExtRanks = Annotated[
    str | None,
    typer.Option(
        "--ranks", metavar="N", help="The rank count, which an HcclMsgExt does not store."
    ),
]
Names = Annotated[
    list[str] | None,
    typer.Option(
        "--name",
        metavar="NAME=ADDRESS",
        help="Show buffers relative to this kernel argument. Repeatable.",
    ),
]
Limit = Annotated[
    str,
    typer.Option(
        "--limit", metavar="N", help="Show at most this many; 0 shows all. --json is never cut."
    ),
]
