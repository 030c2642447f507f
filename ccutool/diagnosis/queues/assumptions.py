"""Guesses ranks and group names for areas that state none, and notes each guess."""

from collections import Counter
from collections.abc import Collection, Iterator

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, note
from ccutool.core.wording import counted
from ccutool.diagnosis.queues.claims import Claim


def _by_device(claims: list[Claim]) -> Finding:
    host_devices = sorted({(claim.host, claim.device or 0) for claim in claims})
    devices_repeat = len({device for _, device in host_devices}) < len(host_devices)
    ranks = {
        host_device: index if devices_repeat else host_device[1]
        for index, host_device in enumerate(host_devices)
    }
    for claim in claims:
        claim.rank, claim.assumed = ranks[claim.host, claim.device or 0], True
    how = (
        "ranks count through hosts and devices in order" if devices_repeat else "device N is rank N"
    )
    return note(
        Code.ASSUMED_RANK,
        f"No rank is stated for {counted(len(host_devices), 'device')}; assumed that {how}",
    )


def _by_order(claims: list[Claim], taken: Collection[int | None]) -> Finding:
    free = (rank for rank in range(len(claims) + len(taken)) if rank not in taken)
    by_holder: dict[int, int] = {}
    for claim in claims:
        if id(claim.holder) not in by_holder:
            by_holder[id(claim.holder)] = next(free)
        claim.rank, claim.assumed = by_holder[id(claim.holder)], True
    return note(
        Code.ASSUMED_RANK,
        f"No rank is stated for {counted(len(by_holder), 'input')}; numbered them in the order "
        f"read",
    )


def assume_ranks(claims: list[Claim]) -> Iterator[Finding]:
    on_device = [claim for claim in claims if claim.rank is None and claim.device is not None]
    from_logs = [claim for claim in on_device if claim.logged]
    from_memory = [claim for claim in on_device if not claim.logged]
    yield from (_by_device(same) for same in (from_logs, from_memory) if same)
    if rest := [claim for claim in claims if claim.rank is None]:
        yield _by_order(rest, {claim.rank for claim in claims})


def assume_groups(claims: list[Claim]) -> Iterator[Finding]:
    names = list(dict.fromkeys(claim.name for claim in claims if claim.name is not None))
    one_area_each = not any(claim.order for claim in claims)
    # A name that differs on every rank, with no size beside it, is not a group's name.
    a_name_a_rank = len({claim.rank for claim in claims}) == len(claims) == len(names) and not any(
        claim.size for claim in claims
    )
    if one_area_each and (len(names) <= 1 or a_name_a_rank):
        for claim in claims:
            claim.name = names[0] if len(names) == 1 else None
        return
    unnamed = [claim for claim in claims if claim.name is None]
    logged_names = {(claim.rank, claim.name) for claim in claims if claim.name and claim.logged}
    seen: Counter[int] = Counter()
    for claim in unnamed:
        left = [
            name for name in names if not claim.logged or (claim.rank, name) not in logged_names
        ]
        position = seen[id(claim.holder)]
        seen[id(claim.holder)] += 1
        claim.name = left[position] if position < len(left) else f"#{claim.order + 1}"
    if unnamed:
        yield note(
            Code.ASSUMED_GROUP,
            "Some areas have no group name; paired them across ranks by order of appearance",
        )
