// Tensors in UB and in GM.
#pragma once
#include "constants.h"
#include "runtime.h"

namespace AscendC {

enum class TPosition : uint8_t {
    GM,
    A1,
    A2,
    B1,
    B2,
    C1,
    C2,
    CO1,
    CO2,
    VECIN,
    VECOUT,
    VECCALC,
    LCM = VECCALC,
    SPM,
    SHM = SPM,
    TSCM,
    C2PIPE2GM,
    C2PIPE2LOCAL,
    MAX
};
using QuePosition = TPosition;
enum class Hardware : uint8_t { GM, UB, L1, L0A, L0B, L0C, BIAS, FIXBUF, MAX };
enum class CacheMode {
    CACHE_MODE_DISABLE,
    CACHE_MODE_NORMAL,
    CACHE_MODE_LAST,
    CACHE_MODE_PERSISTENT = 4
};
enum class CacheRwMode { READ = 1, WRITE, RW };
enum class DataFormat : uint8_t { ND, NZ, NCHW, NC1HWC0, NHWC, NCDHW, NDC1HWC0, FRACTAL_Z_3D };

struct ShapeInfo {
    ShapeInfo() = default;
    ShapeInfo(uint8_t dimensions, const uint32_t* sizes, DataFormat format = DataFormat::ND)
        : shapeDim(dimensions), dataFormat(format) {
        std::copy_n(sizes, std::min<int>(dimensions, K_MAX_DIM), shape);
    }

    uint8_t shapeDim = 0;
    uint32_t shape[K_MAX_DIM] = {};
    DataFormat dataFormat = DataFormat::ND;
};

using TBufHandle = uint8_t*;

struct TBuffAddr {
    uint32_t dataLen = 0, bufferAddr = 0;
    TBufHandle bufferHandle = nullptr;
    uint8_t logicPos = static_cast<uint8_t>(TPosition::MAX);  // until it has an address
};

}  // namespace AscendC

namespace ccutool::cores {

inline void require_ub(AscendC::TPosition position) {
    using AscendC::TPosition;
    if (position < TPosition::VECIN || position > TPosition::VECCALC)
        not_modelled("a buffer in L1 or L0 (A1, B2, CO1 and the like), as for LoadData and Mmad");
}

// What `tensor(index)` gives: it is read or written when it is used.
template <class Tensor>
class ElementOf {
public:
    using T = typename Tensor::PrimType;

    ElementOf(const Tensor& tensor, uint64_t index) : tensor_(tensor), index_(index) {}
    ElementOf(const ElementOf&) = default;
    operator T() const { return tensor_.GetValue(index_); }
    template <class U, class = std::enable_if_t<!std::is_same_v<U, T> &&
                                                std::is_class_v<T> != std::is_class_v<U>>>
    explicit operator U() const {
        return static_cast<U>(tensor_.GetValue(index_));
    }

    ElementOf& operator=(T value) {
        tensor_.SetValue(index_, value);
        return *this;
    }
    ElementOf& operator=(const ElementOf& other) { return *this = T(other); }
    ElementOf& operator+=(T value) { return *this = T(*this) + value; }
    ElementOf& operator-=(T value) { return *this = T(*this) - value; }
    ElementOf& operator*=(T value) { return *this = T(*this) * value; }
    ElementOf& operator/=(T value) { return *this = T(*this) / value; }
    ElementOf& operator|=(T value) { return *this = T(*this) | value; }
    ElementOf& operator&=(T value) { return *this = T(*this) & value; }
    ElementOf& operator^=(T value) { return *this = T(*this) ^ value; }
    ElementOf& operator++() { return *this += 1; }
    ElementOf& operator--() { return *this -= 1; }
    T operator++(int) { return exchange_for_sum(1); }
    T operator--(int) { return exchange_for_sum(-1); }
    T* operator&() const { return tensor_.GetPhyAddr(index_); }

private:
    T exchange_for_sum(int step) {
        const T old = *this;
        *this = old + step;
        return old;
    }

    Tensor tensor_;
    uint64_t index_;
};

}  // namespace ccutool::cores

namespace AscendC {

template <class T>
class LocalTensor {
public:
    using PrimType = T;

    LocalTensor() = default;
    LocalTensor(TPosition position, uint32_t address, uint32_t count)
        : LocalTensor(position,
                      ccutool::cores::make_region("LocalTensor", address, count * sizeof(T))) {
        ccutool::cores::require_ub(position);
        SetSize(count);
    }
    LocalTensor(TPosition position, ccutool::cores::Region region, void* slot = nullptr)
        : address_{region.end - region.begin, region.begin, static_cast<TBufHandle>(slot),
                   static_cast<uint8_t>(position)},
          region_(region) {}

    T GetValue(uint32_t index) const {
        return ccutool::cores::from_bits<T>(ccutool::cores::read_local(at(index)));
    }
    template <class U = T>
    void SetValue(uint32_t index, U value) const {
        ccutool::cores::write_local(at(index), ccutool::cores::bits_of(static_cast<T>(value)));
    }
    // A plain reference, as the vendor's is: the compiler's hooks see what is done with it.
    T& operator()(uint32_t index) const {
        return *reinterpret_cast<T*>(ccutool::cores::local_element(at(index)));
    }

