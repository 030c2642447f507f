"""What `run`, `simulate`, `verify` and `launch` share for CI: `--strict` and result files."""

from collections.abc import Callable
from typing import Annotated

import typer

from ccutool.cli import terminal
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Finding
from ccutool.files.output import Outputs
from ccutool.report.junit import Outcome, failing, junit_xml

Strict = Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")]
Junit = Annotated[
    str | None,
    typer.Option(
        "--junit", metavar="FILE", help="Write JUnit XML, with a test case for each input."
    ),
]
Sarif = Annotated[
    str | None,
    typer.Option("--sarif", metavar="FILE", help="Write the findings as SARIF, for code review."),
]


class Checks:
    """Each input's outcome, from which come the result files and the exit status."""

    def __init__(
        self,
        command: str,
        strict: bool,
        junit: str | None,
        inputs: list[str],
        sarif: str | None = None,
    ) -> None:
        self._command, self._strict, self._inputs = command, strict, inputs
        self._junit, self._sarif = junit, sarif
        self.outcomes: list[Outcome] = []
        self.for_review: list[tuple[str, Finding]] = []  # each after the input that it is about
        if junit is not None or sarif is not None:
            terminal.hold_output()  # a reader that closes the pipe must not cost the files

    def add(self, name: str, findings: list[Finding], failure: str | None = None) -> None:
        self.outcomes.append(Outcome(name, failure or failing(findings, self._strict), findings))

    def refuse(self, name: str, error: CcuToolError) -> None:
        terminal.complain_and_go_on(error)
        self.outcomes.append(Outcome(name, unreadable=str(error)))

    def each(self, files: list[str], check: Callable[[str], list[Finding]]) -> None:
        """Goes on past an input that cannot be read."""
        for file in files:
            try:
                self.add(file, findings := check(file))
                self.for_review += [(file, finding) for finding in findings]
            except CcuToolError as error:
                self.refuse(file, error)

    def finish(self) -> int:
        """Write the result files, and return the exit status."""
        with Outputs(self._inputs) as outputs:
            if self._junit is not None:
                outputs.write(self._junit, [junit_xml(self._command, self.outcomes)])
            if self._sarif is not None:
                from ccutool.report.sarif import sarif_log

                log = sarif_log(self._command, self.for_review, self.outcomes)
                outputs.write(self._sarif, [log])
        terminal.release_output()
        if any(outcome.unreadable for outcome in self.outcomes):
            return 2
        return int(any(outcome.failure for outcome in self.outcomes))
