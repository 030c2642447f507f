"""The verdict on one group, from its ranks' areas."""

from collections.abc import Collection
from dataclasses import dataclass, field

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, Record, Severity, Verdict, error, note, warning
from ccutool.core.wording import joined, sentence
from ccutool.diagnosis.identify.process import Party
from ccutool.diagnosis.queues import head_rules, slot_rules
from ccutool.diagnosis.queues.groups import Group
from ccutool.diagnosis.queues.standing import Standing
from ccutool.formats.enums import BATCH_WRITE
from ccutool.formats.queue.area import Area
from ccutool.formats.queue.area_layout import SLOTS


@dataclass
class GroupVerdict:
    """The verdict on one group's queues, with its findings."""

    group: Group
    verdict: Verdict
    findings: list[Finding] = field(default_factory=list)
    standing: Standing | None = None
    job_ranks: dict[int, int] = field(default_factory=dict)  # where they differ from the group's
    parties: dict[int, Party] = field(default_factory=dict)

    def record(self) -> Record:
        return {
            "name": self.group.name,
            "verdict": self.verdict.value,
            "ranks": list(self.group.areas),
            "size": self.group.size,
            "head": self.standing.head if self.standing and self.verdict != Verdict.OK else None,
        }


def _is_batch(area: Area) -> bool:
    first = area.message(0)
    return area.multi_queue or (first is not None and first.type == BATCH_WRITE)


def _standing(group: Group) -> Standing | None:
    """Return the `Standing` of the ranks whose areas are complete enough, or None."""
    size = group.size or len(group.areas)
    usable = {
        rank: area
        for rank, area in group.areas.items()
        if area.commit and area.finished and not _is_batch(area)
    }
    gaps = {rank: slot_rules.gaps(area) for rank, area in usable.items()}
    whole = {rank: area for rank, area in usable.items() if not gaps[rank]}
    if not whole:
        return None
    standing = Standing(whole, size, group.names)
    past_head = {
        rank: area
        for rank, area in usable.items()
        if min(gaps[rank], default=SLOTS) > standing.head
    }
    return standing if len(past_head) == len(whole) else Standing(past_head, size, group.names)


def _missing_ranks(group: Group, awaited: bool) -> Finding:
    text = f"There is no area or queue dump for {group.names(group.missing)}"
    text += ", and the others are all waiting" if awaited else ""
    return error(
        Code.MISSING_RANK,
        text,
        ranks=group.missing,
        expected=f"{group.size} ranks",
        found=f"{len(group.areas)} ranks",
    )


def _causes(group: Group, standing: Standing | None) -> list[Finding]:
    if finding := slot_rules.damaged_slot(group) or slot_rules.unread_slot(group):
        return [finding]
    if finding := slot_rules.damaged_counters(group):
        return [finding]
    if all(_is_batch(area) and area.complete for area in group.areas.values()):
        return [finding] if (finding := slot_rules.unfinished_queues(group)) else []
    if not standing:
        return []
    findings = head_rules.head_findings(standing)
    for finding in findings:
        head_rules.add_evidence(finding, standing)
    return findings


def _partial_ranks(group: Group, standing: Standing | None) -> list[int]:
    return [
        rank
        for rank, area in group.areas.items()
        if not area.complete or slot_rules.gaps(area) or (_is_batch(area) and standing)
    ]


def _lost_statistics(group: Group) -> dict[int, list[str]]:
    """Return, by rank, the names of the statistics lines missing from its queue dump."""
    dumps = {
        rank: area
        for rank, area in group.areas.items()
        if area.size is None and not area.multi_queue
    }
    rows = {"apiCommitStats": "commit_stats", "apiMsgStats": "control_stats"}
    lost = {
        rank: [name for name, key in rows.items() if getattr(area, key) is None]
        for rank, area in dumps.items()
    }
    # A 2024 release prints none, so a whole dump lacks them only where another has them.
    printed = any(len(names) < len(rows) for names in lost.values())
    return {
        rank: names
        for rank, names in lost.items()
        if names and (printed or not dumps[rank].complete)
    }


