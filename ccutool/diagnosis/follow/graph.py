"""The wait graph: who waits for whom, across all groups and all kinds of evidence."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from ccutool.core.findings import Record
from ccutool.core.values import first_known
from ccutool.diagnosis.identify.process import GroupRank, Party, Process, job_rank_of, processes_in
from ccutool.diagnosis.state.case import Case
from ccutool.diagnosis.state.facts import Blocked
from ccutool.diagnosis.state.ranks import RankFacts, RankState
from ccutool.logs.events import Stage

_COUNTED_ENDS = 64
_OUTSIDE_GROUPS = (Stage.HOST, Stage.START, Stage.STORE, Stage.DUMP, Stage.RECORDER)
WHOLE_JOB = ""  # the group of a wait that only a stack shows


@dataclass(frozen=True)
class CollectiveNode:
    """A graph node for a group's call.

    Ranks that name no peer wait for this node, and it waits for the members not in the call.
    """

    group: str


Node = Party | CollectiveNode


@dataclass(eq=False)
class End:
    """A sink of the wait graph: one rank or a loop (`inside`), with the nodes `leading` to it."""

    inside: list[Node]
    leading: list[Node]

    @property
    def parties(self) -> list[Party]:
        return [node for node in self.inside if not isinstance(node, CollectiveNode)]

    @property
    def waiters(self) -> list[Process]:
        return [node for node in self.leading if isinstance(node, Process)]

    @property
    def is_loop(self) -> bool:
        return len(self.inside) > 1


class WaitGraph:
    """Who waits for whom. `edges[a][b]` is the wait which shows that `a` waits for `b`."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.edges: dict[Node, dict[Node, Blocked]] = {}
        self.waiters: dict[Node, list[Node]] = defaultdict(list)
        self.waiting = [rank for rank in case.ranks.values() if rank.state == RankState.WAITING]
        for rank in self.waiting:
            for wait in rank.waits:
                for peer in self._named(wait):
                    self._add(rank.process, peer, wait)
        for group, waits in self._unnamed_waits().items():
            missing = self._missing_from(group) if group else self._not_waiting()
            if missing:
                for wait in waits:
                    self._add(wait.who, CollectiveNode(group), wait)
            for party in missing:
                self._add(CollectiveNode(group), party, waits[0])

    def _add(self, node: Node, peer: Node, wait: Blocked) -> None:
        if peer not in self.edges.setdefault(node, {}):
            self.edges[node][peer] = wait
            self.waiters[peer].append(node)

    def _named(self, wait: Blocked) -> Iterable[Party]:
        if not wait.one_of:
            return wait.on
        # Those that wait themselves have done their part.
        return [
            peer for peer in wait.on if self.case.state_of(peer) != RankState.WAITING
        ] or wait.on

    def groups_of(self, rank: RankFacts) -> dict[str, Blocked]:
        """Return the rank's first wait in each group where it is blocked in a collective."""
        waits = (w for w in reversed(rank.waits) if w.stage not in _OUTSIDE_GROUPS)
        return {wait.group: wait for wait in waits if wait.group and not wait.is_pairwise}

    def _unnamed_waits(self) -> dict[str, list[Blocked]]:
        by_group: dict[str, list[Blocked]] = defaultdict(list)
        for rank in self.waiting:
            # The trail ends at a rank that others name, and that waits for its own streams.
            is_end = rank.process in self.waiters and any(wait.local for wait in rank.waits)
            is_outsider = self.case.roster.is_outsider(rank.process)
            if not (rank.process in self.edges or is_end or is_outsider):
                for group, wait in self.groups_of(rank).items():
                    by_group[group].append(wait)
                if not self.groups_of(rank):
                    by_group[WHOLE_JOB] += [w for w in rank.waits if w.stage == Stage.STACK]
        return {group: waits for group, waits in by_group.items() if waits}

    def _is_in_call(self, rank: RankFacts, group: str) -> bool:
        if rank.exit or (rank.failure and rank.failure.fatal):
            return False
        # A stream's timeout does not say which call it is in, nor does a queue with no name.
        placed = [w for w in rank.waits if (w.stage != Stage.DEVICE or w.on) and w.group]
        elsewhere = {wait.group for wait in placed} - {group}
        return bool(rank.waits) and (group in self.groups_of(rank) or not elsewhere)

    def _missing_from(self, group: str) -> list[Party]:
        """Return the members not in the group's call. If waiters name some, return only those."""
        roster = self.case.roster
        members = [self.case.ranks[process] for process in roster.present(group)]
        missing: list[Party] = [r.process for r in members if not self._is_in_call(r, group)]
        # A silent rank has no debug log; but many absent logs were just not brought.
        absent, inside = roster.absent_count(group), len(members) - len(missing)
        if 0 < 2 * absent < inside or absent == 1 < inside:
            missing += roster.absent(group)
        named = [p for p in missing if any(isinstance(w, Process) for w in self.waiters.get(p, ()))]
        return named or missing

    def _not_waiting(self) -> list[Party]:
        """Return the ranks seen to be elsewhere or stopped; if none, those not seen waiting."""
        case = self.case
        members = processes_in([*case.sightings, *case.roster.by_rank.values()])
        others = [p for p in members if case.state_of(p) != RankState.WAITING]
        seen = [p for p in others if p in case.sightings and case.sightings[p].samples]
        dead = [p for p in others if case.state_of(p) == RankState.STOPPED]
        if seen or dead:
            return list(processes_in([*seen, *dead]))
        ranks = range(case.job_size if 2 * len(members) > case.job_size else 0)
        absent = (rank for rank in ranks if case.roster.by_rank and rank not in case.roster.by_rank)
        return [*others, *(GroupRank(None, rank) for rank in absent)]

    @cached_property
    def is_lasting(self) -> bool:
        """True if the waits are known to last. One sample of a healthy job shows waits too."""
        momentary = (Stage.STACK, Stage.RECORDER)
        is_logged = any(w.stage not in momentary for rank in self.waiting for w in rank.waits)
        sampled = (len(seen.samples) > 1 and seen.is_still for seen in self.case.sightings.values())
        return is_logged or any(sampled)

    @cached_property
    def loose(self) -> list[Process]:
        """The ranks that wait for nobody known, and that nobody is known to wait for."""
        processes = (rank.process for rank in self.waiting)
        return [p for p in processes if p not in self.edges and p not in self.waiters]

    @cached_property
    def ends(self) -> list[End]:
        """The graph's sinks: those with logs first, then those with the most waiters."""
        nodes = list(dict.fromkeys([*self.edges, *self.waiters]))
        claimed: dict[Node, None] = {}
        insides = []
        # The last to finish in a search of the reversed graph lies in a component with no exit.
        for node in reversed(_finish_order(nodes, self.waiters)):
            if node not in claimed:
                insides.append(list(_reach([node], self.edges, {})))
                _reach(insides[-1], self.waiters, claimed)
        insides.sort(key=lambda inside: -len(self.waiters[inside[0]]))
        ends = []
        for position, inside in enumerate(insides):
            # Counting every way to each of thousands of ends would take quadratic time.
            is_counted = position < _COUNTED_ENDS
            leading = _reach(inside, self.waiters, {}) if is_counted else self.waiters[inside[0]]
            members = set(inside)
            ends.append(End(inside, [node for node in leading if node not in members]))
        return sorted(ends, key=_precedence)

    def named_by(self, party: Party) -> list[Blocked]:
        """Return the waits whose own lines name this party."""
        return [self.edges[w][party] for w in self.waiters[party] if isinstance(w, Process)]

    def is_held_up(self, party: Party) -> bool:
        """True if the party names a peer, and its waits lead to a rank that is not waiting."""
        return party in self._held_up_by_non_waiters and any(
            wait.on for wait in self.edges[party].values()
        )

    @cached_property
    def _held_up_by_non_waiters(self) -> set[Process]:
        closed = (
            end for end in self.ends if self.case.state_of(end.parties[0]) != RankState.WAITING
        )
        return {waiter for end in closed for waiter in end.waiters}

    def records(self, with_dumps: bool) -> list[Record]:
        """Return a JSON record for each group, mapping each rank to those it waits for."""
        by_group: dict[str | None, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))

        def number(party: Party, wait: Blocked, unknown: int) -> int:
            in_group = self.case.roster.rank_in(wait.group, party)
            return first_known(in_group, party.rank, unknown) or 0

        for position, rank in enumerate(self.case.ranks.values()):
            shown = [wait for wait in rank.waits if with_dumps or wait.stage != Stage.DUMP]
            waits = [(peer, wait) for wait in shown for peer in self._named(wait)]
            for peer, wait in waits or [(w.who, w) for w in rank.waits if w.local]:
                own, other = (number(party, wait, -2 - position) for party in (wait.who, peer))
                by_group[wait.group][own].add(other)
        return [
            {"group": group, "waits_for": {str(own): sorted(edges[own]) for own in sorted(edges)}}
            for group, edges in by_group.items()
        ]


def _precedence(end: End) -> tuple[bool, int, int]:
    waiting = len(end.waiters) + len(processes_in(end.parties)) - 1
    return isinstance(end.inside[0], GroupRank), -waiting, job_rank_of(end.parties[0]) or 0


def _reach(
    starts: list[Node], edges: Mapping[Node, Iterable[Node]], seen: dict[Node, None]
) -> dict[Node, None]:
    """Add every node reachable from `starts` to `seen`, breadth first, and return `seen`."""
    queue = deque(starts)
    seen.update(dict.fromkeys(starts))
    while queue:
        for node in edges.get(queue.popleft(), ()):
            if node not in seen:
                seen[node] = None
                queue.append(node)
    return seen


def _finish_order(nodes: list[Node], edges: Mapping[Node, list[Node]]) -> list[Node]:
    order: list[Node] = []
    seen: set[Node] = set()
    for root in nodes:
        stack = [] if root in seen else [(root, iter(edges.get(root, ())))]
        seen.add(root)
        while stack:
            following = next((node for node in stack[-1][1] if node not in seen), None)
            if following is None:
                order.append(stack.pop()[0])
            else:
                seen.add(following)
                stack.append((following, iter(edges.get(following, ()))))
    return order
