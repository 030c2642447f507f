// The calls that give a description its defaults. The vendor's headers define their own inline,
// so this file is left out when those replace ours.
#include <hccl/hccl_comm.h>
#include <hccl/hccl_rank_graph.h>

#include <algorithm>

#include "fakes.h"

namespace {

EndpointDesc blank_endpoint() {
    EndpointDesc endpoint{};
    endpoint.protocol = COMM_PROTOCOL_RESERVED;
    endpoint.commAddr.type = COMM_ADDR_TYPE_RESERVED;
    endpoint.loc.locType = ENDPOINT_LOC_TYPE_RESERVED;
    return endpoint;
}

template <class T>
HcclResult fill(T* first, uint32_t count, const T& blank) {
    if (count && !first) return ccutool::refuse_null<HcclResult>();
    std::fill_n(first, count, blank);
    return HCCL_SUCCESS;
}

}  // namespace

extern "C" {

FAKE HcommResult EndpointDescInit(EndpointDesc* endpoints, uint32_t count) {
    return fill(endpoints, count, blank_endpoint());
}

FAKE HcclResult CommLinkInit(CommLink* links, uint32_t count) {
    CommLink blank{{COMM_LINK_VERSION, COMM_LINK_MAGIC_WORD, sizeof blank, 0},
                   blank_endpoint(),
                   blank_endpoint(),
                   {}};
    blank.linkAttr.linkProtocol = COMM_PROTOCOL_RESERVED;
    blank.linkAttr.hop = 1;
    return fill(links, count, blank);
}

FAKE HcclResult HcclChannelDescInit(HcclChannelDesc* wanted, uint32_t count) {
    HcclChannelDesc blank{};
    blank.header = {HCCL_CHANNEL_VERSION, HCCL_CHANNEL_MAGIC_WORD, sizeof blank, 0};
    blank.remoteRank = UINT32_MAX;
    blank.channelProtocol = COMM_PROTOCOL_RESERVED;
    blank.localEndpoint = blank.remoteEndpoint = blank_endpoint();
    return fill(wanted, count, blank);
}

FAKE void HcclCommConfigInit(HcclCommConfig* config) {
    HcclCommConfig blank{};
    blank.hcclBufferSize = blank.hcclDeterministic = blank.hcclRdmaTrafficClass =
        blank.hcclRdmaServiceLevel = blank.hcclQos = blank.hcclChannelSqDepth =
            HCCL_COMM_BUFFSIZE_CONFIG_NOT_SET;
    blank.hcclExecTimeOut = HCCL_COMM_EXECTIMEOUT_CONFIG_NOT_SET;
    blank.hcclSymWinMaxMemSizePerRank = HCCL_DEFAULT_SYMMETRIC_MEMORY_STRIDE;
    fill(config, 1, blank);
}

}  // extern "C"
