"""The calls that a process is blocked in, put together from the lines that describe them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from ccutool.core.codes import Code
from ccutool.core.thresholds import SAME_FAILURE
from ccutool.core.values import first_known
from ccutool.diagnosis.identify.process import GroupRank, Party, Process
from ccutool.diagnosis.identify.roster import Roster
from ccutool.diagnosis.state.facts import Blocked
from ccutool.diagnosis.state.process_logs import ProcessLog
from ccutool.logs.clock import stamp_seconds
from ccutool.logs.events import TIMEOUTS, Event, Kind, Stage, pooled_values
from ccutool.rules.operators import communicates

KILLED = (0x09, 0x02)  # a CCU's status after a timeout
_FAILED_READ = 0xFFFF
_CALL_KEYS = ("tag", "index", "count", "datatype")
_STAGES = {Kind.LINK_WAIT: Stage.LINK, Kind.WAIT: Stage.COLLECTIVE, Kind.START_TIMEOUT: Stage.START}


def ccu_status_of(event: Event) -> tuple[int, int]:
    return event.bits("status"), event.bits("sub_status")


def is_timeout(event: Event) -> bool:
    """True if this line is one that a rank prints when it has waited too long."""
    if event.kind == Kind.KERNEL:
        return communicates(event.values["kernel"])
    if event.kind == Kind.CCU_STATUS:
        return ccu_status_of(event) == KILLED
    return event.kind in TIMEOUTS or event.kind == Kind.CCU_STEP


def _tasks(events: list[Event]) -> Iterator[list[Event]]:
    """Yield the lines of each failed task, up to four. A repeated part starts the next task."""
    open_tasks: dict[int | None, dict[str, Event]] = {}
    for event in events:
        part = event.values.get("part", "base").lower()
        parts = open_tasks.setdefault(event.thread, {})
        last = next(reversed(parts.values()), None)
        repeated = part in parts and parts[part].text != event.text
        if last and (repeated or event.order[0] > last.order[0] + SAME_FAILURE):
            yield list(parts.values())
            parts = open_tasks[event.thread] = {}
        parts.setdefault(part, event)
    yield from (list(parts.values()) for parts in open_tasks.values())


def _from_task(process: Process, lines: list[Event], on_ccu: bool) -> Blocked | None:
    values = pooled_values(lines)
    task_type = values.get("task_type", "wait").lower()
    if "wait" not in task_type and "ccu" not in task_type:
        return None
    line, member, peers, local = lines[0], None, list[int](), False
    for event in lines:
        members = event.numbers("member")
        member = first_known(member, *members[:1])
        # On the console, a CCU's "peer" is the writer's own device. A copy's is not awaited.
        misleading = "logged" not in event.values and (on_ccu or "ccu" in event.values)
        copies = "source" in event.values and event.values.get("part", "").lower() == "para"
        if misleading or copies:
            continue
        local |= (event.get("peer") or "").lower() == "local"
        if named := event.numbers("peer") or (
            not peers and (members[1:] or event.numbers("remote"))
        ):
            peers, line = named[:1], event
    called = stamp_seconds(values.get("called", ""))
    call = {key: values[key] for key in _CALL_KEYS if key in values}
    wait = Blocked(process, line, Stage.COLLECTIVE, values.get("group"), member, tuple(peers))
    return replace(wait, local=local, call=call, called=called and called - process.clock_offset)


def _fill_from_neighbours(waits: list[Blocked]) -> list[Blocked]:
    """Give each wait that lacks a group the group, rank and call of a neighbour logged with it."""
    for at in (*range(1, len(waits)), *range(-2, -len(waits) - 1, -1)):
        own, beside = waits[at], waits[at - 1 if at > 0 else at + 1]
        if own.group is None and not abs(own.time - beside.time) > SAME_FAILURE:
            call = {**beside.call, **own.call}
            waits[at] = replace(own, group=beside.group, member=beside.member, call=call)
    return waits


def stuck_step(log: ProcessLog) -> Event | None:
    """Return the line for the instruction that the CCU is stuck in, not one that it has passed."""
    steps = log.of(Kind.CCU_STEP)
    if position := log.ccu_position:
        current = position.values["instruction"]
        return next((step for step in steps if step.get("instruction") == current), None)
    return steps[-1] if steps else None  # the stuck one is printed again at the end


def awaited_bits(step: Event) -> int:
    mask, value = step.bits("mask"), step.bits("value")
    return mask if value == _FAILED_READ else mask & ~value


def _from_ccu(process: Process, step: Event, tasks: list[Blocked]) -> Blocked:
    missing, listed = awaited_bits(step), step.numbers("peers")
    # In a 1-D mesh, bit i is rank i. The mask shows whether that holds here.
    one_of = bool(listed) and step.bits("mask") != sum(1 << rank for rank in set(listed))
    if not missing or (step.get("peer") or "").startswith("-"):
        peers = []
    elif listed:
        peers = listed if one_of else [rank for rank in listed if missing >> rank & 1]
    else:
        peers = step.numbers("peer")
    task = next((task for task in tasks if task.group), Blocked(process, step, Stage.CCU))
    return replace(task, line=step, stage=Stage.CCU, peers=tuple(peers), one_of=one_of)


def _from_line(log: ProcessLog, event: Event) -> Blocked:
    stage = event.known.stage or _STAGES.get(event.kind, Stage.DEVICE)
    member = first_known(*map(event.number, ("member", "link_rank", "shown_rank")))
    link_tags = log.values("link_tag") if stage == Stage.LINK else []
    call = {"tag": event.get("tag") or next(iter(link_tags), None), "index": event.get("sequence")}
    known = {key: value for key, value in call.items() if value}
    peers = tuple(event.numbers("peer"))
    return Blocked(log.process, event, stage, None, member, peers, call=known)


def waits_in(log: ProcessLog, timeouts: list[Event]) -> list[Blocked]:
    """Return the waits that these timeouts describe; failing that, one from the first timeout."""
    on_ccu = any(
        event.kind in (Kind.CCU_STATUS, Kind.CCU_STEP) or event.known.code == Code.CCU_FAILURE
        for event in log.events
    )
    tasks = _tasks([event for event in timeouts if event.kind == Kind.TASK])
    waits = [wait for lines in tasks if (wait := _from_task(log.process, lines, on_ccu))]
    waits = _fill_from_neighbours(waits)
    if on_ccu and (step := stuck_step(log)) and step in timeouts:
        waits = [_from_ccu(log.process, step, waits), *(wait for wait in waits if wait.peers)]
    waits += [_from_line(log, e) for e in timeouts if e.kind in (Kind.WAIT, Kind.LINK_WAIT)]
    on_device = [event for event in timeouts if event.known.stage != Stage.HOST]
    return waits or [_from_line(log, event) for event in (on_device or timeouts)[:1]]


def _group_of(wait: Blocked, roster: Roster, shared: set[str]) -> str | None:
    """Guess the group of a wait that names none. `shared` are the groups common to such waiters."""
    groups, tag = wait.who.groups, wait.call.get("tag", "")
    if in_tag := [name for name in groups if name in tag]:
        return max(in_tag, key=len)
    fitting = [name for name, own in groups.items() if wait.member in (None, own.rank)]
    holding = [
        name
        for name in fitting
        if name in shared and wait.peers and max(wait.peers) < roster.sizes[name]
    ]
    if holding:
        return min(holding, key=lambda name: (roster.sizes[name], name not in roster.job_wide))
    if fitting:
        return max(fitting, key=lambda name: (name in roster.job_wide, roster.sizes[name]))
    is_only_group = len(roster.sizes) == len(roster.job_wide) == 1 and not groups
    return roster.job_wide[0] if is_only_group else None


def _awaited(wait: Blocked, roster: Roster) -> list[Party]:
    line, rank = wait.line, wait.who.rank
    if by_address := roster.at(line.get("peer_address")) or roster.at(line.get("peer_location")):
        return [by_address]
    if (device := line.number("peer_device")) is not None:
        return list(filter(None, [roster.beside(wait.who, device)]))
    if wait.group is None and None not in (wait.member, rank) and wait.member != rank:
        unnamed = f"(unnamed; rank {rank} is its rank {wait.member})"
        return [GroupRank(unnamed, peer) for peer in wait.peers]
    return [
        wait.who if peer == wait.member else roster.party(wait.group, peer, wait.who)
        for peer in wait.peers
    ]


def placed(waits: Mapping[Process, list[Blocked]], roster: Roster) -> dict[Process, list[Blocked]]:
    """Return the waits with their `group` and the parties that they wait `on` filled in."""
    alike: dict[Stage, list[Process]] = defaultdict(list)
    for process, own in waits.items():
        for wait in own:
            alike[wait.stage] += [process] if wait.group is None and process.groups else []
    shared = {
        stage: set(processes[0].groups).intersection(*(p.groups for p in processes))
        for stage, processes in alike.items()
        if processes
    }

    def place(wait: Blocked) -> Blocked:
        if wait.group is None and wait.stage not in (Stage.HOST, Stage.START):
            wait = replace(wait, group=_group_of(wait, roster, shared.get(wait.stage, set())))
        awaited = _awaited(wait, roster)
        others = tuple(party for party in awaited if party is not wait.who)
        return replace(wait, on=others, local=wait.local or len(others) < len(awaited))

    return {process: list(map(place, own)) for process, own in waits.items()}
