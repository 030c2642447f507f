// Engines, protocols and endpoints, and the calls that use them with no communicator.
#pragma once
#include <netinet/in.h>

#include <cstddef>
#include <cstdint>

using HcommResult = int32_t;
using ChannelHandle = uint64_t;
using ThreadHandle = uint64_t;
using EndpointHandle = void*;
using HcommMemHandle = void*;
using HcommSocket = void*;

struct CommAbiHeader {
    uint32_t version, magicWord, size, reserved;
};

enum CommEngine {
    COMM_ENGINE_RESERVED = -1,
    COMM_ENGINE_CPU,
    COMM_ENGINE_CPU_TS,
    COMM_ENGINE_AICPU,
    COMM_ENGINE_AICPU_TS,
    COMM_ENGINE_AIV,
    COMM_ENGINE_CCU
};
enum CommProtocol {
    COMM_PROTOCOL_RESERVED = -1,
    COMM_PROTOCOL_HCCS,
    COMM_PROTOCOL_ROCE,
    COMM_PROTOCOL_PCIE,
    COMM_PROTOCOL_SIO,
    COMM_PROTOCOL_UB_CTP,
    COMM_PROTOCOL_UBC_TP,
    COMM_PROTOCOL_UB_MEM,
    COMM_PROTOCOL_UBOE,
    COMM_PROTOCOL_HCCS_ONLY,
    COMM_PROTOCOL_UB_RTP,
    COMM_PROTOCOL_UBC_CTP = COMM_PROTOCOL_UB_CTP,
    COMM_PROTOCOL_UBG = COMM_PROTOCOL_UB_RTP
};

constexpr uint32_t COMM_ADDR_EID_LEN = 16;
enum CommAddrType {
    COMM_ADDR_TYPE_RESERVED = -1,
    COMM_ADDR_TYPE_IP_V4,
    COMM_ADDR_TYPE_IP_V6,
    COMM_ADDR_TYPE_ID,
    COMM_ADDR_TYPE_EID
};
struct CommAddr {
    CommAddrType type;
    union {
        uint8_t raws[36];
        in_addr addr;
        in6_addr addr6;
        uint32_t id;
        uint8_t eid[COMM_ADDR_EID_LEN];
    };
};

enum EndpointLocType {
    ENDPOINT_LOC_TYPE_RESERVED = -1,
    ENDPOINT_LOC_TYPE_DEVICE,
    ENDPOINT_LOC_TYPE_HOST
};
struct EndpointLoc {
    struct OnDevice {
        uint32_t devPhyId, superDevId, serverIdx, superPodIdx;
    };
    struct OnHost {
        uint32_t id;
    };
    EndpointLocType locType;
    union {
        uint8_t raws[60];
        OnDevice device;
        OnHost host;
    };
};

struct EndpointDesc {
    CommProtocol protocol;
    CommAddr commAddr;
    EndpointLoc loc;
    uint8_t raws[52];
};

enum CommMemType { COMM_MEM_TYPE_INVALID = -1, COMM_MEM_TYPE_DEVICE, COMM_MEM_TYPE_HOST };
struct CommMem {
    CommMemType type;
    void* addr;
    uint64_t size;
};

enum ThreadType { THREAD_TYPE_INVALID = -1, THREAD_TYPE_TS };
enum ThreadResType { THREAD_RES_TYPE_INVALID = -1, THREAD_RES_TYPE_STREAM };
struct ThreadConfig {
    CommAbiHeader header;
    uint16_t notifyNumPerThread;
    uint8_t reserved[14];
};

enum HcommSocketRole {
    HCOMM_SOCKET_ROLE_RESERVED = -1,
    HCOMM_SOCKET_ROLE_CLIENT,
    HCOMM_SOCKET_ROLE_SERVER
};
enum HcommEndpointFeatureType { HCOMM_ENDPOINT_FEATURE_INVALID = -1, HCOMM_ENDPOINT_FEATURE_NDA };

extern "C" {
HcommResult EndpointDescInit(EndpointDesc* endpoints, uint32_t count);

// These have no fakes.
HcommResult ThreadConfigInit(ThreadConfig* configs, uint32_t count);
HcommResult HcommEndpointCreate(const EndpointDesc* wanted, EndpointHandle* endpoint);
HcommResult HcommEndpointDestroy(EndpointHandle endpoint);
HcommResult HcommEndpointGetDescNum(int32_t device, uint32_t* count);
HcommResult HcommEndpointGetDescs(int32_t device, uint32_t* count, EndpointDesc* endpoints);
HcommResult HcommEndpointGetListenPort(EndpointHandle endpoint, uint32_t* port);
HcommResult HcommEndpointCheckFeature(HcommEndpointFeatureType feature,
                                      const EndpointDesc* endpoint, bool* has);
HcommResult HcommMemAlloc(void** memory, size_t size);
HcommResult HcommMemFree(void* memory);
HcommResult HcommMemReg(EndpointHandle endpoint, const char* tag, const CommMem* memory,
                        HcommMemHandle* handle);
HcommResult HcommMemUnreg(EndpointHandle endpoint, HcommMemHandle handle);
HcommResult HcommMemExport(EndpointHandle endpoint, HcommMemHandle handle, void** description,
                           uint32_t* size);
HcommResult HcommMemImport(EndpointHandle endpoint, const void* description, uint32_t size,
                           CommMem* memory);
HcommResult HcommMemUnimport(EndpointHandle endpoint, const void* description, uint32_t size);
HcommResult HcommThreadAlloc(CommEngine engine, uint32_t count, const uint32_t* notifies,
                             ThreadHandle* threads);
HcommResult HcommThreadFree(const ThreadHandle* threads, uint32_t count);
HcommResult HcommThreadResGetInfo(ThreadHandle thread, ThreadResType type, uint32_t size,
                                  void** value);
}
