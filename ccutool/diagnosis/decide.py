"""Picks the leading candidate, the verdict and the suspects."""

from collections.abc import Collection, Sequence
from enum import Enum, auto
from typing import NamedTuple

from ccutool.core.findings import Verdict
from ccutool.diagnosis.follow.candidate import Basis, Candidate, Ground, Observation
from ccutool.diagnosis.follow.graph import WaitGraph
from ccutool.diagnosis.follow.suspects import best_guess
from ccutool.diagnosis.identify.process import Party, processes_in
from ccutool.diagnosis.state.case import Case


class AnswerKind(Enum):
    """What a run's answer rests on."""

    DUMPS_FINISHED = auto()  # every queue and window had finished
    RUNNING = auto()  # the stacks show a job that moves, or waits for requests
    CANDIDATE = auto()
    DUMPS_UNDECIDED = auto()  # they show a hang, and not its cause
    NO_CANDIDATE = auto()


class Decision(NamedTuple):
    """An incident's candidates, sorted into the lead, its rivals and the rest."""

    kind: AnswerKind
    lead: Candidate | None
    rivals: list[Candidate]  # as likely as the lead, which therefore is no verdict
    outranked: list[Candidate]  # they explain waiting too, and follow from the lead or go with it
    unrelated: list[Candidate]  # the waits do not lead to them
    guess: Observation | None  # whom the evidence singles out, where the lead names nobody

    @property
    def is_fault(self) -> bool:
        is_proved = self.lead is not None and self.lead.doubt is None and not self.rivals
        return is_proved and self.kind == AnswerKind.CANDIDATE

    @property
    def suspects(self) -> Sequence[Party]:
        """Whom the evidence singles out, if the verdict is `unknown`."""
        if self.guess:
            return self.guess.parties
        is_in_doubt = self.kind == AnswerKind.CANDIDATE and not (self.is_fault or self.rivals)
        return self.lead.suspects if self.lead and is_in_doubt else ()

    @property
    def verdict(self) -> Verdict:
        if self.kind in (AnswerKind.DUMPS_FINISHED, AnswerKind.RUNNING):
            return Verdict.OK
        return Verdict.FAULT if self.is_fault else Verdict.UNKNOWN


def _is_rival(lead: Candidate, other: Candidate, is_related: bool) -> bool:
    """True if `other` is as likely as the lead. Only a lead of `Ground.POSITION` has rivals."""
    if lead.ground != Ground.POSITION or set(other.parties) <= set(lead.parties):
        return False
    if is_related:
        return other.ground == Ground.POSITION and not (lead.is_loop and other.is_loop)
    return other.is_a_death


def _precedence(candidate: Candidate) -> tuple[float, ...]:
    """Order by ground, time and basis; then ranks with logs first, and the most awaited."""
    waiting = max((len(end.waiters) for end in candidate.explains), default=0)
    is_absent = candidate.basis == Basis.SILENCE and not processes_in(candidate.parties)
    return candidate.ground, candidate.time, candidate.basis, is_absent, -waiting


def _answer_kind(
    case: Case, lead: Candidate | None, of_dumps: Collection[Verdict], is_whole: bool
) -> AnswerKind:
    is_clean = not (case.has_errors or lead) and set(of_dumps) <= {Verdict.OK}
    if is_clean and of_dumps and is_whole:
        return AnswerKind.DUMPS_FINISHED
    if is_clean and (case.is_idle or case.is_moving):
        return AnswerKind.RUNNING
    if Verdict.UNKNOWN in of_dumps and (lead is None or lead.ground == Ground.SUSPICION):
        return AnswerKind.DUMPS_UNDECIDED
    return AnswerKind.CANDIDATE if lead else AnswerKind.NO_CANDIDATE


def decide(
    graph: WaitGraph, candidates: Sequence[Candidate], of_dumps: Collection[Verdict], is_whole: bool
) -> Decision:
    """`of_dumps` are the verdicts on queues and windows. `is_whole`: all input could be read."""
    ranked = sorted(candidates, key=_precedence)
    related = {c: bool(c.explains or c.explains_loose or not graph.waiting) for c in ranked}
    lead = next((candidate for candidate in ranked if related[candidate]), None)
    others = [candidate for candidate in ranked if candidate is not lead]
    rivals = {c: None for c in others if lead and _is_rival(lead, c, related[c])}
    outranked = [c for c in others if related[c] and c not in rivals]
    unrelated = [c for c in others if not related[c] and c not in rivals]
    kind = _answer_kind(graph.case, lead, of_dumps, is_whole)
    is_open = kind in (AnswerKind.RUNNING, AnswerKind.NO_CANDIDATE)
    names_nobody = lead is not None and lead.doubt is not None and not (lead.parties or rivals)
    guess = best_guess(graph.case) if is_open or names_nobody else None
    kind = AnswerKind.NO_CANDIDATE if guess and kind == AnswerKind.RUNNING else kind
    return Decision(kind, lead, list(rivals), outranked, unrelated, guess)
