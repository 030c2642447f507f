"""From the candidates to the verdict."""

from typing import NamedTuple

from ccutool.diagnosis.follow.candidate import Candidate, Ground


class Decision(NamedTuple):
    """The candidates of an incident, sorted by what became of them."""

    lead: Candidate | None
    rivals: list[Candidate]  # as likely as the lead, which therefore is no verdict
    outranked: list[Candidate]  # they explain waiting too, and follow from the lead or go with it
    unrelated: list[Candidate]  # the waits do not lead to them

    @property
    def is_fault(self) -> bool:
        return self.lead is not None and self.lead.doubt is None and not self.rivals


def _is_rival(lead: Candidate, other: Candidate, is_related: bool) -> bool:
    """Only an accusation that rests on where the waits end can have a rival."""
    if lead.ground != Ground.POSITION or set(other.parties) <= set(lead.parties):
        return False
    if is_related:
        return other.ground == Ground.POSITION and not (lead.is_loop and other.is_loop)
    return other.is_a_death


def decide(candidates: list[Candidate], anyone_waits: bool) -> Decision:
    """Of those that explain the waiting, the firmest leads; of equals, the earliest."""
    ranked = sorted(candidates, key=lambda candidate: (candidate.ground, candidate.time))
    related = {c: bool(c.explains or c.explains_loose or not anyone_waits) for c in ranked}
    lead = next((candidate for candidate in ranked if related[candidate]), None)
    others = [candidate for candidate in ranked if candidate is not lead]
    rivals = {c: None for c in others if lead and _is_rival(lead, c, related[c])}
    outranked = [c for c in others if related[c] and c not in rivals]
    unrelated = [c for c in others if not related[c] and c not in rivals]
    return Decision(lead, list(rivals), outranked, unrelated)
