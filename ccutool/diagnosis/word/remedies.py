"""Adds a known remedy to a finding, chosen by the lines around its evidence."""

from ccutool.core.findings import Finding
from ccutool.core.templates import filled, places_in
from ccutool.core.thresholds import REMEDY_LINES, SAME_FAILURE
from ccutool.diagnosis.follow.candidate import Observation
from ccutool.diagnosis.identify.process import processes_in
from ccutool.diagnosis.state.case import Case
from ccutool.logs.events import Event, Kind, KnownLine

_COMPUTED_VALUES = {
    "found",
    "setting",
    "expected",
    "variable",
    "end",
    "to_server",
}  # in an advice's template
_CREDITS = {
    "line": "",
    "vendor": "<< (Documented at {source})>>",
    "report": "<< (From one report only: {source})>>",
    "inferred": "<< (Inferred from {source})>>",
    "": "<< (See {source})>>",
}


def _is_near(line: Event, evidence: Event) -> bool:
    if line.message and evidence.message:  # in a console, an earlier message may have been survived
        is_later = 0 <= line.line - evidence.line <= REMEDY_LINES and line.file == evidence.file
        return is_later or line.shares_message(evidence)
    if line.dated and evidence.dated:
        return abs(line.order[0] - evidence.order[0]) <= SAME_FAILURE
    return line.file == evidence.file and abs(line.line - evidence.line) <= REMEDY_LINES


def _remedy_for(case: Case, seen: Observation) -> Event | None:
    """Return the highest-priority remedy line that the same process logged near the evidence."""
    lines = list(case.lines(Kind.REMEDY))
    writers = {p for p, _ in lines if seen.support[0] in case.accounts[p].events}
    writers.update(processes_in(seen.parties))
    near = (
        line for process, line in lines if process in writers and _is_near(line, seen.support[0])
    )
    return min(near, key=lambda line: line.known.priority, default=None)


def _credit(finding: Finding, known: KnownLine) -> None:
    credit = filled(_CREDITS[known.certainty], {"source": known.source})
    finding.advice = f"{finding.advice}{credit}"
    finding.remedy = {"name": known.name, "source": known.source or None}
    finding.remedy["certainty"] = known.certainty or None


def add_remedy(case: Case, seen: Observation, finding: Finding) -> None:
    """Put a known remedy in the finding's advice, keeping advice computed from values."""
    if not seen.support or isinstance(seen.statement, Finding):
        return
    own = seen.support[0].known
    if own.source and own.advice:
        _credit(finding, own)
    elif remedy := _remedy_for(case, seen):
        cure = filled(remedy.known.advice, remedy.values)
        is_specific = places_in(seen.statement.advice) & _COMPUTED_VALUES
        if not is_specific:
            finding.advice = cure
        elif not (own.advice and remedy.known.certainty == "line"):
            finding.advice = f"{finding.advice} {cure}"
        _credit(finding, remedy.known)
