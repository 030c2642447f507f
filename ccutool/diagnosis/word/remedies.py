"""Adds a known remedy to a finding, chosen by the lines around its evidence."""

import re

from ccutool.core.findings import Finding
from ccutool.core.templates import filled, places_in
from ccutool.core.thresholds import REMEDY_LINES, SAME_FAILURE
from ccutool.diagnosis.follow.candidate import Observation
from ccutool.diagnosis.identify.process import processes_in
from ccutool.diagnosis.state.case import Case
from ccutool.logs.events import Event, Kind, KnownLine
from ccutool.logs.knowledge import knowledge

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


def _shows(case: Case, framework: str) -> bool:
    """True if a line, a frame or a process's name is a sign of this framework."""
    sign = re.compile(knowledge().framework_signs[framework], re.I)
    texts = {process.label or "" for process in case.ranks}
    for event in (event for process in case.ranks for event in process.events):
        texts.update((event.text, *(frame.file for frame in event.stack)))
    return any(map(sign.search, texts))


def _applies(case: Case, remedy: Event, seen: Observation) -> bool:
    """True unless the remedy is for another framework, or the evidence says more than its line."""
    evidence, known = seen.support[0], remedy.known
    is_same_line = remedy.place == evidence.place
    says_more = evidence.known.has_reason and bool(evidence.known.advice or not known.has_reason)
    is_a_teams = known.priority < 0  # their own tables know best
    if not _is_near(remedy, evidence) or (says_more and not (is_same_line or is_a_teams)):
        return False
    return not known.framework or _shows(case, known.framework)


def _remedy_for(case: Case, seen: Observation) -> Event | None:
    """Return the highest-priority remedy line that the same process logged near the evidence."""
    lines = sorted(case.lines(Kind.REMEDY), key=lambda line: line[1].known.priority)
    writers = {p for p, _ in lines if seen.support[0] in case.process_logs[p].events}
    writers.update(processes_in(seen.parties))
    return next((line for p, line in lines if p in writers and _applies(case, line, seen)), None)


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
    if "held" in places_in(seen.statement.advice):  # no cure for a job's own use applies
        return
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
