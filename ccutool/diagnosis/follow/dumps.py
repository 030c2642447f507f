"""Turns the faults in queue dumps and MoE windows into waits and candidates."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ccutool.core.codes import Code
from ccutool.core.findings import Finding
from ccutool.diagnosis.follow.candidate import Candidate, Ground
from ccutool.diagnosis.follow.graph import WaitGraph
from ccutool.diagnosis.identify.process import Party, Process, processes_in
from ccutool.diagnosis.state.facts import Blocked
from ccutool.diagnosis.statement import say
from ccutool.logs.events import Event, Stage

# Faults of a rank that did not come, which may be held up in another group.
_ABSENCES = (Code.MISSING_COMMIT, Code.MISSING_MESSAGE, Code.MISSING_FINALIZE, Code.MISSING_RANK)


class DumpFault(NamedTuple):
    """The fault that one group's queues or windows show."""

    finding: Finding
    group: str | None
    parties: Mapping[int, Party]  # by rank in the group
    awaits: Mapping[int, list[int]]  # the ranks that each waiting rank lacks
    lines: Mapping[int, Event]  # where each rank's dump is

    @property
    def accused(self) -> list[Party]:
        return [self.parties[rank] for rank in self.finding.ranks if rank in self.parties]


def waits_of(fault: DumpFault) -> Iterator[Blocked]:
    for rank, awaited in fault.awaits.items():
        if isinstance(process := fault.parties.get(rank), Process):
            on = tuple(fault.parties[peer] for peer in awaited if peer in fault.parties)
            yield Blocked(process, fault.lines[rank], Stage.DUMP, fault.group, rank, on=on)


def dump_candidate(fault: DumpFault, graph: WaitGraph) -> Candidate:
    """Return a dump's fault as a candidate: proof, unless the absent rank is itself held up."""
    candidate = Candidate(fault.finding, fault.accused, time=-math.inf, whole_job=True)
    accused = processes_in(fault.accused)
    if fault.finding.code in _ABSENCES and accused and all(map(graph.is_held_up, accused)):
        candidate.ground, candidate.doubt = Ground.SUSPICION, say("doubt-waits-too")
    return candidate
