// How a kernel gets its tiling, and lists of tensors.
#pragma once
#include "tensors.h"

// TILING_KEY_VAR comes from the command line, as -D TILING_KEY_VAR=N.
#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key))

// The build puts the type that is marked here in place of each __ccutool_default_tiling.
#define REGISTER_TILING_DEFAULT(...) __ccutool_tiling_type(__VA_ARGS__)
#define REGISTER_TILING_FOR_TILINGKEY(...)
#define REGISTER_NONE_TILING

#define GET_TILING_DATA_WITH_STRUCT(Type, name, address) \
    Type& name = *static_cast<Type*>(::ccutool::cores::copy_tiling(address, sizeof(Type)))
#define GET_TILING_DATA(name, address) \
    GET_TILING_DATA_WITH_STRUCT(__ccutool_default_tiling, name, address)
#define GET_TILING_DATA_MEMBER(Type, member, name, address)   \
    GET_TILING_DATA_WITH_STRUCT(decltype(Type::member), name, \
                                &reinterpret_cast<const Type*>(address)->member)
#define GET_TILING_DATA_PTR_WITH_STRUCT(Type, name, address) \
    const Type* name = reinterpret_cast<const Type*>(address)
#define COPY_TILING_WITH_STRUCT(Type, source, name) \
    const Type* name = static_cast<Type*>(::ccutool::cores::copy_tiling(source, sizeof(Type)))

namespace AscendC {

template <class T>
class TensorDesc {
public:
    void SetShapeAddr(uint64_t* shape) { shape_ = shape; }
    uint64_t GetDim() const { return dimensions_; }
    uint64_t GetIndex() const { return index_; }
    uint64_t GetShape(uint32_t dimension) const { return shape_[dimension]; }
    T* GetDataPtr() const { return data_; }
    GlobalTensor<T> GetDataObj() const {
        uint64_t count = 1;
        for (uint32_t i = 0; i < dimensions_; i++) count *= shape_[i];
        GlobalTensor<T> tensor;
        tensor.SetGlobalBuffer(data_, count);
        return tensor;
    }

private:
    friend class ListTensorDesc;
    uint32_t dimensions_ = 0, index_ = 0;
    uint64_t* shape_ = nullptr;
    T* data_ = nullptr;
};

// In GM a list is words: the offset of its pointers, a record for each tensor, and the pointers.
// A record is the number of dimensions and then the sizes. The first may have the list's length in
// its upper half.
class ListTensorDesc {
public:
    ListTensorDesc() = default;
    ListTensorDesc(void* list, uint32_t = UINT32_MAX, uint32_t = UINT32_MAX) { Init(list); }
    void Init(void* list, uint32_t = UINT32_MAX, uint32_t = UINT32_MAX) {
        words_ = static_cast<uint64_t*>(list);
    }

    uint32_t GetSize() const {
        const uint32_t stated = words_[1] >> 32;
        return stated ? stated : (first_pointer() - 1) / record_words();
    }
    template <class T>
    T* GetDataPtr(uint32_t index) const {
        return reinterpret_cast<T*>(words_[first_pointer() + index]);
    }
    template <class T>
    void GetDesc(TensorDesc<T>& described, uint32_t index) const {
        const uint64_t* record = words_ + 1 + uint64_t{index} * record_words();
        described.dimensions_ = static_cast<uint32_t>(record[0]);
        described.index_ = index;
        std::copy_n(record + 1, described.dimensions_, described.shape_);
        described.data_ = GetDataPtr<T>(index);
    }

private:
    uint64_t first_pointer() const { return words_[0] / sizeof(uint64_t); }
    uint32_t record_words() const { return 1 + std::max<uint32_t>(words_[1], 1); }

    uint64_t* words_ = nullptr;
};

}  // namespace AscendC
