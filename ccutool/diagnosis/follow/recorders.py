"""Finds ranks whose flight recorders hold different calls under the same sequence number."""

import math
from collections import defaultdict
from collections.abc import Iterator

from ccutool.diagnosis.follow.candidate import Candidate
from ccutool.diagnosis.follow.comparing import first_difference
from ccutool.diagnosis.follow.graph import WaitGraph
from ccutool.diagnosis.identify.process import Party
from ccutool.diagnosis.state.case import Case
from ccutool.diagnosis.state.recorded import GroupKey, group_key, recorded_line, records_in
from ccutool.diagnosis.statement import say
from ccutool.formats.frozen.recorders import BATCH, CallRecord, RecordedCall

_Calls = dict[Party, tuple[CallRecord, RecordedCall]]  # one call, as each member recorded it


def _mismatch(case: Case, calls: _Calls) -> Candidate | None:
    compared = {party: {"name": c.name, "size": c.inputs} for party, (_, c) in calls.items()}
    is_batched = any(call.name == BATCH for _, call in calls.values())
    if is_batched or (found := first_difference(compared)) is None:
        return None
    record, call = calls[found.odd[0]]
    name = "recorded-call" if found.field == "name" else "recorded-size"
    values = {"number": call.number, "name": call.group, "call": call.name, **found.words(case)}
    statement = say(name if found.others else f"{name}s-differ", **values)
    support = [recorded_line(record, call)]
    return Candidate(statement, found.odd, support, time=-math.inf, whole_job=True)


def _went_well(case: Case, calls: _Calls) -> bool:
    return all(
        call.finished and not (record.retires_at_timeouts and case.has_errors)
        for record, call in calls.values()
    )


def recorded_mismatches(case: Case, graph: WaitGraph) -> Iterator[Candidate]:
    """Yield a candidate for each group's first mismatch. Later calls no longer pair up."""
    by_group: dict[GroupKey, dict[int, _Calls]] = defaultdict(dict)
    for process, record in records_in({} if case.is_moving else case.sightings).items():
        for call in record.calls:
            by_group[group_key(record, call)].setdefault(call.number, {})[process] = record, call
    for numbered in by_group.values():
        for _, calls in sorted(numbered.items()):
            if not _went_well(case, calls) and (mismatch := _mismatch(case, calls)):
                yield mismatch
                break
