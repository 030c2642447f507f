// Element-wise vector instructions. Each has a form with a count, and one with a mask and strides.
#pragma once
#include "tensors.h"

namespace AscendC {

enum class RoundMode : uint8_t {
    CAST_NONE,
    CAST_RINT,
    CAST_FLOOR,
    CAST_CEIL,
    CAST_ROUND,
    CAST_TRUNC,
    CAST_ODD,
    CAST_HYBRID
};
enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };
enum class MaskMode : uint8_t { NORMAL, COUNTER };

struct UnaryRepeatParams {
    UnaryRepeatParams() = default;
    UnaryRepeatParams(uint16_t targetBlock, uint16_t sourceBlock, uint8_t targetRepeat,
                      uint8_t sourceRepeat, bool halfBlock = false)
        : dstBlkStride(targetBlock),
          srcBlkStride(sourceBlock),
          dstRepStride(targetRepeat),
          srcRepStride(sourceRepeat) {
        if (halfBlock) ccutool::cores::not_modelled("UnaryRepeatParams with halfBlock");
    }

    uint32_t blockNumber = DEFAULT_BLK_NUM;
    uint16_t dstBlkStride = DEFAULT_BLK_STRIDE, srcBlkStride = DEFAULT_BLK_STRIDE;
    uint8_t dstRepStride = DEFAULT_REPEAT_STRIDE, srcRepStride = DEFAULT_REPEAT_STRIDE;
};

struct BinaryRepeatParams {
    BinaryRepeatParams() = default;
    BinaryRepeatParams(uint8_t targetBlock, uint8_t firstBlock, uint8_t secondBlock,
                       uint8_t targetRepeat, uint8_t firstRepeat, uint8_t secondRepeat)
        : dstBlkStride(targetBlock),
          src0BlkStride(firstBlock),
          src1BlkStride(secondBlock),
          dstRepStride(targetRepeat),
          src0RepStride(firstRepeat),
          src1RepStride(secondRepeat) {}

    uint32_t blockNumber = DEFAULT_BLK_NUM;
    uint8_t dstBlkStride = DEFAULT_BLK_STRIDE, src0BlkStride = DEFAULT_BLK_STRIDE,
            src1BlkStride = DEFAULT_BLK_STRIDE;
    uint8_t dstRepStride = DEFAULT_REPEAT_STRIDE, src0RepStride = DEFAULT_REPEAT_STRIDE,
            src1RepStride = DEFAULT_REPEAT_STRIDE;
};

// Which source is the scalar, where both are tensors.
struct BinaryConfig {
    int8_t scalarTensorIndex = 1;
};
inline constexpr BinaryConfig DEFAULT_BINARY_CONFIG{};
struct BinaryDefaultType {};

}  // namespace AscendC

namespace ccutool::cores {

template <class T>
Operand scalar(T value) {
    return {Operand::SCALAR, {0, {}, ELEMENT<T>}, 0, 0, bits_of(value)};
}

// Returns a source that may be a tensor or a number. `T` is the type that a number takes.
template <class T, class Source>
Operand source(const Source& given, uint32_t, uint32_t, bool = false) {
    return scalar(static_cast<T>(given));
}
template <class T, class U>
Operand source(const AscendC::LocalTensor<U>& given, uint32_t block, uint32_t repeat,
               bool is_scalar = false) {
    return is_scalar ? Operand{Operand::FIRST_ELEMENT, given.at()} : given.strided(block, repeat);
}

template <class T>
constexpr bool IS_TENSOR = false;
template <class T>
constexpr bool IS_TENSOR<AscendC::LocalTensor<T>> = true;

// The sources of a call such as Adds, of which either may be the scalar.
struct Sources {
    template <class A, class B>
    Sources(const AscendC::BinaryConfig& config, const A& first, const B& second,
            const AscendC::UnaryRepeatParams& strides) {
        using T = typename std::conditional_t<IS_TENSOR<A>, A, B>::PrimType;
        const int scalar_index = IS_TENSOR<A> && IS_TENSOR<B> ? config.scalarTensorIndex : -1;
        a = source<T>(first, strides.srcBlkStride, strides.srcRepStride, scalar_index == 0);
        b = source<T>(second, strides.srcBlkStride, strides.srcRepStride, scalar_index == 1);
    }

