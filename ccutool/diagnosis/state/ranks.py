"""One rank's facts, and its state."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ccutool.core.word import Word
from ccutool.diagnosis.identify.process import Process
from ccutool.diagnosis.identify.roster import Roster
from ccutool.diagnosis.state.causes import DEVICE_FAULTS, cause_lines
from ccutool.diagnosis.state.cores import stopped_computing
from ccutool.diagnosis.state.facts import Blocked, Exited, Failed
from ccutool.diagnosis.state.process_logs import ProcessLog
from ccutool.diagnosis.state.sightings import Sighting
from ccutool.diagnosis.state.waits import is_timeout, placed, waits_in
from ccutool.logs.events import AICPU_FAILED, Event, Fate, Kind, Stage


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

    log: ProcessLog
    timeouts: list[Event] = field(default_factory=list)
    waits: list[Blocked] = field(default_factory=list)
    failures: list[Failed] = field(default_factory=list)
    exit: Exited | None = None
    sighting: Sighting | None = None
    gap: str | None = None  # why some of its lines may be missing

    @property
    def process(self) -> Process:
        return self.log.process

    @property
    def failure(self) -> Failed | None:
        return self.failures[0] if self.failures else None

    @property
    def given_up(self) -> list[Event]:
        """Its timeouts, less those that a program often survives."""
        return [event for event in self.timeouts if event.fate != Fate.DOUBTFUL]

    @property
    def verb(self) -> str:
        """How its wait ended, in words. It `timed out` only if a line says so."""
        verbs = [
            "stopped" if event.kind in (Kind.KERNEL, Kind.CODE) else event.get("verb")
            for event in self.timeouts
        ]
        return next(filter(None, verbs if all(verbs) else ()), "timed out" if verbs else "waited")

    @property
    def gave_up_on_a_peer(self) -> bool:
        """True if it timed out in a call whose peer is known, which shows that it was working."""
        return bool(self.given_up) and any(w.on and w.stage != Stage.LINK for w in self.waits)

    @property
    def state(self) -> RankState:
        if self.failures or self.exit:
            return RankState.STOPPED
        if self.waits:
            return RankState.WAITING
        if self.sighting and not (self.sighting.samples or self.sighting.snapshot.record):
            return RankState.NO_EVIDENCE
        if self.sighting or self.log.of(Kind.WORK, Kind.DUMP):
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
        lines = self.log.of(Kind.WORK, Kind.DUMP) or self.log.of(Kind.JOINED, Kind.CALL)
        return lines[-1] if lines else None


def _rank_with_waits(log: ProcessLog) -> RankFacts:
    """Return a process's timeouts and waits, ignoring lines that describe its own failed task."""
    timeouts = list(filter(is_timeout, log.events))
    if any(event.kind in DEVICE_FAULTS for event in cause_lines(log)):
        described = [Kind.TASK, Kind.CCU_STEP, Kind.KERNEL]
        described += [Kind.CORE_TIMEOUT] if log.value("assertion") else []
        timeouts = [event for event in timeouts if event.kind not in described]
    if all(event.kind == Kind.CORE_TIMEOUT for event in timeouts) and stopped_computing(log):
        timeouts = []
    return RankFacts(log, timeouts, waits_in(log, timeouts))


def ranks_with_waits(
    process_logs: Mapping[Process, ProcessLog], roster: Roster
) -> dict[Process, RankFacts]:
    """Return each process's timeouts, and its waits with the parties that they are for."""
    ranks = {process: _rank_with_waits(log) for process, log in process_logs.items()}
    aicpu = {
        process: event
        for process, rank in ranks.items()
        for event in reversed([] if rank.waits else rank.log.of(Kind.CODE))
        if event.get("code") == AICPU_FAILED
    }
    for process, event in aicpu.items() if len(aicpu) > 1 else ():  # the earliest is no likelier
        ranks[process].timeouts = [event]
        ranks[process].waits = [Blocked(process, event, Stage.DEVICE)]
    waits = {process: rank.waits for process, rank in ranks.items() if rank.waits}
    for process, own in placed(waits, roster).items():
        ranks[process].waits = own
    return ranks
