"""Finds the transfers that failed only because their peer had ended."""

import math
from collections.abc import Iterable, Sequence

from ccutool.core import thresholds
from ccutool.diagnosis.identify.process import Party
from ccutool.diagnosis.identify.roster import Roster
from ccutool.diagnosis.state.facts import Blocked, Exited, Fact, Failed
from ccutool.diagnosis.state.ranks import RankFacts


def other_end(failure: Failed, roster: Roster) -> Party | None:
    """Return the peer of a failed transfer, if its line names one."""
    line = failure.line
    location = f"{line.get('peer_server')}/{line.get('peer_device')}"
    named: list[Party] = failure.statement.values.get("peer", [])
    by_place = roster.at(line.get("peer_address")) or roster.at(location)
    return by_place or next(iter(named), None) or roster.owner_of(line.get("peer_address"))


def _peer_that_ended_first(failure: Failed, ends: list[Fact], roster: Roster) -> Party | None:
    """Return the peer whose earlier exit, failure or timeout explains a failed transfer."""
    peer = other_end(failure, roster)
    for end in ends:
        party = end.party if isinstance(end, Exited) else end.who
        lead = failure.time - end.time
        if party is None or party is failure.who or peer not in (None, party):
            continue
        if isinstance(end, Exited):
            return party
        may_be_harmless = isinstance(end, Failed) and not end.fatal
        reach = thresholds.ECHO_REACH if may_be_harmless and peer is None else math.inf
        if thresholds.ECHO_DELAY < lead < reach and not roster.is_outsider(end.who):
            return party
    return None


def echoes_among(
    failures: Sequence[Failed], exits: Iterable[Exited], ranks: Iterable[RankFacts], roster: Roster
) -> dict[Failed, Party]:
    """Return each failure that is only a wait, with the peer that it was for."""
    transfers = [f for f in failures if f.peer_can_cause and f.fatal and f.has_reason]
    ends: list[Fact] = [*exits, *(f for f in failures if not f.peer_can_cause)]
    ends += [rank.waits[0] for rank in ranks if transfers and rank.timeouts]
    ends.sort(key=lambda end: (isinstance(end, Blocked), end.time))
    return {f: peer for f in transfers if (peer := _peer_that_ended_first(f, ends, roster))}
