"""Which findings an answer shows, on the screen and in a report alike."""

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, Verdict
from ccutool.core.wording import sentence
from ccutool.diagnosis.judge import RunVerdict
from ccutool.report.record import Diagnosis


def findings_of(diagnosis: Diagnosis, result: RunVerdict) -> list[Finding]:
    """Return a run's findings. The last run shown also gets those about the whole input."""
    if len(diagnosis.results) == 1:
        return diagnosis.findings
    runs = (result.run.number, *([None] if result is diagnosis.results[-1] else []))
    return [finding for finding in diagnosis.findings if finding.run in runs]


def heading_of(result: RunVerdict) -> str:
    """Return the word before the answer: the verdict, or `suspect` if it names one."""
    if result.findings[0].code == Code.NO_FAILURE:
        return "no failure"
    return "suspect" if result.decision.suspects else result.verdict.value


def answer_of(first: Finding) -> str:
    """Return the first finding's message, less the word that its heading already says."""
    return sentence(first.message.removeprefix("Suspect "))


def next_step(findings: list[Finding], verdict: Verdict) -> str:
    """Return the first finding's next step, or what to collect if it has no advice to give."""
    lead = findings[0]
    lacking = [finding for finding in findings[1:2] if finding.code == Code.INSUFFICIENT_EVIDENCE]
    return (
        lacking[0] if lacking and verdict == Verdict.UNKNOWN and not lead.advice else lead
    ).next_step
