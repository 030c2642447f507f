"""One diagnosis from all the evidence: read it, form runs, and judge the chosen ones."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ccutool.core import limits
from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import WORST_FIRST, Finding, Verdict, by_severity, note
from ccutool.core.spelling import choose
from ccutool.core.thresholds import SAME_DUMPING
from ccutool.core.values import integer
from ccutool.core.wording import counted
from ccutool.diagnosis.identify.choosing import (
    Choice,
    JobRun,
    choose_runs,
    latest_run,
    runs_of,
    set_aside_notes,
)
from ccutool.diagnosis.identify.incident import Window
from ccutool.diagnosis.identify.process import Process
from ccutool.diagnosis.judge import Question, RunVerdict, judge_run
from ccutool.diagnosis.moe.folders import DeviceDump, DumpFolders
from ccutool.diagnosis.queues.claims import DumpFile
from ccutool.diagnosis.queues.groups import form_groups
from ccutool.diagnosis.queues.in_the_job import shows_a_hang
from ccutool.diagnosis.read import read_evidence
from ccutool.files.source import Input, Progress
from ccutool.formats.dumps.window import SharedExperts


@dataclass
class Judgement:
    """The verdict on all the input, and what each judged run gave."""

    verdict: Verdict
    findings: list[Finding]  # the likely root cause first
    errors: list[CcuToolError]  # inputs that could not be read
    processes: list[Process]  # of the whole input
    all_runs: list[JobRun]
    results: list[RunVerdict]  # of the runs judged; the first gives the verdict


def _group_named(text: str, runs: list[JobRun], files: list[DumpFile]) -> str:
    names = [name for run in runs for name in run.roster.sizes]
    names += [
        group.name
        for run in runs
        for group in form_groups(run.incident, files, None)[0]
        if group.name
    ]
    return choose(text, "group", dict.fromkeys(names))


def _dumps_of(
    run: JobRun, runs: list[JobRun], folders: DumpFolders, window: Window
) -> list[DeviceDump]:
    """Return each device's latest MoE dump saved between this run's start and the next run's."""
    following = min(
        (other.start for other in runs if other.start and run.end and other.start > run.end),
        default=math.inf,
    )

    def belongs(dump: DeviceDump) -> bool:
        if dump.time is None:
            return following == math.inf
        zones = dump.slack - SAME_DUMPING
        earliest = max(
            window.since - zones,
            (run.start or -math.inf) - (dump.slack if run.number <= 1 else zones),
        )
        return earliest <= dump.time <= min(following, window.until) + zones

    return folders.latest(belongs)


def diagnose(
    inputs: Iterable[Input],
    ranks: int | None = None,
    given_ranks: Mapping[Any, object] | None = None,
    only_group: str | None = None,
    choice: Choice | None = None,
    shared: SharedExperts | None = None,
    progress: Progress | None = None,
) -> Judgement:
    """Diagnose these inputs, using the tables of known lines that are currently in use."""
    ranks = None if ranks is None else integer(ranks, "ranks", 1, limits.LOG_RANKS)
    given = {
        os.fspath(path): integer(rank, "a rank", 0, limits.LOG_RANKS - 1)
        for path, rank in (given_ranks or {}).items()
    }
    choice = choice or Choice()
    window = choice.window()
    evidence = read_evidence(inputs, given, shared or SharedExperts(), progress)
    runs, strays = runs_of(evidence.processes, window)
    for run in runs:
        run.hung = len(runs) > 1 and shows_a_hang(run)
    chosen, latest = choose_runs(runs, choice), latest_run(runs)
    group = None if only_group is None else _group_named(only_group, chosen, evidence.dump_files)
    folders = evidence.device_dumps
    processes = [process for run in runs for process in run.roster.processes] + strays
    results = []
    for run in chosen:
        dumps = _dumps_of(run, runs, folders, window)
        results.append(judge_run(Question(run, runs, evidence, run is latest, dumps, ranks, group)))
    for result in results:
        result.run.hung |= result.verdict == Verdict.FAULT
    results.sort(key=lambda result: WORST_FIRST.index(result.verdict))
    findings = [finding for result in results for finding in result.findings]
    findings += [*evidence.notes(), *set_aside_notes(runs, chosen, strays)]
    findings += [finding for result in results for finding in result.notes]
    if not any(result.moe for result in results) and (unused := folders.latest(lambda dump: True)):
        text = (
            f"Set aside {counted(len(unused), 'MoE dump')} from another time than this run; give "
            f"them without the logs to judge them"
        )
        findings.append(note(Code.OTHER_RUNS, text).at(unused[0].place))
    return Judgement(
        results[0].verdict, by_severity(findings), evidence.errors, processes, runs, results
    )
