"""The status window of MoE dispatch and combine: a record for each core, and the peers' flags."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from construct import Int32ul, Int64ul, Struct

from ccutool.core.findings import Record
from ccutool.core.values import U32, first_known, integer
from ccutool.formats.dumps.exception import STATUS_WINDOW_BYTES
from ccutool.formats.layout import Layout

UNSEEN = (
    "No real MoE dump has been seen: the layout and the rules come from reading the vendor's source"
)
DISPATCH, COMBINE = "dispatch", "combine"

CORE_KEYS = ("position", "calls", "ep_rank", "ep_size", "experts", "global_bs")
_KIB = 1024
_RECORD_BYTES, _SLOT_BYTES, _WORD_BYTES = 512, 32, 4
_SET, _NOT_HEARD = 0x3F800000, 0xFFFFFFFF
_COMBINE_FLAGS = 64 * _KIB
_SHIFT_STEPS = (0, 1024, 8192)  # times the rank, in 950's V2 kernels
_MOST_RANKS = 4096
_A2_FINISHED = 2
_SLOTS_OF_A_V2_CORE = 32
_RECORD = Layout(
    Struct(
        *(
            name / Int32ul
            for name in ("toggle", "position", "ep_rank", "experts", "ep_size", "global_bs")
        ),
        "calls" / Int64ul,
        *(name / Int32ul for name in ("own_rank", "own_size", "batch", "hierarchical", "a2_cores")),
    )
)


class WindowLayout(NamedTuple):
    """Where one release keeps the core records and the second half of a status window."""

    name: str
    dispatch: int
    combine: int
    second_half: int
    most_cores: int


_CURRENT = WindowLayout("current", 768 * _KIB, 818 * _KIB, 384 * _KIB, 100)
_OLD = WindowLayout("old", 950 * _KIB, 975 * _KIB, 500 * _KIB, 50)


class CoreRecord(NamedTuple):
    """What one core writes in the window about its latest dispatch or combine."""

    toggle: int
    position: int
    ep_rank: int
    experts: int
    ep_size: int
    global_bs: int
    calls: int
    own_rank: int  # the communicator's own two, written only if they differ from those passed
    own_size: int
    batch: int
    hierarchical: int
    a2_cores: int

    @property
    def is_plausible(self) -> bool:
        return bool(
            self.toggle <= 1
            and self.position
            and self.experts
            and self.calls & U32
            and self.ep_rank < self.ep_size <= _MOST_RANKS
        )

    @property
    def rank(self) -> int:
        return self.own_rank if self.own_size else self.ep_rank


class SharedExperts(NamedTuple):
    """The numbers of shared experts and of their ranks, which a window does not record."""

    experts: int = 0
    ranks: int = 0


NONE_SHARED = SharedExperts()


def shared_experts(experts: int, ranks: int) -> SharedExperts:
    return SharedExperts(
        integer(experts, "the shared experts", 0, 64),
        integer(ranks, "the shared experts' ranks", 0, 4095),
    )


class ExpertIds(NamedTuple):
    """The operator's `expert_ids` input, flattened."""

    values: Sequence[int]
    tokens: int | None  # None if the dump has no shape


def _core_of(item: int, items: int, cores: int) -> int:
    """Return the core that handles an item.

    Each core takes consecutive items, and the first cores take one more than the rest.
    """
    each, larger = divmod(items, cores)
    return (
        item // (each + 1)
        if item < larger * (each + 1)
        else larger + (item - larger * (each + 1)) // each
    )


