"""The waits that flight recorders, status files and stacks show."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from ccutool.diagnosis.identify.process import Party, Process
from ccutool.diagnosis.identify.roster import Roster
from ccutool.diagnosis.state.facts import Blocked, quotable
from ccutool.diagnosis.state.ranks import RankFacts
from ccutool.diagnosis.state.sightings import Sighting
from ccutool.formats.frozen.recorders import BATCH, CallRecord, RecordedCall
from ccutool.logs.events import Event, Stage

GroupKey = tuple[str, int | None]  # a group's name and its first member: names repeat across groups


def group_key(record: CallRecord, call: RecordedCall) -> GroupKey:
    return call.group, next(iter(record.members.get(call.group, ())), None)


def recorded_line(record: CallRecord, call: RecordedCall) -> Event:
    """Return an event that stands for a recorded call, so that it can be quoted like a log line."""
    inputs = f" of {call.inputs}" if call.inputs else ""
    text = f"call {call.number} of group {call.group}: {call.name}{inputs}"
    return quotable(record.place, text)


def records_in(sightings: Mapping[Process, Sighting]) -> dict[Process, CallRecord]:
    return {p: each.snapshot.record for p, each in sightings.items() if each.snapshot.record}


class _Progress:
    """The last call number that each member of each group has reached."""

    def __init__(self, sightings: Mapping[Process, Sighting], roster: Roster) -> None:
        self._reached: dict[GroupKey, dict[Party, int]] = defaultdict(dict)
        self._behind: dict[tuple[GroupKey, int], tuple[Party, ...]] = {}
        self._at_end: dict[GroupKey, list[Party]] = defaultdict(list)
        self._batched: set[GroupKey] = set()  # their numbers count sends and receives too
        members: dict[GroupKey, tuple[int, ...]] = {}
        records = records_in(sightings)
        for process, record in records.items():
            for call in record.calls:
                self._reached[group_key(record, call)][process] = call.number
                members[group_key(record, call)] = record.members.get(call.group, ())
                if record.is_last_only and call.finished:
                    self._at_end[group_key(record, call)].append(process)
                if call.name == BATCH:
                    self._batched.add(group_key(record, call))
        for key, ranks in members.items():
            reached = self._reached[key]
            most_are_here = 2 * len(reached) > len(ranks)
            for party in (roster.party(None, rank) for rank in ranks if most_are_here):
                seen = sightings.get(party) if isinstance(party, Process) else None
                # A file that could not be read tells nothing, nor a status file that shows a send.
                is_status = seen and seen.snapshot.record and seen.snapshot.record.is_last_only
                is_unknown = is_status or (seen and seen.snapshot.is_damaged)
                if not is_unknown:
                    reached.setdefault(party, -1)

    def behind(self, key: GroupKey, number: int) -> tuple[Party, ...]:
        if key in self._batched:
            return tuple(self._at_end[key])
        if (key, number) not in self._behind:
            reached = self._reached[key].items()
            self._behind[key, number] = tuple(party for party, last in reached if last < number)
        return self._behind[key, number]


def _recorded_waits(
    sightings: Mapping[Process, Sighting], roster: Roster, timed_out: Collection[Process]
) -> Iterator[Blocked]:
    """Yield a wait for each rank with an unfinished call, on the members not yet at that call."""
    progress = _Progress(sightings, roster)
    for process, record in records_in(sightings).items():
        unfinished = [call for call in record.calls if not call.finished]
        if record.retires_at_timeouts and process in timed_out:
            unfinished = unfinished or record.calls[-1:]
        waits = []
        for call in unfinished:
            line, tag = recorded_line(record, call), {"tag": call.name}
            on = progress.behind(group_key(record, call), call.number)
            waits.append(Blocked(process, line, Stage.RECORDER, on=on, call=tag))
            if on:
                break
        yield from waits[-1:] if waits and waits[-1].on else waits[:1]


def seen_waits(
    sightings: Mapping[Process, Sighting],
    ranks: Collection[RankFacts],
    known: Iterable[Blocked],
    roster: Roster,
) -> list[Blocked]:
    """Return the waits that flight recorders and stacks show, beside the `known` ones.

    A stack names no peer, so it adds a wait only to a rank that no other wait names.
    """
    timed_out = {rank.process for rank in ranks if rank.timeouts} if sightings else set()
    waits = [
        wait
        for wait in _recorded_waits(sightings, roster, timed_out)
        if sightings[wait.who].kernel_state not in ("T", "Z")
        if wait.on or not sightings[wait.who].samples
    ]
    logged = (wait for rank in ranks if sightings for wait in rank.waits)
    named = {party for wait in (*logged, *known, *waits) for party in wait.on}
    for process, seen in sightings.items():
        if seen.is_waiting and process not in named:
            call = {"tag": seen.call} if seen.call else {}
            waits.append(Blocked(process, seen.line, Stage.STACK, call=call))
    return waits
