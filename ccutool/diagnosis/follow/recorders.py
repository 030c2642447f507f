"""Finds ranks whose flight recorders hold different calls under the same sequence number."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator

from ccutool.core.wording import joined
from ccutool.diagnosis.follow.candidate import Candidate
from ccutool.diagnosis.follow.graph import WaitGraph
from ccutool.diagnosis.identify.process import Process
from ccutool.diagnosis.state.case import Case
from ccutool.diagnosis.state.recorded import GroupKey, group_key, recorded_line, records_in
from ccutool.diagnosis.statement import say
from ccutool.formats.frozen.recorders import RecordedCall
from ccutool.rules.compare import vote

_UNEVEN = re.compile(r"all_?to_?all|^_?(?:gather|scatter)|uneven|barrier|v$")


def _mismatch(case: Case, calls: dict[Process, RecordedCall]) -> Candidate | None:
    values = {process: call.name for process, call in calls.items() if call.name}
    first, differs_in_name = next(iter(calls.values())), len(set(values.values())) > 1
    if not differs_in_name:
        values = {process: call.inputs for process, call in calls.items() if call.inputs}
        if len(set(values.values())) < 2 or _UNEVEN.search(first.name):
            return None
    odd, usual = vote(values)
    camps = {value: [p for p in values if values[p] == value] for value in set(values.values())}
    sides = joined(f"{value} on {case.names.brief(camps[value])}" for value in sorted(camps))
    name = "recorded-call" if differs_in_name else "recorded-size"
    statement = say(
        name if usual else f"{name}s-differ",
        number=first.number,
        name=first.group,
        call=first.name,
        found=values[odd[0]],
        expected=usual,
        others=camps.get(usual or ""),
        sides=sides,
    )
    line = recorded_line(case.sightings[odd[0]], records_in(case.sightings)[odd[0]], calls[odd[0]])
    return Candidate(statement, odd, [line], time=-math.inf, whole_job=True)


def recorded_mismatches(case: Case, graph: WaitGraph) -> Iterator[Candidate]:
    """Yield a candidate for each group's first mismatch. Later calls no longer pair up."""
    by_group: dict[GroupKey, dict[int, dict[Process, RecordedCall]]] = defaultdict(dict)
    for process, record in records_in({} if case.is_moving else case.sightings).items():
        for call in record.calls:
            by_group[group_key(record, call)].setdefault(call.number, {})[process] = call
    for numbered in by_group.values():
        for _, calls in sorted(numbered.items()):
            went_well = not case.has_errors and all(call.finished for call in calls.values())
            if not went_well and (mismatch := _mismatch(case, calls)):
                yield mismatch
                break
