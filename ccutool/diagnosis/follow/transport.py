"""Candidates from error CQEs. Each names a link, and a port common to all of them is blamed."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ccutool.core.templates import filled
from ccutool.diagnosis.follow.candidate import Candidate
from ccutool.diagnosis.follow.graph import WaitGraph
from ccutool.diagnosis.identify.process import Party, Process, job_rank_of
from ccutool.diagnosis.state.case import Case
from ccutool.diagnosis.state.echoes import other_end
from ccutool.diagnosis.state.facts import Failed
from ccutool.diagnosis.statement import say
from ccutool.logs.events import Kind

_RESENDS_EXHAUSTED = "12"


class _Port(NamedTuple):
    address: str | None
    party: Party | None
    place: str = ""  # its server and device, as the other end's line gives them


def _ports(case: Case, failure: Failed) -> list[_Port]:
    line = failure.line
    own = _Port(line.get("address") or failure.who.fact("address"), failure.who)
    place = filled("<< (server {peer_server}, device {peer_device})>>", line.values)
    other = _Port(line.get("peer_address"), other_end(failure, case.roster), place)
    return [own, other] if other.address or other.party else [own]


def _port_text(case: Case, port: _Port) -> str:
    if port.party is None or (port.address and job_rank_of(port.party) is None):
        return (port.address or "a peer") + port.place
    return case.names.who([port.party]) + (f" at {port.address}" if port.address else "")


def _is_unheard(case: Case, peer: _Port, failure: Failed) -> bool:
    """True if the peer's logs are cut, or missing among a job's. It may have died first."""
    if isinstance(peer.party, Process):
        return peer.party.incomplete or not peer.party.fact("address")
    return peer.party is not None or (failure.who.has_own_files and len(case.roster.by_rank) > 1)


def error_cqes(case: Case, graph: WaitGraph) -> Iterator[Candidate]:
    failures = [failure for failure in case.failures if failure.line.kind == Kind.CQE]
    failures = [failure for failure in failures if failure.line.get("peer_address")] or failures
    if not failures:
        return
    first, links = failures[0], [_ports(case, failure) for failure in failures]
    counts = Counter(key for link in links for key in {p.address or p.party for p in link})
    common = [port for port in links[0] if counts[port.address or port.party] == len(links)]
    is_one_port = len(common) == 1 and len(links[0]) == 2
    blamed, status = common if is_one_port else links[0], first.line.get("status")
    statement = say(
        "cqe-port" if is_one_port else "cqe",
        port=_port_text(case, blamed[0]),
        peer=_port_text(case, blamed[1]) if len(blamed) > 1 else None,
        status=f"{status}: RoCE resends exhausted" if status == _RESENDS_EXHAUSTED else status,
        codes=case.codes([first.who]),
    )
    parties, support = [p.party for p in blamed if p.party], [f.line for f in failures[:3]]
    candidate = Candidate(statement, parties, support, time=first.time, whole_job=True)
    for peer in (port for port in blamed[1:] if _is_unheard(case, port, first)):
        candidate.doubt = say("doubt-peer-unheard", peer=_port_text(case, peer))
        candidate.suspects = [peer.party] if peer.party else []
    yield candidate
