// The fakes of the rank graph, and of acquiring channels over its links.
#include <hccl/hccl_rank_graph.h>
#include <hccl/hccl_res.h>

#include <mutex>
#include <set>

#include "fakes.h"

using namespace ccutool;

namespace {

// Returns storage that lasts for the whole run: callers keep the pointers that queries give them.
template <class Item>
Item* lasting(const std::vector<Item>& items) {
    static std::mutex keeping;
    static auto* kept = new std::set<std::vector<uint64_t>>;  // equal answers share their storage
    if (items.empty()) return nullptr;
    std::vector<uint64_t> words((items.size() * sizeof(Item) + sizeof(uint64_t) - 1) /
                                sizeof(uint64_t));
    std::memcpy(words.data(), items.data(), items.size() * sizeof(Item));
    const std::lock_guard<std::mutex> lock(keeping);
    return reinterpret_cast<Item*>(
        const_cast<uint64_t*>(kept->insert(std::move(words)).first->data()));
}

template <class Request>
HcclResult answer_list(const Request& request, uint32_t** items, uint32_t* count) {
    if (!items || !count) return HCCL_E_PTR;
    const auto reply = ask(request);
    *items = lasting(std::vector<uint32_t>(reply.rows.begin(), reply.rows.end()));
    *count = reply.rows.size();
    return static_cast<HcclResult>(reply.status);
}

template <class Request>
HcclResult answer_count(const Request& request, uint32_t* count) {
    if (!count) return HCCL_E_PTR;
    const auto reply = ask(request);
    *count = reply.rows.size();
    return static_cast<HcclResult>(reply.status);
}

void describe(const wire::EndpointRow& row, EndpointDesc& endpoint) {
    std::memset(&endpoint, 0, sizeof endpoint);  // programs compare endpoints byte for byte
    endpoint.protocol = COMM_PROTOCOL_UBC_CTP;
    endpoint.commAddr.type = COMM_ADDR_TYPE_EID;
    std::memcpy(endpoint.commAddr.eid, &row.eid, sizeof row.eid);
    endpoint.loc.locType = ENDPOINT_LOC_TYPE_DEVICE;
    endpoint.loc.device.devPhyId = endpoint.loc.device.superDevId = row.device;
    endpoint.loc.device.serverIdx = row.server;
}

uint64_t eid_of(const EndpointDesc& endpoint) {
    uint64_t eid = 0;
    if (endpoint.commAddr.type == COMM_ADDR_TYPE_EID)
        std::memcpy(&eid, endpoint.commAddr.eid, sizeof eid);
    return eid;
}

}  // namespace