@dataclass
class MoeWindow:
    """One rank's parsed status window: its core records and the flags that peers have set."""

    layout: WindowLayout | None  # None if it has no records
    shift: int
    records: dict[str, list[CoreRecord]]
    set_slots: frozenset[int]  # counted from the shifted start
    not_heard: frozenset[int]  # the words that begin an entry of an A2's table
    ids: ExpertIds | None = None
    shared: SharedExperts = NONE_SHARED

    @property
    def first(self) -> CoreRecord:
        return self.records[DISPATCH][0]

    @property
    def size(self) -> int:
        return self.first.own_size or self.first.ep_size

    @property
    def is_a2(self) -> bool:
        return bool(self.first.a2_cores)

    def calls(self, operator: str) -> int:
        return self.records[operator][0].calls if self.records[operator] else 0

    @property
    def operator(self) -> str:
        return DISPATCH if self.calls(DISPATCH) > self.calls(COMBINE) else COMBINE

    @property
    def tokens(self) -> int:
        return (
            first_known(self.ids and self.ids.tokens, self.first.global_bs // self.first.ep_size)
            or 0
        )

    @property
    def local_experts(self) -> int:
        return max(1, self.first.experts // max(1, self.first.ep_size - self.shared.ranks))

    @property
    def is_finished(self) -> bool:
        positions = [record.position for record in self.records[COMBINE]]
        if self.calls(DISPATCH) != self.calls(COMBINE):
            return False
        if self.is_a2:
            return all(position == _A2_FINISHED for position in positions)
        return sum(positions) - len(positions) >= self.tokens

    @property
    def bad_ids(self) -> list[int]:
        if not self.ids:
            return []
        return sorted({each for each in self.ids.values if not 0 <= each < self.first.experts})

    def _first_slot(self) -> int:
        assert self.layout is not None
        # The word is flipped on entry, so the call uses the half that it does not name.
        half = 0 if self.records[self.operator][0].toggle else self.layout.second_half
        return (half + (_COMBINE_FLAGS if self.operator == COMBINE else 0)) // _SLOT_BYTES

    def _marked_peers(self) -> Iterator[tuple[int, int | None]]:
        in_dispatch = self.operator == DISPATCH
        start, words = (
            (0, (self.local_experts // 8 + 1) * 8 + 2)
            if in_dispatch
            else (_COMBINE_FLAGS // _WORD_BYTES, 5)
        )
        peers = () if self.first.hierarchical else range(self.first.ep_size)
        return ((peer, None) for peer in peers if start + peer * words in self.not_heard)

    def _waiting_cores(self, slots: int) -> list[int] | None:
        """The core that waits for each dispatch slot; None if the records fit no algorithm.

        With fullmesh_v2 only the last few cores wait, and each goes on once it has its own slots.
        """
        positions, first = (
            [record.position for record in self.records[DISPATCH]],
            self._first_slot(),
        )
        count, gone_on = len(positions), {core for core, at in enumerate(positions) if at != 1}
        if not gone_on:
            return [_core_of(slot, slots, count) for slot in range(slots)]
        usual = slots // _SLOTS_OF_A_V2_CORE
        for waiting in sorted(range(1, min(count // 2, slots) + 1), key=lambda n: abs(n - usual)):
            cores = [count - waiting + _core_of(slot, slots, waiting) for slot in range(slots)]
            holding = {core for slot, core in enumerate(cores) if first + slot in self.set_slots}
            if min(gone_on) >= count - waiting and gone_on.isdisjoint(holding):
                return cores
        return None

    def _unset_dispatch_slots(self) -> Iterator[tuple[int, int | None]]:
        """Yield the sender and the waiting core of each dispatch flag that is provably missing.

        A core clears its slots once it has them all, so only a mix of set and unset slots is proof.
        """
        ranks, first = self.first.ep_size, self._first_slot()
        slots = ranks * (1 if self.first.rank < self.shared.ranks else self.local_experts)
        if slots > STATUS_WINDOW_BYTES // _SLOT_BYTES or not (cores := self._waiting_cores(slots)):
            return
        begun = {core for slot, core in enumerate(cores) if first + slot in self.set_slots}
        for slot, core in enumerate(cores):
            if core in begun and first + slot not in self.set_slots:
                yield slot % ranks, core

    def _unset_combine_slots(self) -> Iterator[tuple[int, int | None]]:
        if not (self.ids and (tokens := self.tokens)):
            return
        top_k, first = len(self.ids.values) // tokens, self._first_slot()
        width = top_k + self.shared.experts
        for token in range(tokens if top_k else 0):
            is_set = [first + token * width + at in self.set_slots for at in range(width)]
            for at, expert in enumerate(self.ids.values[token * top_k : (token + 1) * top_k]):
                if any(is_set) and not is_set[at] and 0 <= expert < self.first.experts:
                    yield (
                        self.shared.ranks + expert // self.local_experts,
                        _core_of(token, tokens, len(self.records[COMBINE])),
                    )

    def awaited(self) -> dict[int, list[int]]:
        """The ranks whose flags are missing, each with the cores that wait for it, where known."""
        if self.layout is None or self.is_finished:
            return {}
        if self.is_a2:
            missing = self._marked_peers()
        else:
            missing = (
                self._unset_dispatch_slots()
                if self.operator == DISPATCH
                else self._unset_combine_slots()
            )
        cores: dict[int, set[int | None]] = defaultdict(set)
        for sender, core in missing:
            cores[sender].add(core)
        return {
            sender: sorted(core for core in cores[sender] if core is not None)
            for sender in sorted(cores)
        }

    def core_groups(self, operator: str) -> list[Record]:
        """Return an operator's cores, grouped by equal values of CORE_KEYS."""
        alike: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for core, record in enumerate(self.records[operator]):
            alike[tuple(getattr(record, key) for key in CORE_KEYS)].append(core)
        return [
            {"cores": cores, **dict(zip(CORE_KEYS, values, strict=True))}
            for values, cores in alike.items()
        ]

    def record(self) -> Record:
        if self.layout is None:
            return {"layout": None}
        return {
            "layout": "A2" if self.is_a2 else self.layout.name,
            "shift": self.shift,
            "rank": self.first.rank,
            "ranks": self.size,
            "operator": self.operator,
            "finished": self.is_finished,
            **{operator: self.core_groups(operator) for operator in self.records},
            "missing": [{"rank": rank, "cores": cores} for rank, cores in self.awaited().items()],
        }


def _records(data: bytes, offsets: range) -> Iterator[CoreRecord]:
    return (
        CoreRecord(**_RECORD.unpack(data, at)) for at in offsets if at + _RECORD.size <= len(data)
    )


def _find_layout(data: bytes) -> tuple[WindowLayout | None, int]:
    """Return the layout and the shift, judged by where the first plausible record lies."""
    offsets = range(_CURRENT.dispatch, len(data), _RECORD_BYTES)
    for offset, record in zip(offsets, _records(data, offsets), strict=False):
        if record.is_plausible:
            shift = offset - _CURRENT.dispatch
            if offset == _OLD.dispatch:
                return _OLD, 0
            return (
                (_CURRENT, shift)
                if shift in (record.rank * step for step in _SHIFT_STEPS)
                else (None, 0)
            )
    return None, 0


def parse_window(data: bytes, shared: SharedExperts) -> MoeWindow:
    layout, shift = _find_layout(data)
    if layout is None:
        return MoeWindow(None, 0, {DISPATCH: [], COMBINE: []}, frozenset(), frozenset())
    data = data[shift:]
    records = {
        operator: list(
            takewhile(
                lambda record: record.is_plausible,
                _records(
                    data, range(start, start + layout.most_cores * _RECORD_BYTES, _RECORD_BYTES)
                ),
            )
        )
        for operator, start in ((DISPATCH, layout.dispatch), (COMBINE, layout.combine))
    }
    words = memoryview(data[: len(data) // _SLOT_BYTES * _SLOT_BYTES]).cast("I")
    is_a2 = records[DISPATCH][0].a2_cores
    tables = words[: 2 * _COMBINE_FLAGS // _WORD_BYTES if is_a2 else 0]
    set_slots = frozenset(
        slot for slot, word in enumerate(words[:: _SLOT_BYTES // _WORD_BYTES]) if word == _SET
    )
    not_heard = frozenset(at for at, word in enumerate(tables) if word == _NOT_HEARD)
    return MoeWindow(layout, shift, records, set_slots, not_heard, None, shared)
