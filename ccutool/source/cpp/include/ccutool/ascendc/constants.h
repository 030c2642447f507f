// The vendor's named numbers and type traits.
#pragma once
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

// Kernels compare these in #if, where all undefined names would be equal.
#define DT_FLOAT 0
#define DT_FLOAT16 1
#define DT_INT8 2
#define DT_INT32 3
#define DT_UINT8 4
#define DT_INT16 6
#define DT_UINT16 7
#define DT_UINT32 8
#define DT_INT64 9
#define DT_UINT64 10
#define DT_DOUBLE 11
#define DT_BOOL 12
#define DT_BF16 27
#define DT_INT4 29
#define DT_HIFLOAT8 34
#define DT_FLOAT8_E5M2 35
#define DT_FLOAT8_E4M3FN 36
#define DT_FLOAT8_E8M0 37
#define DT_FLOAT4_E2M1 40
#define DT_FLOAT4_E1M2 41

namespace AscendC {

constexpr uint16_t ONE_BLK_SIZE = 32, ONE_BLOCK_SIZE = 32, BLOCK_CUBE = 16;
constexpr int32_t ONE_REPEAT_BYTE_SIZE = 256, ONE_BYTE_BIT_SIZE = 8, MAX_REPEAT_TIMES = 255;
constexpr int32_t DEFAULT_BLK_NUM = 8, DEFAULT_BLK_STRIDE = 1, DEFAULT_C0_SIZE = 32;
constexpr uint8_t DEFAULT_REPEAT_STRIDE = 8, HALF_DEFAULT_REPEAT_STRIDE = 4,
                  ONE_FOURTH_DEFAULT_REPEAT_STRIDE = 2;
constexpr uint8_t DEFAULT_DATA_COPY_NBURST = 1, DEFAULT_DATA_COPY_STRIDE = 0;
constexpr int32_t B8_BYTE_SIZE = 1, B16_BYTE_SIZE = 2, B32_BYTE_SIZE = 4, B64_BYTE_SIZE = 8;
constexpr int32_t B16_DATA_NUM_PER_BLOCK = 16, B32_DATA_NUM_PER_BLOCK = 8;
constexpr int32_t B16_DATA_NUM_PER_REPEAT = 128, B32_DATA_NUM_PER_REPEAT = 64;
constexpr uint32_t CACHE_LINE_SIZE = 64, NCHW_CONV_ADDR_LIST_SIZE = 16;
constexpr int32_t K_MAX_DIM = 8;
constexpr uint64_t FULL_MASK = ~uint64_t{0}, MASK_PLACEHOLDER = 0;
constexpr uint64_t MASK_PLACEHOLDER_LIST[2] = {0, 0};
constexpr uint32_t TOTAL_UB_SIZE = (__NPU_ARCH__ == 2201 ? 192 : 248) * 1024;
constexpr uint32_t TOTAL_VEC_LOCAL_SIZE = (__NPU_ARCH__ == 2201 ? 184 : 248) * 1024;
constexpr uint32_t HCCL_GROUP_ID_0 = 0;

template <class A, class B>
using IsSameType = std::is_same<A, B>;
template <bool condition, class A, class B>
using Conditional = std::conditional<condition, A, B>;
template <class T>
using PrimT = T;

template <class T, class... Allowed>
constexpr bool SupportType() {
    return (std::is_same_v<T, Allowed> || ...);
}

namespace Std {
using std::conditional, std::conditional_t, std::enable_if, std::enable_if_t, std::is_same,
    std::is_same_v, std::integral_constant, std::true_type, std::false_type;

template <class T, class U>
constexpr std::common_type_t<T, U> min(T a, U b) {
    return a < b ? a : b;
}
template <class T, class U>
constexpr std::common_type_t<T, U> max(T a, U b) {
    return a > b ? a : b;
}
}  // namespace Std

}  // namespace AscendC

// The vendor's compiler builds these in.
using AscendC::Std::min, AscendC::Std::max;
