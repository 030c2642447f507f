// Prints what the rank graph tells the rank `--param rank=N`, as JSON.
#include <ccutool/driver.h>
#include <hccl/hccl_rank_graph.h>

static void PrintList(const char* name, const uint32_t* items, uint32_t count) {
    std::printf("\"%s\": [", name);
    for (uint32_t i = 0; i < count; i++) std::printf("%s%u", i ? ", " : "", items[i]);
    std::printf("], ");
}

static void PrintLinks(const ccutool::Rank& r, uint32_t layer, uint32_t peer) {
    CommLink* links = nullptr;
    uint32_t count = 0, dies[2] = {}, ports[2] = {};
    HcclRankGraphGetLinks(r.comm, layer, r.id, peer, &links, &count);
    for (uint32_t i = 0; i < count; i++) {
        const EndpointDesc& theirs = links[i].dstEndpointDesc;
        HcclRankGraphGetEndpointInfo(r.comm, peer, &theirs, ENDPOINT_ATTR_DIE_ID, 4, &dies[i]);
        ports[i] = theirs.commAddr.eid[5];
        EndpointDesc own[2];
        uint32_t found = 2, instance = ports[i] == 127 && layer == 0, equal = 0;
        HcclRankGraphGetEndpointDesc(r.comm, layer, instance, &found, own);
        while (found--) equal += !std::memcmp(&own[found], &links[i].srcEndpointDesc, sizeof *own);
        if (equal != 1 || theirs.loc.device.devPhyId != peer) std::abort();
        if (theirs.loc.device.serverIdx != peer / r.param("server", r.size)) std::abort();
    }
    PrintList(("dies " + std::to_string(peer)).c_str(), dies, count);
}

void ccutool_rank(ccutool::Rank& r) {
    if (r.id != r.param("rank", 0)) return;
    uint32_t *layers = nullptr, *items = nullptr, *instances = nullptr;
    uint32_t layer_count = 0, count = 0, instance_count = 0;
    CommTopo type = COMM_TOPO_RESERVED;
    HcclRankGraphGetLayers(r.comm, &layers, &layer_count);
    for (uint32_t layer = 0; layer < layer_count; layer++) {
        std::printf("{");
        HcclRankGraphGetRanksByLayer(r.comm, layers[layer], &items, &count);
        PrintList("ranks", items, count);
        HcclRankGraphGetInstSizeListByLayer(r.comm, layer, &items, &count);
        PrintList("sizes", items, count);
        HcclRankGraphGetTopoInstsByLayer(r.comm, layer, &instances, &instance_count);
        for (uint32_t i = 0; i < instance_count; i++) {
            HcclRankGraphGetTopoType(r.comm, layer, instances[i], &type);
            HcclRankGraphGetRanksByTopoInst(r.comm, layer, instances[i], &items, &count);
            PrintList(type == COMM_TOPO_1DMESH ? "mesh" : "clos", items, count);
        }
        for (uint32_t peer = 0; peer < r.size; peer++) PrintLinks(r, layer, peer);
        HcclRankGraphGetTopoTypeByLayer(r.comm, layer, &type);
        std::printf("\"type\": %d}\n", type);
    }
}
