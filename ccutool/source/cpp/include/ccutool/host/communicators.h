// Making, configuring and querying communicators.
#pragma once
#include <acl/acl.h>

#include "hccl_types.h"

constexpr uint32_t HCCL_ROOT_INFO_BYTES = 4108;
constexpr uint32_t COMM_NAME_MAX_LENGTH = 128, BUFFER_NAME_MAX_LENGTH = 128, UDI_MAX_LENGTH = 128;
constexpr uint32_t HCCL_COMM_ALGO_MAX_LENGTH = 1600, HCCL_COMM_RETRY_ENABLE_MAX_LENGTH = 50,
                   HCCL_COMM_RETRY_PARAMS_MAX_LENGTH = 128, HCCL_COMM_CONFIG_INFO_BYTES = 24;
constexpr uint32_t HCCL_COMM_DEFAULT_BUFFSIZE = 200, HCCL_COMM_DEFAULT_DETERMINISTIC = 0,
                   HCCL_COMM_DEFAULT_OP_EXPANSION_MODE = 0;
constexpr uint32_t HCCL_COMM_BUFFSIZE_CONFIG_NOT_SET = UINT32_MAX,
                   HCCL_COMM_DETERMINISTIC_CONFIG_NOT_SET = UINT32_MAX,
                   HCCL_COMM_TRAFFIC_CLASS_CONFIG_NOT_SET = UINT32_MAX,
                   HCCL_COMM_SERVICE_LEVEL_CONFIG_NOT_SET = UINT32_MAX,
                   HCCL_COMM_QOS_CONFIG_NOT_SET = UINT32_MAX,
                   HCCL_COMM_SQ_DEPTH_CONFIG_NOT_SET = UINT32_MAX;
constexpr int32_t HCCL_COMM_EXECTIMEOUT_CONFIG_NOT_SET = -1;
constexpr uint64_t HCCL_DEFAULT_SYMMETRIC_MEMORY_STRIDE = 16;

struct HcclRootInfo {
    char internal[HCCL_ROOT_INFO_BYTES];
};

// Only the name has an effect here.
struct HcclCommConfig {
    char reserved[HCCL_COMM_CONFIG_INFO_BYTES];
    uint32_t hcclBufferSize, hcclDeterministic;
    char hcclCommName[COMM_NAME_MAX_LENGTH], hcclUdi[UDI_MAX_LENGTH];
    uint32_t hcclOpExpansionMode, hcclRdmaTrafficClass, hcclRdmaServiceLevel, hcclWorldRankID;
    uint64_t hcclJobID;
    uint8_t aclGraphZeroCopyEnable;
    int32_t hcclExecTimeOut;
    char hcclAlgo[HCCL_COMM_ALGO_MAX_LENGTH], hcclRetryEnable[HCCL_COMM_RETRY_ENABLE_MAX_LENGTH],
        hcclRetryParams[HCCL_COMM_RETRY_PARAMS_MAX_LENGTH], hcclBufferName[BUFFER_NAME_MAX_LENGTH];
    uint32_t hcclQos;
    uint64_t hcclSymWinMaxMemSizePerRank;
    uint32_t hcclChannelSqDepth;
};

enum HcclConfig { HCCL_DETERMINISTIC, HCCL_CONFIG_RESERVED };
union HcclConfigValue {
    int32_t value;
};
enum HcclCommConfigCapability {
    HCCL_COMM_CONFIG_BUFFER_SIZE,
    HCCL_COMM_CONFIG_DETERMINISTIC,
    HCCL_COMM_CONFIG_COMM_NAME,
    HCCL_COMM_CONFIG_OP_EXPANSION_MODE,
    HCCL_COMM_CONFIG_SUPPORT_INIT_BY_ENV,
    HCCL_COMM_CONFIG_WORLD_RANKID,
    HCCL_COMM_CONFIG_JOBID,
    HCCL_COMM_CONFIG_ACLGRAPH_ZEROCOPY_ENABLE,
    HCCL_COMM_CONFIG_EXEC_TIMEOUT,
    HCCL_COMM_CONFIG_ALGO,
    HCCL_COMM_CONFIG_RETRY,
    HCCL_COMM_CONFIG_BUFFER_NAME,
    HCCL_COMM_CONFIG_RESERVED
};
enum HcclConfigType {
    HCCL_CONFIG_TYPE_INVALID = -1,
    HCCL_CONFIG_TYPE_OP_EXPANSION_MODE,
    HCCL_CONFIG_TYPE_HCCL_ALGO
};
enum HcclOpExpansionMode {
    HCCL_OP_EXPANSION_MODE_INVALID = -1,
    HCCL_OP_EXPANSION_MODE_AI_CPU,
    HCCL_OP_EXPANSION_MODE_AIV,
    HCCL_OP_EXPANSION_MODE_HOST,
    HCCL_OP_EXPANSION_MODE_HOST_TS,
    HCCL_OP_EXPANSION_MODE_CCU_MS,
    HCCL_OP_EXPANSION_MODE_CCU_SCHED,
    HCCL_OP_EXPANSION_AIV_ONLY
};
using HcclConfigTypeOpExpansionMode = HcclOpExpansionMode;
enum HcclCommStatus {
    HCCL_COMM_STATUS_READY,
    HCCL_COMM_STATUS_SUSPENDING,
    HCCL_COMM_STATUS_INVALID = 254,
    HCCL_COMM_STATUS_RESERVED
};
enum HcclCommStatePhase {
    HCCL_COMM_STATE_PHASE_INVALID = -1,
    HCCL_COMM_STATE_PHASE_DESTROY_PRE,
    HCCL_COMM_STATE_PHASE_DESTROY_POST,
    HCCL_COMM_STATE_PHASE_RESUME_PRE,
    HCCL_COMM_STATE_PHASE_RESUME_POST
};
using HcclCommStateCallback = HcclResult (*)(HcclComm comm, HcclCommStatePhase phase, void* args);

