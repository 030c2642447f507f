"""Judges a run's queues, with each group's ranks named as the job knows them."""

from collections.abc import Collection

from ccutool.core.codes import Code
from ccutool.core.findings import WORST_FIRST, Finding, Verdict, note
from ccutool.core.wording import numbered
from ccutool.diagnosis.follow.dumps import DumpFault
from ccutool.diagnosis.identify.choosing import JobRun
from ccutool.diagnosis.identify.names import UNMAPPED
from ccutool.diagnosis.identify.process import GroupRank, Party, job_rank_of
from ccutool.diagnosis.identify.roster import Roster
from ccutool.diagnosis.queues.claims import DumpFile
from ccutool.diagnosis.queues.groups import Group, form_groups
from ccutool.diagnosis.queues.verdict import GroupVerdict, diagnose_group
from ccutool.diagnosis.state.facts import quotable
from ccutool.logs.events import Kind
from ccutool.rules.causes import doubtfulness

_MOST_AWAITED = 8  # with more ranks at fault, the waits for each of them add nothing


def _party(roster: Roster, group: Group, rank: int) -> Party:
    if rank in group.servers:
        return group.servers[rank].process
    if group.name in roster.members:
        return roster.party(group.name, rank)
    return roster.member(None, rank) or GroupRank(group.name, rank)


def _judged(roster: Roster, group: Group) -> GroupVerdict:
    parties = {rank: _party(roster, group, rank) for rank in (*group.areas, *group.missing)}
    mapped = {r: job for r, party in parties.items() if (job := job_rank_of(party)) is not None}
    differs = any(rank != job_rank for rank, job_rank in mapped.items())

    def in_the_job(ranks: Collection[int]) -> str:
        if all(rank in mapped for rank in ranks):
            return numbered("rank", (mapped[rank] for rank in ranks))
        return f"{numbered('rank', ranks)} of group {group.name}"

    group.names = in_the_job if differs else group.names
    verdict = diagnose_group(group)
    verdict.parties = parties
    verdict.job_ranks = mapped if differs and len(mapped) == len(parties) else {}
    for finding in verdict.findings:
        if all(rank in mapped for rank in finding.ranks):
            finding.mapped_ranks = sorted(mapped[rank] for rank in finding.ranks)
        elif group.name and group.name not in roster.job_wide:
            finding.evidence.append(UNMAPPED)
    return verdict


def _earlier_size(run: JobRun, all_runs: list[JobRun], group: Group) -> int | None:
    """Return the group's size in the latest earlier run that had these ranks and more."""
    for earlier in reversed(all_runs[: max(run.number - 1, 0)]):
        if Kind.DUMP in earlier.incident.kinds:
            for other in form_groups(earlier.incident, [], None)[0]:
                if other.name == group.name and other.areas.keys() > group.areas.keys():
                    return other.size or max(other.areas) + 1
    return None


def _gravest_first(verdict: GroupVerdict) -> tuple[int, int]:
    doubt = max(doubtfulness(finding.code) for finding in verdict.findings)
    return WORST_FIRST.index(verdict.verdict), doubt


def judge_queues(
    run: JobRun, all_runs: list[JobRun], files: list[DumpFile], ranks: int | None
) -> tuple[list[GroupVerdict], list[Finding]]:
    """Return each group's verdict, worst first, and notes on what was assumed."""
    groups, notes = form_groups(run.incident, files, ranks)
    verdicts = []
    for group in groups:
        verdict = _judged(run.roster, group)
        # Blaming the links takes every rank's word, so the rank count must not be a guess.
        blames_links = verdict.findings[0].code == Code.TRANSPORT_STALL and group.size is None
        if blames_links and (size := _earlier_size(run, all_runs, group)):
            group.size, text = size, f"Nothing states the rank count; an earlier run had {size}"
            notes.append(note(Code.ASSUMED_RANK, text, advice="Pass --ranks if that has changed."))
            verdict = _judged(run.roster, group)
        verdicts.append(verdict)
    return sorted(verdicts, key=_gravest_first), notes


def shows_a_hang(run: JobRun) -> bool:
    groups = judge_queues(run, [], [], None)[0] if Kind.DUMP in run.incident.kinds else []
    return any(group.verdict == Verdict.FAULT for group in groups)


def queue_fault(verdict: GroupVerdict) -> DumpFault:
    """Return the group's first finding as a fault, with the other ranks waiting for the accused."""
    finding, areas = verdict.findings[0], verdict.group.areas
    accused = set(finding.ranks)
    waiting = [rank for rank in areas if rank not in accused or len(accused) == len(areas)]
    awaited = finding.ranks if len(accused) <= _MOST_AWAITED and accused != set(waiting) else []
    where = "" if finding.slot is None else f" at slot {finding.slot}"
    lines = {rank: quotable(areas[rank].place, f"its queue waits{where}") for rank in waiting}
    awaits = dict.fromkeys(waiting, awaited)
    return DumpFault(finding, verdict.group.name, verdict.parties, awaits, lines)
