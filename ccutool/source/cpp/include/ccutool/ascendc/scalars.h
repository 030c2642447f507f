// What the scalar unit does: the core's numbers and state, its cache, atomics, and small sums.
#pragma once
#include <limits>

#include "arithmetic.h"

inline int64_t get_block_idx() { return block_idx; }
inline int64_t get_block_num() { return block_num; }
inline int64_t get_subblockdim() { return ccutool::cores::cores_per_block(); }
inline int64_t get_subblockid() { return ccutool::cores::core_number() % get_subblockdim(); }
template <class Unused = void>
uint8_t* GetSysWorkSpacePtr() {
    return ccutool::cores::NEEDS_WORKSPACE<Unused> ? ccutool::cores::system_workspace() : nullptr;
}

namespace AscendC {

using ::GetSysWorkSpacePtr;

inline int64_t GetBlockIdx() { return ccutool::cores::core_number(); }
inline int64_t GetBlockNum() { return block_num; }
inline int64_t GetSubBlockIdx() { return get_subblockid(); }
inline int64_t GetSubBlockNum() { return get_subblockdim(); }
inline int64_t GetTaskRatio() { return get_subblockdim(); }
inline int64_t GetTaskRation() { return get_subblockdim(); }
inline int64_t GetSystemCycle() { return ccutool::cores::system_cycle(); }
constexpr int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }
constexpr uint32_t GetUBSizeInBytes() { return TOTAL_UB_SIZE; }
constexpr uint32_t GetVecLen() { return ONE_REPEAT_BYTE_SIZE; }
inline uint32_t GetRuntimeUBSize() { return TOTAL_UB_SIZE; }
inline void InitSocState() { ccutool::cores::reset_state(); }

template <uint32_t group>
uint8_t* GetHcclContext() {
    if constexpr (group <= 1) {
        if (ccutool::cores::need_context<group>()) return ccutool::cores::hccl_context(group);
    }
    return nullptr;
}
template <uint32_t group>
void SetHcclContext(uint8_t* context) {
    if (group <= 1) ccutool::cores::hccl_context(group) = context;
}

// There is no framework to put a system workspace in front of the user's.
inline uint8_t* GetUserWorkspace(uint8_t* workspace) { return workspace; }
inline void SetSysWorkspace(uint8_t* workspace) { ccutool::cores::system_workspace() = workspace; }
inline void SetSysWorkspaceForce(uint8_t* workspace) { SetSysWorkspace(workspace); }

template <int8_t low, int8_t high>
int64_t GetCtrlSpr() {
    return ccutool::cores::control_bits(low, high);
}
template <int8_t low, int8_t high>
void SetCtrlSpr(int64_t value) {
    ccutool::cores::set_control_bits(low, high, value);
}
template <int8_t low, int8_t high>
void ResetCtrlSpr() {
    ccutool::cores::reset_control_bits(low, high);
}

enum class CacheLine : uint64_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint64_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };

template <class T, CacheLine lines, DcciDst target = DcciDst::CACHELINE_OUT>
void DataCacheCleanAndInvalid(const GlobalTensor<T>& at) {
    if (target == DcciDst::CACHELINE_ATOMIC)
        ccutool::cores::not_modelled("DcciDst::CACHELINE_ATOMIC");
    if (target != DcciDst::CACHELINE_UB)
        ccutool::cores::clean_cache(at.address_, lines == CacheLine::ENTIRE_DATA_CACHE);
}
template <class T, CacheLine lines, DcciDst target>
void DataCacheCleanAndInvalid(const LocalTensor<T>&) {}
template <class T>
void DataCachePreload(const GlobalTensor<uint64_t>&, T) {}
#define PRELOAD(length) AscendC::ICachePreLoad(length)
inline void ICachePreLoad(int64_t) {}
inline int64_t GetICachePreloadStatus() { return 0; }

template <class T>
T ReadGmByPassDCache(T* at) {
    return ccutool::cores::from_bits<T>(read_global(at, sizeof(T), ccutool::cores::Path::BYPASS));
}
template <class T>
void WriteGmByPassDCache(T* at, ccutool::cores::Given<T> value) {
    write_global(at, sizeof(T), ccutool::cores::bits_of(value), ccutool::cores::Path::BYPASS);
}

#define CCUTOOL_SCALAR_ATOMIC(Name, OP)                                                        \
    template <class T>                                                                         \
    T Name(T* at, ccutool::cores::Given<T> value) {                                            \
        using namespace ccutool::cores;                                                        \
        return from_bits<T>(update_global(#Name, Atomic::OP, at, ELEMENT<T>, bits_of(value))); \
    }
CCUTOOL_SCALAR_ATOMIC(AtomicAdd, ADD)
CCUTOOL_SCALAR_ATOMIC(AtomicMax, MAX)
CCUTOOL_SCALAR_ATOMIC(AtomicMin, MIN)
CCUTOOL_SCALAR_ATOMIC(AtomicExch, EXCHANGE)

template <class T>
T AtomicCas(T* at, ccutool::cores::Given<T> expected, ccutool::cores::Given<T> value) {
    using namespace ccutool::cores;
    return from_bits<T>(update_global("AtomicCas", Atomic::COMPARE_AND_SWAP, at, ELEMENT<T>,
                                      bits_of(value), bits_of(expected)));
}

constexpr uint32_t Ceil(uint32_t a, uint32_t b) { return b ? (a + b - 1) / b : 0; }
constexpr uint32_t DivCeil(uint32_t a, uint32_t b) { return Ceil(a, b); }
constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return Ceil(a, b) * b; }
constexpr int32_t CeilDivision(int32_t a, int32_t b) { return b ? (a + b - 1) / b : 0; }

template <int bit>
int64_t GetBitCount(uint64_t value) {
    return __builtin_popcountll(bit ? value : ~value);
}
template <int bit>
int64_t GetSFFValue(uint64_t value) {
    return __builtin_ffsll(bit ? value : ~value) - 1;
}
inline int64_t CountLeadingZero(uint64_t value) { return value ? __builtin_clzll(value) : 64; }
template <int bit>
int64_t ScalarGetCountOfValue(uint64_t value) {
    return GetBitCount<bit>(value);
}
template <int bit>
int64_t ScalarGetSFFValue(uint64_t value) {
    return GetSFFValue<bit>(value);
}
inline int64_t ScalarCountLeadingZero(uint64_t value) { return CountLeadingZero(value); }

template <class From, class To, RoundMode mode>
To Cast(From value) {
    using namespace ccutool::cores;
    return from_bits<To>(converted(value, ELEMENT<To>, static_cast<Rounding>(mode)));
}
template <class From, class To, RoundMode mode>
To ScalarCast(From value) {
    return Cast<From, To, mode>(value);
}
inline float Cast(bfloat16_t value) { return value; }
inline bfloat16_t Cast(float value) { return value; }
inline float ToFloat(float value) { return value; }
inline bfloat16_t ToBfloat16(float value) { return value; }

}  // namespace AscendC