extern "C" {
void HcclCommConfigInit(HcclCommConfig* config);
HcclResult HcclGetRootInfo(HcclRootInfo* root);
HcclResult HcclCommInitRootInfo(uint32_t ranks, const HcclRootInfo* root, uint32_t rank,
                                HcclComm* comm);
HcclResult HcclCommInitRootInfoConfig(uint32_t ranks, const HcclRootInfo* root, uint32_t rank,
                                      const HcclCommConfig* config, HcclComm* comm);
HcclResult HcclCommInitAll(uint32_t count, int32_t* devices, HcclComm* comms);
HcclResult HcclCreateSubCommConfig(HcclComm* parent, uint32_t count, uint32_t* ranks, uint64_t id,
                                   uint32_t rank, HcclCommConfig* config, HcclComm* comm);
HcclResult HcclCommDestroy(HcclComm comm);
HcclResult HcclGetRankId(HcclComm comm, uint32_t* rank);
HcclResult HcclGetRankSize(HcclComm comm, uint32_t* ranks);
HcclResult HcclGetCommName(HcclComm comm, char* name);
HcclResult HcclCommSymWinGet(HcclComm comm, void* memory, size_t size, HcclCommSymWindow* window,
                             size_t* offset);

// These have no fakes.
HcclResult HcclCommInitClusterInfo(const char* table, uint32_t rank, HcclComm* comm);
HcclResult HcclCommInitClusterInfoConfig(const char* table, uint32_t rank, HcclCommConfig* config,
                                         HcclComm* comm);
HcclResult HcclCommGetHandleWithName(const char* name, HcclComm* comm);
HcclResult HcclSetConfig(HcclConfig which, HcclConfigValue value);
HcclResult HcclGetConfig(HcclConfig which, HcclConfigValue* value);
HcclResult HcclConfigGetInfo(HcclComm comm, HcclConfigType type, uint32_t size, void* value);
uint32_t HcclGetCommConfigCapability();
HcclResult HcclBarrier(HcclComm comm, aclrtStream stream);
HcclResult HcclGetCommAsyncError(HcclComm comm, HcclResult* error);
const char* HcclGetErrorString(HcclResult result);
HcclResult HcclCommSuspend(HcclComm comm);
HcclResult HcclCommResume(HcclComm comm);
HcclResult HcclCommGetStatus(const char* name, HcclCommStatus* status);
HcclResult HcclCommRegCommStateCallback(const char* name, HcclCommStateCallback callback,
                                        void* args);
HcclResult HcclCommSetMemoryRange(HcclComm comm, void* base, size_t size, size_t alignment,
                                  uint64_t flags);
HcclResult HcclCommUnsetMemoryRange(HcclComm comm, void* base);
HcclResult HcclCommActivateCommMemory(HcclComm comm, void* memory, size_t size, size_t offset,
                                      aclrtDrvMemHandle physical, uint64_t flags);
HcclResult HcclCommDeactivateCommMemory(HcclComm comm, void* memory);
HcclResult HcclCommWorkingDevNicSet(HcclComm comm, uint32_t* ranks, bool* uses_backup,
                                    uint32_t count);
HcclResult HcclGroupStart();
HcclResult HcclGroupEnd();
HcclResult HcclGroupStatusGet(bool* is_open);
HcclResult HcclCommSymWinRegister(HcclComm comm, void* memory, uint64_t size,
                                  HcclCommSymWindow* window, uint32_t flag);
HcclResult HcclCommSymWinDeregister(HcclCommSymWindow window);
HcclResult HcclSymWinGetPeerPointer(HcclCommSymWindow window, size_t offset, uint32_t peer,
                                    void** memory);
}
