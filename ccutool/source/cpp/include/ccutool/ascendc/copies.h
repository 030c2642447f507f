// Copies between GM and UB, and within UB.
#pragma once
#include "tensors.h"

namespace AscendC {

// Lengths and gaps are in blocks, and for DataCopyPad as in DataCopyExtParams.
struct DataCopyParams {
    DataCopyParams() = default;
    DataCopyParams(uint16_t count, uint16_t length, uint16_t sourceGap, uint16_t targetGap)
        : blockCount(count), blockLen(length), srcStride(sourceGap), dstStride(targetGap) {}

    uint16_t blockCount = 1, blockLen = 0;
    union {
        uint16_t srcStride = 0, srcGap;
    };
    union {
        uint16_t dstStride = 0, dstGap;
    };
};

// The length and a gap in GM are in bytes, and a gap in UB is in blocks.
struct DataCopyExtParams {
    using Gap = std::conditional_t<__NPU_ARCH__ == 2201, uint32_t, int64_t>;

    DataCopyExtParams() = default;
    DataCopyExtParams(uint16_t count, uint32_t length, Gap sourceGap, Gap targetGap, uint32_t)
        : blockCount(count), blockLen(length), srcStride(sourceGap), dstStride(targetGap) {}

    uint16_t blockCount = 1;
    uint32_t blockLen = 0;
    Gap srcStride = 0, dstStride = 0;
    uint32_t rsv = 0;
};

template <class T>
struct DataCopyPadExtParams {
    DataCopyPadExtParams() = default;
    DataCopyPadExtParams(bool pads, uint8_t left, uint8_t right, T value)
        : isPad(pads), leftPadding(left), rightPadding(right), paddingValue(value) {}

    bool isPad = false;
    uint8_t leftPadding = 0, rightPadding = 0;
    T paddingValue = 0;
};
using DataCopyPadParams = DataCopyPadExtParams<uint64_t>;

struct CopyRepeatParams {
    CopyRepeatParams() = default;
    CopyRepeatParams(uint16_t target, uint16_t source, uint16_t targetRepeat, uint16_t sourceRepeat)
        : dstStride(target),
          srcStride(source),
          dstRepeatSize(targetRepeat),
          srcRepeatSize(sourceRepeat) {}

    uint16_t dstStride = 0, srcStride = 0;
    uint16_t dstRepeatSize = DEFAULT_REPEAT_STRIDE, srcRepeatSize = DEFAULT_REPEAT_STRIDE;
};

// One dimension of a slice. The first is the innermost, and its `burstLen` is in blocks.
struct SliceInfo {
    uint32_t startIndex = 0, endIndex = ONE_BLK_SIZE - 1, stride = 0, burstLen = ONE_BLK_SIZE,
             shapeValue = 0;
};

enum class PaddingMode : uint8_t { Normal, Compact };
enum class DataCopyMVType : uint8_t { UB_TO_OUT, OUT_TO_UB };

// Two loops around each later copy, the inner one first. The strides are in bytes.
struct LoopModeParams {
    uint32_t loop1Size = 0, loop2Size = 0;
    uint64_t loop1SrcStride = 0, loop1DstStride = 0, loop2SrcStride = 0, loop2DstStride = 0;
};

}  // namespace AscendC

