"""The results of a program's runs."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Finding, Record, Severity, Verdict
from ccutool.core.wording import counted
from ccutool.sim.engine.result import Simulation


@dataclass
class SweepRun:
    """One combination of values, and what came of it."""

    ranks: int
    params: dict[str, int]
    result: Simulation
    command: str = ""  # that repeats this run alone
    refusal: CcuToolError | None = field(default=None, repr=False)  # if ccutool could not finish it
    scenario: Record | CcuToolError | None = field(default=None, repr=False)  # for `--emit`

    @classmethod
    def refused(cls, ranks: int, params: dict[str, int], why: CcuToolError) -> "SweepRun":
        result = Simulation(Verdict.ERROR, [], [], extra={"refusal": str(why)})
        return cls(ranks, params, result, refusal=why)

    @property
    def options(self) -> list[str]:
        params = (("--param", f"{name}={value}") for name, value in self.params.items())
        return ["--ranks", str(self.ranks), *(word for pair in params for word in pair)]

    @property
    def label(self) -> str:
        return ", ".join(
            [counted(self.ranks, "rank"), *(f"{k}={v}" for k, v in self.params.items())]
        )


class DistinctFinding(NamedTuple):
    """A finding that one or more runs have, as the smallest of them has it."""

    finding: Finding
    runs: list[SweepRun]  # the smallest first: by ranks, then by each param

    def full_text(self) -> str:
        where = f"In {counted(len(self.runs), 'run')}; the smallest has {self.runs[0].label}"
        return f"{self.finding.full_text()}\n  {where}: {self.runs[0].command}"


@dataclass
class Sweep:
    """Every run of one program: ranks outermost, then the params as they were given."""

    runs: list[SweepRun]
    coverage: list[str]  # FILE:LINE of each kernel statement that was recorded and never ran
    strict: bool = False

    def complete(self, words: Sequence[str], strict: bool) -> None:
        """Set what the caller knows: the words after `ccutool run`, and whether warnings fail."""
        self.strict = strict
        for run in self.runs:
            run.result.strict = strict
            run.command = shlex.join(
                ["ccutool", "run", *words, *run.options, *["--strict"] * strict]
            )

    @property
    def ok(self) -> bool:
        return all(run.result.ok for run in self.runs)

    @property
    def findings(self) -> list[DistinctFinding]:
        """Each code at each set of lines, once. Errors come first, and consequences last."""
        distinct: dict[object, DistinctFinding] = {}
        for run in sorted(self.runs, key=lambda run: (run.ranks, *run.params.values())):
            for finding in run.result.findings:
                # Unused allowances may have no place, and are told apart by what they say.
                words = finding.message if finding.code == Code.UNUSED_ALLOWANCE else ""
                key = (finding.identity, finding.severity, words)
                runs = distinct.setdefault(key, DistinctFinding(finding, [])).runs
                if not (runs and runs[-1] is run):
                    runs.append(run)
        order = list(Severity).index
        return sorted(
            distinct.values(), key=lambda d: (d.finding.consequence, order(d.finding.severity))
        )

    def findings_with_runs(self) -> Iterator[Finding]:
        """Yield each distinct finding. In a sweep, its evidence names the smallest run."""
        for finding, runs in self.findings:
            where = f"in {counted(len(runs), 'run')}; the smallest has {runs[0].label}"
            yield (
                replace(finding, evidence=[*finding.evidence, where]) if self.runs[1:] else finding
            )

    def assert_ok(self) -> None:
        """Raises an AssertionError that holds each distinct failure, and the command for it."""
        __tracebackhide__ = True  # pytest then points at the caller
        if not self.ok:
            failures = (
                d for d in self.findings if any(d.finding is f for f in d.runs[0].result.failures)
            )
            raise AssertionError("\n\n".join(each.full_text() for each in failures))

    def records(self, with_steps: bool = False) -> list[Record]:
        coverage = list(map(str, self.coverage))
        return [
            run.result.record(with_steps)
            | {"ranks": run.ranks, "params": run.params, "coverage": coverage}
            for run in self.runs
        ]
