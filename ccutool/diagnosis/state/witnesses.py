"""Reads what processes log about each other: exits seen by a launcher, and heartbeat reports."""

import signal
from collections.abc import Iterable, Iterator, Mapping

from ccutool.diagnosis.identify.process import Party, Process
from ccutool.diagnosis.identify.roster import Roster
from ccutool.diagnosis.state.facts import Exited, Reported
from ccutool.diagnosis.state.process_logs import ProcessLog
from ccutool.logs.clock import ctime_seconds
from ccutool.logs.events import Event, Kind

REPORTED_STATES = ("cqe", "stuck", "lost", "inconsistent", "abnormal")  # the gravest first
_BLOCK_LINES = 8  # from torchrun's heading to the exit code under it
_TIDYING_UP = (-signal.SIGHUP, -signal.SIGINT, -signal.SIGTERM)  # a launcher sends these itself
_SHELL_STATUS = 128  # a shell gives this plus the signal's number
_SIGNALS = {"killed": 9, "segmentation fault": 11, "aborted": 6, "bus error": 7}
_SIGNALS |= {"illegal instruction": 4, "sigkill": 9, "sigsegv": 11, "sigabrt": 6, "sigbus": 7}
_SIGNALS |= {"sigill": 4, "sigfpe": 8}


def _status(event: Event) -> int:
    """Return the exit status, or the negated signal number."""
    if name := event.get("signal"):
        return -_SIGNALS.get(name.lower(), signal.SIGTERM)
    status = int(event.values["status"])
    return _SHELL_STATUS - status if _SHELL_STATUS < status < _SHELL_STATUS + 16 else status


def _first_failures(events: list[Event]) -> Iterator[tuple[Event, int | None]]:
    """Yield the first failures' exit lines, each with the rank in torchrun's block, if any."""
    heading: Event | None = None
    rank = None
    for event in sorted(events, key=lambda event: (event.file, event.line)):
        in_block = (
            heading and heading.file == event.file and event.line - heading.line <= _BLOCK_LINES
        )
        if "heading" in event.values:
            heading, rank = event, None
        elif "exited_rank" in event.values:
            rank = event.number("exited_rank")
        elif in_block or "local_rank" in event.values or "exited_pid" not in event.values:
            yield event, rank if in_block else None


def exits_in(process_logs: Mapping[Process, ProcessLog], roster: Roster) -> list[Exited]:
    """Return an `Exited` for each first failure, except exits by a launcher's clean-up signals."""
    lines = [(p, event) for p, log in process_logs.items() for event in log.of(Kind.EXIT)]
    writers = {event.place: process for process, event in lines}
    exits: dict[object, Exited] = {}
    for event, rank in _first_failures([event for _, event in lines]):
        pid, status = event.number("exited_pid"), _status(event)
        same_pid = [process for process in process_logs if pid is not None and process.pid == pid]
        party: Party | None = None if rank is None else roster.party(None, rank)
        if len(same_pid) == 1 and not isinstance(party, Process):
            party = same_pid[0] if party is None or same_pid[0].rank is not None else party
        key = (event.file, pid or status)
        if status not in (0, *_TIDYING_UP) and (key not in exits or rank is not None):
            line = exits[key].line if key in exits else event
            exits[key] = Exited(writers[event.place], line, party, pid, status)
    return list(exits.values())


def reports_in(process_logs: Iterable[ProcessLog], roster: Roster) -> Iterator[Reported]:
    """Yield a `Reported` for each heartbeat line that names a suspect device."""
    for log in process_logs:
        process = log.process
        for event in log.of(Kind.SUSPECT):
            words, suspect = (event.get("state") or "").lower(), event.values["suspect"]
            state = next((word for word in REPORTED_STATES if word in words), "abnormal")
            arrival = ctime_seconds(event.get("arrival") or "")
            time = event.order[0] if arrival is None else arrival - process.clock_offset
            yield Reported(process, event, suspect, roster.owner_of(suspect), state, time)