namespace ccutool::cores {

inline Rows rows_of(const AscendC::DataCopyParams& shape) {
    const int64_t bytes = int64_t{shape.blockLen} * BLOCK_BYTES;
    return {shape.blockCount, static_cast<uint64_t>(bytes),
            bytes + int64_t{shape.srcStride} * BLOCK_BYTES,
            bytes + int64_t{shape.dstStride} * BLOCK_BYTES};
}

// A count is rounded down to whole blocks.
template <class T>
Rows row_of(uint32_t count) {
    return {1, count * sizeof(T) / BLOCK_BYTES * BLOCK_BYTES, 0, 0};
}

inline int64_t padded_pitch(AscendC::PaddingMode mode, uint64_t bytes, int64_t gap) {
    if (mode == AscendC::PaddingMode::Compact) return static_cast<int64_t>(bytes);
    return static_cast<int64_t>(whole_blocks(bytes)) + gap * BLOCK_BYTES;
}

template <class T, class Shape, class Value>
void pad_in(AscendC::PaddingMode mode, const Local& to, const T* from, const Shape& shape,
            const AscendC::DataCopyPadExtParams<Value>& pad) {
    constexpr uint32_t SIZE = sizeof(T);
    Padding padding{pad.leftPadding * SIZE, pad.rightPadding * SIZE, pad.isPad,
                    bits_of(pad.paddingValue)};
    if (mode == AscendC::PaddingMode::Compact)
        padding = {0, 0, padding.has_value, padding.bits, true};
    const int64_t pitch =
        padded_pitch(mode, padding.left + shape.blockLen + padding.right, shape.dstStride);
    const Rows rows{shape.blockCount, shape.blockLen, int64_t{shape.blockLen} + shape.srcStride,
                    pitch};
    copy_in("DataCopyPad", to, from, rows, &padding);
}

template <class Shape>
void pad_out(AscendC::PaddingMode mode, void* to, const Local& from, const Shape& shape) {
    const int64_t pitch = padded_pitch(mode, shape.blockLen, shape.srcStride);
    copy_out("DataCopyPad", to, from,
             {shape.blockCount, shape.blockLen, pitch, int64_t{shape.blockLen} + shape.dstStride});
}

// Calls `copy(target index, source index, rows)` for each innermost line of a slice.
template <class T, class Copy>
void for_each_line(const AscendC::SliceInfo* to, const AscendC::SliceInfo* from,
                   uint32_t dimensions, uint64_t target, uint64_t source, const Copy& copy) {
    const AscendC::SliceInfo &out = to[dimensions - 1], &in = from[dimensions - 1];
    if (!in.shapeValue) not_modelled("a SliceInfo with no shapeValue");
    target = target * out.shapeValue + out.startIndex;
    source = source * in.shapeValue + in.startIndex;
    const uint32_t burst = dimensions > 1 ? 1 : uint64_t{in.burstLen} * BLOCK_BYTES / sizeof(T);
    const uint32_t count = (in.endIndex - in.startIndex + 1 + in.stride) / (burst + in.stride);
    const int64_t source_step = burst + in.stride, target_step = burst + out.stride,
                  size = sizeof(T);
    if (dimensions == 1)
        return copy(target, source,
                    Rows{count, burst * sizeof(T), source_step * size, target_step * size});
    for (uint32_t i = 0; i < count; i++)
        for_each_line<T>(to, from, dimensions - 1, target + i * target_step,
                         source + i * source_step, copy);
}

}  // namespace ccutool::cores

namespace AscendC {

template <class T>
void DataCopy(const LocalTensor<T>& to, const GlobalTensor<T>& from, uint32_t count) {
    copy_in("DataCopy", to.at(), from.address_, ccutool::cores::row_of<T>(count));
}
template <class T>
void DataCopy(const GlobalTensor<T>& to, const LocalTensor<T>& from, uint32_t count) {
    copy_out("DataCopy", to.address_, from.at(), ccutool::cores::row_of<T>(count));
}
template <class T>
void DataCopy(const LocalTensor<T>& to, const LocalTensor<T>& from, uint32_t count) {
    copy_within(to.at(), from.at(), ccutool::cores::row_of<T>(count));
}
template <class T>
void DataCopy(const LocalTensor<T>& to, const GlobalTensor<T>& from, const DataCopyParams& shape) {
    copy_in("DataCopy", to.at(), from.address_, ccutool::cores::rows_of(shape));
}
template <class T>
void DataCopy(const GlobalTensor<T>& to, const LocalTensor<T>& from, const DataCopyParams& shape) {
    copy_out("DataCopy", to.address_, from.at(), ccutool::cores::rows_of(shape));
}
template <class T>
void DataCopy(const LocalTensor<T>& to, const LocalTensor<T>& from, const DataCopyParams& shape) {
    copy_within(to.at(), from.at(), ccutool::cores::rows_of(shape));
}

template <class T>
void DataCopy(const LocalTensor<T>& to, const GlobalTensor<T>& from, const SliceInfo target[],
              const SliceInfo source[], uint32_t dimensions = 1) {
    ccutool::cores::for_each_line<T>(target, source, dimensions, 0, 0,
                                     [&](uint64_t out, uint64_t in, const auto& rows) {
                                         copy_in("DataCopy", to.at(out), from.address_ + in, rows);
                                     });
}
template <class T>
void DataCopy(const GlobalTensor<T>& to, const LocalTensor<T>& from, const SliceInfo target[],
              const SliceInfo source[], uint32_t dimensions = 1) {
    ccutool::cores::for_each_line<T>(target, source, dimensions, 0, 0,
                                     [&](uint64_t out, uint64_t in, const auto& rows) {
                                         copy_out("DataCopy", to.address_ + out, from.at(in), rows);
                                     });
}

template <class T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const LocalTensor<T>& to, const GlobalTensor<T>& from,
                 const DataCopyExtParams& shape, const DataCopyPadExtParams<T>& pad) {
    ccutool::cores::pad_in(mode, to.at(), from.address_, shape, pad);
}
template <class T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const LocalTensor<T>& to, const GlobalTensor<T>& from, const DataCopyParams& shape,
                 const DataCopyPadParams& pad) {
    ccutool::cores::pad_in(mode, to.at(), from.address_, shape, pad);
}
template <class T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const GlobalTensor<T>& to, const LocalTensor<T>& from,
                 const DataCopyExtParams& shape) {
    ccutool::cores::pad_out(mode, to.address_, from.at(), shape);
}
template <class T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const GlobalTensor<T>& to, const LocalTensor<T>& from,
                 const DataCopyParams& shape) {
    ccutool::cores::pad_out(mode, to.address_, from.at(), shape);
}
inline void SetLoopModePara(const LoopModeParams& loops, DataCopyMVType direction) {
    ccutool::cores::set_copy_loops(direction == DataCopyMVType::OUT_TO_UB,
                                   {loops.loop1Size, loops.loop1SrcStride, loops.loop1DstStride},
                                   {loops.loop2Size, loops.loop2SrcStride, loops.loop2DstStride});
}
inline void ResetLoopModePara(DataCopyMVType direction) { SetLoopModePara({1, 1}, direction); }
template <class T, TPosition = TPosition::MAX>
void SetPadValue(T value) {
    ccutool::cores::set_pad_value(ccutool::cores::bits_of(value));
}

