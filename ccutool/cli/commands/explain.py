from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from ccutool.cli import terminal
from ccutool.cli.options import Json, TeamKnowledge, completing
from ccutool.core.errors import CcuToolError

if TYPE_CHECKING:
    from ccutool.core.catalog import Explanation

EXAMPLES = """
ccutool explain 507014
ccutool explain CCU_E_PARA
ccutool explain 0x9/0x2
ccutool explain missing-commit
ccutool explain "connected p2p timeout, timeout:120 s. remote physic id:2."
"""

_FEWEST_WORDS, _MOST_LINES = 3, 1000
_KINDS = {
    "ccu": "launch result",
    "hccl": "HCCL result",
    "runtime": "error code",
    "ccu-status": "CCU status code",
    "finding": "finding",
    "verdict": "verdict",
    "line": "log line",
}


def _all_codes() -> list[str]:
    from ccutool.core import catalog

    return [str(entry.code) for entry in catalog.everything()]


def _explained(words: list[str], knowledge: list[str]) -> list["Explanation"]:
    """Words that are not all codes are one line, which may have been pasted without quotes."""
    from ccutool.core import catalog

    if words == ["-"]:
        from ccutool.files.packing import open_source
        from ccutool.files.text import read_text_lines

        with open_source("-") as source:
            words = ["\n".join(islice(read_text_lines(source), _MOST_LINES)).strip()]
    entries, failures = [], []
    for word in words:
        try:
            entries += catalog.explain(word)
        except CcuToolError as error:
            failures.append(error)
    if not failures:
        return entries
    if len(failures) < _FEWEST_WORDS and all(len(word.split()) < 2 for word in words):
        raise failures[0]
    from ccutool.diagnosis.pasted import explain_line
    from ccutool.logs.knowledge import with_team_lines

    with with_team_lines(knowledge):
        return explain_line(" ".join(words))


def command(
    codes: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[CODE]...",
            help="A name, a number, or a pasted error line (- for stdin). With none, all codes "
            "are listed.",
            autocompletion=completing(_all_codes),
        ),
    ] = None,
    knowledge: TeamKnowledge = None,
    as_json: Json = False,
) -> None:
    """Say what a code means, and what to do.

    Knows launch results (CcuResult), HCCL results, runtime and console error codes, CCU statuses
    (STATUS/SUB), and ccutool's own finding codes. Given an error line, says what `diagnose`
    makes of it.
    """
    from ccutool.core import catalog

    entries = _explained(codes, knowledge or []) if codes else catalog.everything()
    if as_json:
        terminal.write_records(entry._asdict() for entry in entries)
        return
    from ccutool.cli.views.page import Page
    from ccutool.core.wording import sentence

    with Page() as page:
        if not codes:
            for kind in dict.fromkeys(entry.kind for entry in entries):
                page.heading(f"{sentence(_KINDS[kind])}s")
                page.line(", ".join(each.code for each in entries if each.kind == kind), indent=2)
            return
        for entry in entries:
            number = "" if entry.number is None or entry.code.isdigit() else f" {entry.number}"
            page.heading(f"{entry.code} ({_KINDS[entry.kind]}{number})")
            page.line(entry.meaning, indent=2)
            page.line(f"Try: {entry.advice}", indent=2)
