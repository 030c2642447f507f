// The vendor's inner functions that its own operators call. They take pointers, not tensors.
#pragma once
#include "copies.h"
#include "scalars.h"

namespace AscendC {

inline int64_t GetBlockIdxImpl() { return GetBlockIdx(); }
inline int64_t GetSubBlockIdxImpl() { return GetSubBlockIdx(); }
inline int64_t GetTaskRationImpl() { return GetTaskRatio(); }

// It keeps the mask that is set.
template <class T>
void DuplicateIntrinsicsImpl(T* to, T value, uint8_t repeats, uint16_t blockStride,
                             uint8_t repeatStride) {
    Duplicate<T, false>(ccutool::cores::tensor_at<T>(to), value, MASK_PLACEHOLDER, repeats,
                        blockStride, repeatStride);
}

template <class T>
void DataCopyGM2UBImpl(T* to, T* from, const DataCopyParams& shape) {
    copy_in("DataCopy", ccutool::cores::tensor_at<T>(to).at(), from,
            ccutool::cores::rows_of(shape));
}
template <class T>
void DataCopyUB2GMImpl(T* to, T* from, const DataCopyParams& shape) {
    copy_out("DataCopy", to, ccutool::cores::tensor_at<T>(from).at(),
             ccutool::cores::rows_of(shape));
}
template <class T, class Shape, class Value>
void DataCopyPadGm2UBImpl(T* to, T* from, const Shape& shape,
                          const DataCopyPadExtParams<Value>& pad) {
    ccutool::cores::pad_in(PaddingMode::Normal, ccutool::cores::tensor_at<T>(to).at(), from, shape,
                           pad);
}
template <class T, class Shape>
void DataCopyPadUB2GMImpl(T* to, T* from, const Shape& shape) {
    ccutool::cores::pad_out(PaddingMode::Normal, to, ccutool::cores::tensor_at<T>(from).at(),
                            shape);
}

}  // namespace AscendC