template <class T, bool isSetMask = true>
void Copy(const LocalTensor<T>& to, const LocalTensor<T>& from, ccutool::cores::Mask mask,
          uint8_t repeats, const CopyRepeatParams& strides) {
    copy_repeats({isSetMask, mask, repeats}, to.strided(strides.dstStride, strides.dstRepeatSize),
                 from.strided(strides.srcStride, strides.srcRepeatSize));
}
#if __NPU_ARCH__ != 2201  // kernels for 2201 define their own
template <class T, bool isSetMask = true>
void Copy(const LocalTensor<T>& to, const LocalTensor<T>& from, uint32_t count) {
    elementwise("Copy", ccutool::cores::Op::MOVE, count, to.strided(), from.strided());
}
#endif

template <class T>
void InitOutput(const GlobalTensor<T>& to, uint32_t count, ccutool::cores::Given<T> value = 0) {
    fill_global(to.address_, ccutool::cores::ELEMENT<T>, ccutool::cores::bits_of(value), count);
}

template <class T>
void Fill(const GlobalTensor<T>& to, uint64_t count, ccutool::cores::Given<T> value) {
    InitOutput(to, count, value);
}
template <class T>
void InitGlobalMemory(const GlobalTensor<T>& to, uint64_t count, ccutool::cores::Given<T> value) {
    InitOutput(to, count, value);
}

template <class T>
void SetAtomicType() {
    set_atomic_type(ccutool::cores::ELEMENT<T>);
}

#define CCUTOOL_DMA_ATOMIC(Name, OP)               \
    template <class T>                             \
    void Name() {                                  \
        set_atomic_op(ccutool::cores::Atomic::OP); \
        SetAtomicType<T>();                        \
    }
CCUTOOL_DMA_ATOMIC(SetAtomicAdd, ADD)
CCUTOOL_DMA_ATOMIC(SetAtomicMax, MAX)
CCUTOOL_DMA_ATOMIC(SetAtomicMin, MIN)

inline void DisableDmaAtomic() { set_atomic_op(ccutool::cores::Atomic::NONE); }
inline void SetAtomicNone() { DisableDmaAtomic(); }

}  // namespace AscendC

// The compiler's own copies on arch 3510. Their lengths and pitches are in bytes.
inline void copy_gm_to_ubuf_align_v2(void* to, const void* from, uint8_t, uint32_t count,
                                     uint32_t bytes, uint8_t left, uint8_t right, bool, uint8_t,
                                     int64_t source_pitch, int64_t target_pitch) {
    if (left || right) ccutool::cores::not_modelled("copy_gm_to_ubuf_align_v2 with padding");
    const ccutool::cores::Padding padding;
    copy_in("copy_gm_to_ubuf_align_v2", ccutool::cores::local_at(to), from,
            {count, bytes, source_pitch, target_pitch}, &padding);
}
inline void copy_ubuf_to_gm_align_v2(const void* to, const void* from, uint8_t, uint32_t count,
                                     uint32_t bytes, uint8_t, int64_t target_pitch,
                                     int64_t source_pitch) {
    copy_out("copy_ubuf_to_gm_align_v2", const_cast<void*>(to), ccutool::cores::local_at(from),
             {count, bytes, source_pitch, target_pitch});
}
