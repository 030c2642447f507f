"""Gives one device's kernels their ids: registers, instructions, and their channels' slots.

On a device, rounds share registers and each die has its own. Here every kernel's are apart, in
one large set for both dies, so ids can pass those that a real die has.
"""

from collections import Counter
from functools import cache
from typing import NamedTuple

from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.formats.ccu import isa
from ccutool.formats.ccu.isa import Space
from ccutool.source.host.complaints import Misuse
from ccutool.source.host.naming import IdOrigin, SourceNaming

SLOTS = 4  # of Xn, and of CKE, at each end of a channel
LOOPBACK = 0
FIELD_IDS = 1 << 16  # that an instruction can name
_REAL_CHANNELS = isa.COUNTS[Space.CHANNEL]
# The first channels' slots take a real die's highest ids, and later channels' take the top quarter.
_FIRST_SLOT = {space: isa.COUNTS[space] - SLOTS * _REAL_CHANNELS for space in (Space.X, Space.CKE)}
_FIRST_EXTRA_SLOT = 3 * FIELD_IDS // 4
_MOST_CHANNELS = _REAL_CHANNELS + (FIELD_IDS - _FIRST_EXTRA_SLOT) // SLOTS
_MOST = {
    Space.X: (_FIRST_EXTRA_SLOT, "Variables"),
    Space.CKE: (_FIRST_EXTRA_SLOT, "Events"),
    Space.G: (FIELD_IDS, "Addresses"),
    Space.MS: (isa.MS_INDEX + 1, "CcuBuffers"),
}


class Register(str):
    """A register, flag or on-chip buffer. It is its name in an instruction, such as `x5`."""

    space: Space
    id: int


@cache
def register(space: Space, number: int) -> Register:
    named = Register(f"{space}{number}")
    named.space, named.id = space, number
    return named


def _first_slot(space: Space, channel: int) -> int:
    if channel < _REAL_CHANNELS:
        return _FIRST_SLOT[space] + SLOTS * channel
    return _FIRST_EXTRA_SLOT + SLOTS * (channel - _REAL_CHANNELS)


class ChannelEnd(NamedTuple):
    """A channel as instructions name it."""

    number: int
    peers_number: int  # what the peer calls it

    def slot(self, space: Space, index: int, of_peer: bool = False) -> Register:
        if index >= SLOTS:
            kind = "variable" if space == Space.X else "notify"
            text = f"{kind} slot {index} is past the last: a channel starts with {SLOTS} of them"
            raise Misuse(Code.BAD_SLOT, text)
        return register(
            space, _first_slot(space, self.peers_number if of_peer else self.number) + index
        )


class DeviceRegisters:
    """The ids of one device. None is used twice, apart from instructions'."""

    def __init__(self, device: int, devices: int, naming: SourceNaming) -> None:
        self.device, self._devices, self._naming = device, devices, naming
        self.routes = {LOOPBACK: (device, 0)}  # each channel's rank and die, for the simulator
        self.next = Counter({Space.X: 1})  # as a reduction's length, x0 means "unknown"
        self._next_instruction = 0

    def reserve(self, space: Space, count: int, name: str, item: str = "") -> Register:
        """Reserve consecutive ids, and return the first. Findings call them by `name`."""
        first = self.next[space]
        if (
            space in _FIRST_SLOT
            and _FIRST_SLOT[space] < first + count
            and first < isa.COUNTS[space]
        ):
            first = isa.COUNTS[space]
        most, plural = _MOST[space]
        if first + count > most:
            raise CcuToolError(
                f"a device's kernels pass ccutool's limit of {most:,} {plural} in all"
            )
        self.next[space] = first + count
        self._naming.add(space, IdOrigin(first, count, name, item))
        return register(space, first)

    def place_instructions(self, count: int) -> int:
        """Return the first id for a kernel's instructions."""
        if self._next_instruction + count > isa.INSTRUCTIONS:
            self._next_instruction = 0
        self._next_instruction += count
        return self._next_instruction - count

    def channel_number(self, peer: int, nth: int) -> int:
        """Channel k leads to the device k places ahead. Further channels to a peer follow those."""
        number = (peer - self.device) % self._devices + nth * (self._devices - 1)
        if number >= _MOST_CHANNELS:
            most = (_MOST_CHANNELS - 1) // (self._devices - 1)
            raise CcuToolError(f"two devices pass ccutool's limit of {most:,} channels in all")
        if number not in self.routes:
            self.routes[number] = (peer, 0)
            name = f"from rank {peer}" + (f" (channel {nth})" if nth else "")
            for space, item in ((Space.X, "variable {}"), (Space.CKE, "notify {}")):
                self._naming.add(space, IdOrigin(_first_slot(space, number), SLOTS, name, item))
        return number
