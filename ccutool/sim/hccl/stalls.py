"""Why a group stopped. Unlike a dump, the simulator knows exactly where each server stands."""

from collections.abc import Iterator

from ccutool.core.codes import Code, Trait
from ccutool.core.findings import Finding, error
from ccutool.core.wording import numbered
from ccutool.formats import enums
from ccutool.formats.queue.message import DAMAGED, State
from ccutool.rules import causes
from ccutool.sim.engine.program import Line
from ccutool.sim.hccl.communicator import Meeting
from ccutool.sim.hccl.port import Position
from ccutool.sim.hccl.server import Server

# The servers of one group, by rank within it.
Servers = dict[int, Server]


def _unread(servers: Servers) -> Finding | None:
    """Report the lowest slot that a reader is stuck at, preferring damaged messages."""
    waiting = [
        (reader.slot, own, server.message_at(reader))
        for own, server in servers.items()
        for reader in server.readers
    ]
    for states in (DAMAGED, (State.PENDING,)):
        if stuck := [(slot, own, msg.name) for slot, own, msg in waiting if msg.state in states]:
            slot, _, call = min(stuck)
            ranks = {own for at, own, _ in stuck if at == slot}
            if states == DAMAGED:
                return causes.corrupt_message(ranks, slot, State.CORRUPT)
            return causes.server_stalled(ranks, slot, call)
    return None


def _uncommitted(servers: Servers, position: Position, waiting: list[int]) -> Iterator[Finding]:
    ranks = [own for own, server in servers.items() if server.uncommitted == position]
    if ranks and (work := servers[ranks[0]].current):
        yield causes.missing_commit(ranks, position.slot, work.message.name, position.turn, waiting)


def _unfinalized(servers: Servers, before_launch: int | None = None) -> Iterator[Finding]:
    slots = {
        own: reader.slot
        for own, server in servers.items()
        for reader in server.readers
        if server.current is None and reader.launch <= server.port.launch
        if before_launch is None or reader.launch < before_launch
    }
    if slots:
        yield causes.missing_finalize(slots, min(slots.values()))


def _syncing(servers: Servers) -> Iterator[Finding]:
    held = {
        own: work
        for own, server in servers.items()
        if (work := server.current) and work.message.type == enums.GROUP_SYNC
    }
    for work in list(held.values())[:1]:
        text = (
            f"On {numbered('rank', held)}, the sync in slot {work.slot} waits for handle "
            f"{work.message.dep_handle} of group {work.message.dep_group}"
        )
        yield error(Code.SYNC_STALL, text, slot=work.slot, ranks=list(held))


def _at_meeting(servers: Servers, position: Position, meeting: Meeting) -> Iterator[Finding]:
    waiting, call = sorted(meeting.arrivals), next(iter(meeting.arrivals.values())).message.name
    absent = {own: server for own, server in servers.items() if own not in meeting.arrivals}
    if not absent:
        yield meeting.mismatch or causes.transport_stall(
            waiting, position.slot, call, position.turn
        )
        return
    yield from _unfinalized(absent, position.launch)
    yield from _uncommitted(absent, position, waiting)
    syncs = list(_syncing(absent))
    unsent = [
        own
        for own, server in absent.items()
        if server.uncommitted != position
        and server.readers[0].launch >= position.launch
        and not (syncs and own in syncs[0].ranks)
    ]
    if unsent:
        ahead = servers[unsent[0]].readers[0].launch > position.launch
        yield causes.missing_message(
            unsent, position.slot, call, "finalize" if ahead else "no new message", waiting
        )
    yield from syncs


def _causes(servers: Servers) -> list[Finding]:
    if finding := _unread(servers):
        return [finding]
    meetings = next(iter(servers.values())).communicator.meetings
    waits = [server.uncommitted for server in servers.values() if server.uncommitted]
    if not meetings and not waits:
        return [*_syncing(servers), *_unfinalized(servers)]
    first = min([*meetings, *waits])
    return list(
        _at_meeting(servers, first, meetings[first])
        if first in meetings
        else _uncommitted(servers, first, [])
    )


def _line(server: Server, finding: Finding) -> Line | None:
    absent = finding.code.has(Trait.NOTHING_SENT)
    sent = None if absent else server.port.sent.get((0, finding.slot or 0))
    return sent.line if sent else None


def stall_causes(servers: Servers, file: str | None) -> list[Finding]:
    """Return why a group stopped, with ranks numbered within it as `diagnose` does."""
    findings = _causes(servers)
    for finding in findings:
        server = servers[finding.ranks[0]]
        line = _line(server, finding)
        finding.group = server.communicator.name
        finding.file = file
        if line:
            line.locate(finding, file)
        finding.evidence = [f"rank {server.port.rank}, {line}"] if line else []
        if (ranks := [servers[own].port.rank for own in finding.ranks]) != finding.ranks:
            finding.evidence.append(f"within the scenario: {numbered('rank', ranks)}")
    return findings
