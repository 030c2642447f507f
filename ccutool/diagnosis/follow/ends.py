"""Candidates from the wait graph alone: the ranks where waits end, and loops of waits."""

from collections import defaultdict
from collections.abc import Iterator

from ccutool.core.thresholds import DIRECT_WAITERS
from ccutool.core.wording import joined
from ccutool.diagnosis.follow.candidate import Candidate, Ground
from ccutool.diagnosis.follow.graph import WHOLE_JOB, CollectiveNode, End, Node, WaitGraph
from ccutool.diagnosis.follow.sightings import is_seen_elsewhere, seen_elsewhere
from ccutool.diagnosis.follow.suspects import are_few, standing_apart
from ccutool.diagnosis.identify.process import GroupRank, Party, Process, processes_in
from ccutool.diagnosis.state.case import Case
from ccutool.diagnosis.state.facts import Blocked
from ccutool.diagnosis.state.ranks import RankFacts, RankState
from ccutool.diagnosis.state.waits import stuck_step
from ccutool.diagnosis.statement import Statement, own_sentence, say
from ccutool.logs.events import Fate, Stage

_SILENT = (RankState.QUIET, RankState.NO_EVIDENCE)


def _uncommitted_message(case: Case, rank: RankFacts, waits: list[Blocked]) -> int | None:
    """Return the first CCU message number that the waiters wrote and this rank did not."""
    theirs = {number for wait in waits for number in case.process_logs[wait.who].values("written")}
    return min(map(int, theirs.difference(rank.log.values("written"))), default=None)


def _state_and_doubt(
    case: Case, party: Party, waits: list[Blocked]
) -> tuple[Statement, Statement | None]:
    """Return a statement of this rank's state, and any reason to doubt that it is at fault."""
    if isinstance(party, GroupRank):
        return say("end-absent"), None
    rank = case.ranks[party]
    if failure := rank.failure:
        is_unsure = failure.peer_can_cause or failure.line.fate == Fate.CUT
        doubt = say("doubt-no-reason") if is_unsure and not failure.fatal else None
        return say("end-failed", line=own_sentence(failure.line)), doubt
    if rank.exit:
        return say("end-exited"), None
    if step := stuck_step(rank.log):
        if step.values["step"] == "other":
            return say("end-polling", message=_uncommitted_message(case, rank, waits)), None
        return say("end-in-its-ccu", instruction=step.get("instruction")), None
    if any(wait.local for wait in rank.waits):
        return say("end-own-streams"), None
    if rank.waits:
        return say("end-timed-out" if rank.timeouts else "end-in-a-call", verb=rank.verb), say(
            "doubt-waits-too"
        )
    doubt = say("doubt-gap", gap=rank.gap) if rank.gap else None
    if rank.sighting and rank.sighting.is_waiting:
        return say("end-blocked", site=rank.sighting.site), doubt
    if rank.sighting and not rank.sighting.snapshot.record:
        return say("end-without-a-stack"), doubt
    if rank.state == RankState.ELSEWHERE:
        return say("end-elsewhere"), doubt
    return say("end-restarted" if party.restarted else "end-silent"), doubt


def _how_awaited(case: Case, end: End, waits: list[Blocked]) -> Statement:
    wait = next((wait for wait in waits if "peer_address" in wait.line.values), waits[0])
    line, waiters = wait.line, end.waiters
    if wait.stage == Stage.LINK:
        return say(
            "awaited-for-a-link",
            waiter=[wait.who],
            peer=end.parties,
            address=line.get("address"),
            peer_address=line.get("peer_address"),
            device=line.get("peer_device"),
            seconds=next(iter(case.process_logs[wait.who].values("seconds")), None),
            waiters=waiters if len(waiters) > 1 else None,
        )
    if wait.stage == Stage.STORE:
        return say("awaited-in-the-store", waiters=waiters)
    others = "or for another of those that the line lists" if wait.one_of else None
    instruction = line.get("instruction")
    return say(
        "awaited", waiters=waiters, call=wait.operator, instruction=instruction, others=others
    )


def _other_silent_ranks(
    case: Case, graph: WaitGraph, end: End, waits: list[Blocked]
) -> list[Party]:
    """Return other ranks that a silent end may be waiting for, if its own timeout was lost.

    One lost file leaves exactly one more silent rank. Several are just not part of the hang.
    """
    party, is_star = end.parties[0], len(waits) == len(end.waiters)
    if case.state_of(party) not in _SILENT or (is_star and len(waits) >= DIRECT_WAITERS):
        return []
    silent: list[Party] = []
    failed: list[Party] = []
    for process, rank in case.ranks.items():
        if process.groups and process not in graph.waiters and not rank.waits:
            silent += [process] if rank.state in _SILENT else []
            may_have_died = len(waits) == 1 and rank.failure and not case.is_stale(rank.failure)
            failed += [process] if may_have_died else []
    others = failed + (silent if len(silent) == 1 else [])
    group = waits[0].group
    # In a folder of debug logs, a silent rank is simply not there.
    if isinstance(party, GroupRank) and group and not is_star and waits[0].who.has_own_files:
        others += [other for other in case.roster.absent(group) if other != party]
    return others


