"""Names a device's registers, flags and on-chip buffers by the C++ that made them."""

from bisect import bisect_right
from collections import defaultdict
from operator import itemgetter
from typing import NamedTuple

from ccutool.core.wording import numbered
from ccutool.formats.ccu.isa import Space
from ccutool.sim.ccu.naming import Naming

# Threads' notifies are flags too, with ids past any that an instruction can name.
FIRST_NOTIFY = 1 << 16


class IdOrigin(NamedTuple):
    """What made a run of consecutive ids."""

    first: int
    size: int
    name: str  # of the whole run
    item: str = ""  # what one of several is called, with {} for its index


class SourceNaming(Naming):
    """The origins of one device's ids. An id with none keeps its plain name."""

    def __init__(self) -> None:
        self._origins: dict[Space, list[IdOrigin]] = defaultdict(list)
        self._unsorted: set[Space] = set()

    def add(self, space: Space, origin: IdOrigin) -> None:
        self._origins[space].append(origin)
        self._unsorted.add(space)

    def _origin(self, space: Space, number: int) -> IdOrigin | None:
        origins = self._origins[space]
        if space in self._unsorted:
            self._unsorted.remove(space)
            origins.sort()
        index = bisect_right(origins, number, key=itemgetter(0)) - 1
        return origins[index] if index >= 0 and number < sum(origins[index][:2]) else None

    def one(self, space: Space, number: int) -> str:
        if (origin := self._origin(space, number)) is None:
            return super().one(space, number)
        item = origin.item.format(number - origin.first)
        return f"{item} {origin.name}" if item else origin.name

    def several(self, space: Space, first: int, last: int) -> str:
        origin = self._origin(space, first)
        if first == last:
            return self.one(space, first)
        if origin and origin is self._origin(space, last):
            return f"items {first - origin.first}-{last - origin.first} of {origin.name}"
        return f"{self.one(space, first)} to {self.one(space, last)}"

    def bits(self, cke: int, mask: int) -> str:
        flag = self.one(Space.CKE, cke)
        if cke >= FIRST_NOTIFY:
            return flag
        bits = [bit for bit in range(16) if mask >> bit & 1]
        return f"{numbered('bit', bits) if bits else 'no bit'} of {flag}"

    def on_rank(self, name: str, rank: int) -> str:
        return f"{name} on rank {rank}"

    def on_peer(self, name: str) -> str:
        return f"{name} there"
