// What a communicator owns: its scratch buffer, threads, contexts and channels.
#pragma once
#include <acl/acl.h>

#include "endpoints.h"
#include "hccl_types.h"

using HcclMemHandle = void*;
using HcclChannelConfig = void*;
using ThreadResTypeStream = aclrtStream;

constexpr uint32_t HCCL_RES_TAG_MAX_LEN = 255, HCCL_CHANNEL_CONFIG_SHARED_QUEUE_TAG_MAX_LEN = 255;
constexpr uint32_t HCCL_CHANNEL_MAGIC_WORD = 0x0f0f0f0f, HCCL_CHANNEL_VERSION = 1,
                   HCCL_CHANNEL_DESC_RAW_MAX_LEN = 128;

struct HcclChannelDesc {
    struct OverRoce {
        uint32_t queueNum, retryCnt, retryInterval;
        uint8_t tc, sl;
    };
    struct OverUbMemory {
        uint8_t pathMode;
    };
    CommAbiHeader header;
    uint32_t remoteRank;
    CommProtocol channelProtocol;
    EndpointDesc localEndpoint, remoteEndpoint;
    uint32_t notifyNum;
    HcclMemHandle* memHandles;
    uint32_t memHandleNum;
    union {
        uint8_t raws[HCCL_CHANNEL_DESC_RAW_MAX_LEN];
        OverRoce roceAttr;
        OverUbMemory ubMemAttr;
    };
};

enum HcclChannelConfigType {
    HCCL_CHANNEL_CONFIG_TYPE_INVALID = -1,
    HCCL_CHANNEL_CONFIG_TYPE_IS_SHARED_QUEUE,
    HCCL_CHANNEL_CONFIG_TYPE_SHARED_QUEUE_TAG
};
enum HcclDedicatedThreadType {
    HCCL_DED_THREAD_TYPE_INVALID = -1,
    HCCL_DED_THREAD_TYPE_AICPU_LAUNCH,
    HCCL_DED_THREAD_TYPE_AICPU_LAUNCH_GE,
    HCCL_DED_THREAD_TYPE_AICPU_ORDER_LAUNCH_OPBASE,
    HCCL_DED_THREAD_TYPE_AICPU_ORDER_LAUNCH_ACLGRAPH,
    HCCL_DED_THREAD_TYPE_AICPU_ORDER_LAUNCH_GE,
    HCCL_DED_THREAD_TYPE_AICPU_ORDER_LAUNCH_DEVICE
};

extern "C" {
HcclResult HcclGetHcclBuffer(HcclComm comm, void** buffer, uint64_t* size);
HcclResult HcclThreadAcquire(HcclComm comm, CommEngine engine, uint32_t count, uint32_t notifies,
                             ThreadHandle* threads);
HcclResult HcclThreadAcquireWithStream(HcclComm comm, CommEngine engine, aclrtStream stream,
                                       uint32_t notifies, ThreadHandle* thread);
HcclResult HcclEngineCtxCreate(HcclComm comm, const char* tag, CommEngine engine, uint64_t size,
                               void** context);
HcclResult HcclEngineCtxGet(HcclComm comm, const char* tag, CommEngine engine, void** context,
                            uint64_t* size);
HcclResult HcclEngineCtxCopy(HcclComm comm, CommEngine engine, const char* tag, const void* from,
                             uint64_t size, uint64_t offset);
HcclResult HcclEngineCtxDestroy(HcclComm comm, const char* tag, CommEngine engine);
HcclResult HcclChannelDescInit(HcclChannelDesc* wanted, uint32_t count);
HcclResult HcclChannelAcquire(HcclComm comm, CommEngine engine, const HcclChannelDesc* wanted,
                              uint32_t count, ChannelHandle* channels);

// These have no fakes.
HcclResult HcclGetHcclBufferCleared(HcclComm comm, void** buffer, uint64_t* size);
HcclResult HcclGetRemoteIpcHcclBuf(HcclComm comm, uint64_t peer, void** buffer, uint64_t* size);
HcclResult HcclDevMemAcquire(HcclComm comm, const char* tag, uint64_t* size, void** memory,
                             bool* is_new);
HcclResult HcclCommMemReg(HcclComm comm, const char* tag, const CommMem* memory,
                          HcclMemHandle* handle);
HcclResult HcclThreadAcquireWithConfig(HcclComm comm, CommEngine engine, uint32_t count,
                                       ThreadType type, const ThreadConfig* configs,
                                       ThreadHandle* threads);
HcclResult HcclDedicatedThreadAcquire(HcclComm comm, HcclDedicatedThreadType type,
                                      uint32_t notifies, ThreadHandle* thread);
HcclResult HcclThreadResGetInfo(HcclComm comm, ThreadHandle thread, ThreadResType type,
                                uint32_t size, void** value);
HcclResult HcclThreadExportToCommEngine(HcclComm comm, uint32_t count, const ThreadHandle* threads,
                                        CommEngine engine, ThreadHandle* exported);
int32_t HcclTaskRegister(HcclComm comm, const char* tag, int32_t (*callback)(uint64_t, int32_t));
int32_t HcclTaskUnRegister(HcclComm comm, const char* tag);
HcclResult HcclCommAddExchangeInfo(HcclComm comm, const void* data, uint32_t size);
HcclResult HcclCommGetExchangeInfo(HcclComm comm, uint32_t peer, uint32_t room, void* data,
                                   uint32_t* size);
HcclResult HcclCommResetExchangeInfo(HcclComm comm);
HcclResult HcclChannelConfigCreate(HcclChannelConfig* config);
HcclResult HcclChannelConfigDestroy(HcclChannelConfig config);
HcclResult HcclChannelConfigSetInt(HcclChannelConfig config, HcclChannelConfigType type,
                                   uint32_t value);
HcclResult HcclChannelConfigSetStr(HcclChannelConfig config, HcclChannelConfigType type,
                                   const char* value);
HcclResult HcclChannelAcquireWithConfig(HcclComm comm, CommEngine engine,
                                        const HcclChannelDesc* wanted, uint32_t count,
                                        HcclChannelConfig config, ChannelHandle* channels);
HcclResult HcclChannelQuery(HcclComm comm, CommEngine engine, const HcclChannelDesc* wanted,
                            uint32_t count, ChannelHandle* channels);
HcclResult HcclChannelDestroy(HcclComm comm, const ChannelHandle* channels, uint32_t count);
HcclResult HcclChannelGetHcclBuffer(HcclComm comm, ChannelHandle channel, void** buffer,
                                    uint64_t* size);
HcclResult HcclChannelGetRemoteMems(HcclComm comm, ChannelHandle channel, uint32_t* count,
                                    CommMem** memories, char*** tags);
}
