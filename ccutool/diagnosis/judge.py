"""Takes one run through all the steps: identify, state, follow, decide, word."""

from collections.abc import Sequence
from dataclasses import dataclass

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, Verdict, note
from ccutool.diagnosis.decide import Decision, decide
from ccutool.diagnosis.follow.candidates import candidates_of
from ccutool.diagnosis.follow.dumps import dump_candidate, waits_of
from ccutool.diagnosis.follow.graph import WaitGraph
from ccutool.diagnosis.frozen.placing import other_processes, place_snapshots
from ccutool.diagnosis.identify.choosing import JobRun
from ccutool.diagnosis.identify.joining import infer_missing_ranks
from ccutool.diagnosis.identify.process import Process, processes_in
from ccutool.diagnosis.moe.folders import DeviceDump
from ccutool.diagnosis.moe.verdict import WHERE_DUMPS_ARE, MoeVerdict, judge_moe
from ccutool.diagnosis.queues.in_the_job import judge_queues, queue_fault
from ccutool.diagnosis.queues.verdict import GroupVerdict
from ccutool.diagnosis.read import Evidence
from ccutool.diagnosis.state.case import Case
from ccutool.diagnosis.word.answer import Setting, answer
from ccutool.logs.events import Kind


@dataclass
class Question:
    """The inputs to `judge_run`: one run, its evidence and the user's options."""

    run: JobRun
    all_runs: list[JobRun]
    evidence: Evidence
    is_latest: bool  # a memory dump has no date, so it is taken to be of the latest run
    moe_dumps: list[DeviceDump]
    ranks: int | None
    only_group: str | None


@dataclass
class RunVerdict:
    """The verdict on one run, with the intermediate results that led to it."""

    run: JobRun
    case: Case
    graph: WaitGraph
    decision: Decision
    verdict: Verdict
    findings: list[Finding]  # the likely root cause first
    groups: list[GroupVerdict]
    moe: MoeVerdict | None
    notes: list[Finding]

    @property
    def accused(self) -> Sequence[Process]:
        """The processes that the first finding is about."""
        return processes_in(self.decision.lead.parties) if self.decision.lead else ()


def _stopped_in_moe(case: Case) -> bool:
    kernels = (e.values["kernel"] for p, e in case.lines(Kind.KERNEL) if case.ranks[p].timeouts)
    return any(kernel.lower().startswith("moedistribute") for kernel in kernels)


def judge_run(question: Question) -> RunVerdict:
    run, evidence, only_group = question.run, question.evidence, question.only_group
    infer_missing_ranks(run)
    moe = judge_moe(run, question.moe_dumps)
    snapshots = list(evidence.snapshots.by_key.values()) if question.is_latest else []
    of_stacks = place_snapshots(run, snapshots)
    files = evidence.dump_files if question.is_latest else []
    groups, notes = judge_queues(run, question.all_runs, files, question.ranks)
    groups = [group for group in groups if only_group in (None, group.group.name)]
    faults = [queue_fault(group) for group in groups if group.verdict == Verdict.FAULT]
    faults = [moe.fault, *faults] if moe and moe.fault else faults

    waits = [wait for fault in faults for wait in waits_of(fault)]
    case = Case(run.incident, waits, other_processes(run, snapshots), question.ranks)
    graph = WaitGraph(case)
    candidates = candidates_of(case, graph, [dump_candidate(fault, graph) for fault in faults])
    candidates = [
        each for each in candidates if only_group is None or each.group in (None, only_group)
    ]
    dump_verdicts = {group.verdict for group in groups} | ({moe.verdict} if moe else set())
    decision = decide(graph, candidates, dump_verdicts, evidence.is_whole)

    of_dumps = [finding for group in groups for finding in group.findings]
    of_dumps = [moe.finding, *of_dumps] if moe else of_dumps
    failed = [other for other in question.all_runs if other.failure_level and not other.selected]
    setting = Setting(
        evidence.is_whole,
        evidence.shows_a_job,
        failed[-1] if failed else None,
        [each for each in of_dumps if not any(each is fault.finding for fault in faults)],
        dump_verdicts,
        bool(groups),
        next(iter(evidence.unread_dumps.values()), None),
    )
    verdict, findings = decision.verdict, answer(case, decision, setting)
    if verdict != Verdict.OK and len(groups) == 1:
        findings = [finding for finding in findings if finding.code != Code.CLEAN_FINISH]
    for finding in findings:
        finding.run = run.number or None
        if finding.code == Code.CLEAN_FINISH:  # it lists the ranks, and blames none
            finding.mapped_ranks = []
    if moe or _stopped_in_moe(case):
        notes += moe.notes if moe else [note(Code.MOE_DUMPS, WHERE_DUMPS_ARE)]
    notes += filter(None, [run.clock_note, *of_stacks])
    return RunVerdict(run, case, graph, decision, verdict, findings, groups, moe, notes)