def _chain_candidate(case: Case, graph: WaitGraph, end: End, is_first: bool) -> Candidate:
    """Return a candidate that accuses the rank at this end, whom others' lines name."""
    party = end.parties[0]
    waits = sorted(graph.named_by(party), key=lambda wait: wait.stage == Stage.DUMP)
    standing, doubt = _state_and_doubt(case, party, waits)
    if doubt is None and is_first and (others := _other_silent_ranks(case, graph, end, waits)):
        doubt = say("doubt-others-silent", others=others)
    name = "chain-end-absent" if isinstance(party, GroupRank) else "chain-end"
    name = "chain-end-of-a-link" if waits[0].stage == Stage.LINK else name
    statement = say(name, standing=standing, awaited=_how_awaited(case, end, waits), end=[party])
    support = [wait.line for wait in waits[:2]]
    # An end that waits too only shows where the trail was lost.
    is_open = case.state_of(party) == RankState.WAITING and doubt is not None
    ground = Ground.SUSPICION if is_open else Ground.POSITION
    return Candidate(statement, [party], support, waits[0].group, ground, doubt=doubt)


def _silent_members(case: Case, graph: WaitGraph, ends: list[End]) -> Candidate:
    """Return a candidate for ranks that no line names, but that are missing from a group's call."""
    parties = [end.parties[0] for end in ends]
    wait = graph.edges[graph.waiters[parties[0]][0]][parties[0]]
    standing, doubt = _state_and_doubt(case, parties[0], [])
    if len(parties) > 1:
        doubt = say("doubt-several-silent")
    suspects = parties if len(parties) > 1 and are_few(parties, graph.waiting) else []
    ground = Ground.POSITION
    if wait.stage == Stage.STACK:
        statement = say("stackless-members", waiters=ends[0].waiters, call=wait.operator)
        suspects = parties if are_few(parties, graph.waiting) else []
        doubt, ground = doubt or say("doubt-stack-lost"), Ground.SUSPICION
    elif not processes_in(parties):
        statement = say("absent-members", absent=parties)
    else:
        waiters = processes_in(waiter for end in ends[:8] for waiter in end.waiters)
        own = standing if len(parties) == 1 else None
        statement = say("silent-members", rest=case.how_they_waited(waiters), standing=own)
    group = None if processes_in(parties) else wait.group
    return Candidate(statement, parties, [wait.line], group, ground, doubt=doubt, suspects=suspects)


def _crossed_groups(graph: WaitGraph, end: End) -> Candidate:
    """Return a candidate for a deadlock between groups. It blames the side with fewest ranks."""
    sides: dict[str | None, list[Process]] = defaultdict(list)
    waits = [next(iter(graph.edges[process].values())) for process in processes_in(end.parties)]
    for wait in waits:
        sides[wait.group].append(wait.who)
    in_call = {group: len(graph.waiters.get(CollectiveNode(group or ""), ())) for group in sides}
    fewest = min(in_call.values())
    blamed = [p for group, side in sides.items() if in_call[group] == fewest for p in side]
    (first, one), *rest = sorted(sides.items(), key=lambda side: in_call[side[0]])
    others = [process for _, side in rest for process in side]
    groups = joined(str(group) for group, _ in rest)
    statement = say("crossed-groups", one=one, first=first, others=others, groups=groups)
    return Candidate(statement, blamed, [waits[0].line], None, Ground.POSITION, is_loop=True)


def _loop_candidate(graph: WaitGraph, end: End) -> Candidate:
    members = processes_in(end.parties)
    waits = [next(iter(graph.edges[process].values())) for process in members]
    groups = list(dict.fromkeys(wait.group for wait in waits))
    if len(members) < len(end.inside) and len(groups) > 1:
        return _crossed_groups(graph, end)
    at_links = all(wait.stage == Stage.LINK for wait in waits)
    across = joined(map(str, groups)) if len(groups) > 1 else None
    statement = say("loop-of-links" if at_links else "loop", groups=across, waiters=end.waiters)
    support, group = [wait.line for wait in waits[:2]], None if across else groups[0]
    return Candidate(statement, members, support, group, Ground.POSITION, is_loop=True)


def ends_and_loops(case: Case, graph: WaitGraph) -> Iterator[Candidate]:
    """Yield candidates for the ends and loops of the wait graph.

    A loop outranks an end whose logs are absent, which may only be waiting for the loop.
    """
    unnamed: dict[Node, list[End]] = defaultdict(list)
    has_loop = any(end.is_loop for end in graph.ends)
    elsewhere = dict.fromkeys(end for end in graph.ends if is_seen_elsewhere(case, end.parties[0]))
    candidates = list(seen_elsewhere(case, graph, list(elsewhere)))
    for end in graph.ends:
        if end in elsewhere:
            continue
        if end.is_loop:
            candidates.append(_loop_candidate(graph, end))
        elif waits := graph.named_by(end.parties[0]):
            if any(wait.stage != Stage.DUMP for wait in waits):  # a dump has its own finding
                candidates.append(_chain_candidate(case, graph, end, is_first=not candidates))
        else:
            unnamed[graph.waiters[end.inside[0]][0]].append(end)
    # The guess about ranks that stand apart names those without a stack too.
    is_left_to_the_guess = CollectiveNode(WHOLE_JOB) in unnamed and standing_apart(case)
    if not is_left_to_the_guess:
        candidates += [_silent_members(case, graph, ends) for ends in unnamed.values()]
    for candidate in candidates:
        if has_loop and not processes_in(candidate.parties):
            candidate.ground = Ground.SUSPICION
        if candidate.doubt is None and not (elsewhere or graph.is_lasting):
            candidate.doubt, candidate.suspects = say("doubt-one-sample"), candidate.parties
        yield candidate
