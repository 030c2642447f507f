// A communicator's view of the topology: layers, their instances, links and endpoints.
#pragma once
#include "endpoints.h"
#include "hccl_types.h"

enum EndpointAttr {
    ENDPOINT_ATTR_INVALID = -1,
    ENDPOINT_ATTR_BW_COEFF,
    ENDPOINT_ATTR_DIE_ID,
    ENDPOINT_ATTR_LOCATION
};
using EndpointAttrBwCoeff = uint32_t;
using EndpointAttrDieId = uint32_t;
using EndpointAttrLocation = uint32_t;

enum CommTopo {
    COMM_TOPO_RESERVED = -1,
    COMM_TOPO_CLOS,
    COMM_TOPO_1DMESH,
    COMM_TOPO_910_93,
    COMM_TOPO_310P,
    COMM_TOPO_A2AXSERVER,
    COMM_TOPO_CUSTOM
};
enum HcclHeterogMode {
    HCCL_HETEROG_MODE_INVALID = -1,
    HCCL_HETEROG_MODE_HOMOGENEOUS,
    HCCL_HETEROG_MODE_MIX_A2_A3
};

constexpr uint32_t COMM_LINK_MAGIC_WORD = 0x0f0e0f0f, COMM_LINK_VERSION = 1;
struct CommLink {
    CommAbiHeader header;
    EndpointDesc srcEndpointDesc, dstEndpointDesc;
    union {
        uint8_t raws[128];
        struct {
            CommProtocol linkProtocol;
            uint8_t hop;
        };
    } linkAttr;
};

extern "C" {
HcclResult CommLinkInit(CommLink* links, uint32_t count);
HcclResult HcclGetHeterogMode(HcclComm comm, HcclHeterogMode* mode);
HcclResult HcclRankGraphGetLayers(HcclComm comm, uint32_t** layers, uint32_t* count);
HcclResult HcclRankGraphGetRanksByLayer(HcclComm comm, uint32_t layer, uint32_t** ranks,
                                        uint32_t* count);
HcclResult HcclRankGraphGetRankSizeByLayer(HcclComm comm, uint32_t layer, uint32_t* count);
HcclResult HcclRankGraphGetTopoTypeByLayer(HcclComm comm, uint32_t layer, CommTopo* type);
HcclResult HcclRankGraphGetInstSizeListByLayer(HcclComm comm, uint32_t layer, uint32_t** sizes,
                                               uint32_t* count);
HcclResult HcclRankGraphGetLinks(HcclComm comm, uint32_t layer, uint32_t from, uint32_t to,
                                 CommLink** links, uint32_t* count);
HcclResult HcclRankGraphGetTopoInstsByLayer(HcclComm comm, uint32_t layer, uint32_t** instances,
                                            uint32_t* count);
HcclResult HcclRankGraphGetTopoType(HcclComm comm, uint32_t layer, uint32_t instance,
                                    CommTopo* type);
HcclResult HcclRankGraphGetRanksByTopoInst(HcclComm comm, uint32_t layer, uint32_t instance,
                                           uint32_t** ranks, uint32_t* count);
HcclResult HcclRankGraphGetEndpointNum(HcclComm comm, uint32_t layer, uint32_t instance,
                                       uint32_t* count);
HcclResult HcclRankGraphGetEndpointDesc(HcclComm comm, uint32_t layer, uint32_t instance,
                                        uint32_t* count, EndpointDesc* endpoints);
HcclResult HcclRankGraphGetEndpointInfo(HcclComm comm, uint32_t rank, const EndpointDesc* endpoint,
                                        EndpointAttr attribute, uint32_t size, void* value);
}
