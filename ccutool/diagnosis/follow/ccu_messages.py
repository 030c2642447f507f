"""Compares, slot by slot, the messages that the ranks' fused kernels gave their CCUs."""

from collections import defaultdict
from collections.abc import Iterator

from ccutool.diagnosis.follow.candidate import Candidate
from ccutool.diagnosis.follow.comparing import Call, first_difference
from ccutool.diagnosis.follow.graph import WaitGraph
from ccutool.diagnosis.identify.process import Party, Process
from ccutool.diagnosis.state.case import Case
from ccutool.diagnosis.statement import say
from ccutool.formats.ccu.xn import XnMessage
from ccutool.logs.events import Event, Kind, Stage

_WORDS = {"name": "type", "size": "size in bytes"}


def _call(line: Event) -> Call:
    words = [int(word, 16) for word in line.values["words"].replace(",", " ").split()]
    call = XnMessage(words).record()
    # An allreduce's message has only this rank's slice.
    size = None if call["type"] == "allreduce" else call.get("bytes")
    return {"name": call["type"], "dtype": call.get("dtype"), "op": call.get("op"), "size": size}


def _mismatch(case: Case, slot: int, lines: dict[Party, Event]) -> Candidate | None:
    found = first_difference({party: _call(line) for party, line in lines.items()})
    if found is None:
        return None
    name, field = "odd-message" if found.others else "messages-differ", found.field
    statement = say(name, slot=slot, name=_WORDS.get(field, field), **found.words(case))
    return Candidate(statement, found.odd, [lines[found.odd[0]]], whole_job=True)


def message_mismatches(case: Case, graph: WaitGraph) -> Iterator[Candidate]:
    """Yield a candidate for the first slot of each group where the CCU messages differ.

    Slots are never erased, so only slots that all the ranks have reached are compared.
    """
    running: dict[str | None, list[Process]] = defaultdict(list)
    for rank in graph.waiting:
        for wait in [wait for wait in rank.waits if wait.stage == Stage.CCU and wait.peers][:1]:
            running[wait.group].append(rank.process)
    for members in running.values():
        slots: dict[int, dict[Party, Event]] = defaultdict(dict)
        for process in members:
            for line in case.process_logs[process].of(Kind.CCU_MESSAGE):
                if "words" in line.values:
                    slots[line.number("written") or 0][process] = line
        for slot, lines in sorted(slots.items()):
            is_queued = {str(slot) in case.process_logs[p].values("queued") for p in members}
            if slot and (len(is_queued) > 1 or len(lines) < len(members)):
                break
            if mismatch := _mismatch(case, slot, lines):
                yield mismatch
                break
