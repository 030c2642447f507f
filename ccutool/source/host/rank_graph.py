"""Answers the queries of a communicator's rank graph. One that fails only returns its status."""

from collections import Counter

from ccutool.source.host import messages
from ccutool.source.host.calls import E_NOT_FOUND, Answer, Caller, CallFailed, answers
from ccutool.source.host.communicators import CommHandle, CommMembers, Communicators
from ccutool.source.host.messages import EndpointRow
from ccutool.source.host.topology import (
    ACROSS_SERVERS,
    CLOS,
    CUSTOM,
    IN_SERVER,
    DeviceNetwork,
    Endpoint,
    Fabric,
    Link,
)

_HOMOGENEOUS = 0
_BANDWIDTH, _DIE, _LOCATION = range(3)  # values of EndpointAttr
_ON_THE_DEVICE = 0


class RankGraph:
    """The network as each communicator sees it: its members only, by their ranks."""

    def __init__(self, communicators: Communicators, network: DeviceNetwork) -> None:
        self._get, self._network = communicators.get, network
        self._layers_of: dict[CommMembers, list[int]] = {}

    def layers(self, comm: CommHandle) -> list[int]:
        if comm.members not in self._layers_of:
            servers = set(map(self._network.server_of, comm.members.devices))
            layers = [IN_SERVER, ACROSS_SERVERS] if len(servers) > 1 else [IN_SERVER]
            self._layers_of[comm.members] = layers
        return self._layers_of[comm.members]

    def links(self, comm: CommHandle, device: int) -> list[Link]:
        """Return the links of all layers from a member to another device."""
        layers = self.layers(comm)
        return [
            link for layer in layers for link in self._network.links(layer, comm.device, device)
        ]

    def _fabrics(self, comm: CommHandle, layer: int) -> list[Fabric]:
        if layer not in self.layers(comm):
            raise CallFailed
        return self._network.fabrics(layer)

    def _fabric(self, comm: CommHandle, layer: int, instance: int) -> Fabric:
        if Fabric(layer, instance) not in self._fabrics(comm, layer):
            raise CallFailed
        return Fabric(layer, instance)

    def _device(self, comm: CommHandle, rank: int) -> int:
        if rank >= len(comm.members.devices):
            raise CallFailed
        return comm.members.devices[rank]

    def _ranks_on(self, comm: CommHandle, fabric: Fabric) -> list[int]:
        members = enumerate(comm.members.devices)
        return [
            rank for rank, device in members if self._network.joins(fabric, comm.device, device)
        ]

    def _row(self, endpoint: Endpoint) -> EndpointRow:
        return EndpointRow(endpoint.eid, endpoint.device, self._network.server_of(endpoint.device))

    @answers(messages.HcclGetHeterogMode)
    def _heterog_mode(self, call: messages.HcclGetHeterogMode, caller: Caller) -> Answer:
        self._get(call, caller)
        return _HOMOGENEOUS

    @answers(messages.HcclRankGraphGetLayers)
    def _layers(self, call: messages.HcclRankGraphGetLayers, caller: Caller) -> Answer:
        return self.layers(self._get(call, caller))

    @answers(messages.HcclRankGraphGetRanksByLayer)
    def _layer_ranks(self, call: messages.HcclRankGraphGetRanksByLayer, caller: Caller) -> Answer:
        comm = self._get(call, caller)
        widest = self._fabrics(comm, call.layer)[-1]
        return self._ranks_on(comm, widest)

    @answers(messages.HcclRankGraphGetTopoTypeByLayer)
    def _layer_type(self, call: messages.HcclRankGraphGetTopoTypeByLayer, caller: Caller) -> Answer:
        self._fabrics(self._get(call, caller), call.layer)
        return CUSTOM if call.layer == IN_SERVER else CLOS

    @answers(messages.HcclRankGraphGetInstSizeListByLayer)
    def _sizes(self, call: messages.HcclRankGraphGetInstSizeListByLayer, caller: Caller) -> Answer:
        comm = self._get(call, caller)
        self._fabrics(comm, call.layer)
        if call.layer == ACROSS_SERVERS:
            return [len(comm.members.devices)]
        servers = Counter(map(self._network.server_of, comm.members.devices))
        return [servers[server] for server in sorted(servers)]

    @answers(messages.HcclRankGraphGetTopoInstsByLayer)
    def _instances(self, call: messages.HcclRankGraphGetTopoInstsByLayer, caller: Caller) -> Answer:
        return [fabric.instance for fabric in self._fabrics(self._get(call, caller), call.layer)]

    @answers(messages.HcclRankGraphGetTopoType)
    def _instance_type(self, call: messages.HcclRankGraphGetTopoType, caller: Caller) -> Answer:
        return self._fabric(self._get(call, caller), call.layer, call.instance).kind

    @answers(messages.HcclRankGraphGetRanksByTopoInst)
    def _members(self, call: messages.HcclRankGraphGetRanksByTopoInst, caller: Caller) -> Answer:
        comm = self._get(call, caller)
        return self._ranks_on(comm, self._fabric(comm, call.layer, call.instance))

    @answers(messages.HcclRankGraphGetLinks)
    def _links(self, call: messages.HcclRankGraphGetLinks, caller: Caller) -> Answer:
        comm = self._get(call, caller)
        self._fabrics(comm, call.layer)
        source, target = self._device(comm, call.source), self._device(comm, call.target)
        links = self._network.links(call.layer, source, target)
        return [self._row(endpoint) for link in links for endpoint in link]

    @answers(messages.HcclRankGraphGetEndpointDesc)
    def _endpoints(self, call: messages.HcclRankGraphGetEndpointDesc, caller: Caller) -> Answer:
        comm = self._get(call, caller)
        fabric = self._fabric(comm, call.layer, call.instance)
        return list(map(self._row, self._network.endpoints(fabric, comm.device)))

    @answers(messages.HcclRankGraphGetEndpointInfo)
    def _attribute(self, call: messages.HcclRankGraphGetEndpointInfo, caller: Caller) -> Answer:
        comm = self._get(call, caller)
        device = self._device(comm, call.rank)
        fabrics = (fabric for layer in self.layers(comm) for fabric in self._network.fabrics(layer))
        endpoints = (each for fabric in fabrics for each in self._network.endpoints(fabric, device))
        endpoint = next((each for each in endpoints if each.eid == call.eid), None)
        if endpoint is None:
            raise CallFailed(E_NOT_FOUND)
        values = {_BANDWIDTH: 1, _DIE: endpoint.die, _LOCATION: _ON_THE_DEVICE}
        if call.attribute not in values:
            raise CallFailed
        return values[call.attribute]
