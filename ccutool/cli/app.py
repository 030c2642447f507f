"""Builds the typer application."""

from importlib import import_module
from typing import Annotated, Any

import typer

from ccutool import __version__
from ccutool.cli import terminal

COMMANDS = (
    "collect",
    "diagnose",
    "decode",
    "scan",
    "explain",
    "buffsize",
    "run",
    "simulate",
    "launch",
    "hash",
    "encode",
    "verify",
)

EXAMPLES = """
ccutool diagnose ~/ascend/log
ccutool decode msg.bin
ccutool run kernel.cc driver.cc --ranks 4
ccutool launch --die-mask 1
"""


def _show_version(wanted: bool) -> None:
    if wanted:
        terminal.write(f"ccutool {__version__}\n")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find why an Ascend job failed, or check a kernel before it runs, with no device.

    To find why a job failed: collect, diagnose, decode, scan, explain, buffsize.

    To check a kernel: run, simulate, launch, hash, encode, verify.

    Exit status: 0 nothing wrong, 1 a finding, 2 wrong usage or unreadable input.
    """


def _epilog(examples: str) -> str:
    lines = "".join(f"\n  {line}" for line in examples.strip().splitlines())
    return f"\b\nExamples:{lines}"


def build_command(wanted: str | None = None) -> Any:
    """With the name of a command, only that one is loaded: start-up time is a feature."""
    whole = wanted not in COMMANDS
    app = typer.Typer(
        name="ccutool",
        callback=_root,
        epilog=_epilog(EXAMPLES),
        no_args_is_help=True,
        add_completion=whole,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in COMMANDS if whole else [wanted]:
        module = import_module(f"ccutool.cli.commands.{name}")
        parser = getattr(module, "PARSER", None)
        app.command(name, cls=parser, epilog=_epilog(module.EXAMPLES))(module.command)
    return typer.main.get_command(app)
