"""Splits each process's lines of an incident into those that count and those set aside."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from ccutool.core.thresholds import NOISE_SHARE, SAME_FAILURE
from ccutool.diagnosis.identify.incident import Incident
from ccutool.diagnosis.identify.process import Process
from ccutool.logs.clock import stamp_seconds
from ccutool.logs.events import (
    CAUSES,
    FAILURES,
    LASTING,
    OWN_ERRORS,
    STANDING,
    TIMEOUTS,
    Event,
    Fate,
    Kind,
)
from ccutool.logs.folding import shape_of

ERRORS = frozenset({*CAUSES, *OWN_ERRORS, Kind.ECHO})


@dataclass(eq=False)
class Account:
    """One process's events. Each event in `set_aside` has the reason as its `fate`."""

    process: Process
    events: list[Event]
    set_aside: list[Event] = field(default_factory=list)

    def of(self, *kinds: Kind) -> list[Event]:
        return [event for event in self.events if event.known.kind in kinds]

    def values(self, key: str) -> list[str]:
        found = (event.values[key] for event in self.events if key in event.values)
        return list(dict.fromkeys(found))

    def value(self, key: str) -> str | None:
        return next((event.values[key] for event in self.events if key in event.values), None)

    @property
    def codes(self) -> str:
        """The first few error codes that it reported."""
        codes = dict.fromkeys(event.values["code"] for event in self.of(Kind.CODE))
        return ", ".join(list(codes)[:3])

    @property
    def ccu_position(self) -> Event | None:
        """The line that says at which instruction its CCU stopped."""
        events = (*self.of(Kind.CCU_STATUS), *self.of(Kind.CCU_MESSAGE))
        return next((event for event in events if "instruction" in event.values), None)

    def drop(
        self, events: Collection[Event], rule: Fate | None = None, keep_codes: bool = False
    ) -> None:
        """Set these events aside, with the codes on their lines. `rule` replaces their fate."""
        if not events:
            return
        dropped = set(map(id, events))
        lines = set() if keep_codes else {event.place for event in events}
        self.set_aside += [e._replace(fate=rule or e.fate) for e in events if e.kind in FAILURES]
        self.events = [
            event
            for event in self.events
            if id(event) not in dropped and not (event.kind == Kind.CODE and event.place in lines)
        ]

    def drop_if(self, applies: Callable[[Event], bool], rule: Fate) -> None:
        self.drop([event for event in self.events if applies(event)], rule)


def _drop_outlived(account: Account) -> None:
    """Set aside errors that the process survived: a join, a retry or a call came after them."""
    joined = [event.time for event in account.of(Kind.JOINED) if event.time is not None]
    if joined:
        account.drop_if(
            lambda e: e.order[0] < joined[-1] and e.kind not in LASTING and e.kind != Kind.DUMP,
            Fate.OUTLIVED,
        )
    for retry in account.of(Kind.CANCELLED):  # an allocator's speaks only of its own failure
        since, errors = retry.order[0] - SAME_FAILURE, account.of(*OWN_ERRORS, Kind.ECHO)
        account.drop(
            [e for e in errors if since <= e.order[0] and e.order <= retry.order], Fate.OUTLIVED
        )
    calls = [event.time for event in account.of(Kind.CALL) if event.time is not None]
    stamps = filter(None, map(stamp_seconds, account.values("called")))
    calls += [time - account.process.clock_offset for time in stamps]
    if calls:
        before = max(calls) - SAME_FAILURE
        account.drop_if(lambda e: e.kind in ERRORS and e.order[0] < before, Fate.OUTLIVED)


def _drop_noise(accounts: Collection[Account], incident: Incident) -> None:
    """Set aside errors that nearly all processes logged long before the first timeout."""
    timeouts = [event for account in accounts for event in account.of(*TIMEOUTS)[:1]]
    first = min(timeouts, key=lambda event: event.order, default=None)
    if first is None or first.order[0] == math.inf:
        return
    at_start = first.kind in (Kind.START_TIMEOUT, Kind.LINK_WAIT)
    setting = "hccl_connect_timeout" if at_start else "hccl_exec_timeout"
    before = first.order[0] - incident.timeout(setting)

    def is_early(event: Event) -> bool:
        # Console text has no time of its own, but those that timed out had outlived it.
        undated = not event.dated and event.kind in OWN_ERRORS
        return event.kind in ERRORS and (undated or event.order[0] < before)

    writers: dict[bytes, set[Process]] = defaultdict(set)
    for account in accounts:
        for event in filter(is_early, account.events + account.set_aside):
            writers[shape_of(event.text)].add(account.process)
    enough = max(2, NOISE_SHARE * len(accounts))
    noise = {shape for shape, processes in writers.items() if len(processes) >= enough}
    if noise:
        for account in accounts:
            account.drop_if(lambda e: is_early(e) and shape_of(e.text) in noise, Fate.NOISE)


def accounts_of(incident: Incident) -> dict[Process, Account]:
    """Return each process's account, with survived errors and noise set aside."""
    accounts = {process: Account(process, own) for process, own in incident.events.items()}
    for account in accounts.values():
        account.drop([event for event in account.events if event.fate not in STANDING])
        _drop_outlived(account)
    _drop_noise(accounts.values(), incident)
    return accounts
