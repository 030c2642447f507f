// Vector instructions that move elements about: gathers, broadcasts, transposes and sorts.
#pragma once
#include "tensors.h"

namespace AscendC {

struct BrcbRepeatParams {
    BrcbRepeatParams() = default;
    BrcbRepeatParams(uint16_t block, uint16_t repeat) : dstBlkStride(block), dstRepStride(repeat) {}

    uint16_t dstBlkStride = DEFAULT_BLK_STRIDE, dstRepStride = DEFAULT_REPEAT_STRIDE;
};

struct GatherRepeatParams {
    GatherRepeatParams() = default;
    GatherRepeatParams(uint8_t block, uint16_t repeat)
        : dstBlkStride(block), dstRepStride(repeat) {}

    uint8_t dstBlkStride = DEFAULT_BLK_STRIDE;
    uint16_t dstRepStride = DEFAULT_REPEAT_STRIDE;
};

enum class GatherMaskMode : uint8_t { VERSION_V1, VERSION_V2 };
constexpr GatherMaskMode defaultGatherMaskMode = GatherMaskMode::VERSION_V2;

struct GatherMaskParams {
    GatherMaskParams() = default;
    GatherMaskParams(uint8_t block, uint16_t repeats, uint16_t repeat, uint8_t patternRepeat)
        : src0BlockStride(block),
          repeatTimes(repeats),
          src0RepeatStride(repeat),
          src1RepeatStride(patternRepeat) {}

    uint8_t src0BlockStride = DEFAULT_BLK_STRIDE;
    uint16_t repeatTimes = 0, src0RepeatStride = DEFAULT_REPEAT_STRIDE;
    uint8_t src1RepeatStride = DEFAULT_REPEAT_STRIDE;
};

enum class TransposeType : uint8_t {
    TRANSPOSE_ND2ND_B16 = 10,
    TRANSPOSE_NCHW2NHWC,
    TRANSPOSE_NHWC2NCHW
};

struct TransposeParamsExt {
    TransposeParamsExt() = default;
    TransposeParamsExt(uint16_t n, uint16_t c, uint16_t h, uint16_t w, TransposeType type)
        : nSize(n), cSize(c), hSize(h), wSize(w), transposeType(type) {}

    uint16_t nSize = 0, cSize = 0, hSize = 0, wSize = 0;
    TransposeType transposeType = TransposeType::TRANSPOSE_ND2ND_B16;
};

struct TransDataTo5HDParams {
    TransDataTo5HDParams() = default;
    TransDataTo5HDParams(bool toHigh, bool fromHigh, uint8_t repeats, uint16_t target,
                         uint16_t source)
        : dstHighHalf(toHigh),
          srcHighHalf(fromHigh),
          repeatTimes(repeats),
          dstRepStride(target),
          srcRepStride(source) {}

    bool dstHighHalf = false, srcHighHalf = false;
    uint8_t repeatTimes = 1;
    uint16_t dstRepStride = 0, srcRepStride = 0;
};

struct MrgSort4Info {
    MrgSort4Info() = default;
    MrgSort4Info(const uint16_t lengths[4], bool suspends, uint16_t valid, uint8_t repeats)
        : ifExhaustedSuspension(suspends), validBit(valid), repeatTimes(repeats) {
        std::copy_n(lengths, 4, elementLengths);
    }