    LocalTensor operator[](uint32_t index) const {
        LocalTensor rest = *this;
        rest.address_.bufferAddr += index * sizeof(T);
        rest.address_.dataLen -= index * sizeof(T);
        return rest;
    }
    template <class U>
    LocalTensor<U> ReinterpretCast() const {
        LocalTensor<U> same;
        same.address_ = address_;
        same.region_ = region_;
        return same;
    }
    template <class U>
    void SetAddrWithOffset(const LocalTensor<U>& source, uint32_t index) {
        *this = source[index].template ReinterpretCast<T>();
    }
    void SetAddr(const TBuffAddr& address) {
        address_ = address;
        region_ = {};
    }

    uint64_t GetPhyAddr(uint32_t index = 0) const {
        return reinterpret_cast<uint64_t>(ccutool::cores::local_pointer(at(index).address));
    }
    uint32_t GetSize() const { return address_.dataLen / sizeof(T); }
    uint32_t GetLength() const { return address_.dataLen; }
    int32_t GetPosition() const { return address_.logicPos; }
    TBufHandle GetBufferHandle() const { return address_.bufferHandle; }
    void SetSize(uint32_t count) { address_.dataLen = count * sizeof(T); }
    void SetBufferLen(uint32_t bytes) { address_.dataLen = bytes; }

    // The rest is ccutool's own, apart from `address_`.
    ccutool::cores::Local at(uint32_t index = 0) const {
        const uint32_t address = address_.bufferAddr + index * sizeof(T);
        const bool is_empty =
            address_.logicPos == static_cast<uint8_t>(TPosition::MAX) && !address_.dataLen;
        return {address, is_empty ? ccutool::cores::NEVER_ALLOCATED : region_,
                ccutool::cores::ELEMENT<T>};
    }
    ccutool::cores::Operand strided(uint32_t block = DEFAULT_BLK_STRIDE,
                                    uint32_t repeat = DEFAULT_REPEAT_STRIDE) const {
        return {ccutool::cores::Operand::TENSOR, at(), block, repeat};
    }

    TBuffAddr address_;
    ccutool::cores::Region region_;
};

template <class T>
class GlobalTensor {
public:
    using PrimType = T;

    void SetGlobalBuffer(T* buffer, uint64_t count = 0) {
        address_ = buffer;
        count_ = count;
    }
    T GetValue(uint64_t index) const {
        const uint64_t bits = read_global(address_ + index, sizeof(T), ccutool::cores::Path::CACHE);
        return ccutool::cores::from_bits<T>(bits);
    }
    void SetValue(uint64_t index, T value) const {
        write_global(address_ + index, sizeof(T), ccutool::cores::bits_of(value),
                     ccutool::cores::Path::CACHE);
    }
    // A plain reference would bypass the model of the cache.
    ccutool::cores::ElementOf<GlobalTensor> operator()(uint64_t index) const {
        return {*this, index};
    }

    GlobalTensor operator[](uint64_t index) const {
        GlobalTensor rest;
        rest.SetGlobalBuffer(address_ + index, count_ - index);
        return rest;
    }
    template <class U>
    GlobalTensor<U> ReinterpretCast() const {
        GlobalTensor<U> same;
        same.SetGlobalBuffer(reinterpret_cast<U*>(address_), count_ * sizeof(T) / sizeof(U));
        return same;
    }

    T* GetPhyAddr(uint64_t index = 0) const { return address_ + index; }
    uint64_t GetSize() const { return count_; }
    template <CacheRwMode = CacheRwMode::RW>
    void SetL2CacheHint(CacheMode) {}

    T* address_ = nullptr;

private:
    uint64_t count_ = 0;
};

template <Hardware hardware = Hardware::UB>
class LocalMemAllocator {
public:
    template <TPosition position, class T>
    LocalTensor<T> Alloc(uint32_t count) {
        if (hardware != Hardware::UB)
            ccutool::cores::not_modelled("a LocalMemAllocator outside UB");
        const LocalTensor<T> tensor(position, next_, count);
        next_ += count * sizeof(T);
        return tensor;
    }
    template <TPosition position, class T, uint32_t count>
    LocalTensor<T> Alloc() {
        return Alloc<position, T>(count);
    }
    template <class T>
    LocalTensor<T> Alloc(uint32_t count) {
        return Alloc<TPosition::VECCALC, T>(count);
    }
    template <class T, uint32_t count>
    LocalTensor<T> Alloc() {
        return Alloc<T>(count);
    }
    uint32_t GetCurAddr() const { return next_; }

private:
    uint32_t next_ = 0;
};

}  // namespace AscendC

namespace ccutool::cores {

// Returns a tensor of no known buffer. `address` is a pointer into UB, or that as a number.
template <class T, class Address>
AscendC::LocalTensor<T> tensor_at(Address address) {
    AscendC::LocalTensor<T> tensor(AscendC::TPosition::VECCALC, Region());
    tensor.address_.bufferAddr = static_cast<uint32_t>(reinterpret_cast<uint64_t>(address));
    return tensor;
}

}  // namespace ccutool::cores
