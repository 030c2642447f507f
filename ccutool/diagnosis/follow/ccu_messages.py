"""Compares, slot by slot, the messages that the ranks' fused kernels gave their CCUs."""

from collections import defaultdict
from collections.abc import Iterator

from ccutool.core.wording import joined
from ccutool.diagnosis.follow.candidate import Candidate
from ccutool.diagnosis.follow.graph import WaitGraph
from ccutool.diagnosis.identify.process import Process
from ccutool.diagnosis.state.case import Case
from ccutool.diagnosis.statement import say
from ccutool.formats.ccu.xn import XnMessage
from ccutool.logs.events import Event, Kind, Stage
from ccutool.rules.compare import vote

_COMPARED = {"type": "type", "dtype": "dtype", "op": "op", "bytes": "size in bytes"}
_EVEN_SIZES = ("allgather", "reduce_scatter", "alltoall")  # the others' sizes differ by rank


def _call(line: Event) -> dict[str, object]:
    words = [int(word, 16) for word in line.values["words"].replace(",", " ").split()]
    call = XnMessage(words).record()
    return call if call["type"] in _EVEN_SIZES else call | {"bytes": None}


def _mismatch(case: Case, slot: int, lines: dict[Process, Event]) -> Candidate | None:
    calls = {process: _call(line) for process, line in lines.items()}
    for key, name in _COMPARED.items():
        values = {p: call[key] for p, call in calls.items() if call.get(key) is not None}
        if len(set(values.values())) < 2:
            continue
        odd, usual = vote(values)
        if usual is None:
            camps = {value: [p for p in values if values[p] == value] for value in values.values()}
            sides = joined(f"{value} on {case.names.brief(own)}" for value, own in camps.items())
            statement = say("messages-differ", slot=slot, name=name, sides=sides)
        else:
            others = [process for process in values if values[process] == usual]
            sides_of = {"found": values[odd[0]], "expected": usual, "others": others}
            statement = say("odd-message", slot=slot, name=name, **sides_of)
        return Candidate(statement, odd, [lines[odd[0]]], whole_job=True)
    return None


def message_mismatches(case: Case, graph: WaitGraph) -> Iterator[Candidate]:
    """Yield a candidate for the first slot of each group where the CCU messages differ.

    Slots are never erased, so only slots that all the ranks have reached are compared.
    """
    running: dict[str | None, list[Process]] = defaultdict(list)
    for rank in graph.waiting:
        for wait in [wait for wait in rank.waits if wait.stage == Stage.CCU and wait.peers][:1]:
            running[wait.group].append(rank.process)
    for members in running.values():
        slots: dict[int, dict[Process, Event]] = defaultdict(dict)
        for process in members:
            for line in case.accounts[process].of(Kind.CCU_MESSAGE):
                if "words" in line.values:
                    slots[line.number("written") or 0][process] = line
        for slot, lines in sorted(slots.items()):
            is_queued = {str(slot) in case.accounts[p].values("queued") for p in members}
            if slot and (len(is_queued) > 1 or len(lines) < len(members)):
                break
            if mismatch := _mismatch(case, slot, lines):
                yield mismatch
                break
