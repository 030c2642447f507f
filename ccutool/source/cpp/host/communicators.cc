// The fakes that make and query communicators.
#include <hccl/hccl_comm.h>

#include "fakes.h"

using namespace ccutool;

namespace {

HcclResult join(uint32_t ranks, const HcclRootInfo* root, uint32_t rank,
                const HcclCommConfig* config, HcclComm* comm) {
    if (!root) return refuse_null<HcclResult>();
    uint64_t id = 0;
    std::memcpy(&id, root->internal, sizeof id);
    return answer<HcclResult>(
        wire::HcclCommInitRootInfo{id, ranks, rank, config ? config->hcclCommName : nullptr}, comm);
}

}  // namespace

extern "C" {

FAKE HcclResult HcclGetRootInfo(HcclRootInfo* root) {
    if (!root) return refuse_null<HcclResult>();
    const uint64_t id = ask(wire::HcclGetRootInfo{}).first();
    *root = {};
    std::memcpy(root->internal, &id, sizeof id);
    return HCCL_SUCCESS;
}

FAKE HcclResult HcclCommInitRootInfo(uint32_t ranks, const HcclRootInfo* root, uint32_t rank,
                                     HcclComm* comm) {
    return join(ranks, root, rank, nullptr, comm);
}

FAKE HcclResult HcclCommInitRootInfoConfig(uint32_t ranks, const HcclRootInfo* root, uint32_t rank,
                                           const HcclCommConfig* config, HcclComm* comm) {
    return config ? join(ranks, root, rank, config, comm) : refuse_null<HcclResult>();
}

FAKE HcclResult HcclCommInitAll(uint32_t count, int32_t* devices, HcclComm* comms) {
    if (!devices) return refuse_null<HcclResult>();
    return answer<HcclResult>(wire::HcclCommInitAll{wire::Numbers(devices, devices + count)},
                              comms);
}

FAKE HcclResult HcclCreateSubCommConfig(HcclComm* parent, uint32_t count, uint32_t* ranks,
                                        uint64_t id, uint32_t rank, HcclCommConfig* config,
                                        HcclComm* comm) {
    if (!parent || !ranks || !config) return refuse_null<HcclResult>();
    return answer<HcclResult>(
        wire::HcclCreateSubCommConfig{*parent, wire::Numbers(ranks, ranks + count), id, rank,
                                      config->hcclCommName},
        comm);
}

FAKE HcclResult HcclCommDestroy(HcclComm comm) {
    return status_of<HcclResult>(wire::HcclCommDestroy{comm});
}
FAKE HcclResult HcclGetRankId(HcclComm comm, uint32_t* rank) {
    return answer<HcclResult>(wire::HcclGetRankId{comm}, rank);
}
FAKE HcclResult HcclGetRankSize(HcclComm comm, uint32_t* ranks) {
    return answer<HcclResult>(wire::HcclGetRankSize{comm}, ranks);
}
FAKE HcclResult HcclGetCommName(HcclComm comm, char* name) {
    return answer<HcclResult>(wire::HcclGetCommName{comm}, name);
}

FAKE HcclResult HcclCommSymWinGet(HcclComm, void*, size_t, HcclCommSymWindow* window, size_t*) {
    if (window) *window = nullptr;
    return HCCL_E_NOT_FOUND;
}

}  // extern "C"
