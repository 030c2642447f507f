"""Who waits for whom, drawn as arrows."""

from collections import defaultdict
from collections.abc import Iterator

from ccutool.core.wording import joined, ranges
from ccutool.diagnosis.follow.graph import CollectiveNode, End, Node, WaitGraph
from ccutool.diagnosis.identify.names import group_rank_of
from ccutool.diagnosis.identify.process import Process, job_rank_of
from ccutool.diagnosis.judge import RunVerdict
from ccutool.logs.events import Stage

_LONGEST = 10


def node_number(node: Node) -> int | None:
    """Return the node's job-wide rank, or None."""
    return None if isinstance(node, CollectiveNode) else job_rank_of(node)


def node_name(node: Node) -> str:
    """Return the node's label: its job-wide rank, else `RANK@GROUP`."""
    if isinstance(node, CollectiveNode):
        return "their group"
    if (number := node_number(node)) is not None:
        return str(number)
    own = group_rank_of(node)
    return f"{own.rank}@{own.group}" if own else "?"


def _listed(nodes: list[Node]) -> str:
    numbers = [number for node in nodes if (number := node_number(node)) is not None]
    return ranges(numbers) if len(numbers) == len(nodes) else joined(map(node_name, nodes))


def _arrows(stops: list[str]) -> str:
    if len(stops) > _LONGEST:
        stops = [*stops[:4], f"({len(stops) - 8} more)", *stops[-4:]]
    return " -> ".join(stops)


def _loop(graph: WaitGraph, start: Node) -> list[Node]:
    path = {start: None}
    while (following := next(iter(graph.edges[next(reversed(path))]))) not in path:
        path[following] = None
    stops = list(path)
    return [*stops[stops.index(following) :], following]


def end_state(graph: WaitGraph, node: Node) -> str:
    if not isinstance(node, Process):
        return "no logs"
    waits = graph.case.ranks[node].waits
    if any(wait.local for wait in waits):
        return "waits for itself"
    return "names no peer" if waits else "waits for nobody"


def _ways_to(graph: WaitGraph, end: End) -> Iterator[str]:
    """Yield the chains of arrows to an end, longest first. Each stops where it joins another."""
    first = end.inside[0]

    def name(node: Node) -> str:
        is_end = node == first and len(end.inside) == 1
        return f"[{node_name(node)}]   ({end_state(graph, node)})" if is_end else node_name(node)

    if len(end.inside) > 1:
        yield f"{_arrows([name(node) for node in _loop(graph, first)])}   (a loop)"
    nearer = {node: position for position, node in enumerate([*end.inside, *end.leading])}
    drawn, joins = set(end.inside), defaultdict(list)
    gatherings = [node for node in end.leading if isinstance(node, CollectiveNode)]
    for gathering in gatherings:  # those that name no peer wait for whoever their group lacks
        waiters = [node for node in graph.waiters[gathering] if node not in drawn]
        drawn.update([gathering, *waiters])
        awaited = min(filter(nearer.__contains__, graph.edges[gathering]), key=nearer.__getitem__)
        yield f"{_listed(waiters)} -> {node_name(gathering)} -> {name(awaited)}"
    for start in reversed(end.leading):
        path = [start]
        while path[-1] not in drawn:
            drawn.add(path[-1])
            path.append(
                min(
                    (peer for peer in graph.edges[path[-1]] if peer in nearer),
                    key=nearer.__getitem__,
                )
            )
        if len(path) == 2:
            joins[path[1]].append(start)
        elif len(path) > 2:
            yield _arrows([name(node) for node in path])
    for node, waiters in joins.items():
        yield f"{_listed(waiters)} -> {name(node)}"


def chain_lines(result: RunVerdict) -> Iterator[str]:
    """Yield the lines of arrows; none if only queues or only stacks show waits."""
    graph = result.graph
    stages = {wait.stage for waits in graph.edges.values() for wait in waits.values()}
    if stages in ({Stage.DUMP}, {Stage.STACK}) and not result.moe:
        return
    for end in graph.ends:
        yield from _ways_to(graph, end)
