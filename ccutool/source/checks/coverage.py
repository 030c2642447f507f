"""Finds the kernel lines that were recorded, and that no rank of any run executed."""

from collections.abc import Iterable, Set
from typing import NamedTuple

from ccutool.core.findings import CodePlace
from ccutool.sim.ccu.steps import CcuStep
from ccutool.source.build.sites import CodeLine
from ccutool.source.ccu.assembling import LoweredKernel

FileLine = tuple[str, int]


class LineCoverage(NamedTuple):
    """One run's kernel lines. A line counts if it lowers to instructions."""

    recorded: set[FileLine]
    executed: set[FileLine]


def line_coverage(kernels: Iterable[LoweredKernel], fetched: Set[CcuStep]) -> LineCoverage:
    coverage = LineCoverage(set(), set())
    for kernel in kernels:
        for step in kernel.steps.values():
            if step.file and step.statement is not kernel.start:
                coverage.recorded.add((step.file, step.number))
                if step in fetched:
                    coverage.executed.add((step.file, step.number))
    return coverage


def unreached_lines(runs: Iterable[LineCoverage]) -> list[str]:
    """Return each as FILE:LINE, in order. Its `detail` is the line's text."""
    total = LineCoverage(set(), set())
    for run in runs:
        total.recorded.update(run.recorded)
        total.executed.update(run.executed)
    lines = (CodeLine(file, number, "") for file, number in sorted(total.recorded - total.executed))
    return [CodePlace(str(line), line.text) for line in lines]
