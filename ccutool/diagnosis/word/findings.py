"""Turns observations into findings. Nothing here decides anything."""

from collections.abc import Mapping, Sequence
from typing import Any

from ccutool.core.findings import Finding, Record, Severity
from ccutool.core.templates import filled, places_in
from ccutool.core.wording import sentence
from ccutool.diagnosis.follow.candidate import Candidate, Observation
from ccutool.diagnosis.identify.names import UNMAPPED, group_rank_of
from ccutool.diagnosis.identify.process import Party, job_rank_of, job_ranks_of, processes_in
from ccutool.diagnosis.state.case import Case
from ccutool.diagnosis.statement import Statement, own_sentence


def words(case: Case, template: str, values: Mapping[str, Any]) -> str:
    """Fill in a template. For a capitalised placeholder, ranks get their hosts and devices."""

    def text(value: object) -> str:
        if isinstance(value, Statement):
            return words(case, value.message, value.values)
        return case.names.brief(value) if isinstance(value, list) else str(value)

    def in_full(value: object) -> object:
        if isinstance(value, list):
            return case.names.who(value) if value else None
        return sentence(text(value)) if isinstance(value, Statement) else value

    capitals = (name for name in places_in(template) if name[0].isupper())
    return filled(
        template, {**values, **{n: in_full(values.get(n.lower())) for n in capitals}}, text
    )


def _ranks(case: Case, parties: Sequence[Party], group: str | None) -> Record:
    """Return a finding's rank fields. `ranks` count in its group if it has one, else the job."""
    in_group = [case.roster.rank_in(group, party) for party in parties]
    all_in_job = all(job_rank_of(party) is not None for party in parties)
    if group is not None and None not in in_group:
        mapped = job_ranks_of(parties) if all_in_job else None
        ranks = sorted({rank for rank in in_group if rank is not None})
        return {"group": group, "ranks": ranks, "mapped_ranks": mapped}
    absent = [] if processes_in(parties) else list(filter(None, map(group_rank_of, parties)))
    if absent and not all_in_job:
        return {"group": absent[0].group, "ranks": sorted(each.rank for each in absent)}
    return {"ranks": job_ranks_of(parties)}


def _with_context(case: Case, finding: Finding, accused: Sequence[Party]) -> Finding:
    """Add to a dump's finding where its ranks ran, and the first failure that they logged."""
    processes = processes_in(accused)
    if len(processes) == len(finding.ranks) < len(case.ranks) and (
        where := case.names.where(processes)
    ):
        finding.evidence += (
            [] if where in finding.message else [f"{case.names.brief(processes)}: {where}"]
        )
    for failure in list(filter(None, (case.ranks[process].failure for process in processes)))[:1]:
        who, line = case.names.brief([failure.who]), own_sentence(failure.line)
        finding.message = f"{finding.message}; before that, {who} failed with: {line}"
        finding.evidence.append(failure.line.quoted())
    return finding


def finding_of(case: Case, seen: Observation, severity: Severity = Severity.ERROR) -> Finding:
    if isinstance(seen.statement, Finding):
        return _with_context(case, seen.statement, seen.parties)
    code, message, advice, given = seen.statement
    values = {"writers": list(seen.parties), **given}
    # Symptoms are of many ranks, whose hosts and devices would only lengthen the list.
    name = case.names.who if isinstance(seen, Candidate) else case.names.brief
    values["who"] = name(values["writers"]) if values["writers"] else None
    finding = Finding(
        code,
        severity,
        sentence(words(case, message, values)),
        advice=words(case, advice, values) or None,
        expected=values.get("expected"),
        found=values.get("found"),
        evidence=list(dict.fromkeys(event.quoted() for event in seen.support)),
        **_ranks(case, seen.parties, seen.group),
    )
    if finding.group and finding.ranks and finding.mapped_ranks is None:
        finding.evidence.append(UNMAPPED)
    return finding.at(seen.support[0].place) if seen.support else finding
