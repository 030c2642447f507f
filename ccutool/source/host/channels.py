"""Channels: each member's end, and how two ends pair."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field

from ccutool.core.codes import Code
from ccutool.core.findings import error
from ccutool.formats.ccu import isa
from ccutool.source.build.sites import Site
from ccutool.source.host import messages
from ccutool.source.host.calls import Answer, Caller, answers, refusal
from ccutool.source.host.communicators import CommHandle, Communicators
from ccutool.source.host.complaints import Misuse
from ccutool.source.host.handles import HandleObject
from ccutool.source.host.rank_graph import RankGraph
from ccutool.source.host.topology import MESH, Endpoint, Link
from ccutool.source.host.world import HostWorld

CCU_ENGINE = 5
_CHANNELS_OF_A_DIE = isa.COUNTS[isa.Space.CHANNEL] - 1  # one is the loopback


@dataclass(eq=False)
class ChannelHandle(HandleObject):
    """One device's end of a channel."""

    noun = "a channel"

    link: Link
    engine: int
    nth: int  # among all the channels between the two devices; both ends agree on it
    site: Site  # where it was acquired


@dataclass
class ChannelPair:
    """A channel, with the ends that have been acquired."""

    nth: int
    ends: dict[int, ChannelHandle] = field(default_factory=dict)  # by device


class Channels:
    """Every channel. Asking for one again gives the same handle."""

    def __init__(self, world: HostWorld, communicators: Communicators, graph: RankGraph) -> None:
        self._world, self._communicators, self._graph = world, communicators, graph
        self._pairs: dict[Hashable, ChannelPair] = {}
        self._between: Counter[frozenset[int]] = Counter()
        self._on_die: dict[tuple[int, int], list[ChannelHandle]] = {}

    def _make_room(self, channel: ChannelHandle) -> None:
        die = channel.link.local.die
        own = self._on_die.setdefault((channel.device, die), [])
        if len(own) >= _CHANNELS_OF_A_DIE:
            own[:] = [each for each in own if not each.ended_by]
        if len(own) >= _CHANNELS_OF_A_DIE:
            text = f"die {die} already has {_CHANNELS_OF_A_DIE} channels, and holds no more"
            raise Misuse(Code.TOO_MANY_RESOURCES, text)
        own.append(channel)

    def _acquire(
        self, comm: CommHandle, engine: int, link: Link, position: int, caller: Caller
    ) -> ChannelHandle:
        key = (comm.members, engine, frozenset(link), position)
        if key not in self._pairs:
            devices = frozenset(end.device for end in link)
            self._pairs[key] = ChannelPair(self._between[devices])
            self._between[devices] += 1
        pair = self._pairs[key]
        if comm.device not in pair.ends:
            channel = ChannelHandle(comm.device, link, engine, pair.nth, caller.site)
            if engine == CCU_ENGINE:
                self._make_room(channel)
            pair.ends[comm.device] = self._world.handles.add(channel, comm)
        return pair.ends[comm.device]

    def _peer_device(self, comm: CommHandle, peer: int) -> int:
        if peer >= len(comm.members.devices) or peer == comm.rank:
            raise Misuse(Code.BAD_CHANNEL, f"rank {comm.rank} has no peer {peer}")
        return comm.members.devices[peer]

    def on_first_die(self, comm: CommHandle, peer: int, nth: int, caller: Caller) -> ChannelHandle:
        """Return a CCU channel between the two dies 0, whatever the topology."""
        ends = (
            Endpoint(device, MESH, 0) for device in (comm.device, self._peer_device(comm, peer))
        )
        return self._acquire(comm, CCU_ENGINE, Link(*ends), nth, caller)

    def _link(self, comm: CommHandle, peer: int, eids: tuple[int, int]) -> Link:
        for link in self._graph.links(comm, self._peer_device(comm, peer)):
            if (link.local.eid, link.remote.eid) == eids:
                return link
        raise refusal(f"its endpoints are not those of a link from rank {comm.rank} to rank {peer}")

    @answers(messages.HcclChannelAcquire)
    def _acquire_all(self, call: messages.HcclChannelAcquire, caller: Caller) -> Answer:
        comm = self._communicators.get(call, caller)
        if not all(call.initialised):
            raise refusal("a description was not set up by HcclChannelDescInit")
        equals: Counter[Link] = Counter()
        handles = []
        for peer, local, remote in zip(call.peers, call.local_eids, call.remote_eids, strict=True):
            link = self._link(comm, peer, (local, remote))
            handles.append(self._acquire(comm, call.engine, link, equals[link], caller).handle)
            equals[link] += 1
        return handles

    def report_one_sided(self) -> None:
        lone = [
            end
            for pair in self._pairs.values()
            if len(pair.ends) == 1
            for end in pair.ends.values()
        ]
        for end in sorted(lone, key=lambda end: end.link):
            text = (
                f"rank {end.device} acquires a channel to rank {end.link.remote.device}, which "
                "acquires none back over that link"
            )
            self._world.complaints.add(error(Code.ONE_SIDED_CHANNEL, text), end.device, end.site)
