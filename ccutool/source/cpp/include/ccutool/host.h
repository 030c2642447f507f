// The host's types and calls: ACL, HCCL and the CCU's registration. The layouts are ccutool's own.
#pragma once
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "securec.h"

#define CCUTOOL_HOST_TYPES

using aclError = int;
using aclrtStream = void*;
constexpr aclError ACL_SUCCESS = 0, ACL_ERROR_NONE = 0, ACL_ERROR_INVALID_PARAM = 100000,
                   ACL_ERROR_RT_PARAM_INVALID = 107000, ACL_ERROR_RT_MEMORY_ALLOCATION = 207001;
enum aclrtMemMallocPolicy { ACL_MEM_MALLOC_HUGE_FIRST, ACL_MEM_MALLOC_HUGE_ONLY, ACL_MEM_MALLOC_NORMAL_ONLY };
enum aclrtMemcpyKind {
    ACL_MEMCPY_HOST_TO_HOST, ACL_MEMCPY_HOST_TO_DEVICE, ACL_MEMCPY_DEVICE_TO_HOST, ACL_MEMCPY_DEVICE_TO_DEVICE
};

using HcclComm = void*;
using ChannelHandle = uint64_t;
using ThreadHandle = uint64_t;
using EndpointAttrDieId = uint32_t;
enum HcclResult {
    HCCL_SUCCESS, HCCL_E_PARA, HCCL_E_PTR, HCCL_E_MEMORY, HCCL_E_INTERNAL, HCCL_E_NOT_SUPPORT,
    HCCL_E_NOT_FOUND, HCCL_E_UNAVAIL, HCCL_E_SYSCALL, HCCL_E_TIMEOUT, HCCL_E_RUNTIME = 15, HCCL_E_DRV,
    HCCL_E_AGAIN = 20, HCCL_E_RESERVED = 1042
};
enum HcclDataType {
    HCCL_DATA_TYPE_INT8, HCCL_DATA_TYPE_INT16, HCCL_DATA_TYPE_INT32, HCCL_DATA_TYPE_FP16,
    HCCL_DATA_TYPE_FP32, HCCL_DATA_TYPE_INT64, HCCL_DATA_TYPE_UINT64, HCCL_DATA_TYPE_UINT8,
    HCCL_DATA_TYPE_UINT16, HCCL_DATA_TYPE_UINT32, HCCL_DATA_TYPE_FP64, HCCL_DATA_TYPE_BFP16,
    HCCL_DATA_TYPE_INT128, HCCL_DATA_TYPE_HIF8 = 14, HCCL_DATA_TYPE_FP8E4M3, HCCL_DATA_TYPE_FP8E5M2,
    HCCL_DATA_TYPE_FP8E8M0, HCCL_DATA_TYPE_RESERVED = 255
};
enum HcclReduceOp { HCCL_REDUCE_SUM, HCCL_REDUCE_PROD, HCCL_REDUCE_MAX, HCCL_REDUCE_MIN, HCCL_REDUCE_RESERVED = 255 };
enum HcclCMDType {
    HCCL_CMD_INVALID, HCCL_CMD_BROADCAST, HCCL_CMD_ALLREDUCE, HCCL_CMD_REDUCE, HCCL_CMD_SEND,
    HCCL_CMD_RECEIVE, HCCL_CMD_ALLGATHER, HCCL_CMD_REDUCE_SCATTER, HCCL_CMD_ALLTOALLV,
    HCCL_CMD_ALLTOALLVC, HCCL_CMD_ALLTOALL
};
enum CommEngine {
    COMM_ENGINE_RESERVED = -1, COMM_ENGINE_CPU, COMM_ENGINE_CPU_TS, COMM_ENGINE_AICPU,
    COMM_ENGINE_AICPU_TS, COMM_ENGINE_AIV, COMM_ENGINE_CCU
};
enum CommProtocol {
    COMM_PROTOCOL_RESERVED = -1, COMM_PROTOCOL_UB_CTP = 4, COMM_PROTOCOL_UBC_CTP = 4, COMM_PROTOCOL_UBC_TP
};
enum EndpointAttr { ENDPOINT_ATTR_BW_COEFF, ENDPOINT_ATTR_DIE_ID, ENDPOINT_ATTR_LOCATION };
struct HcclRootInfo { char internal[64]; };
struct CommAddr { uint64_t opaque; };
struct EndpointLoc { uint64_t opaque; };
struct EndpointDesc {
    CommProtocol protocol;
    CommAddr commAddr;
    EndpointLoc loc;
};
struct CommLink {
    EndpointDesc srcEndpointDesc, dstEndpointDesc;
    struct { CommProtocol linkProtocol; } linkAttr;
};
struct HcclChannelDesc {
    uint32_t remoteRank;
    CommProtocol channelProtocol;
    EndpointDesc localEndpoint, remoteEndpoint;
    uint32_t notifyNum;
};

