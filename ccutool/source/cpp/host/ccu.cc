// The fakes of CCU instances, and of registering and launching kernels.
#include <ccu/ccu_host_launch.h>
#include <ccu/ccu_launch.h>
#include <ccu/ccu_res.h>
#include <ccutool/chevron.h>
#include <hccl/hccl_ccu_res.h>

#include "fakes.h"
#include "recording.h"

using namespace ccutool;

namespace {

template <class Request>
HcclResult answer_instance(const Request& request, CcuInsHandle* instances, uint32_t* count) {
    if (!instances || !count) return HCCL_E_PTR;
    const auto status = answer<HcclResult>(request, instances);
    *count = status == HCCL_SUCCESS;
    return status;
}

CcuResult launch_with(const void* kernel, const LaunchConfig* config, void* args) {
    return static_cast<CcuResult>(
        host_launch(kernel, config, args, UINT64_MAX, body_of(kernel, &args, 1)));
}

// Either spelling of the config has the schedule, the instance and the stream, in that order.
template <class Config>
CcuResult launch(const void* kernel, const Config* config, void* args) {
    if (!config) return launch_with(kernel, nullptr, args);
    const auto& [schedule, instance, stream, attributes] = *config;
    const LaunchConfig own = Schedule(schedule).on(instance, wire::Word(stream));
    return launch_with(kernel, &own, args);
}

uint64_t hash_tag(const char* tag) { return tag ? ask(wire::HashTag{tag}).first() : 0; }

}  // namespace

FAKE CcuResult asccomm_ccu_host_kernel_launch(const void* kernel,
                                              const asccomm_launch_kernel_cfg* config, void* args) {
    return launch(kernel, config, args);
}
FAKE CcuResult asccomm_ccu_host_kernel_launch(const void* kernel, const char*,
                                              const asccomm_launch_kernel_cfg* config, void* args) {
    return launch(kernel, config, args);
}
FAKE CcuResult HcommCcuHostKernelLaunch(const void* kernel, const HcommLaunchKernelCfg* config,
                                        void* args) {
    return launch(kernel, config, args);
}
FAKE CcuResult HcommCcuHostKernelLaunch(const void* kernel, const char*,
                                        const HcommLaunchKernelCfg* config, void* args) {
    return launch(kernel, config, args);
}

extern "C" {

FAKE uint64_t asccomm_ccu_get_launch_hash_tag(const char* tag) { return hash_tag(tag); }
FAKE uint64_t HcommCcuGetLaunchHashTag(const char* tag) { return hash_tag(tag); }

FAKE HcclResult HcclCommQueryCcuIns(HcclComm comm, CcuInsHandle* instances, uint32_t* count) {
    return answer_instance(wire::HcclCommQueryCcuIns{comm}, instances, count);
}

FAKE HcclResult HcclCommQueryAssignedCcuIns(HcclComm comm, CcuInsHandle* instances,
                                            uint32_t* count) {
    return answer_instance(wire::HcclCommQueryAssignedCcuIns{comm}, instances, count);
}

FAKE HcclResult HcclCommAssignCcuIns(HcclComm comm, CcuInsHandle instance) {
    return status_of<HcclResult>(wire::HcclCommAssignCcuIns{comm, instance});
}

FAKE CcuResult HcommCcuInsResDescCreate(uint32_t die, HcommCcuResDescHandle* descriptor) {
    return answer<CcuResult>(wire::HcommCcuInsResDescCreate{die}, descriptor);
}
FAKE CcuResult HcommCcuInsResDescDestroy(HcommCcuResDescHandle descriptor) {
    return status_of<CcuResult>(wire::HcommCcuInsResDescDestroy{descriptor});
}

FAKE CcuResult HcommCcuInsResDescSetNum(HcommCcuResDescHandle descriptor, HcommCcuResType type,
                                        uint32_t count) {
    return status_of<CcuResult>(wire::HcommCcuInsResDescSetNum{descriptor, type, count});
}

FAKE CcuResult HcommCcuInsResDescQueryNum(HcommCcuResDescHandle descriptor, HcommCcuResType type,
                                          uint32_t* count) {
    return answer<CcuResult>(wire::HcommCcuInsResDescQueryNum{descriptor, type}, count);
}

FAKE CcuResult HcommCcuInsResDescQueryDieId(HcommCcuResDescHandle descriptor, uint32_t* die) {
    return answer<CcuResult>(wire::HcommCcuInsResDescQueryDieId{descriptor}, die);
}
FAKE CcuResult HcommCcuQueryRemainResDesc(HcommCcuResDescHandle descriptor) {
    return status_of<CcuResult>(wire::HcommCcuQueryRemainResDesc{descriptor});
}

FAKE CcuResult HcommCcuInsCreate(const HcommCcuResDescHandle* descriptors, uint32_t count,
                                 CcuInsHandle* instance) {
    if (!descriptors) return refuse_null<CcuResult>();
    return answer<CcuResult>(
        wire::HcommCcuInsCreate{wire::Numbers(descriptors, descriptors + count)}, instance);
}

FAKE CcuResult HcommCcuInsCreateDefault(const uint32_t*, uint32_t, CcuInsHandle* instance) {
    return answer<CcuResult>(wire::HcommCcuInsCreateDefault{}, instance);
}
FAKE CcuResult HcommCcuInsQueryResDesc(CcuInsHandle instance, HcommCcuResDescHandle descriptor) {
    return status_of<CcuResult>(wire::HcommCcuInsQueryResDesc{instance, descriptor});
}
FAKE CcuResult HcommCcuInsDestroy(CcuInsHandle instance) {
    return status_of<CcuResult>(wire::HcommCcuInsDestroy{instance});
}

FAKE CcuResult HcommCcuGetMemToken(uint64_t address, uint64_t size, uint64_t* token) {
    return answer<CcuResult>(wire::HcommCcuGetMemToken{address, size}, token);
}
FAKE CcuResult asccomm_ccu_get_mem_token(uint64_t address, uint64_t size, uint64_t* token) {
    return answer<CcuResult>(wire::HcommCcuGetMemToken{address, size}, token);
}

FAKE CcuResult HcommCcuKernelRegisterStart(CcuInsHandle instance) {
    return status_of<CcuResult>(wire::HcommCcuKernelRegisterStart{instance});
}
FAKE CcuResult HcommCcuKernelRegisterEnd(CcuInsHandle instance) {
    return status_of<CcuResult>(wire::HcommCcuKernelRegisterEnd{instance});
}

FAKE CcuResult HcommCcuKernelRegister(CcuInsHandle instance, uint32_t die, const char*,
                                      const void* kernel, const void** args, uint32_t count,
                                      CcuKernelHandle* handle) {
    if (!kernel || !handle || (count && !args)) return refuse_null<CcuResult>();
    const auto reply = record(wire::HcommCcuKernelRegister{instance, die, kernel, count},
                              body_of(kernel, args, count));
    *handle = reply.first();
    return static_cast<CcuResult>(reply.status);
}

FAKE CcuResult HcommCcuGetTaskArgsNum(CcuKernelHandle kernel, uint32_t* count) {
    return answer<CcuResult>(wire::HcommCcuGetTaskArgsNum{kernel}, count);
}

FAKE CcuResult HcommCcuKernelLaunch(ThreadHandle thread, CcuKernelHandle kernel, const void* words,
                                    uint32_t count) {
    if (count && !words) return refuse_null<CcuResult>();
    const auto* first = static_cast<const uint64_t*>(words);
    return status_of<CcuResult>(
        wire::HcommCcuKernelLaunch{thread, kernel, wire::Numbers(first, first + count)});
}

}  // extern "C"