def _rests_on_statistics(finding: Finding, group: Group, lost: Collection[int]) -> bool:
    """True if the lost statistics lines could change this finding."""
    if finding.code == Code.MISSING_MESSAGE and any(rank in lost for rank in finding.ranks):
        return True  # a dump that lost one line may have lost the message's too
    if finding.code in (Code.MISSING_COMMIT, Code.MISSING_MESSAGE):
        return len(finding.ranks) == len(group.areas)
    return finding.code in (Code.TRANSPORT_STALL, Code.MISSING_FINALIZE, Code.SYNC_STALL)


def _verdict(
    group: Group, standing: Standing | None, causes: list[Finding], partial: list[int]
) -> Verdict:
    if not causes:
        return Verdict.UNKNOWN if partial or group.missing else Verdict.OK
    # Blaming the links takes every rank's word.
    left_out = any(not standing or rank not in standing.ranks for rank in partial)
    alone = len(group.areas) == 1 and group.size != 1
    if causes[0].code == Code.TRANSPORT_STALL and (group.missing or left_out or alone):
        causes[0].consequence = True
        return Verdict.FAULT if group.missing else Verdict.UNKNOWN
    return Verdict.UNKNOWN if causes[0].code == Code.INSUFFICIENT_EVIDENCE else Verdict.FAULT


def _judge(group: Group, standing: Standing | None) -> tuple[Verdict, list[Finding]]:
    if not any(area.used for area in group.areas.values()):
        text = (
            "The areas were never used: no kernel reached its first call, or this is other memory"
        )
        return Verdict.UNKNOWN, [error(Code.INSUFFICIENT_EVIDENCE, text, ranks=list(group.areas))]
    findings, partial = _causes(group, standing), _partial_ranks(group, standing)
    lost = _lost_statistics(group)
    partial = sorted({*partial, *lost})
    if lost and findings and _rests_on_statistics(findings[0], group, lost) and not group.missing:
        lines = joined(name for names in lost.values() for name in names)
        text = (
            f"The dump of {group.names(lost)} has lost its {lines} line. Without it, a rank "
            f"that never committed looks like one that waits"
        )
        findings = [
            error(
                Code.INSUFFICIENT_EVIDENCE,
                text,
                ranks=sorted(lost),
                advice=Code.INCOMPLETE_DUMP.advice,
            )
        ]
    verdict = _verdict(group, standing, findings, partial)
    if partial:
        text = f"{sentence(group.names(partial))}: part of the dump is missing or cut off"
        findings.append(
            warning(Code.INCOMPLETE_DUMP, text, ranks=partial).at(group.areas[partial[0]].place)
        )
    if group.missing:
        explained = verdict == Verdict.FAULT and not findings[0].consequence
        findings.insert(
            int(explained), _missing_ranks(group, verdict == Verdict.FAULT and not explained)
        )
    if verdict == Verdict.UNKNOWN and all(
        f.severity != Severity.ERROR or f.consequence for f in findings
    ):
        lacking = (
            f"a whole dump from {group.names(partial)}" if partial else "the other ranks' dumps"
        )
        findings.insert(
            0, error(Code.INSUFFICIENT_EVIDENCE, f"A verdict needs {lacking}", ranks=partial)
        )
    if verdict == Verdict.OK:
        text = (
            f"{sentence(group.names(group.areas))} finished the last launch. A later launch "
            "with every rank stuck at slot 0 can look the same"
        )
        findings.append(note(Code.CLEAN_FINISH, text, ranks=list(group.areas)))
    return verdict, findings


def diagnose_group(group: Group) -> GroupVerdict:
    standing = _standing(group)
    verdict, findings = _judge(group, standing)
    for finding in findings:
        finding.group = group.name
    return GroupVerdict(group, verdict, findings, standing)
