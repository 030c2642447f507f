"""Compares what ranks ask of one collective. The simulator's servers use the same rules."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, error
from ccutool.core.wording import RankNames, plain_ranks, sentence
from ccutool.formats.queue.message import Message

T = TypeVar("T", bound=Hashable)
Voter = TypeVar("Voter")
# The fields that ranks must agree on, in the order compared, and what it is called when they don't.
MUST_AGREE = {
    "type": Code.TYPE_MISMATCH,
    "count": Code.COUNT_MISMATCH,
    "dtype": Code.DTYPE_MISMATCH,
    "op": Code.OP_MISMATCH,
    "repeat": Code.REPEAT_MISMATCH,
}


class Counts(NamedTuple):
    """One rank's alltoallv counts. A cut log line gives only the first few."""

    send: Sequence[int]
    recv: Sequence[int]


def vote(values: Mapping[Voter, T]) -> tuple[list[Voter], T | None]:
    """Return the voters that differ from the majority, and its value; with none, all and None.

    >>> vote({0: "a", 1: "b", 2: "a"}), vote({0: "a", 1: "b"})
    (([1], 'a'), ([0, 1], None))
    """
    usual, count = Counter(values.values()).most_common(1)[0]
    if 2 * count <= len(values):
        return list(values), None
    return [voter for voter, value in values.items() if value != usual], usual


def signature(msg: Message) -> tuple[int, ...]:
    return tuple(getattr(msg, key) for key in MUST_AGREE)


def commonest(messages: Sequence[Message]) -> Message | None:
    """The first message of the call that occurs most often."""
    common = Counter(map(signature, messages)).most_common(1)
    return next((msg for msg in messages if signature(msg) == common[0][0]), None)


def camps(values: Mapping[int, T], names: RankNames = plain_ranks) -> str:
    """
    >>> camps({0: 8, 1: 8, 2: 4})
    '8 on ranks 0, 1; 4 on rank 2'
    """
    by_value: dict[T, list[int]] = defaultdict(list)
    for rank, value in values.items():
        by_value[value].append(rank)
    parts = [f"{value} on {names(ranks)}" for value, ranks in by_value.items()]
    return "; ".join(parts[:6]) + ("; ..." if len(parts) > 6 else "")


def field_mismatch(
    messages: Mapping[int, Message], slot: int, names: RankNames = plain_ranks
) -> Finding | None:
    for key, code in MUST_AGREE.items():
        if len({getattr(msg, key) for msg in messages.values()}) == 1:
            continue
        values = {rank: msg.shown(key) for rank, msg in sorted(messages.items())}
        _, expected = vote(values)
        odd = {rank: value for rank, value in values.items() if value != expected}
        call = "the call" if key == "type" else f"the {next(iter(messages.values())).name}"
        found = list(dict.fromkeys(odd.values()))
        if expected is None:
            text = (
                f"Ranks disagree on the {key} of {call} in slot {slot}, with no majority: "
                f"{camps(values, names)}"
            )
        else:
            rest = names(values.keys() - odd.keys())
            text = (
                f"{sentence(names(odd))} gave {call} in slot {slot} the {key} "
                f"{' or '.join(map(str, found[:4]))}; {rest} gave {expected}"
            )
        return error(
            code,
            text,
            slot=slot,
            ranks=list(odd),
            expected=expected,
            found=found[0] if len(found) == 1 else found,
        )
    return None


def alltoallv_mismatch(
    counts: Mapping[int, Counts], slot: int, names: RankNames = plain_ranks
) -> Finding | None:
    ranks = sorted(counts)
    whole = ranks[-1] + 1 == len(ranks) and all(
        len(c.send) == len(c.recv) >= len(ranks) for c in counts.values()
    )
    if whole:  # the usual case, compared without a Python loop over every pair
        arriving = zip(*(counts[rank].send for rank in ranks), strict=False)
        if all(
            column == tuple(counts[rank].recv[: len(ranks)])
            for rank, column in zip(ranks, arriving, strict=False)
        ):
            return None
    pairs = [
        (sender, receiver)
        for sender in ranks
        for receiver in ranks
        if receiver < len(counts[sender].send)
        and sender < len(counts[receiver].recv)
        and counts[sender].send[receiver] != counts[receiver].recv[sender]
    ]
    if not pairs:
        return None
    sender, receiver = pairs[0]
    sent, awaited = counts[sender].send[receiver], counts[receiver].recv[sender]
    text = (
        f"In the alltoallv in slot {slot}, {names([sender])} sends {sent} elements to "
        f"{names([receiver])}, which expects {awaited}"
    )
    text += f" ({len(pairs)} pairs disagree)" if len(pairs) > 1 else ""
    involved = sorted({rank for pair in pairs for rank in pair})
    return error(
        Code.ALLTOALLV_MISMATCH, text, slot=slot, ranks=involved, expected=awaited, found=sent
    )
