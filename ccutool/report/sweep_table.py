"""A sweep as a table, in which neighbouring runs that end alike share a row."""

from itertools import groupby
from typing import NamedTuple

from ccutool.core.findings import Severity
from ccutool.core.wording import joined
from ccutool.source.results import SweepRun

_MOST_VALUES = 8


class SweepRow(NamedTuple):
    """One or more runs: their ranks and params, their result, and the codes of their faults."""

    values: list[str]
    result: str
    codes: str


def _outcome(run: SweepRun) -> tuple[str, str]:
    """Return a run's result in a word, and the codes of its own faults."""
    if run.refusal:
        return "refused", ""
    faults = [f for f in run.result.findings if f.severity != Severity.NOTE and not f.consequence]
    word = "failed" if run.result.verdict == "ok" and not run.result.ok else str(run.result.verdict)
    allowed = [f"{finding.code} (allowed)" for finding in run.result.findings if finding.allowance]
    return word, joined(dict.fromkeys([*(finding.code for finding in faults), *allowed]), 3)


def sweep_rows(runs: list[SweepRun]) -> list[SweepRow]:
    """Runs in a row that differ only in the last value that varies, and end alike, share a row."""
    columns = list(zip(*((run.ranks, *run.params.values()) for run in runs), strict=True))
    last = max((at for at, column in enumerate(columns) if len(set(column)) > 1), default=0)
    values = [[str(column[number]) for column in columns] for number in range(len(runs))]
    rows = []
    for (_, (word, codes)), alike in groupby(
        zip(values, runs, strict=True), lambda pair: (pair[0][:last], _outcome(pair[1]))
    ):
        group = [cells for cells, _ in alike]
        swept = [cells[last] for cells in group]
        if len(swept) > _MOST_VALUES:
            swept = [*swept[:2], "...", f"{swept[-1]} ({len(swept)} values)"]
        first = group[0]
        rows.append(SweepRow([*first[:last], ", ".join(swept), *first[last + 1 :]], word, codes))
    return rows
