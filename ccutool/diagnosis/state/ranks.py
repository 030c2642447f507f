"""One rank's state, and the rules that decide between its errors and its timeouts."""

from dataclasses import dataclass, field

from ccutool.core.thresholds import SAME_FAILURE
from ccutool.core.word import Word
from ccutool.diagnosis.identify.process import Process
from ccutool.diagnosis.state.accounts import Account
from ccutool.diagnosis.state.causes import DEVICE_FAULTS, cause_lines
from ccutool.diagnosis.state.errors import stopped_computing
from ccutool.diagnosis.state.facts import Blocked, Exited, Failed
from ccutool.diagnosis.state.sightings import Sighting
from ccutool.diagnosis.state.waits import is_timeout, waits_in
from ccutool.logs.events import OWN_ERRORS, Event, Fate, Kind, Stage

_NAME_THE_CALL = (Stage.COLLECTIVE, Stage.CCU, Stage.WATCHDOG, Stage.LINK)


class RankState(Word):
    """What a rank was doing when the job failed."""

    WAITING = "waiting"
    STOPPED = "stopped"
    ELSEWHERE = "elsewhere"
    QUIET = "quiet"
    NO_EVIDENCE = "no-evidence"


@dataclass(eq=False)
class RankFacts:
    """One process's timeouts, waits, failures and exit, from which its state follows."""

    account: Account
    timeouts: list[Event] = field(default_factory=list)
    waits: list[Blocked] = field(default_factory=list)
    failures: list[Failed] = field(default_factory=list)
    exit: Exited | None = None
    sighting: Sighting | None = None
    gap: str | None = None  # why some of its lines may be missing

    @property
    def process(self) -> Process:
        return self.account.process

    @property
    def failure(self) -> Failed | None:
        return self.failures[0] if self.failures else None

    @property
    def state(self) -> RankState:
        if self.failures or self.exit:
            return RankState.STOPPED
        if self.waits:
            return RankState.WAITING
        if self.sighting and not (self.sighting.samples or self.sighting.snapshot.record):
            return RankState.NO_EVIDENCE
        if self.sighting or self.account.of(Kind.WORK, Kind.DUMP):
            return RankState.ELSEWHERE
        return RankState.NO_EVIDENCE if self.gap else RankState.QUIET

    @property
    def because(self) -> Event | None:
        """The line that shows its state."""
        if fact := self.failure or self.exit:
            return fact.line
        if self.waits:
            return min(self.waits, key=lambda wait: not wait.on).line
        if self.sighting and self.sighting.samples:
            return self.sighting.line
        lines = self.account.of(Kind.WORK, Kind.DUMP) or self.account.of(Kind.JOINED, Kind.CALL)
        return lines[-1] if lines else None


def rank_with_waits(account: Account) -> RankFacts:
    """Return a process's timeouts and waits, ignoring lines that describe its own failed task."""
    timeouts = list(filter(is_timeout, account.events))
    if any(event.kind in DEVICE_FAULTS for event in cause_lines(account)):
        described = (Kind.TASK, Kind.CCU_STEP, Kind.KERNEL)
        timeouts = [event for event in timeouts if event.kind not in described]
    if all(event.kind == Kind.CORE_TIMEOUT for event in timeouts) and stopped_computing(account):
        timeouts = []
    return RankFacts(account, timeouts, waits_in(account, timeouts))


def drop_errors_of_a_waiter(rank: RankFacts, timeout: float) -> None:
    """Set aside the errors that a timed-out process survived, or that follow from its timeout."""
    given_up = [event for event in rank.timeouts if event.fate != Fate.DOUBTFUL]
    if not given_up:
        return
    first, account = given_up[0], rank.account
    in_a_call = any(wait.stage in _NAME_THE_CALL for wait in rank.waits)
    # A wait that names no peer is no work, unless the call must have begun after the error.
    worked = any(wait.on and wait.stage != Stage.LINK for wait in rank.waits)

    def is_earlier(event: Event, by: float = SAME_FAILURE) -> bool:
        return event.dated and event.order[0] < first.order[0] - by

    def unwinds(event: Event) -> bool:
        if event.fate != Fate.FATAL:
            return not is_earlier(event)
        is_later = event.order > first.order and not rank.process.is_nameless
        return is_later or any(map(event.shares_message, given_up))

    errors = account.of(*OWN_ERRORS)
    account.drop(list(filter(unwinds, errors)), Fate.ECHO, keep_codes=True)
    survived = [event for event in account.of(*OWN_ERRORS) if event.fate != Fate.FATAL]
    survived = [event for event in survived if in_a_call or is_earlier(event, timeout)]
    account.drop(survived, Fate.OUTLIVED, keep_codes=bool(cause_lines(account)))
    causes = [event for event in account.of(Kind.CAUSE) if event.fate != Fate.FATAL and worked]
    account.drop([e for e in causes if is_earlier(e) or not e.dated], Fate.OUTLIVED)
    late = [
        e for e in cause_lines(account) if e.dated and e.order[0] > first.order[0] + SAME_FAILURE
    ]
    account.drop(late if worked else [], Fate.AFTER_TIMEOUTS)
