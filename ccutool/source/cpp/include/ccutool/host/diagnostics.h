// How an operator reports itself for profiling. The fakes do nothing.
#pragma once
#include <hccl/hccl_res.h>

constexpr uint32_t HCOMM_ALG_TAG_LENGTH = 288;

struct HcclDfxOpInfo {
    CommAbiHeader header{};
    uint64_t beginTime{}, endTime{};
    uint32_t opMode{}, opType{}, reduceOp{}, dataType{}, outputType{};
    uint64_t dataCount{};
    uint32_t root{UINT32_MAX};
    char algTag[HCOMM_ALG_TAG_LENGTH]{};
    CommEngine engine{COMM_ENGINE_RESERVED};
    uint64_t cpuTsThread{};
    uint32_t cpuWaitAicpuNotifyIdx{UINT32_MAX}, cpuWaitAicpuNotifyId{UINT32_MAX};
    uint64_t inputMemAddr{}, inputMemSize{}, outputMemAddr{}, outputMemSize{};
    int8_t reserve[96]{};
};

extern "C" {
HcclResult HcclDfxRegOpInfoByCommId(char* name, void* op);
HcclResult HcclProfilingReportOp(HcclComm comm, uint64_t began);
uint64_t HcommGetProfilingSysCycleTime();

// These have no fakes.
HcclResult HcclReportAicpuKernel(HcclComm comm, uint64_t began, char* kernel);
HcclResult HcclReportAivKernel(HcclComm comm, uint64_t began);
}