    Operand a, b;
};

template <class T, class U>
void unary(const char* call, Op op, const Extent& extent, const AscendC::LocalTensor<T>& to,
           const AscendC::LocalTensor<U>& from, const AscendC::UnaryRepeatParams& strides = {},
           AscendC::RoundMode mode = AscendC::RoundMode::CAST_NONE) {
    elementwise(call, op, extent, to.strided(strides.dstBlkStride, strides.dstRepStride),
                from.strided(strides.srcBlkStride, strides.srcRepStride), {},
                static_cast<Rounding>(mode));
}

template <class T, class U, class V>
void binary(const char* call, Op op, const Extent& extent, const AscendC::LocalTensor<T>& to,
            const AscendC::LocalTensor<U>& a, const AscendC::LocalTensor<V>& b,
            const AscendC::BinaryRepeatParams& strides = {}) {
    elementwise(call, op, extent, to.strided(strides.dstBlkStride, strides.dstRepStride),
                a.strided(strides.src0BlkStride, strides.src0RepStride),
                b.strided(strides.src1BlkStride, strides.src1RepStride));
}

template <class T, class A, class B>
void with_scalar(const char* call, Op op, const Extent& extent, const AscendC::LocalTensor<T>& to,
                 const A& a, const B& b, const AscendC::BinaryConfig& config,
                 const AscendC::UnaryRepeatParams& strides = {}) {
    const Sources sources(config, a, b, strides);
    elementwise(call, op, extent, to.strided(strides.dstBlkStride, strides.dstRepStride), sources.a,
                sources.b);
}

template <class T, class A, class B>
void choose(AscendC::SELMODE mode, const Extent& extent, const AscendC::LocalTensor<T>& to,
            const Local* bits, const A& a, const B& b, const AscendC::BinaryConfig& config,
            const AscendC::BinaryRepeatParams& strides = {}) {
    const bool chooses_a_tensors_element =
        mode == AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE && IS_TENSOR<A> && IS_TENSOR<B>;
    const int scalar_index = chooses_a_tensors_element ? config.scalarTensorIndex : -1;
    select(static_cast<Selection>(mode), extent,
           to.strided(strides.dstBlkStride, strides.dstRepStride), bits,
           source<T>(a, strides.src0BlkStride, strides.src0RepStride, scalar_index == 0),
           source<T>(b, strides.src1BlkStride, strides.src1RepStride, scalar_index == 1));
}

// A comparison's mask counts only on arch 3510.
inline Extent compared(bool sets_mask, Mask mask, int32_t repeats) {
    return __NPU_ARCH__ == 2201 ? Extent(Extent::WHOLE, mask, repeats)
                                : Extent(sets_mask, mask, repeats);
}

}  // namespace ccutool::cores

