// Sums, maxima and minima: of pairs, blocks, repeats and whole tensors.
#pragma once
#include "tensors.h"

namespace AscendC {

enum class ReduceType { SUM, MAX, MIN };
enum class ReduceOrder : uint8_t {
    ORDER_VALUE_INDEX,
    ORDER_INDEX_VALUE,
    ORDER_ONLY_VALUE,
    ORDER_ONLY_INDEX
};

// `outter` rows that are `inner` elements apart, of which the first `n` count.
struct SumParams {
    uint32_t outter = 1, inner = 0, n = 0;
};

}  // namespace AscendC

namespace ccutool::cores {

constexpr Op op_of(AscendC::ReduceType type) {
    if (type == AscendC::ReduceType::SUM) return Op::ADD;
    return type == AscendC::ReduceType::MAX ? Op::MAX : Op::MIN;
}

constexpr Layout layout_of(Op op, Group group, AscendC::ReduceOrder order) {
    return op != Op::ADD && group == Group::REPEAT ? static_cast<Layout>(order) : Layout::VALUE;
}

}  // namespace ccutool::cores

// The parameters that follow the mask and the repeats, and the body that uses them.
#define CCUTOOL_REDUCE_GROUPS(Name, op, GROUP)                                                                             \
    int32_t targetStride, int32_t blockStride, int32_t repeatStride, ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX) { \
        constexpr auto group = ccutool::cores::Group::GROUP;                                                               \
        reduce_groups(#Name, op, group, {isSetMask, mask, repeats}, to.strided(1, targetStride),                           \
                      from.strided(blockStride, repeatStride), layout_of(op, group, order));                               \
    }

#define CCUTOOL_REDUCE_BY_TYPE(Name, GROUP)                                                                     \
    template <ReduceType type, class T, class U, bool isSetMask = true> \
    void Name(const LocalTensor<T>& to, const LocalTensor<U>& from, ccutool::cores::Mask mask, int32_t repeats, \
              CCUTOOL_REDUCE_GROUPS(Name, ccutool::cores::op_of(type), GROUP)

// The older names. Some take the mask first, and some the repeats.
#define CCUTOOL_REDUCE_MASK_FIRST(Name, OP, GROUP)                                                              \
    template <class T, bool isSetMask = true> \
    void Name(const LocalTensor<T>& to, const LocalTensor<T>& from, ccutool::cores::Mask mask, int32_t repeats, \
              CCUTOOL_REDUCE_GROUPS(Name, ccutool::cores::Op::OP, GROUP)

#define CCUTOOL_REDUCE_REPEATS_FIRST(Name, OP, GROUP)                                                           \
    template <class T, bool isSetMask = true> \
    void Name(const LocalTensor<T>& to, const LocalTensor<T>& from, int32_t repeats, ccutool::cores::Mask mask, \
              CCUTOOL_REDUCE_GROUPS(Name, ccutool::cores::Op::OP, GROUP)

#define CCUTOOL_REDUCE_ALL(Name, OP)                                                            \
    template <class T, bool = true>                                                             \
    void Name(const LocalTensor<T>& to, const LocalTensor<T>& from, const LocalTensor<T>& work, \
              int32_t count, bool withIndex = false) {                                          \
        reduce_all(#Name, ccutool::cores::Op::OP, count, to.at(), from.strided(), work.at(),    \
                   withIndex);                                                                  \
    }                                                                                           \
    template <class T>                                                                          \
    void Name(const LocalTensor<T>& to, const LocalTensor<T>& from, const LocalTensor<T>& work, \
              ccutool::cores::Mask mask, int32_t repeats, int32_t repeatStride,                 \
              bool withIndex = false) {                                                         \
        reduce_all(#Name, ccutool::cores::Op::OP, {true, mask, repeats}, to.at(),               \
                   from.strided(1, repeatStride), work.at(), withIndex);                        \
    }

namespace AscendC {

CCUTOOL_REDUCE_BY_TYPE(ReducePairElem, PAIR)
CCUTOOL_REDUCE_BY_TYPE(ReduceDataBlock, BLOCK)
CCUTOOL_REDUCE_BY_TYPE(ReduceRepeat, REPEAT)
CCUTOOL_REDUCE_REPEATS_FIRST(PairReduceSum, ADD, PAIR)
CCUTOOL_REDUCE_REPEATS_FIRST(BlockReduceSum, ADD, BLOCK)
CCUTOOL_REDUCE_REPEATS_FIRST(BlockReduceMax, MAX, BLOCK)
CCUTOOL_REDUCE_REPEATS_FIRST(BlockReduceMin, MIN, BLOCK)
CCUTOOL_REDUCE_MASK_FIRST(WholeReduceSum, ADD, REPEAT)
CCUTOOL_REDUCE_MASK_FIRST(WholeReduceMax, MAX, REPEAT)
CCUTOOL_REDUCE_MASK_FIRST(WholeReduceMin, MIN, REPEAT)
CCUTOOL_REDUCE_ALL(ReduceSum, ADD)
CCUTOOL_REDUCE_ALL(ReduceMax, MAX)
CCUTOOL_REDUCE_ALL(ReduceMin, MIN)

template <class T, bool isSetMask = true>
void RepeatReduceSum(const LocalTensor<T>& to, const LocalTensor<T>& from, int32_t repeats,
                     int32_t mask, int32_t, int32_t blockStride, int32_t targetStride,
                     int32_t repeatStride) {
    WholeReduceSum<T, isSetMask>(to, from, mask, repeats, targetStride, blockStride, repeatStride);
}

template <class T>
T GetReduceRepeatSumSpr() {
    return ccutool::cores::from_bits<T>(ccutool::cores::reduction_register());
}
template <class T>
T GetAccVal() {
    return GetReduceRepeatSumSpr<T>();
}

template <class T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false>
void Sum(const LocalTensor<T>& to, const LocalTensor<T>& from, const SumParams& shape) {
    for (uint32_t row = 0; row < shape.outter; row++)
        sum_row(to.at(row), from.at(row * shape.inner), shape.n);
}
template <class T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false>
void Sum(const LocalTensor<T>& to, const LocalTensor<T>& from, const LocalTensor<uint8_t>&,
         const SumParams& shape) {
    Sum(to, from, shape);
}

}  // namespace AscendC
