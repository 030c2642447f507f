"""Orders one run's findings: the root cause, its rivals, its consequences, and notes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, Severity, Verdict
from ccutool.core.wording import counted
from ccutool.diagnosis.decide import AnswerKind, Decision
from ccutool.diagnosis.follow.candidate import Candidate, Ground, Observation
from ccutool.diagnosis.identify.choosing import JobRun
from ccutool.diagnosis.identify.process import job_ranks_of
from ccutool.diagnosis.state.case import Case
from ccutool.diagnosis.statement import Statement, say
from ccutool.diagnosis.word.findings import finding_of, words
from ccutool.diagnosis.word.remedies import add_remedy
from ccutool.diagnosis.word.symptoms import hints, symptoms


class Setting(NamedTuple):
    """What affects a run's answer besides its case: the input's state, its dumps and other runs."""

    is_whole: bool  # all of the input could be read
    shows_a_job: bool
    failed_run: JobRun | None  # the latest other run that failed
    of_dumps: list[Finding]  # of the queues and windows that name no fault
    dump_verdicts: set[Verdict]
    has_queues: bool
    unread_dump: str | None  # the operator of a dump whose layout is not known


def _doubt_of(decision: Decision) -> Statement | None:
    assert decision.lead is not None
    if not decision.rivals:
        return decision.lead.doubt
    rivals = list(dict.fromkeys(party for rival in decision.rivals for party in rival.parties))
    if not rivals:
        return say("doubt-nameless-rival")
    return say("doubt-rivals", rivals=rivals, all=[*decision.lead.parties, *rivals])


def _leading(case: Case, lead: Candidate, doubt: Statement | None) -> Finding:
    finding = finding_of(case, lead, Severity.WARNING if lead.is_a_warning else Severity.ERROR)
    add_remedy(case, lead, finding)
    if doubt:
        parts = (finding.message, words(case, doubt.message, doubt.values))
        finding.message = ". ".join(filter(None, parts))
        if not (finding.remedy and lead.ground == Ground.SUSPICION):
            finding.advice = words(case, doubt.advice, doubt.values) or finding.advice
    return finding


def _of_candidates(case: Case, decision: Decision, lead: Candidate) -> Iterator[Finding]:
    yield _leading(case, lead, _doubt_of(decision))
    yield from (finding_of(case, rival) for rival in decision.rivals)
    for other in decision.outranked:
        finding = finding_of(case, other)
        is_equal = other.ground == lead.ground and finding.code == lead.statement.code
        is_of_dumps = isinstance(other.statement, Finding) and other.ground == lead.ground
        finding.consequence |= decision.is_fault and not (is_equal or is_of_dumps)
        yield finding


def _unrelated(case: Case, candidate: Candidate) -> Finding:
    finding = finding_of(case, candidate, Severity.WARNING)
    return replace(finding, message=f"The waits do not lead to this: {finding.message}")


def _no_failure(case: Case, setting: Setting) -> Statement:
    messages = {
        (event.file, event.message or event.line)
        for log in case.process_logs.values()
        for event in log.set_aside
    }
    failed = setting.failed_run
    return say(
        "no-failure",
        what="this run" if failed else "these logs",
        survived=counted(len(messages), "error") if messages else None,
        verb="were" if len(messages) > 1 else "was",
        failed=failed and str(failed),
        number=failed and failed.number,
    )


def _what_stacks_lack(case: Case) -> Statement:
    seen = [each for each in case.sightings.values() if each.samples]
    if not seen:
        has_calls = any(each.snapshot.record for each in case.sightings.values())
        return say("lacks-an-odd-call" if has_calls else "lacks-stacks")
    if case.workers_are_idle:
        return say("lacks-the-engine", ranks=[each.who for each in seen])
    if len({each.path for each in seen}) > 1:
        return say("lacks-a-majority")
    name = "lacks-the-other-stacks" if len(seen) < max(case.job_size, 2) else "lacks-an-odd-stack"
    return say(name, ranks=[each.who for each in seen], site=seen[0].site, call=seen[0].call)


def _what_is_lacking(case: Case, setting: Setting) -> Statement:
    """Return a statement of why the verdict is neither `ok` nor a named fault."""
    if setting.has_queues:
        return say("finished-with-errors" if case.has_errors else "finished-but-damaged")
    if setting.dump_verdicts:
        why = "the logs hold errors" if case.has_errors else "an input is damaged"
        return say("moe-finished", why=why)
    if case.timed_out:
        world = next(iter(case.roster.job_wide), None)
        if len(case.timed_out) >= case.roster.sizes.get(world or "", 0) > 1:
            return say("lacks-a-silent-rank")
        return say("lacks-the-peer", absent=case.roster.absent_count(world) or None)
    if case.has_errors:
        return say("lacks-the-error")
    if case.sightings:
        return _what_stacks_lack(case)
    if setting.unread_dump:
        return say("lacks-a-reader", operator=setting.unread_dump)
    if not setting.is_whole or any(rank.gap for rank in case.ranks.values()):
        return say("lacks-whole-logs")
    return _no_failure(case, setting) if setting.shows_a_job else say("lacks-a-job")


def _without_a_candidate(case: Case, setting: Setting, of_dumps: list[Finding]) -> list[Finding]:
    observed = symptoms(case)
    found = [finding_of(case, each) for each in observed]
    lacking = finding_of(case, Observation(_what_is_lacking(case, setting)))
    if of_dumps or not found:
        return [lacking, *of_dumps, *found]
    # The most telling symptom leads. Its ranks only waited, and a first finding's are at fault.
    first = replace(found[0], ranks=[], mapped_ranks=None)
    add_remedy(case, observed[0], first)
    return [first, lacking, *found[1:]]


def _main_findings(case: Case, decision: Decision, setting: Setting) -> list[Finding]:
    of_dumps = sorted(setting.of_dumps, key=lambda finding: not finding.is_error)
    match decision.kind:
        case AnswerKind.DUMPS_FINISHED:
            return setting.of_dumps
        case AnswerKind.RUNNING:
            running = say("job-idle" if case.is_idle else "job-moving", ranks=list(case.sightings))
            return [finding_of(case, Observation(running), Severity.NOTE)]
        case AnswerKind.NO_CANDIDATE:
            return _without_a_candidate(case, setting, of_dumps)
    accusing = list(_of_candidates(case, decision, decision.lead)) if decision.lead else []
    observed = [
        replace(finding_of(case, each), consequence=decision.is_fault) for each in symptoms(case)
    ]
    if decision.kind == AnswerKind.DUMPS_UNDECIDED:
        return [*of_dumps, *accusing, *observed]
    return [*accusing, *of_dumps, *observed]


def _with_suspects(case: Case, decision: Decision, first: Finding) -> Finding:
    """Return the first finding with its suspects, led by the sentence that names them."""
    if decision.guess:
        guess = finding_of(case, decision.guess)
        if first.code == Code.INSUFFICIENT_EVIDENCE:  # it has no more to say
            first = replace(guess, ranks=[], group=None, mapped_ranks=None)
        elif first.code == Code.PEER_GONE:  # it calls every rank a victim, the suspect too
            first = replace(first, message=guess.message, advice=guess.advice)
        else:
            advice = f"{guess.advice} {first.advice}" if first.remedy else guess.advice
            first = replace(first, message=f"{guess.message}. {first.message}", advice=advice)
    return replace(first, suspects=job_ranks_of(decision.suspects)) if decision.suspects else first


def answer(case: Case, decision: Decision, setting: Setting) -> list[Finding]:
    """Return the findings, the likely root cause first."""
    lead_code = decision.lead.statement.code if decision.lead else None
    notes = (each for each in hints(case) if each.statement.code != lead_code)
    first, *others = _main_findings(case, decision, setting)
    return [
        _with_suspects(case, decision, first),
        *others,
        *(_unrelated(case, candidate) for candidate in decision.unrelated),
        *(finding_of(case, each, Severity.NOTE) for each in notes),
    ]