enum CcuResult {
    CCU_SUCCESS, CCU_E_PARA, CCU_E_PTR, CCU_E_INTERNAL = 4, CCU_E_NOT_SUPPORT, CCU_E_NOT_FOUND,
    CCU_E_UNAVAIL, CCU_E_RUNTIME = 15, CCU_E_DRV_START = 4096, CCU_E_DRV_INIT_FAILED, CCU_E_DRV_BUSY,
    CCU_E_DRV_END = 4224, CCU_E_RESERVED = 9216
};
enum HcommCcuResType {
    HCOMM_CCU_RES_TYPE_LOOP, HCOMM_CCU_RES_TYPE_CCU_BUF, HCOMM_CCU_RES_TYPE_VARIABLE,
    HCOMM_CCU_RES_TYPE_ADDRESS, HCOMM_CCU_RES_TYPE_EVENT, HCOMM_CCU_RES_TYPE_CCU_THREAD,
    HCOMM_CCU_RES_TYPE_INSTRUCTION
};
using ccu_result = CcuResult;
using CcuKernelArg = void*;
using ccu_kernel_arg = void*;
using CcuInsHandle = uint64_t;
using CcuKernelHandle = uint64_t;
using HcommCcuResDescHandle = uint64_t;

struct CcuLoopConfig { uint64_t addrOffset, iterNum; };
struct CcuLoopGroupConfig { uint32_t cloneNum, cloneLoopOffset, addrOffset, ccuBufferOffset, eventOffset; };
struct CcuCfgHeader { uint32_t version, magicWord, size, reserved; };
struct CcuLoopCfg {
    CcuCfgHeader header;
    uint64_t addrOffset, iterNum;
};
struct CcuLoopGroupCfg {
    CcuCfgHeader header;
    uint32_t cloneNum, cloneLoopOffset, addrOffset, ccuBufferOffset, eventOffset, varOffset;
};

struct asccomm_ccu_schd {
    uint32_t num_blocks, reserved;
    uint64_t phy_die_mask, binary_cache_tag;
};
struct HcommCcuSchd {
    uint32_t numBlocks, reserved;
    uint64_t phyDieMask, binaryCacheTag;
};
// Revisions differ on whether a launch's instance is a number or a pointer.
struct CcuInsField {
    uint64_t value;
    CcuInsField() = default;
    template <class T> CcuInsField(T given) : value((uint64_t)given) {}
    operator uint64_t() const { return value; }
};
struct asccomm_launch_kernel_cfg {
    asccomm_ccu_schd ccu_schd;
    CcuInsField ccu_ins;
    aclrtStream stream;
    void* attrs;
};
struct HcommLaunchKernelCfg {
    HcommCcuSchd ccuSchd;
    CcuInsField ccuIns;
    aclrtStream stream;
    void* attrs;
};

