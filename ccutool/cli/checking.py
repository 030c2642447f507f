"""What `run`, `simulate`, `verify` and `launch` share for CI: `--strict` and `--junit`."""

from collections.abc import Callable
from typing import Annotated

import typer

from ccutool.cli import terminal
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Finding
from ccutool.files.output import write_file
from ccutool.report.junit import Outcome, failing, junit_xml

Strict = Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")]
Junit = Annotated[
    str | None,
    typer.Option(
        "--junit", metavar="FILE", help="Write JUnit XML, with a test case for each input."
    ),
]


class Checks:
    def __init__(self, command: str, strict: bool, junit: str | None, inputs: list[str]) -> None:
        self._command, self._strict, self._junit, self._inputs = command, strict, junit, inputs
        self.outcomes: list[Outcome] = []
        if junit is not None:
            terminal.hold_output()  # a reader that closes the pipe must not cost the XML

    def add(self, name: str, findings: list[Finding], failure: str | None = None) -> None:
        self.outcomes.append(Outcome(name, failure or failing(findings, self._strict), findings))

    def refuse(self, name: str, error: CcuToolError) -> None:
        terminal.complain_and_go_on(error)
        self.outcomes.append(Outcome(name, unreadable=str(error)))

    def each(self, files: list[str], check: Callable[[str], list[Finding]]) -> None:
        """Goes on past an input that cannot be read."""
        for file in files:
            try:
                self.add(file, check(file))
            except CcuToolError as error:
                self.refuse(file, error)

    def finish(self) -> int:
        """Writes the XML, and gives the exit status."""
        if self._junit is not None:
            write_file(self._junit, [junit_xml(self._command, self.outcomes)], self._inputs)
            terminal.release_output()
        if any(outcome.unreadable for outcome in self.outcomes):
            return 2
        return int(any(outcome.failure for outcome in self.outcomes))
