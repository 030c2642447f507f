"""Puts together everything that answers one run's messages."""

from collections.abc import Mapping
from functools import cache, reduce
from operator import or_

import msgspec

from ccutool.source.ccu.host_launches import HostLaunches
from ccutool.source.ccu.instances import Instances
from ccutool.source.ccu.kernel_calls import KernelCalls
from ccutool.source.ccu.pools import DEFAULT_SIZES
from ccutool.source.checks.expecting import ProgramExpectation
from ccutool.source.cores.device import CoreDevice, CoreOptions
from ccutool.source.cores.hccl.messages import HcclVerb
from ccutool.source.cores.messages import ENUMS
from ccutool.source.driver import DriverCalls
from ccutool.source.host.calls import Handler, handlers_of
from ccutool.source.host.channels import Channels
from ccutool.source.host.comm_threads import CommThreads
from ccutool.source.host.communicators import Communicators
from ccutool.source.host.contexts import EngineContexts
from ccutool.source.host.copies import HostCopies
from ccutool.source.host.lifecycle import Lifecycle
from ccutool.source.host.rank_graph import RankGraph
from ccutool.source.host.streams import Streams
from ccutool.source.host.topology import DeviceNetwork
from ccutool.source.host.wire import MESSAGES_HEADER, WireMessage, messages_header
from ccutool.source.host.world import HostWorld
from ccutool.source.request import RunRequest


def message_kinds(base: type[WireMessage] = WireMessage) -> list[type[WireMessage]]:
    """Return the classes of all messages: those below `base` that have no subclass."""
    below = sorted(base.__subclasses__(), key=lambda kind: kind.__name__)
    return [kind for each in below for kind in message_kinds(each)] or [base]


@cache
def message_decoder() -> "msgspec.msgpack.Decoder[WireMessage]":
    return msgspec.msgpack.Decoder(reduce(or_, message_kinds()))


@cache
def generated_headers() -> Mapping[str, str]:
    return {MESSAGES_HEADER: messages_header(message_kinds(), (*ENUMS, HcclVerb))}


class Services:
    """The fakes' other side, for one run. `handlers` has the method for each kind of message."""

    def __init__(self, world: HostWorld, request: RunRequest, params: Mapping[str, int]) -> None:
        default_sizes = DEFAULT_SIZES[request.chosen_mode]
        self.lifecycle = Lifecycle(world)
        streams = Streams(world)
        comms = self.communicators = Communicators(world)
        graph = RankGraph(comms, DeviceNetwork(request.wiring, world.devices))
        self.channels = Channels(world, comms, graph)
        copies = HostCopies(world, streams)
        threads = CommThreads(world, comms, streams, copies)
        kernels = self.kernels = KernelCalls(world, streams, threads, default_sizes)
        options = CoreOptions(request.arch, request.auto_sync, request.timeout)
        cores = self.cores = CoreDevice(world, streams, options)
        self.expectation = ProgramExpectation(world, request.expect)
        self.driver = DriverCalls(
            world, streams, comms, self.channels, kernels, cores.launches, self.expectation, params
        )
        owners = [
            *(world, world.memory, self.lifecycle, streams, comms, graph, self.channels, threads),
            copies,
            EngineContexts(comms),
            Instances(world, comms, default_sizes),
            kernels,
            HostLaunches(world, streams, kernels, request.cache_key),
            *(cores, cores.launches, cores.outside, cores.traces),
            *(cores.records, cores.records.sources, cores.records.hccl, cores.memory),
            self.driver,
        ]
        self.handlers: dict[type[WireMessage], Handler] = dict(
            pair for owner in owners for pair in handlers_of(owner)
        )

    @property
    def has_meeting(self) -> bool:
        """Whether a host waits for another: to join a communicator, or to make a buffer."""
        return bool(self.communicators.forming or self.driver.awaiting)