extern "C" {
aclError aclInit(const char* config);
aclError aclFinalize();
aclError aclrtGetDeviceCount(uint32_t* count);
aclError aclrtSetDevice(int32_t device);
aclError aclrtResetDevice(int32_t device);
aclError aclrtCreateStream(aclrtStream* stream);
aclError aclrtDestroyStream(aclrtStream stream);
aclError aclrtSynchronizeStream(aclrtStream stream);
aclError aclrtMalloc(void** memory, size_t size, aclrtMemMallocPolicy policy);
aclError aclrtFree(void* memory);
aclError aclrtMallocHost(void** memory, size_t size);
aclError aclrtFreeHost(void* memory);
aclError aclrtMemcpy(void* to, size_t room, const void* from, size_t size, aclrtMemcpyKind kind);
aclError aclrtMemset(void* to, size_t room, int32_t value, size_t size);
const char* aclrtGetSocName();

HcclResult HcclGetRootInfo(HcclRootInfo* info);
HcclResult HcclCommInitRootInfo(uint32_t ranks, const HcclRootInfo* info, uint32_t rank, HcclComm* comm);
HcclResult HcclCommDestroy(HcclComm comm);
HcclResult HcclGetRankId(HcclComm comm, uint32_t* rank);
HcclResult HcclGetRankSize(HcclComm comm, uint32_t* ranks);
HcclResult HcclGetCommName(HcclComm comm, char* name);
HcclResult HcclGetHcclBuffer(HcclComm comm, void** buffer, uint64_t* size);
HcclResult HcclEngineCtxCreate(HcclComm comm, const char* tag, CommEngine engine, uint64_t size, void** context);
HcclResult HcclEngineCtxGet(HcclComm comm, const char* tag, CommEngine engine, void** context, uint64_t* size);
HcclResult HcclThreadAcquireWithStream(HcclComm comm, CommEngine engine, aclrtStream stream, uint32_t notifies,
                                       ThreadHandle* thread);
HcclResult HcclRankGraphGetLinks(HcclComm comm, uint32_t layer, uint32_t from, uint32_t to, CommLink** links,
                                 uint32_t* count);
HcclResult HcclRankGraphGetEndpointInfo(HcclComm comm, uint32_t rank, const EndpointDesc* endpoint,
                                        EndpointAttr attribute, uint32_t size, void* value);
HcclResult HcclChannelDescInit(HcclChannelDesc* wanted, uint32_t count);
HcclResult HcclChannelAcquire(HcclComm comm, CommEngine engine, const HcclChannelDesc* wanted, uint32_t count,
                              ChannelHandle* channels);
HcclResult HcclCommQueryCcuIns(HcclComm comm, CcuInsHandle* instances, uint32_t* count);
HcclResult HcclCommAssignCcuIns(HcclComm comm, CcuInsHandle instance);
int32_t HcommLocalCopyOnThread(ThreadHandle thread, void* to, const void* from, uint64_t size);

CcuResult HcommCcuInsResDescCreate(uint32_t die, HcommCcuResDescHandle* description);
CcuResult HcommCcuInsResDescDestroy(HcommCcuResDescHandle description);
CcuResult HcommCcuInsResDescSetNum(HcommCcuResDescHandle description, HcommCcuResType type, uint32_t count);
CcuResult HcommCcuQueryRemainResDesc(HcommCcuResDescHandle description);
CcuResult HcommCcuInsCreate(const HcommCcuResDescHandle* descriptions, uint32_t count, CcuInsHandle* instance);
CcuResult HcommCcuInsDestroy(CcuInsHandle instance);
CcuResult HcommCcuGetMemToken(uint64_t address, uint64_t size, uint64_t* token);
CcuResult asccomm_ccu_get_mem_token(uint64_t address, uint64_t size, uint64_t* token);
CcuResult HcommCcuKernelRegisterStart(CcuInsHandle instance);
CcuResult HcommCcuKernelRegister(CcuInsHandle instance, uint32_t die, const char* name, const void* kernel,
                                 const void** args, uint32_t count, CcuKernelHandle* handle);
CcuResult HcommCcuKernelRegisterEnd(CcuInsHandle instance);
CcuResult HcommCcuGetTaskArgsNum(CcuKernelHandle kernel, uint32_t* count);
CcuResult HcommCcuKernelLaunch(ThreadHandle thread, CcuKernelHandle kernel, const void* words, uint32_t count);
uint64_t asccomm_ccu_get_launch_hash_tag(const char* tag);
uint64_t HcommCcuGetLaunchHashTag(const char* tag);
}

// The launch calls come with and without a name. They record `kernel(args)`, and read words there.
namespace ccutool { CcuResult host_launch(const void* kernel, const void* config, void* args); }
inline CcuResult asccomm_ccu_host_kernel_launch(const void* kernel, const asccomm_launch_kernel_cfg* config, void* args) {
    return ccutool::host_launch(kernel, config, args);
}
inline CcuResult asccomm_ccu_host_kernel_launch(const void* kernel, const char*,
                                                const asccomm_launch_kernel_cfg* config, void* args) {
    return ccutool::host_launch(kernel, config, args);
}
inline CcuResult HcommCcuHostKernelLaunch(const void* kernel, const HcommLaunchKernelCfg* config, void* args) {
    return ccutool::host_launch(kernel, config, args);
}
inline CcuResult HcommCcuHostKernelLaunch(const void* kernel, const char*, const HcommLaunchKernelCfg* config,
                                          void* args) {
    return ccutool::host_launch(kernel, config, args);
}
