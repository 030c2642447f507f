// Records that kernels declare or embed, and that ccutool itself does not read.
#pragma once
#include <cstdint>

// What a kernel puts in a section of its object file, for the vendor's loader.
enum KernelType {
    K_TYPE_AICORE = 1,
    K_TYPE_AIC,
    K_TYPE_AIV,
    K_TYPE_MIX_AIC_MAIN,
    K_TYPE_MIX_AIV_MAIN
};
enum FuncMetaType { F_TYPE_KTYPE = 1, F_TYPE_CROSS_CORE_SYNC, F_TYPE_MIX_TASK_RATION };

struct BaseTlv {
    unsigned short type, len;
};
struct FunMetaKType {
    BaseTlv head;
    unsigned int ktype;
};
struct FunLevelKType {
    FunMetaKType ktypeMeta;
};

namespace AscendC {

// These are in the context that GetHcclContext gives.
constexpr uint32_t HCCL_MAX_RANK_NUM = 32;

struct MemDetails {
    uint64_t size, addr;
    uint32_t key;
};
struct IbVerbsData {
    MemDetails remoteInput, remoteOutput, localInput, localOutput;
    uint8_t res[24];
};

}  // namespace AscendC
