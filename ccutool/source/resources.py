"""Allocates one rank's register ids, instruction ids and channels to its kernels."""

from collections import Counter, defaultdict
from typing import NamedTuple

from ccutool.core.codes import Code
from ccutool.formats.ccu import isa
from ccutool.formats.ccu.isa import Space
from ccutool.rules.kernels import LOOP_ENGINES, POOLS
from ccutool.source.complaints import Misuse
from ccutool.source.sites import Site

SLOTS = 4  # of Xn, and of CKE, at each end of a channel
LOOPBACK = 0
LOOPS = "loop"
_CHANNELS = isa.COUNTS[Space.CHANNEL]
# The channels' slots take the highest ids.
_FIRST_SLOT = {space: isa.COUNTS[space] - SLOTS * _CHANNELS for space in (Space.X, Space.CKE)}
_CHANNEL_MARK = 0xC4A << 48
_NAMES = {"x": "Variables", "g": "Addresses", "cke": "Events", "ms": "CcuBuffers", LOOPS: "loops"}


class Register(NamedTuple):
    """A register, flag or on-chip buffer: its space and its id."""

    space: Space
    id: int

    def __str__(self) -> str:
        return f"{self.space}{self.id}"


class ChannelEnd(NamedTuple):
    """One rank's end of a channel to a peer."""

    number: int
    peer: int
    peers_number: int  # what the peer calls it
    site: Site  # where it was acquired

    def slot(self, space: Space, index: int, of_peer: bool = False) -> Register:
        if index >= SLOTS:
            kind = "variable" if space == Space.X else "notify"
            text = f"{kind} slot {index} is past the last: a channel starts with {SLOTS} of them"
            raise Misuse(Code.BAD_SLOT, text)
        number = self.peers_number if of_peer else self.number
        return Register(space, _FIRST_SLOT[space] + SLOTS * number + index)


class RankResources:
    """One rank's allocator of register ids, instruction ids and channels."""

    def __init__(self, rank: int, ranks: int) -> None:
        self.rank, self._ranks = rank, ranks
        self.channels: dict[int, ChannelEnd] = {}  # by handle
        self.next_instruction = 0
        self.pools: dict[str, int] = {LOOPS: LOOP_ENGINES} | {str(k): n for k, n in POOLS.items()}
        self._next = Counter({Space.X: 1})  # as a reduction's length, x0 means "unknown"
        self._taken: dict[int, Counter[str]] = defaultdict(Counter)  # by instance
        self._tagged: dict[str, Register] = {}

    def reserve(self, space: Space, count: int = 1) -> Register:
        """Reserve `count` consecutive ids, without charging a pool, and return the first."""
        first = self._next[space]
        if first + count > _FIRST_SLOT.get(space, isa.COUNTS[space]):
            raise Misuse(Code.TOO_MANY_RESOURCES, f"the die has no more {_NAMES[space]}")
        self._next[space] += count
        return Register(space, first)

    def charge(self, instance: int, kind: str, count: int) -> None:
        """Count resources against an instance's pool. They are never given back."""
        taken = self._taken[instance]
        taken[kind] += count
        if taken[kind] > self.pools[kind]:
            text = (
                f"this makes {taken[kind]} {_NAMES[kind]} over the instance's kernels, and its "
                f"pool has {self.pools[kind]}"
            )
            raise Misuse(Code.TOO_MANY_RESOURCES, text)

    def tagged_event(self, tag: str) -> Register:
        if tag not in self._tagged:
            self._tagged[tag] = self.reserve(Space.CKE)
        return self._tagged[tag]

    def acquire_channel(self, peer: int, nth: int, site: Site) -> int:
        """Return the handle of the `nth` channel to `peer`.

        Channel k leads to the rank k places ahead. Further channels to a peer follow those.
        """
        if peer >= self._ranks or peer == self.rank:
            raise Misuse(Code.BAD_CHANNEL, f"rank {self.rank} has no peer {peer}")
        own, theirs = (
            distance % self._ranks + nth * (self._ranks - 1)
            for distance in (peer - self.rank, self.rank - peer)
        )
        if max(own, theirs) >= _CHANNELS:
            most = (_CHANNELS - 1) // (self._ranks - 1)
            text = f"with {self._ranks} ranks, ccutool has room for {most} channels to a peer"
            raise Misuse(Code.TOO_MANY_RESOURCES, text)
        handle = _CHANNEL_MARK | self.rank << 16 | own
        self.channels.setdefault(handle, ChannelEnd(own, peer, theirs, site))
        return handle

    def channel(self, handle: int) -> ChannelEnd:
        if handle not in self.channels:
            raise Misuse(Code.BAD_CHANNEL, f"{handle:#x} is not a channel that this rank acquired")
        return self.channels[handle]
