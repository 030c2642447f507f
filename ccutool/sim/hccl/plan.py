"""An `hccl` scenario, read and checked: its groups, faults and each rank's programs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ccutool.core import limits
from ccutool.core.errors import CcuToolError, located
from ccutool.core.spelling import choose
from ccutool.core.tables import mapping, required, sequence, table
from ccutool.core.values import boolean, integer, native
from ccutool.core.wording import quote
from ccutool.formats.queue import area_layout, message
from ccutool.sim.cores import topology
from ccutool.sim.cores.device import Programs
from ccutool.sim.cores.language import CORE_CALLS, read_core_programs
from ccutool.sim.cores.topology import CoreId, Topology
from ccutool.sim.engine.calls import calls_in
from ccutool.sim.engine.program import Language, calls_of, check_size, pointer
from ccutool.sim.hccl import calls
from ccutool.sim.hccl.calls import BatchWrite
from ccutool.sim.hccl.port import Fault
from ccutool.sim.memory.buffers import Buffers, Options, Scope

HCCL_CALLS = CORE_CALLS | calls_in(calls)
KEYS = (
    *topology.KEYS,
    "ranks",
    "version",
    "programs",
    "faults",
    "buffers",
    "groups",
    "queues",
    "debug",
    "working_core",
)
_FAULT_KEYS = {"flip-bit": ("rank", "bit"), "stall-server": ("rank",), "stall-link": ()}


@dataclass
class RankPlan:
    """One rank's programs, and the groups that it belongs to."""

    programs: Programs
    key: str  # the entry of `programs` that it runs
    lone: bool  # a plain list of lines, with no cores named
    groups: dict[int, tuple[int, ...]] = field(default_factory=dict)  # members, by group index


def _parts(value: object, ranks: int) -> list[tuple[int, ...]]:
    """Parse a group: a list of ranks, or several that run side by side under one name."""
    items = [native(item) for item in sequence(value, "a group")]
    nested = items if items and isinstance(items[0], list | tuple) else [items]
    parts = [
        tuple(integer(rank, "a rank", 0, ranks - 1) for rank in sequence(part, "a group"))
        for part in nested
    ]
    members = [rank for part in parts for rank in part]
    if not all(parts) or len(set(members)) < len(members):
        raise CcuToolError("a group needs at least one rank, and none twice")
    return parts


def _groups(value: object, ranks: int) -> dict[str, list[tuple[int, ...]]]:
    if value is None:
        return {"0": [tuple(range(ranks))]}
    declared = (
        {str(index): item for index, item in enumerate(value)}
        if isinstance(value, list)
        else mapping(value, "groups")
    )
    integer(len(declared), "the number of groups", 1, limits.GROUPS)
    groups = {}
    for index, (name, item) in enumerate(declared.items()):
        with located(f"group {quote(name)}"):
            if name != str(index) and pointer(name, "a group's name").name != name:
                raise CcuToolError("a name is letters, digits and underscores")
            groups[name] = _parts(item, ranks)
    return groups


class Plan:
    """The parsed values of an `hccl` scenario."""

    def __init__(self, values: Mapping[str, Any], options: Options) -> None:
        self.size = integer(required(values, "ranks"), "ranks", 1, limits.RANKS)
        self.topology = Topology.from_values(values)
        self.debug = boolean(values.get("debug", False), "debug")
        self.has_groups = values.get("groups") is not None
        self.groups = _groups(values.get("groups"), self.size)
        self.working_cores = self._working_cores(values.get("working_core"))
        self.buffers = Buffers(values.get("buffers", {}), options, self.size)
        version = values.get("version")
        version = None if version is None else integer(version, "version", 0, message.LAST_VERSION)
        language = Language(HCCL_CALLS, Scope(self.buffers, list(self.groups), version))
        self.ranks = self._ranks(required(values, "programs"), language)
        distinct = {id(lines): lines for rank in self.ranks for lines in rank.programs.values()}
        named_queues = [
            call.queue + 1 for lines in distinct.values() for call in calls_of(BatchWrite, lines)
        ]
        self.queues = integer(
            values.get("queues", max(named_queues, default=0)), "queues", 0, area_layout.QUEUES
        )
        self.faults = []
        for number, item in enumerate(sequence(values.get("faults") or [], "faults"), 1):
            with located(f"fault {number}"):
                self.faults.append(self._fault(item))

    def _working_cores(self, value: object) -> dict[int, CoreId]:
        """Return each group's working core, given one core for all or a table by group."""
        if value is None or self.topology.refusal:
            return {}
        cores = {str(core): core for core in self.topology.cores}
        given = (
            table(value, "working_core", self.groups)
            if isinstance(value, Mapping)
            else dict.fromkeys(self.groups, value)
        )
        return {
            list(self.groups).index(group): cores[choose(core, "working core", cores)]
            for group, core in given.items()
        }

    def _ranks(self, value: object, language: Language) -> list[RankPlan]:
        names = ["all", *(f"rank{rank}" for rank in range(self.size))]
        read: dict[str, tuple[Programs, bool]] = {}
        for name, program in table(value, "programs", names).items():
            if isinstance(program, Mapping):
                read[name] = (
                    read_core_programs(program, self.topology, language, f"{name}: "),
                    False,
                )
            else:
                lines = language.read(program, name)
                read[name] = dict.fromkeys(self.topology.cores[:1], lines), True
        plans = []
        for rank, name in enumerate(names[1:]):
            key = name if name in read else "all"
            if key not in read:
                raise CcuToolError(
                    f"programs has neither '{name}' nor 'all'; give [] for a rank that does nothing"
                )
            plan = RankPlan(read[key][0], key, read[key][1])
            for index, parts in enumerate(self.groups.values()):
                plan.groups.update((index, part) for part in parts if rank in part)
            plans.append(plan)
        check_size(sum(len(lines) for plan in plans for lines in plan.programs.values()))
        return plans

    def _fault(self, item: object) -> Fault:
        given = table(
            item, "a fault", ("fault", "slot", "launch", "rank", "bit", "group", "queue", "turn")
        )
        name = choose(required(given, "fault"), "fault", _FAULT_KEYS)
        for key in _FAULT_KEYS[name]:
            required(given, key)
        if name == "stall-link" and self.queues:
            raise CcuToolError("stall-link needs a collective, and batch_write queues have none")
        names = list(self.groups)
        group = given.get("group", 0)
        return Fault(
            name,
            names.index(choose(group, "group", names))
            if isinstance(group, str)
            else integer(group, "group", 0, len(names) - 1),
            integer(given.get("launch", 0), "launch"),
            integer(required(given, "slot"), "slot", 0, area_layout.SLOTS - 1),
            integer(given["rank"], "rank", 0, self.size - 1) if "rank" in given else None,
            integer(given.get("bit", 0), "bit", 0, 8 * message.SIZE - 1),
            integer(given["queue"], "queue", 0, area_layout.QUEUES - 1)
            if "queue" in given
            else None,
            integer(given.get("turn", 1), "turn", 1),
        )
