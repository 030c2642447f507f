"""The wording of a queue's root causes, the same from a dump and from a simulation."""

from collections.abc import Collection

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, error
from ccutool.core.wording import RankNames, plain_ranks, sentence

# A kernel stuck in one group omits its later calls in the others, so across groups these may
# be mere consequences, each more likely so than the one before.
_OMISSIONS = (Code.MISSING_COMMIT, Code.MISSING_MESSAGE, Code.SYNC_STALL, Code.MISSING_FINALIZE)


def doubtfulness(code: Code) -> int:
    """Return how likely a code is to be a mere consequence of another group's hang, from 0 up."""
    return _OMISSIONS.index(code) + 1 if code in _OMISSIONS else 0


def _cause(
    names: RankNames,
    code: Code,
    ranks: Collection[int],
    slot: int,
    what: str,
    waiting: Collection[int] = (),
) -> Finding:
    text = f"{sentence(names(ranks))} {what}"
    if waiting:
        verb, whom = ("are" if len(waiting) > 1 else "is"), ("them" if len(ranks) > 1 else "it")
        text += f"; {names(waiting)} {verb} waiting for {whom}"
    return error(code, text, slot=slot, ranks=sorted(ranks))


def corrupt_message(
    ranks: Collection[int],
    slot: int,
    state: str,
    what: str = "message",
    names: RankNames = plain_ranks,
) -> Finding:
    verb = "have" if len(ranks) > 1 else "has"
    return _cause(
        names,
        Code.CORRUPT_MESSAGE,
        ranks,
        slot,
        f"{verb} a {state} {what} in slot {slot}, which the server will never accept",
    )


def server_stalled(
    ranks: Collection[int], slot: int, call: str, names: RankNames = plain_ranks
) -> Finding:
    finding = _cause(
        names,
        Code.SERVER_STALLED,
        ranks,
        slot,
        f"wrote the {call} in slot {slot}, but the server never read it",
    )
    finding.expected, finding.found = "consumed", "pending"
    return finding


def missing_commit(
    ranks: Collection[int],
    slot: int,
    call: str,
    turn: int,
    waiting: Collection[int],
    names: RankNames = plain_ranks,
) -> Finding:
    what = f"never committed turn {turn} of the {call} in slot {slot}"
    finding = _cause(names, Code.MISSING_COMMIT, ranks, slot, what, waiting)
    finding.expected, finding.found = f"commit {turn}", f"commit {turn - 1}"
    return finding


def missing_message(
    ranks: Collection[int],
    slot: int,
    call: str,
    found: str,
    waiting: Collection[int],
    names: RankNames = plain_ranks,
) -> Finding:
    finding = _cause(
        names, Code.MISSING_MESSAGE, ranks, slot, f"never sent the {call} in slot {slot}", waiting
    )
    finding.expected, finding.found = call, found
    return finding


def missing_finalize(ranks: Collection[int], slot: int, names: RankNames = plain_ranks) -> Finding:
    what = f"never sent finalize, so the server still waits at slot {slot}"
    finding = _cause(names, Code.MISSING_FINALIZE, ranks, slot, what)
    finding.expected, finding.found = "finalize", "no new message"
    return finding


def transport_stall(
    ranks: Collection[int], slot: int, call: str, turn: int, names: RankNames = plain_ranks
) -> Finding:
    what = (
        f"started turn {turn} of the {call} in slot {slot} and agree on it, but it never finished"
    )
    finding = _cause(names, Code.TRANSPORT_STALL, ranks, slot, what)
    finding.expected, finding.found = f"finished {turn}", f"finished {turn - 1}"
    return finding
