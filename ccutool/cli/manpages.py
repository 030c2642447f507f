"""Man pages, made from the commands themselves: `python -m ccutool.cli.manpages man`."""

import os
import sys
from collections.abc import Iterator
from typing import Any

import typer

from ccutool import __version__
from ccutool.cli.app import build_command
from ccutool.files.output import write_file

_STATUSES = {
    "0": "Nothing is wrong.",
    "1": "A finding: a bad message, a failed launch, a hang, or no verdict.",
    "2": "Wrong usage, or input that cannot be read.",
    "130, 141": "Interrupted; stdout was closed.",
}


def _roff(text: str) -> str:
    return r"\&" + text.replace("\\", r"\e").replace("-", r"\-").replace("`", "'").replace(
        "'", r"\(aq"
    )


def _entries(title: str, entries: list[tuple[str, str]]) -> Iterator[str]:
    if entries:
        yield f".SH {title}"
    for name, text in entries:
        yield from (".TP", rf"\fB{_roff(name)}\fR", _roff(" ".join(text.split())))


def _page(name: str, command: Any, context: Any, related: list[str]) -> Iterator[str]:
    summary, *paragraphs = (" ".join(part.split()) for part in command.help.split("\n\n"))
    yield f'.TH "{name.upper()}" 1 "" "ccutool {__version__}" "ccutool manual"'
    yield from (".SH NAME", rf"{name} \- {summary[0].lower()}{summary[1:].rstrip('.')}")
    yield from (
        ".SH SYNOPSIS",
        f".B {context.command_path}",
        _roff(" ".join(piece.strip("{}") for piece in command.collect_usage_pieces(context))),
    )
    yield ".SH DESCRIPTION"
    for paragraph in (summary, *paragraphs):
        yield from (".PP", _roff(paragraph))
    commands = getattr(command, "commands", {})
    yield from _entries(
        "COMMANDS", [(key, sub.help.partition("\n")[0]) for key, sub in commands.items()]
    )
    for kind in ("argument", "option"):
        parameters = [item for item in command.get_params(context) if item.param_type_name == kind]
        yield from _entries(
            f"{kind.upper()}S", [item.get_help_record(context) for item in parameters]
        )
    yield from _entries("EXIT STATUS", list(_STATUSES.items()))
    yield from (
        ".SH EXAMPLES",
        ".nf",
        *(_roff(line.strip()) for line in command.epilog.splitlines()[2:]),
        ".fi",
    )
    yield from (".SH SEE ALSO", ", ".join(rf"\fB{other}\fR(1)" for other in related))


def man_pages() -> dict[str, str]:
    root = build_command()
    context = typer.Context(root, info_name="ccutool", **root.context_settings)
    pages = {
        "ccutool": _page("ccutool", root, context, [f"ccutool-{name}" for name in root.commands])
    }
    for name, command in root.commands.items():
        own = typer.Context(command, context, info_name=name)
        pages[f"ccutool-{name}"] = _page(f"ccutool-{name}", command, own, ["ccutool"])
    return {f"{name}.1": "\n".join(lines) + "\n" for name, lines in pages.items()}


if __name__ == "__main__":
    for file_name, page in man_pages().items():
        write_file(os.path.join(sys.argv[1], file_name), [page.encode()])