#define CCUTOOL_UNARY(Name, OP)                                                                \
    template <class T>                                                                         \
    void Name(const LocalTensor<T>& to, const LocalTensor<T>& from, int32_t count) {           \
        unary(#Name, ccutool::cores::Op::OP, count, to, from);                                 \
    }                                                                                          \
    template <class T, bool isSetMask = true>                                                  \
    void Name(const LocalTensor<T>& to, const LocalTensor<T>& from, ccutool::cores::Mask mask, \
              uint8_t repeats, const UnaryRepeatParams& strides) {                             \
        unary(#Name, ccutool::cores::Op::OP, {isSetMask, mask, repeats}, to, from, strides);   \
    }

// `U` is the sources' type, and is declared in the template's head if it is not `T`.
#define CCUTOOL_BINARY_OF(Name, OP, U, ...)                                                    \
    template <__VA_ARGS__>                                                                     \
    void Name(const LocalTensor<T>& to, const LocalTensor<U>& a, const LocalTensor<U>& b,      \
              int32_t count) {                                                                 \
        binary(#Name, ccutool::cores::Op::OP, count, to, a, b);                                \
    }                                                                                          \
    template <__VA_ARGS__, bool isSetMask = true>                                              \
    void Name(const LocalTensor<T>& to, const LocalTensor<U>& a, const LocalTensor<U>& b,      \
              ccutool::cores::Mask mask, uint8_t repeats, const BinaryRepeatParams& strides) { \
        binary(#Name, ccutool::cores::Op::OP, {isSetMask, mask, repeats}, to, a, b, strides);  \
    }
#define CCUTOOL_BINARY(Name, OP) CCUTOOL_BINARY_OF(Name, OP, T, class T)
#define CCUTOOL_CONVERTING_BINARY(Name, OP) CCUTOOL_BINARY_OF(Name, OP, U, class T, class U)

#define CCUTOOL_WITH_SCALAR(Name, OP)                                                            \
    template <class = BinaryDefaultType, bool = true,                                            \
              const BinaryConfig& config = DEFAULT_BINARY_CONFIG, class T, class A, class B>     \
    void Name(const LocalTensor<T>& to, const A& a, const B& b, int32_t count) {                 \
        with_scalar(#Name, ccutool::cores::Op::OP, count, to, a, b, config);                     \
    }                                                                                            \
    template <class = BinaryDefaultType, bool isSetMask = true,                                  \
              const BinaryConfig& config = DEFAULT_BINARY_CONFIG, class T, class A, class B>     \
    void Name(const LocalTensor<T>& to, const A& a, const B& b, ccutool::cores::Mask mask,       \
              uint8_t repeats, const UnaryRepeatParams& strides) {                               \
        with_scalar(#Name, ccutool::cores::Op::OP, {isSetMask, mask, repeats}, to, a, b, config, \
                    strides);                                                                    \
    }

// The count is a scalar, or on arch 3510 also a tensor of counts.
#define CCUTOOL_SHIFT(Name, OP)                                                                   \
    template <class T, bool = true, class B>                                                      \
    void Name(const LocalTensor<T>& to, const LocalTensor<T>& from, const B& by, int32_t count) { \
        with_scalar(#Name, ccutool::cores::Op::OP, count, to, from, by, BinaryConfig{-1});        \
    }                                                                                             \
    template <class T, bool isSetMask = true>                                                     \
    void Name(const LocalTensor<T>& to, const LocalTensor<T>& from, ccutool::cores::Given<T> by,  \
              ccutool::cores::Mask mask, uint8_t repeats, const UnaryRepeatParams& strides,       \
              bool rounds = false) {                                                              \
        if (rounds) ccutool::cores::not_modelled(#Name " with roundEn");                          \
        with_scalar(#Name, ccutool::cores::Op::OP, {isSetMask, mask, repeats}, to, from, by,      \
                    DEFAULT_BINARY_CONFIG, strides);                                              \
    }

#define CCUTOOL_COMPARE_WITH_SCALAR(Name)                                                         \
    template <class = BinaryDefaultType, class = BinaryDefaultType, bool = true,                  \
              const BinaryConfig& config = DEFAULT_BINARY_CONFIG, class U, class A, class B>      \
    void Name(const LocalTensor<U>& bits, const A& a, const B& b, CMPMODE mode, uint32_t count) { \
        const ccutool::cores::Sources sources(config, a, b, {});                                  \
        const ccutool::cores::Local to = bits.at();                                               \
        compare(#Name, static_cast<ccutool::cores::Comparison>(mode), count, &to, sources.a,      \
                sources.b);                                                                       \
    }                                                                                             \
    template <class = BinaryDefaultType, class = BinaryDefaultType, bool isSetMask = true,        \
              const BinaryConfig& config = DEFAULT_BINARY_CONFIG, class U, class A, class B>      \
    void Name(const LocalTensor<U>& bits, const A& a, const B& b, CMPMODE mode,                   \
              ccutool::cores::Mask mask, uint8_t repeats, const UnaryRepeatParams& strides) {     \
        const ccutool::cores::Sources sources(config, a, b, strides);                             \
        const ccutool::cores::Local to = bits.at();                                               \
        compare(#Name, static_cast<ccutool::cores::Comparison>(mode),                             \
                compared(isSetMask, mask, repeats), &to, sources.a, sources.b);                   \
    }

namespace AscendC {

inline void SetMaskCount() { ccutool::cores::count_with_mask(true); }
inline void SetMaskNorm() { ccutool::cores::count_with_mask(false); }
template <class T, MaskMode = MaskMode::NORMAL>
void SetVectorMask(uint64_t high, uint64_t low) {
    const uint64_t bits[] = {low, high};
    ccutool::cores::set_mask(bits);
}
template <class T, MaskMode = MaskMode::NORMAL>
void SetVectorMask(int32_t count) {
    ccutool::cores::set_mask(count);
}
inline void ResetMask() { SetVectorMask<uint8_t>(FULL_MASK, FULL_MASK); }
inline void SetDeqScale(half scale) { ccutool::cores::set_dequantising_scale(scale); }

inline void SetDeqScale(float, int16_t, bool) {
    ccutool::cores::not_modelled("SetDeqScale with an offset");
}

CCUTOOL_UNARY(Abs, ABS)
CCUTOOL_UNARY(Neg, NEG)
CCUTOOL_UNARY(Relu, RELU)
CCUTOOL_UNARY(Exp, EXP)
CCUTOOL_UNARY(Ln, LN)
CCUTOOL_UNARY(Sqrt, SQRT)
CCUTOOL_UNARY(Rsqrt, RSQRT)
CCUTOOL_UNARY(Reciprocal, RECIPROCAL)
CCUTOOL_UNARY(Not, NOT)

CCUTOOL_BINARY(Add, ADD)
CCUTOOL_BINARY(Sub, SUB)
CCUTOOL_BINARY(Mul, MUL)
CCUTOOL_BINARY(Div, DIV)
CCUTOOL_BINARY(Max, MAX)
CCUTOOL_BINARY(Min, MIN)
CCUTOOL_BINARY(And, AND)
CCUTOOL_BINARY(Or, OR)
CCUTOOL_BINARY(Prelu, LEAKY_RELU)
CCUTOOL_BINARY(AddRelu, ADD_RELU)
CCUTOOL_BINARY(SubRelu, SUB_RELU)
CCUTOOL_BINARY(AbsSub, ABS_SUB)
CCUTOOL_BINARY(FusedMulAdd, TARGET_MUL_ADD)
CCUTOOL_BINARY(MulAddRelu, TARGET_MUL_ADD_RELU)
CCUTOOL_BINARY(FusedMulAddRelu, TARGET_MUL_ADD_RELU)
CCUTOOL_CONVERTING_BINARY(MulAddDst, MUL_ADD_TARGET)
CCUTOOL_CONVERTING_BINARY(ExpSub, EXP_SUB)
CCUTOOL_CONVERTING_BINARY(MulCast, MUL)
CCUTOOL_CONVERTING_BINARY(AddReluCast, ADD_RELU)
CCUTOOL_CONVERTING_BINARY(SubReluCast, SUB_RELU)

CCUTOOL_WITH_SCALAR(Adds, ADD)
CCUTOOL_WITH_SCALAR(Subs, SUB)
CCUTOOL_WITH_SCALAR(Muls, MUL)
CCUTOOL_WITH_SCALAR(Divs, DIV)
CCUTOOL_WITH_SCALAR(Maxs, MAX)
CCUTOOL_WITH_SCALAR(Mins, MIN)
CCUTOOL_WITH_SCALAR(Ands, AND)
CCUTOOL_WITH_SCALAR(Ors, OR)
CCUTOOL_WITH_SCALAR(LeakyRelu, LEAKY_RELU)
CCUTOOL_SHIFT(ShiftLeft, SHIFT_LEFT)
CCUTOOL_SHIFT(ShiftRight, SHIFT_RIGHT)
CCUTOOL_COMPARE_WITH_SCALAR(Compares)
CCUTOOL_COMPARE_WITH_SCALAR(CompareScalar)

template <class T, class U>
void Axpy(const LocalTensor<T>& to, const LocalTensor<U>& from, ccutool::cores::Given<U> factor,
          int32_t count) {
    with_scalar("Axpy", ccutool::cores::Op::MUL_ADD_TARGET, count, to, from, factor,
                DEFAULT_BINARY_CONFIG);
}
template <class T, class U, bool isSetMask = true>
void Axpy(const LocalTensor<T>& to, const LocalTensor<U>& from, ccutool::cores::Given<U> factor,
          ccutool::cores::Mask mask, uint8_t repeats, const UnaryRepeatParams& strides) {
    with_scalar("Axpy", ccutool::cores::Op::MUL_ADD_TARGET, {isSetMask, mask, repeats}, to, from,
                factor, DEFAULT_BINARY_CONFIG, strides);
}

template <class T, class U>
void Cast(const LocalTensor<T>& to, const LocalTensor<U>& from, RoundMode mode, uint32_t count) {
    unary("Cast", ccutool::cores::Op::CONVERT, count, to, from, {}, mode);
}
template <class T, class U, bool isSetMask = true>
void Cast(const LocalTensor<T>& to, const LocalTensor<U>& from, RoundMode mode,
          ccutool::cores::Mask mask, uint8_t repeats, const UnaryRepeatParams& strides) {
    unary("Cast", ccutool::cores::Op::CONVERT, {isSetMask, mask, repeats}, to, from, strides, mode);
}
template <class T, RoundMode mode>
void Truncate(const LocalTensor<T>& to, const LocalTensor<T>& from, uint32_t count) {
    unary("Truncate", ccutool::cores::Op::CONVERT, count, to, from, {}, mode);
}

template <class T, class Value>
void Duplicate(const LocalTensor<T>& to, const Value& value, int32_t count) {
    elementwise("Duplicate", ccutool::cores::Op::MOVE, count, to.strided(),
                ccutool::cores::source<T>(value, 0, 0, true));
}
template <class T, bool isSetMask = true>
void Duplicate(const LocalTensor<T>& to, ccutool::cores::Given<T> value, ccutool::cores::Mask mask,
               uint8_t repeats, uint16_t blockStride, uint8_t repeatStride) {
    elementwise("Duplicate", ccutool::cores::Op::MOVE, {isSetMask, mask, repeats},
                to.strided(blockStride, repeatStride), ccutool::cores::scalar(value));
}

template <class T>
void CreateVecIndex(const LocalTensor<T>& to, ccutool::cores::Given<T> first, uint32_t count) {
    make_indices(count, to.strided(), first);
}
template <class T>
void CreateVecIndex(const LocalTensor<T>& to, ccutool::cores::Given<T> first,
                    ccutool::cores::Mask mask, uint8_t repeats, uint16_t blockStride,
                    uint8_t repeatStride) {
    make_indices({true, mask, repeats}, to.strided(blockStride, repeatStride), first);
}

template <class T, class U>
void Compare(const LocalTensor<U>& bits, const LocalTensor<T>& a, const LocalTensor<T>& b,
             CMPMODE mode, uint32_t count) {
    const ccutool::cores::Local to = bits.at();
    compare("Compare", static_cast<ccutool::cores::Comparison>(mode), count, &to, a.strided(),
            b.strided());
}
template <class T, class U, bool isSetMask = true>
void Compare(const LocalTensor<U>& bits, const LocalTensor<T>& a, const LocalTensor<T>& b,
             CMPMODE mode, ccutool::cores::Mask mask, uint8_t repeats,
             const BinaryRepeatParams& strides) {
    const ccutool::cores::Local to = bits.at();
    compare("Compare", static_cast<ccutool::cores::Comparison>(mode),
            compared(isSetMask, mask, repeats), &to,
            a.strided(strides.src0BlkStride, strides.src0RepStride),
            b.strided(strides.src1BlkStride, strides.src1RepStride));
}
template <class T, bool isSetMask = true>
void Compare(const LocalTensor<T>& a, const LocalTensor<T>& b, CMPMODE mode,
             ccutool::cores::Mask mask, const BinaryRepeatParams& strides) {
    compare("Compare", static_cast<ccutool::cores::Comparison>(mode), {isSetMask, mask, 1}, nullptr,
            a.strided(strides.src0BlkStride), b.strided(strides.src1BlkStride));
}
template <class T>
void GetCmpMask(const LocalTensor<T>& to) {
    store_comparison_register(to.at());
}
template <class T>
void SetCmpMask(const LocalTensor<T>& from) {
    load_comparison_register(from.at());
}

template <class = BinaryDefaultType, class = BinaryDefaultType,
          const BinaryConfig& config = DEFAULT_BINARY_CONFIG, class T, class U, class A, class B>
void Select(const LocalTensor<T>& to, const LocalTensor<U>& bits, const A& a, const B& b,
            SELMODE mode, uint32_t count) {
    const ccutool::cores::Local from = bits.at();
    ccutool::cores::choose(mode, count, to, &from, a, b, config);
}
template <class = BinaryDefaultType, class = BinaryDefaultType, bool isSetMask = true,
          const BinaryConfig& config = DEFAULT_BINARY_CONFIG, class T, class U, class A, class B>
void Select(const LocalTensor<T>& to, const LocalTensor<U>& bits, const A& a, const B& b,
            SELMODE mode, ccutool::cores::Mask mask, uint8_t repeats,
            const BinaryRepeatParams& strides) {
    const ccutool::cores::Local from = bits.at();
    ccutool::cores::choose(mode, {isSetMask, mask, repeats}, to, &from, a, b, config, strides);
}
template <class T, class U>
void Select(const LocalTensor<T>&, const LocalTensor<U>&, const LocalTensor<T>&, uint8_t,
            const BinaryRepeatParams&) {
    ccutool::cores::not_modelled("Select with its scalar in SetCmpMask");
}
template <class T, SELMODE mode>
void Select(const LocalTensor<T>& to, const LocalTensor<T>& a, const LocalTensor<T>& b,
            uint8_t repeats, const BinaryRepeatParams& strides) {
    if (mode != SELMODE::VSEL_CMPMASK_SPR)
        ccutool::cores::not_modelled("Select with its mask's address in SetCmpMask");
    ccutool::cores::choose(mode, {false, 0, repeats}, to, nullptr, a, b, DEFAULT_BINARY_CONFIG,
                           strides);
}

}  // namespace AscendC