    uint16_t elementLengths[4] = {};
    bool ifExhaustedSuspension = false;
    uint16_t validBit = 0;
    uint8_t repeatTimes = 1;
};

template <class T>
struct MrgSortSrcList {
    LocalTensor<T> src1, src2, src3, src4;
};

template <class T>
void Brcb(const LocalTensor<T>& to, const LocalTensor<T>& from, uint8_t repeats,
          const BrcbRepeatParams& strides) {
    broadcast_blocks(to.strided(strides.dstBlkStride, strides.dstRepStride), from.at(), repeats);
}

template <class T, class U, GatherMaskMode = defaultGatherMaskMode>
void GatherMask(const LocalTensor<T>& to, const LocalTensor<T>& from, const LocalTensor<U>& bits,
                bool isCounted, uint32_t count, const GatherMaskParams& shape, uint64_t& kept) {
    kept = gather_mask(to.at(), from.strided(shape.src0BlockStride, shape.src0RepeatStride),
                       bits.strided(1, shape.src1RepeatStride), 0,
                       isCounted ? count : ONE_REPEAT_BYTE_SIZE / sizeof(T), shape.repeatTimes);
}
template <class T, GatherMaskMode = defaultGatherMaskMode>
void GatherMask(const LocalTensor<T>& to, const LocalTensor<T>& from, uint8_t pattern,
                bool isCounted, uint32_t count, const GatherMaskParams& shape, uint64_t& kept) {
    kept = gather_mask(to.at(), from.strided(shape.src0BlockStride, shape.src0RepeatStride), {},
                       pattern, isCounted ? count : ONE_REPEAT_BYTE_SIZE / sizeof(T),
                       shape.repeatTimes);
}

template <class T>
void Gather(const LocalTensor<T>& to, const LocalTensor<T>& from,
            const LocalTensor<uint32_t>& offsets, uint32_t base, uint32_t count) {
    gather(count, to.strided(), from.at(), offsets.at(), base);
}
template <class T>
void Gather(const LocalTensor<T>& to, const LocalTensor<T>& from,
            const LocalTensor<uint32_t>& offsets, uint32_t base, ccutool::cores::Mask mask,
            uint8_t repeats, uint16_t repeatStride) {
    gather({true, mask, repeats}, to.strided(1, repeatStride), from.at(), offsets.at(), base);
}
template <class T>
void Gatherb(const LocalTensor<T>& to, const LocalTensor<T>& from,
             const LocalTensor<uint32_t>& offsets, uint8_t repeats,
             const GatherRepeatParams& strides) {
    gather_blocks(to.strided(strides.dstBlkStride, strides.dstRepStride), from.at(), offsets.at(),
                  repeats);
}
template <class T>
void Scatter(const LocalTensor<T>& to, const LocalTensor<T>& from,
             const LocalTensor<uint32_t>& offsets, uint32_t base, uint32_t count) {
    scatter(count, to.at(), from.strided(), offsets.at(), base);
}
template <class T>
void Scatter(const LocalTensor<T>& to, const LocalTensor<T>& from,
             const LocalTensor<uint32_t>& offsets, uint32_t base, ccutool::cores::Mask mask,
             uint8_t repeats, uint8_t repeatStride) {
    scatter({true, mask, repeats}, to.at(), from.strided(1, repeatStride), offsets.at(), base);
}

template <class T>
void Transpose(const LocalTensor<T>& to, const LocalTensor<T>& from) {
    transpose(to.at(), from.at(), 1, BLOCK_CUBE, BLOCK_CUBE);
}
template <class T>
void Transpose(const LocalTensor<T>& to, const LocalTensor<T>& from, const LocalTensor<uint8_t>&,
               const TransposeParamsExt& shape) {
    const uint32_t pixels = shape.hSize * shape.wSize;
    if (shape.transposeType == TransposeType::TRANSPOSE_NCHW2NHWC) {
        transpose(to.at(), from.at(), shape.nSize, shape.cSize, pixels);
    } else if (shape.transposeType == TransposeType::TRANSPOSE_NHWC2NCHW) {
        transpose(to.at(), from.at(), shape.nSize, pixels, shape.cSize);
    } else {
        Transpose(to, from);
    }
}

template <class T>
void TransDataTo5HD(const LocalTensor<T> (&to)[NCHW_CONV_ADDR_LIST_SIZE],
                    const LocalTensor<T> (&from)[NCHW_CONV_ADDR_LIST_SIZE],
                    const TransDataTo5HDParams& shape) {
    ccutool::cores::Local targets[NCHW_CONV_ADDR_LIST_SIZE], sources[NCHW_CONV_ADDR_LIST_SIZE];
    for (uint32_t i = 0; i < NCHW_CONV_ADDR_LIST_SIZE; i++) {
        targets[i] = to[i].at();
        sources[i] = from[i].at();
    }
    transpose_blocks(targets, sources, shape.repeatTimes, shape.dstRepStride, shape.srcRepStride);
}
template <class T>
void TransDataTo5HD(const uint64_t* to, const uint64_t* from, const TransDataTo5HDParams& shape) {
    LocalTensor<T> targets[NCHW_CONV_ADDR_LIST_SIZE], sources[NCHW_CONV_ADDR_LIST_SIZE];
    for (uint32_t i = 0; i < NCHW_CONV_ADDR_LIST_SIZE; i++) {
        targets[i] = ccutool::cores::tensor_at<T>(to[i]);
        sources[i] = ccutool::cores::tensor_at<T>(from[i]);
    }
    TransDataTo5HD(targets, sources, shape);
}

template <class T>
void Interleave(const LocalTensor<T>& low, const LocalTensor<T>& high, const LocalTensor<T>& a,
                const LocalTensor<T>& b, int32_t count) {
    ccutool::cores::interleave(false, {low.at(), high.at()}, {a.at(), b.at()}, count);
}
template <class T>
void DeInterleave(const LocalTensor<T>& even, const LocalTensor<T>& odd, const LocalTensor<T>& a,
                  const LocalTensor<T>& b, int32_t count) {
    ccutool::cores::interleave(true, {even.at(), odd.at()}, {a.at(), b.at()}, count);
}
template <class T>
void DeInterleave(const LocalTensor<T>& even, const LocalTensor<T>& odd, const LocalTensor<T>& from,
                  int32_t count) {
    DeInterleave(even, odd, from, from[count / 2], count / 2);
}

template <class T>
void Sort32(const LocalTensor<T>& to, const LocalTensor<T>& scores,
            const LocalTensor<uint32_t>& indices, int32_t repeats) {
    sort_32(to.at(), scores.at(), indices.at(), repeats);
}
template <class T>
void MrgSort(const LocalTensor<T>& to, const MrgSortSrcList<T>& from, const MrgSort4Info& shape) {
    if (shape.ifExhaustedSuspension)
        ccutool::cores::not_modelled("MrgSort with ifExhaustedSuspension");
    const ccutool::cores::Local lists[] = {from.src1.at(), from.src2.at(), from.src3.at(),
                                           from.src4.at()};
    merge_sorted(to.at(), lists, shape.elementLengths, __builtin_popcount(shape.validBit & 0xf),
                 shape.repeatTimes);
}

}  // namespace AscendC
