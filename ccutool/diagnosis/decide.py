"""Picks the leading candidate, and sorts the others by how they relate to it."""

from typing import NamedTuple

from ccutool.diagnosis.follow.candidate import Candidate, Ground


class Decision(NamedTuple):
    """An incident's candidates, sorted into the lead, its rivals and the rest."""

    lead: Candidate | None
    rivals: list[Candidate]  # as likely as the lead, which therefore is no verdict
    outranked: list[Candidate]  # they explain waiting too, and follow from the lead or go with it
    unrelated: list[Candidate]  # the waits do not lead to them

    @property
    def is_fault(self) -> bool:
        return self.lead is not None and self.lead.doubt is None and not self.rivals


def _is_rival(lead: Candidate, other: Candidate, is_related: bool) -> bool:
    """True if `other` is as likely as the lead. Only a lead of `Ground.POSITION` has rivals."""
    if lead.ground != Ground.POSITION or set(other.parties) <= set(lead.parties):
        return False
    if is_related:
        return other.ground == Ground.POSITION and not (lead.is_loop and other.is_loop)
    return other.is_a_death


def decide(candidates: list[Candidate], anyone_waits: bool) -> Decision:
    """Pick the lead: of the candidates that explain the waits, the firmest, then the earliest."""
    ranked = sorted(candidates, key=lambda candidate: (candidate.ground, candidate.time))
    related = {c: bool(c.explains or c.explains_loose or not anyone_waits) for c in ranked}
    lead = next((candidate for candidate in ranked if related[candidate]), None)
    others = [candidate for candidate in ranked if candidate is not lead]
    rivals = {c: None for c in others if lead and _is_rival(lead, c, related[c])}
    outranked = [c for c in others if related[c] and c not in rivals]
    unrelated = [c for c in others if not related[c] and c not in rivals]
    return Decision(lead, list(rivals), outranked, unrelated)
