"""What one kernel takes while it is recorded: registers from a pool, channels and tags."""

from collections.abc import Iterable, Sequence

from ccutool.core.codes import Code
from ccutool.core.wording import quote
from ccutool.formats.ccu.isa import Space
from ccutool.source.build.sites import Site
from ccutool.source.ccu.pools import RESOURCE_OF, Resource, Round, TagUse
from ccutool.source.ccu.registers import ChannelEnd, DeviceRegisters, Register
from ccutool.source.host.calls import text_of
from ccutool.source.host.channels import CCU_ENGINE, ChannelHandle
from ccutool.source.host.complaints import Misuse
from ccutool.source.host.handles import Handles


def die_of_channels(handles: Handles, used: Iterable[int]) -> int:
    """Return the die of the first channel that a kernel uses, or 0."""
    channels = (held for held in map(handles.find, used) if isinstance(held, ChannelHandle))
    return next((channel.link.local.die for channel in channels), 0)


class KernelResources:
    """One kernel's share of its device, its die and its round."""

    def __init__(
        self,
        devices: Sequence[DeviceRegisters],
        device: int,
        die: int,
        round_: Round,
        handles: Handles,
    ) -> None:
        self._devices, self._handles = devices, handles
        self.registers, self.die, self.round = devices[device], die, round_
        self.channels: list[ChannelHandle] = []
        self._ends: dict[int, ChannelEnd] = {}  # by handle
        self._awaited_tags: set[bytes] = set()

    def charge(self, resource: Resource, count: int) -> None:
        self.round.charge(self.die, resource, count)

    def new(self, space: Space, count: int, name: str, item: str = "") -> Register:
        self.charge(RESOURCE_OF[space], count)
        return self.registers.reserve(space, count, name, item)

    def _tag(self, tag: bytes) -> TagUse:
        if tag not in self.round.tags:
            flag = self.registers.reserve(Space.CKE, 1, f"the tag {quote(text_of(tag))}")
            self.round.tags[tag] = TagUse(flag)
        return self.round.tags[tag]

    def recorded_tag(self, tag: bytes, site: Site) -> Register:
        use = self._tag(tag)
        use.recorded_at = use.recorded_at or site
        return use.flag

    def awaited_tag(self, tag: bytes) -> Register:
        """Return a tag's flag. The kernel that waits for it pays for it."""
        use = self._tag(tag)
        if tag not in self._awaited_tags:
            self._awaited_tags.add(tag)
            use.waiters += 1
            self.charge(Resource.EVENT, 1)
        return use.flag

    def _usable_channel(self, handle: int) -> ChannelHandle:
        channel = self._handles.find(handle)
        if not isinstance(channel, ChannelHandle) or channel.device != self.registers.device:
            raise Misuse(Code.BAD_CHANNEL, f"{handle:#x} is not a channel that this rank acquired")
        if channel.ended_by:
            fault = f"was destroyed by {channel.ended_by}"
        elif channel.engine != CCU_ENGINE:
            fault = "was acquired for another engine than the CCU"
        elif channel.link.local.die != self.die:
            fault = f"is on die {channel.link.local.die}, and this kernel is on die {self.die}"
        else:
            return channel
        text = f"its channel to rank {channel.link.remote.device} {fault}"
        raise Misuse(Code.BAD_CHANNEL, text, channel.site)

    def channel(self, handle: int) -> ChannelEnd:
        if handle not in self._ends:
            channel = self._usable_channel(handle)
            own, peer = (end.device for end in channel.link)
            self._ends[handle] = ChannelEnd(
                self.registers.channel_number(peer, channel.nth),
                self._devices[peer].channel_number(own, channel.nth),
            )
            self.channels.append(channel)
        return self._ends[handle]
