"""Which findings an answer shows, on the screen and in a report alike."""

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, Verdict
from ccutool.diagnosis.judge import RunVerdict
from ccutool.report.record import Diagnosis


def findings_of(diagnosis: Diagnosis, result: RunVerdict) -> list[Finding]:
    """Of several runs, the last one shown also gets what concerns the whole input."""
    if len(diagnosis.results) == 1:
        return diagnosis.findings
    runs = (result.run.number, *([None] if result is diagnosis.results[-1] else []))
    return [finding for finding in diagnosis.findings if finding.run in runs]


def next_step(findings: list[Finding], verdict: Verdict) -> str:
    """With no fault named, what is lacking says what to do, unless the symptom itself does."""
    lead = findings[0]
    lacking = [finding for finding in findings[1:2] if finding.code == Code.INSUFFICIENT_EVIDENCE]
    return (
        lacking[0] if lacking and verdict == Verdict.UNKNOWN and not lead.advice else lead
    ).next_step
