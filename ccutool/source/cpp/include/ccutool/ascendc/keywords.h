// What the vendor's compiler builds in: qualifiers, pipes, events and the block's number.
#pragma once
#include <cstdint>

#define __gm__
#define __ubuf__
#define __aicore__
#define __host_aicore__
#define __kfc_workspace__
#define __schedmode__(mode)
#define GM_ADDR uint8_t*

// The build reads these marks, and begins each kernel with a call of answers_launch.
#define __global__ __ccutool_kernel
#define __mix__(cubes, vectors) __ccutool_cores(cubes, vectors)
#define __vector__ __mix__(0, 1)
#define __cube__ __mix__(1, 0)
#define KERNEL_TASK_TYPE_DEFAULT(type) __ccutool_type(type)
#define KERNEL_TASK_TYPE(key, type) __ccutool_type(type, TILING_KEY_IS(key))

// The vendor's tools read these, to list the instances of a kernel template.
#define ASCENDC_TPL_ARGS_DECL(...)
#define ASCENDC_TPL_SEL(...)

// A file with cube cores is compiled a second time, with __DAV_CUBE__.
#ifndef __DAV_CUBE__
#define __DAV_VEC__ 1
#endif
#if __NPU_ARCH__ != 2201
#define __CCE_AICORE__ 310
#define __DAV_C310__ 1
#elif defined(__DAV_CUBE__)
#define __CCE_AICORE__ 220
#define __DAV_C220_CUBE__ 1
#else
#define __CCE_AICORE__ 220
#define __DAV_C220_VEC__ 1
#endif

#define ASCEND_IS_AIV constexpr(g_coreType == AscendC::AIV)
#define ASCEND_IS_AIC constexpr(g_coreType == AscendC::AIC)
#define ASCEND_IS_NOT_AIV constexpr(g_coreType != AscendC::AIV)
#define ASCEND_IS_NOT_AIC constexpr(g_coreType != AscendC::AIC)

#ifndef likely
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif

enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_ALL, PIPE_FIX = 10 };
enum event_t {
    EVENT_ID0,
    EVENT_ID1,
    EVENT_ID2,
    EVENT_ID3,
    EVENT_ID4,
    EVENT_ID5,
    EVENT_ID6,
    EVENT_ID7
};

enum KernelMetaType : uint8_t {
    KERNEL_TYPE_AIV_ONLY,
    KERNEL_TYPE_AIC_ONLY,
    KERNEL_TYPE_MIX_AIV_1_0,
    KERNEL_TYPE_MIX_AIC_1_0,
    KERNEL_TYPE_MIX_AIC_1_1,
    KERNEL_TYPE_MIX_AIC_1_2
};

// Of the core that is running. The AIVs of a block share its number.
extern int64_t block_idx, block_num;

namespace AscendC {
constexpr int32_t MIX = 0, AIC = 1, AIV = 2;
}
#ifdef __DAV_CUBE__
constexpr int32_t g_coreType = AscendC::AIC;
#else
constexpr int32_t g_coreType = AscendC::AIV;
#endif
namespace AscendC {
using ::g_coreType;
}
