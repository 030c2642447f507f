"""Checks an `hccl` scenario's programs before they run. A failure is bad input, not a finding."""

from collections import defaultdict
from collections.abc import Iterator

from ccutool.core import limits
from ccutool.core.errors import CcuToolError, located
from ccutool.core.spelling import unknown
from ccutool.formats.queue import area_layout
from ccutool.sim.cores.topology import CoreId
from ccutool.sim.engine.program import Line, calls_of, place
from ccutool.sim.hccl.calls import (
    BatchWrite,
    Collective,
    Finalize,
    InterGroupSync,
    NextLaunch,
    OnHandle,
    Prepare,
    QueueCall,
)
from ccutool.sim.hccl.plan import Plan, RankPlan

_Handles = dict[tuple[int, int], list[str | None]]  # by launch and group: each handle's name


def queue_calls(lines: list[Line]) -> Iterator[tuple[int, Line, QueueCall]]:
    """Each queue call, with the number of its launch and its line."""
    launch = 0
    for line in lines:
        launch += isinstance(line.call, NextLaunch)
        if isinstance(line.call, QueueCall):
            yield launch, line, line.call


def callers(rank: RankPlan, group: int, kind: type[QueueCall]) -> list[CoreId]:
    return [
        core
        for core, lines in rank.programs.items()
        if any(call.group == group for call in calls_of(kind, lines))
    ]


def issuers(plan: Plan, rank: RankPlan, group: int) -> list[CoreId]:
    """The cores that prepare calls for a group, or else finalize it; the working core first."""
    cores = callers(rank, group, Prepare) or callers(rank, group, Finalize)
    if (working := plan.working_cores.get(group)) is None or (rank.lone and cores):
        return sorted(cores, key=lambda core: core.number != 0)
    return [working, *(core for core in cores if core != working)]


def _handles(lines: list[Line]) -> _Handles:
    handles: _Handles = defaultdict(list)
    for launch, _, call in queue_calls(lines):
        if isinstance(call, Prepare):
            handles[launch, call.group].append(call.name)
    return handles


def _check_handle(handle: int | str, known: list[str | None]) -> None:
    if handle in known or (isinstance(handle, int) and 0 <= handle < len(known)):
        return
    if isinstance(handle, str):
        raise unknown(
            "handle", handle, [name for name in known if name] or map(str, range(len(known)))
        )
    nearest = (
        f"did you mean {max(0, min(handle, len(known) - 1))}?" if known else "nothing is prepared"
    )
    raise CcuToolError(f"unknown handle {handle} in this launch; {nearest}")


def _check_call(plan: Plan, rank: RankPlan, call: QueueCall) -> int:
    """Check a call, and return the number of turns that it can make its server run."""
    for group in (call.group, _handles_group(call)):
        if group not in rank.groups:
            raise CcuToolError(f"this rank is not in group {list(plan.groups)[group]}")
    if plan.queues and isinstance(call, Collective | InterGroupSync):
        raise CcuToolError(f"{call.word} cannot share an area with batch_write queues")
    if call.queue >= max(plan.queues, 1) or (isinstance(call, BatchWrite) and not plan.queues):
        raise CcuToolError(f"there is no queue {call.queue}: `queues` is {plan.queues}")
    if not isinstance(call, Prepare):
        return 0
    prepared, size = call.prepared, len(rank.groups[call.group])
    if prepared.ext and prepared.ext.ranks != size:
        raise CcuToolError(f"each list needs {size} numbers, one a rank, not {prepared.ext.ranks}")
    if call.step and size % call.step:
        raise CcuToolError(f"step {call.step} does not divide the {size} ranks")
    return prepared.turns(size)


def _handles_group(call: QueueCall) -> int:
    """The group whose handle the call names."""
    return call.other if isinstance(call, InterGroupSync) else call.group


def _check_issuers(plan: Plan, rank: RankPlan, group: int) -> None:
    cores = issuers(plan, rank, group)
    if plan.queues:
        blocks = [core.number for core in cores]
        if (
            len(set(blocks)) < len(blocks)
            or (max(blocks, default=0) + 1) * plan.queues > area_layout.QUEUES
        ):
            raise CcuToolError(
                "each writing core needs a block index of its own, and there are "
                f"{area_layout.QUEUES} queues in all"
            )


def _check_rank(plan: Plan, number: int, rank: RankPlan) -> int:
    where = rank.key if rank.key != "all" else f"rank{number} (all)"
    with located(where):
        for group in rank.groups:
            _check_issuers(plan, rank, group)
    by_program = {id(lines): (core, lines) for core, lines in list(rank.programs.items())[::-1]}
    handles = {key: _handles(lines) for key, (_, lines) in by_program.items()}
    shared: _Handles = {at: names for own in handles.values() for at, names in own.items()}
    turns = 0
    for key, (core, lines) in by_program.items():
        for launch, line, call in queue_calls(lines):
            try:
                turns += _check_call(plan, rank, call)
                if isinstance(call, OnHandle | InterGroupSync):
                    at = (launch, _handles_group(call))
                    _check_handle(call.handle, handles[key].get(at) or shared.get(at, []))
            except CcuToolError as error:
                owner = where if rank.lone else f"{where}: {core}"
                raise CcuToolError(
                    error.cause, place(owner, line.number, line.file, line.file_line)
                ) from None
    return turns


def check_plan(plan: Plan) -> None:
    checked: dict[object, int] = {}
    turns = 0
    for number, rank in enumerate(plan.ranks):
        shape = (rank.key, *((group, len(members)) for group, members in rank.groups.items()))
        if shape not in checked:
            checked[shape] = _check_rank(plan, number, rank)
        turns += checked[shape]
    if turns > limits.TURNS:
        raise CcuToolError(
            f"the calls make {turns:,} turns over all ranks; the limit is {limits.TURNS:,}"
        )
