"""Judges a run's MoE dumps: who saved each, what it waits for, and the verdict."""

from collections.abc import Collection
from dataclasses import dataclass, field

from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Finding, Record, Verdict, error, note
from ccutool.core.wording import counted
from ccutool.diagnosis.follow.dumps import DumpFault
from ccutool.diagnosis.identify.choosing import JobRun
from ccutool.diagnosis.identify.names import UNMAPPED, Names
from ccutool.diagnosis.identify.process import job_rank_of, job_ranks_of
from ccutool.diagnosis.moe.folders import DeviceDump, without_stale
from ccutool.diagnosis.moe.placing import UNNAMED_GROUP, place_dumps
from ccutool.diagnosis.state.facts import quotable
from ccutool.formats.dumps.window import UNSEEN, MoeWindow
from ccutool.rules.moe import MoeJudge

WHERE_DUMPS_ARE = (
    "Each rank that reached the AI core timeout has probably saved its window, which names the "
    "rank at fault. "
    "Collect extra-info/data-dump from every host (under ASCEND_DUMP_PATH, else ASCEND_WORK_PATH, "
    "else the job's working directory), and run again"
)


@dataclass
class MoeVerdict:
    """The verdict on one run's MoE windows."""

    verdict: Verdict
    finding: Finding
    notes: list[Finding]
    fault: DumpFault | None = None
    windows: dict[int, MoeWindow] = field(default_factory=dict)

    def record(self) -> Record:
        return {
            "verdict": self.verdict.value,
            "windows": [window.record() for _, window in sorted(self.windows.items())],
        }


def _by_rank(dumps: list[DeviceDump]) -> dict[int, tuple[DeviceDump, MoeWindow]]:
    ranks: dict[int, tuple[DeviceDump, MoeWindow]] = {}
    for dump in dumps:
        if dump.window and dump.window.layout:
            if (rank := dump.window.first.rank) in ranks:
                raise CcuToolError(
                    f"{ranks[rank][0].place.file} and {dump.place.file} are both of rank {rank}, "
                    f"so of two groups or runs, or copies; give one group's folders, once"
                )
            ranks[rank] = dump, dump.window
    return ranks


def judge_moe(run: JobRun, found: list[DeviceDump]) -> MoeVerdict | None:
    """Return the verdict on the dumps, or None if there are none. May add to the run's roster."""
    if not found:
        return None
    dumps, notes = without_stale(found)
    notes.append(note(Code.MOE_DOUBT, UNSEEN))
    if not (ranks := _by_rank(dumps)):
        text = f"None of the {counted(len(dumps), 'MoE dump')} holds a core's record"
        return MoeVerdict(
            Verdict.UNKNOWN,
            error(Code.NO_RECORDS, text, evidence=[Code.NO_RECORDS.meaning]).at(dumps[0].place),
            notes,
        )
    windows = {rank: window for rank, (_, window) in ranks.items()}

    def names(some: Collection[int]) -> str:
        """Name these ranks, with hosts and devices only if there are at most two."""
        parties = [run.roster.party(group, rank) for rank in some]
        return naming.brief(parties) if len(parties) > 2 else naming.who(parties)

    judge = MoeJudge(windows, names)
    group = place_dumps(run, {rank: dump for rank, (dump, _) in ranks.items()}, judge.size)
    naming = Names(run.roster)
    verdict, finding = judge.ruling()
    if unusable := len(dumps) - len(ranks):
        judge.doubts.append(
            f"{counted(unusable, 'dump')} had no records or no window, so a rank that seems to "
            f"have left none may be among them"
        )
        if finding.code == Code.MISSING_RANK and set(finding.ranks) <= {
            dump.cut_rank for dump in dumps
        }:
            verdict, finding.advice = Verdict.UNKNOWN, "That rank's dump is cut off: copy it again."
    witnesses = (
        [rank for rank in ranks if rank in finding.ranks]
        or [rank for rank in ranks if judge.awaits[rank]]
        or list(ranks)
    )
    finding.at(ranks[min(witnesses)][0].place)
    finding.group = None if group == UNNAMED_GROUP else group
    named = {*ranks, *finding.ranks, *(peer for own in judge.awaits.values() for peer in own)}
    parties = {rank: run.roster.party(group, rank) for rank in named}
    accused = [parties[rank] for rank in finding.ranks]
    if all(job_rank_of(party) is not None for party in accused):
        finding.mapped_ranks = job_ranks_of(accused)
    else:
        finding.evidence.append(UNMAPPED)
    notes += [note(Code.MOE_DOUBT, ". ".join(dict.fromkeys(judge.doubts)))] if judge.doubts else []
    awaits = {rank: list(awaited) for rank, awaited in judge.awaits.items() if awaited}
    lines = {
        rank: quotable(ranks[rank][0].place, f"its {windows[rank].operator} lacks flags")
        for rank in awaits
    }
    fault = DumpFault(finding, group, parties, awaits, lines) if verdict == Verdict.FAULT else None
    return MoeVerdict(verdict, finding, notes, fault, windows)
