"""The two pictures of a report, as plain values: ranks against time, and who waits for whom."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ccutool.core.findings import Record, Verdict
from ccutool.core.wording import counted, joined, ranges, shortened
from ccutool.diagnosis.follow.graph import CollectiveNode, End, Node, WaitGraph
from ccutool.diagnosis.identify.process import Process, job_ranks_of
from ccutool.diagnosis.judge import RunVerdict
from ccutool.logs.clock import duration_text, time_text
from ccutool.report.chains import end_state, node_name, node_number

_MOST_LANES = 14
_MOST_ENDS = 3
_MOST_LAYERS = 7
_STEPS = (2, 10, 25, 101)  # percentages of the whole time; the first at which the lanes fit is used


class Mark(NamedTuple):
    """One event on a rank's lane in the picture of ranks against time."""

    kind: str  # start, call, fault or timeout
    time: float


def _marks(result: RunVerdict, process: Process) -> list[Mark]:
    rank = result.case.ranks[process]
    times = {
        "start": process.span[0] if process.span and process.has_own_files else None,
        "call": min((wait.called for wait in rank.waits if wait.called), default=None),
        "fault": rank.failure.first.time if rank.failure else None,
        "timeout": rank.timeouts[0].time if rank.timeouts else None,
    }
    return [Mark(kind, time) for kind, time in times.items() if time is not None]


def _lane(
    result: RunVerdict, processes: list[Process], marks: list[Mark], first: float, span: float
) -> Record:
    ranks = job_ranks_of(processes)
    return {
        "label": f"rank{'s' * (len(ranks) > 1)} {ranges(ranks, 4)}"
        if len(ranks) == len(processes)
        else result.case.names.brief(processes),
        "count": len(processes),
        "at_fault": processes[0] in result.accused and result.verdict == Verdict.FAULT,
        "marks": [
            {
                "kind": mark.kind,
                "at": round(100 * (mark.time - first) / span, 1),
                "time": time_text(mark.time, False),
            }
            for mark in marks
        ],
    }


def lanes(result: RunVerdict) -> Record | None:
    """Return the picture of ranks against time. Ranks with like events and times share a lane."""
    marks = {
        process: own for process in result.case.process_logs if (own := _marks(result, process))
    }
    times = [mark.time for own in marks.values() for mark in own]
    if len(times) < 2:
        return None
    first, span, blamed = min(times), max(max(times) - min(times), 1), set(result.accused)
    for step in _STEPS:
        alike: dict[object, list[Process]] = defaultdict(list)
        for process, own in marks.items():
            shape = tuple(
                (mark.kind, round(100 * (mark.time - first) / span / step)) for mark in own
            )
            alike[process in blamed, shape].append(process)
        if len(alike) <= _MOST_LANES:
            break
    groups = sorted(
        alike.values(), key=lambda group: (group[0] not in blamed, marks[group[0]][-1].time)
    )
    return {
        "from": time_text(first),
        "to": f"{time_text(max(times), False)} (+{duration_text(max(times) - first)})",
        "lanes": [
            _lane(result, group, marks[group[0]], first, span) for group in groups[:_MOST_LANES]
        ],
        "left_out": sum(map(len, groups[_MOST_LANES:])),
    }


def _box(names: list[str], culprits: list[int], remark: str = "") -> Record:
    numbers = [int(name) for name in names if name.isdigit()]
    if len(numbers) == len(names):
        label = ranges(numbers, 3 if len(numbers) < 20 else 2)
    else:
        label = joined(names, 2)
    guilty = sorted(set(numbers) & set(culprits))
    if guilty:
        remark = joined(
            filter(
                None,
                [
                    "at fault"
                    if len(guilty) == len(names)
                    else f"rank{'s' * (len(guilty) > 1)} {ranges(guilty, 2)} at fault",
                    remark,
                ],
            )
        )
    elif not remark and len(names) > 3:
        remark = counted(len(names), "rank")
    return {
        "label": shortened(f"rank{'s' * (len(names) > 1)} {label}", 36),
        "remark": remark.replace(" and ", "; "),
        "at_fault": bool(guilty),
    }


def _layers(graph: WaitGraph, end: End) -> list[list[Node]]:
    """Return the ranks by distance from the end: the end, its waiters, their waiters, and so on."""
    layers, seen = [end.inside], set(end.inside)
    while waiting := list(
        dict.fromkeys(
            waiter for node in layers[-1] for waiter in graph.waiters[node] if waiter not in seen
        )
    ):
        seen.update(waiting)
        layers.append(waiting)
    ranks = ([node for node in layer if not isinstance(node, CollectiveNode)] for layer in layers)
    return [list(layer) for layer in ranks if layer]


def _tower(graph: WaitGraph, end: End, culprits: list[int]) -> list[Record]:
    top, *layers = ([node_name(node) for node in layer] for layer in _layers(graph, end))
    boxes = [_box(top, culprits, "in a loop" if len(top) > 1 else end_state(graph, end.inside[0]))]
    if len(layers) < _MOST_LAYERS:
        return boxes + [_box(layer, culprits) for layer in layers]
    rest = [name for layer in layers[2:] for name in layer]
    folded = _box(rest, culprits, f"{len(rest):,} ranks, up to {len(layers):,} steps away")
    return [*boxes, *(_box(layer, culprits) for layer in layers[:2]), folded]


def towers(result: RunVerdict) -> Iterator[list[Record]]:
    """Yield a column of boxes for each of the first ends. Each box waits for the one above it."""
    lead, graph = result.findings[0], result.graph
    culprits = lead.job_ranks if result.verdict == Verdict.FAULT else []
    ends = sorted(
        graph.ends,
        key=lambda end: (
            all(node_number(node) not in culprits for node in end.inside),
            -len(end.leading),
        ),
    )
    yield from (_tower(graph, end, culprits) for end in ends[:_MOST_ENDS])
    if culprits and not ends:
        for group in result.groups[:1]:
            others = [
                str(group.job_ranks.get(rank, rank))
                for rank in group.group.areas
                if rank not in lead.ranks
            ]
            if others and lead in group.findings:
                yield [_box(list(map(str, culprits)), culprits), _box(others, [])]