extern "C" {

FAKE HcclResult HcclGetHeterogMode(HcclComm comm, HcclHeterogMode* mode) {
    return answer<HcclResult>(wire::HcclGetHeterogMode{comm}, mode);
}

FAKE HcclResult HcclRankGraphGetLayers(HcclComm comm, uint32_t** layers, uint32_t* count) {
    return answer_list(wire::HcclRankGraphGetLayers{comm}, layers, count);
}

FAKE HcclResult HcclRankGraphGetRanksByLayer(HcclComm comm, uint32_t layer, uint32_t** ranks,
                                             uint32_t* count) {
    return answer_list(wire::HcclRankGraphGetRanksByLayer{comm, layer}, ranks, count);
}

FAKE HcclResult HcclRankGraphGetRankSizeByLayer(HcclComm comm, uint32_t layer, uint32_t* count) {
    return answer_count(wire::HcclRankGraphGetRanksByLayer{comm, layer}, count);
}

FAKE HcclResult HcclRankGraphGetTopoTypeByLayer(HcclComm comm, uint32_t layer, CommTopo* type) {
    return answer<HcclResult>(wire::HcclRankGraphGetTopoTypeByLayer{comm, layer}, type);
}

FAKE HcclResult HcclRankGraphGetInstSizeListByLayer(HcclComm comm, uint32_t layer, uint32_t** sizes,
                                                    uint32_t* count) {
    return answer_list(wire::HcclRankGraphGetInstSizeListByLayer{comm, layer}, sizes, count);
}

FAKE HcclResult HcclRankGraphGetTopoInstsByLayer(HcclComm comm, uint32_t layer,
                                                 uint32_t** instances, uint32_t* count) {
    return answer_list(wire::HcclRankGraphGetTopoInstsByLayer{comm, layer}, instances, count);
}

FAKE HcclResult HcclRankGraphGetTopoType(HcclComm comm, uint32_t layer, uint32_t instance,
                                         CommTopo* type) {
    return answer<HcclResult>(wire::HcclRankGraphGetTopoType{comm, layer, instance}, type);
}

FAKE HcclResult HcclRankGraphGetRanksByTopoInst(HcclComm comm, uint32_t layer, uint32_t instance,
                                                uint32_t** ranks, uint32_t* count) {
    return answer_list(wire::HcclRankGraphGetRanksByTopoInst{comm, layer, instance}, ranks, count);
}

FAKE HcclResult HcclRankGraphGetLinks(HcclComm comm, uint32_t layer, uint32_t from, uint32_t to,
                                      CommLink** links, uint32_t* count) {
    if (!links || !count) return HCCL_E_PTR;
    const auto ends = ask(wire::HcclRankGraphGetLinks{comm, layer, from, to});
    std::vector<CommLink> found(ends.rows.size() / 2);
    for (size_t i = 0; i < found.size(); i++) {
        found[i].header = {COMM_LINK_VERSION, COMM_LINK_MAGIC_WORD, sizeof(CommLink), 0};
        describe(ends.rows[2 * i], found[i].srcEndpointDesc);
        describe(ends.rows[2 * i + 1], found[i].dstEndpointDesc);
        found[i].linkAttr.linkProtocol = COMM_PROTOCOL_UBC_CTP;
        found[i].linkAttr.hop = 1;
    }
    *links = lasting(found);
    *count = found.size();
    return static_cast<HcclResult>(ends.status);
}

FAKE HcclResult HcclRankGraphGetEndpointNum(HcclComm comm, uint32_t layer, uint32_t instance,
                                            uint32_t* count) {
    return answer_count(wire::HcclRankGraphGetEndpointDesc{comm, layer, instance}, count);
}

FAKE HcclResult HcclRankGraphGetEndpointDesc(HcclComm comm, uint32_t layer, uint32_t instance,
                                             uint32_t* count, EndpointDesc* endpoints) {
    if (!count || !endpoints) return HCCL_E_PTR;
    const auto reply = ask(wire::HcclRankGraphGetEndpointDesc{comm, layer, instance});
    if (reply.rows.size() > *count) return HCCL_E_PARA;
    for (const wire::EndpointRow& row : reply.rows) describe(row, *endpoints++);
    *count = reply.rows.size();
    return static_cast<HcclResult>(reply.status);
}

FAKE HcclResult HcclRankGraphGetEndpointInfo(HcclComm comm, uint32_t rank,
                                             const EndpointDesc* endpoint, EndpointAttr attribute,
                                             uint32_t size, void* value) {
    if (!endpoint || !value) return HCCL_E_PTR;
    if (size != sizeof(uint32_t)) return HCCL_E_PARA;
    return answer<HcclResult>(
        wire::HcclRankGraphGetEndpointInfo{comm, rank, eid_of(*endpoint), attribute},
        static_cast<uint32_t*>(value));
}

FAKE HcclResult HcclChannelAcquire(HcclComm comm, CommEngine engine, const HcclChannelDesc* wanted,
                                   uint32_t count, ChannelHandle* channels) {
    if (count && !wanted) return refuse_null<HcclResult>();
    wire::HcclChannelAcquire request{comm, engine, {}, {}, {}, {}};
    for (uint32_t i = 0; i < count; i++) {
        request.initialised.push_back(wanted[i].header.magicWord == HCCL_CHANNEL_MAGIC_WORD);
        request.peers.push_back(wanted[i].remoteRank);
        request.local_eids.push_back(eid_of(wanted[i].localEndpoint));
        request.remote_eids.push_back(eid_of(wanted[i].remoteEndpoint));
    }
    return count ? answer<HcclResult>(request, channels) : status_of<HcclResult>(request);
}

}  // extern "C"
