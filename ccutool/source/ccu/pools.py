"""What an instance may use on each die, and the rounds in which its kernels draw on that."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum

from ccutool.core.codes import Code
from ccutool.formats.ccu import isa
from ccutool.formats.ccu.isa import Space
from ccutool.rules.kernels import (
    DIE_LOOP_ENGINES,
    LOOP_ENGINES,
    POOLS,
    SCHED_LOOP_ENGINES,
    SCHED_POOLS,
)
from ccutool.source.build.sites import Site
from ccutool.source.ccu.registers import Register
from ccutool.source.host.complaints import Misuse
from ccutool.source.host.handles import HandleObject

DIES = (0, 1)
_DEFAULT_MISSIONS = 2


class Resource(IntEnum):
    """The values of HcommCcuResType."""

    LOOP = 0
    CCU_BUF = 1
    VARIABLE = 2
    ADDRESS = 3
    EVENT = 4
    CCU_THREAD = 5
    INSTRUCTION = 6

    @property
    def plural(self) -> str:
        return _PLURALS[self]


_PLURALS = ("loops", "CcuBuffers", "Variables", "Addresses", "Events", "missions", "instructions")
RESOURCE_OF = {
    Space.MS: Resource.CCU_BUF,
    Space.X: Resource.VARIABLE,
    Space.G: Resource.ADDRESS,
    Space.CKE: Resource.EVENT,
}

Sizes = Mapping[Resource, int]


def _sizes(registers: Mapping[Space, int], loops: int, missions: int) -> Sizes:
    others = {
        Resource.LOOP: loops,
        Resource.CCU_THREAD: missions,
        Resource.INSTRUCTION: isa.INSTRUCTIONS,
    }
    return {resource: registers[space] for space, resource in RESOURCE_OF.items()} | others


WHOLE_DIE = _sizes(isa.COUNTS, DIE_LOOP_ENGINES, isa.MISSIONS)
DEFAULT_SIZES = {
    "ccu_ms": _sizes(POOLS, LOOP_ENGINES, _DEFAULT_MISSIONS),
    "ccu_sched": _sizes(SCHED_POOLS, SCHED_LOOP_ENGINES, _DEFAULT_MISSIONS),
}


@dataclass
class TagUse:
    """An event that kernels share by its tag."""

    flag: Register
    recorded_at: Site | None = None
    waiters: int = 0  # how many kernels


@dataclass(eq=False)
class Round:
    """The kernels that are registered together. They share full pools, and their tags."""

    sizes: tuple[Sizes, Sizes]  # by die
    start: Site
    tags: dict[bytes, TagUse] = field(default_factory=dict)
    is_open: bool = True
    _taken: Counter[tuple[int, Resource]] = field(default_factory=Counter)

    def charge(self, die: int, resource: Resource, count: int) -> None:
        self._taken[die, resource] += count
        taken, size = self._taken[die, resource], self.sizes[die][resource]
        if count and taken > size:
            text = (
                f"this makes {taken} {resource.plural} on die {die}, and the instance's pool "
                f"has {size}"
            )
            raise Misuse(Code.TOO_MANY_RESOURCES, text)


@dataclass(eq=False)
class InstanceHandle(HandleObject):
    """A CCU instance: a communicator's default one, or one that the program has created."""

    noun = "an instance"

    sizes: tuple[Sizes, Sizes]  # by die
    is_default: bool
    is_owned: bool  # by a communicator
    round: Round | None = None  # the latest
    instructions: Counter[int] = field(default_factory=Counter)  # by die; they are never released
