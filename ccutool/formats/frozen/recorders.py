"""The calls that a rank has made, from its flight recorder or its torch_npu status file."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from ccutool.core import limits
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Place

T = TypeVar("T")
STATUS_NAME = re.compile(r"torch_hccl_status-(\d{1,5})_.*_\d+_(\d{1,5})_(\d{1,10})_\d+\.log", re.A)
BATCH = "a batch of sends and receives"  # a status file calls it UNKNOWN
_STATUS_ITEM = re.compile(r"\{[^{}]*\}")
_STATUS_FIELD = re.compile(r'"(\w{1,40})" ?: ?"?([^",}]*)')
_PAIRWISE = re.compile(r"send|recv|coalesced", re.I)
_MOST_CALLS, _MOST_TENSORS, _MOST_DIMENSIONS, _LONGEST_NAME = 4096, 8, 8, 200


class RecordedCall(NamedTuple):
    """One collective of one rank."""

    group: str
    number: int  # within its group, and equal on every member
    name: str
    inputs: str  # their dtypes and shapes; empty if not recorded
    finished: bool


@dataclass
class CallRecord:
    """One rank's recorded calls, from one file."""

    place: Place
    calls: list[RecordedCall] = field(default_factory=list)  # the oldest first
    members: dict[str, tuple[int, ...]] = field(default_factory=dict)  # job-wide, where stated
    is_last_only: bool = False  # it has only the last operation of each group
    retires_at_timeouts: bool = False  # then a call that timed out looks finished


def _get(values: object, key: object, kind: type[T]) -> T:
    """Return `values[key]` if it has exactly the type `kind`, and otherwise `kind()`."""
    if isinstance(values, list) and isinstance(key, int):
        value = values[key] if key < len(values) else None
    else:
        value = values.get(key) if isinstance(values, dict) else None
    return value if type(value) is kind else kind()


@lru_cache(maxsize=64)
def _ranks_in(text: str) -> tuple[int, ...]:
    words = re.findall(r"\b\d{1,5}\b", text[: 8 * limits.LOG_RANKS], re.A)
    return tuple(rank for rank in map(int, words) if rank < limits.LOG_RANKS)


def _inputs(entry: object) -> str:
    shapes, dtypes = _get(entry, "input_sizes", list), _get(entry, "input_dtypes", list)
    tensors = []
    for at in range(min(len(shapes), _MOST_TENSORS)):
        sizes = [size for size in _get(shapes, at, list)[:_MOST_DIMENSIONS] if type(size) is int]
        tensors.append(f"{_get(dtypes, at, str)[:32]}{[size % (1 << 64) for size in sizes]}")
    return ", ".join(tensors)


def _call(entry: object) -> RecordedCall | None:
    backend, _, name = _get(entry, "profiling_name", str)[:_LONGEST_NAME].rpartition(":")
    name = name or _get(_get(_get(entry, "frames", list), 0, dict), "name", str)[:_LONGEST_NAME]
    if _get(entry, "is_p2p", bool) or _PAIRWISE.search(name):
        return None
    is_retired = backend == "gloo" and _get(entry, "retired", bool)
    finished = is_retired or _get(entry, "state", str) == "completed"
    group = _get(_get(entry, "process_group", list), 0, str)[:_LONGEST_NAME]
    number = _get(entry, "collective_seq_id", int) % (1 << 64)
    return RecordedCall(group, number, name, _inputs(entry), finished)


def from_recorder(data: Any, place: Place) -> CallRecord:
    """Return the calls in the plain data of a flight recorder's pickle."""
    if not _get(data, "version", str):
        raise CcuToolError("this pickle is not a flight recorder's")
    entries = _get(data, "entries", list)[-_MOST_CALLS:]
    record = CallRecord(place, list(filter(None, map(_call, entries))))
    record.retires_at_timeouts = any("gloo:" in _get(e, "profiling_name", str) for e in entries[:1])
    configs = _get(data, "pg_config", dict)
    for group in dict.fromkeys(call.group for call in record.calls):
        if ranks := _ranks_in(_get(_get(configs, group, dict), "ranks", str)):
            record.members[group] = ranks
    return record


def from_status(text: str, world_size: int, place: Place) -> CallRecord:
    """Return the calls in a status file, which release 7.0.0 does not write as valid JSON."""
    if "last_comm_op" not in text or not text.rstrip().endswith("}"):
        raise CcuToolError("the status file is cut off")
    record = CallRecord(place, is_last_only=True)
    for item in [item for item in _STATUS_ITEM.findall(text) if '"seq"' in item][:_MOST_CALLS]:
        values = dict(_STATUS_FIELD.findall(item))
        group, name = values.get("pg_id", ""), values.get("op_type", "").lower()
        if re.fullmatch(r"\d{1,19}", values.get("seq", ""), re.A) and not _PAIRWISE.search(name):
            name, finished = BATCH if name == "unknown" else name, values.get("status") == "end"
            record.calls.append(RecordedCall(group, int(values["seq"]), name, "", finished))
            record.members[group] = _ranks_in(values.get("comm_ids", "")) or _world(world_size)
    return record


@lru_cache(maxsize=4)
def _world(size: int) -> tuple[int, ...]:
    return tuple(range(min(size, limits.LOG_RANKS)))
