"""The best guess where nothing is proved: whom the evidence singles out, and how to say so."""

from collections import defaultdict
from collections.abc import Collection

from ccutool.core.wording import joined
from ccutool.diagnosis.follow.candidate import Observation
from ccutool.diagnosis.identify.process import Party
from ccutool.diagnosis.state.case import Case
from ccutool.diagnosis.state.sightings import Sighting
from ccutool.diagnosis.statement import Statement, say


def are_few(some: Collection[object], rest: Collection[object]) -> bool:
    """True if there are some, and they are one beside several, or under half of the rest."""
    return 0 < 2 * len(some) < len(rest) or len(some) == 1 < len(rest)


def _place(seen: Sighting) -> Statement:
    call = seen.call or next((f.function for f in seen.frames if f.function == "backward"), None)
    return say("in-a-call" if call else "at-a-site", call=call, site=seen.site)


def _places(seen: Collection[Sighting]) -> Statement | None:
    """Return where these ranks are, if all are in one place."""
    return _place(next(iter(seen))) if len({each.own_path for each in seen}) == 1 else None


def _engine(case: Case) -> Observation | None:
    stuck = [e for e in case.engines if e.is_still and not e.awaits_requests]
    if not (stuck and case.workers_are_idle):
        return None
    name = joined(f"pid {engine.who.pid}" for engine in stuck)
    statement = say("suspect-engine", name=name, site=stuck[0].site, rest=list(case.sightings))
    return Observation(statement, [engine.who for engine in stuck], [stuck[0].line])


def _straggler(case: Case) -> Observation | None:
    sampled = [each for each in case.sightings.values() if each.samples]
    working = [each for each in sampled if not all(each.waits)]
    if not (case.is_moving and len(working) == 1 < len(sampled) and working[0].never_waits):
        return None
    rest = [each.who for each in sampled if each is not working[0]]
    statement = say("suspect-straggler", site=working[0].site, rest=rest)
    return Observation(statement, [working[0].who], [working[0].line])


def _silent(case: Case) -> Observation | None:
    waiters = [rank.process for rank in case.timed_out if rank.process.rank is not None]
    silent = case.unheard
    is_the_other_of_two = len(silent) == len(waiters) == 1 and case.stated_size == 2
    if not (are_few(silent, waiters) or is_the_other_of_two):
        return None
    place = _places([case.stacks[each] for each in waiters if each in case.stacks])
    ended = all(party.rank in case.launcher.terminated for party in silent)
    name = "suspect-terminated" if ended else "suspect-silent"
    statement = say(name, rest=case.how_they_waited(waiters), place=place)
    return Observation(statement, silent, case.timed_out[0].timeouts[:1])


def standing_apart(case: Case) -> Observation | None:
    """Return the few whose stacks differ from all the rest, and any few that gave no stack."""
    alike: dict[object, list[Sighting]] = defaultdict(list)
    for seen in () if case.is_moving else case.stacks.values():
        alike[seen.own_path, seen.is_waiting].append(seen)
    rest, *others = sorted(alike.values(), key=len, reverse=True) or [[]]
    odd = [seen for group in others for seen in group]
    if not are_few(odd, rest) or not all(each.is_still for each in odd):
        return None
    unseen = case.unheard if are_few(case.unheard, rest) else []
    parties: list[Party] = [seen.who for seen in odd]
    statement = say(
        "suspect-apart-or-unseen" if unseen else "suspect-apart",
        odd=parties,
        place=_places(odd) or "elsewhere",
        rest=[seen.who for seen in rest],
        usual=_place(rest[0]),
        unseen=unseen,
        site=odd[0].site,
    )
    return Observation(statement, [*parties, *unseen], [odd[0].line, rest[0].line])


def best_guess(case: Case) -> Observation | None:
    """Return the first guess that applies. Its parties are the suspects."""
    guesses = (rule(case) for rule in (_engine, _straggler, _silent, standing_apart))
    return next(filter(None, guesses), None)
