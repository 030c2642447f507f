// Launching an AI CPU kernel. Nothing here has a fake.
#pragma once
#include <acl/acl.h>

#include "endpoints.h"
#include "hccl_types.h"

constexpr uint32_t P2P_MAX_ARG_SIZE = 8192, HCCL_OP_DESC_OP_NAME_MAX_LEN = 256,
                   HCCL_KERNEL_SO_NAME_MAX_LEN = 256, HCCL_KERNEL_FUNC_NAME_MAX_LEN = 256;

struct HcclP2pKernelParam {
    ThreadHandle sendRecvThread;
    uint8_t opParams[P2P_MAX_ARG_SIZE];
};
struct HcclOpP2pDesc {
    void* buffer;
    uint8_t reserved[8];
    HcclCMDType cmdType;
    HcclDataType dataType;
    uint64_t count;
    uint32_t remoteRank;
    void* unfoldStream;
};
struct HcclOpDesc {
    CommAbiHeader header;
    uint32_t opDescType;
    char opName[HCCL_OP_DESC_OP_NAME_MAX_LEN];
    union {
        uint8_t raws[76];
        HcclOpP2pDesc p2p;
    };
};
struct HcclKernelFuncInfo {
    char kernelSoName[HCCL_KERNEL_SO_NAME_MAX_LEN], kernelFuncName[HCCL_KERNEL_FUNC_NAME_MAX_LEN];
    void* args;
    uint32_t argSize;
};
struct HcclKernelLaunchCfg {
    CommAbiHeader header;
    uint64_t timeOut;
    uint8_t reserved[104];
};

extern "C" {
HcclResult HcclOpDescInit(HcclOpDesc* op);
HcclResult HcclKernelLaunchCfgInit(HcclKernelLaunchCfg* config);
HcclResult HcclAicpuKernelLaunch(HcclComm comm, const HcclOpDesc* op,
                                 const HcclKernelFuncInfo* kernel, ThreadHandle thread,
                                 aclrtStream stream, const HcclKernelLaunchCfg* config);
}
