// A kernel's output and assertions.
#pragma once
#include <cassert>
#include <cstdio>

#include "tensors.h"

namespace ccutool::cores {

// Returns a value as the C library's printf takes it.
template <class T>
T printable(T value) {
    return value;
}
template <class Format>
double printable(ShortFloat<Format> value) {
    return value;
}
template <class Tensor>
auto printable(const ElementOf<Tensor>& element) {
    return printable(static_cast<typename Tensor::PrimType>(element));
}

inline void print_message() {}
template <class... Values>
void print_message(const char* format, const Values&... values) {
    std::printf(format, printable(values)...);
}

}  // namespace ccutool::cores

#define CCUTOOL_ASSERT(call, condition, ...)                      \
    ((condition) ? void()                                         \
                 : (::ccutool::cores::print_message(__VA_ARGS__), \
                    ::ccutool::cores::fail_assertion(call, #condition)))
#define ascendc_assert(condition, ...) CCUTOOL_ASSERT("ascendc_assert", condition, __VA_ARGS__)
#define ASSERT(condition) CCUTOOL_ASSERT("ASSERT", condition)
#define ASCENDC_ASSERT(condition, ...) CCUTOOL_ASSERT("ASCENDC_ASSERT", condition)
#define ASCENDC_DEBUG_ASSERT(condition, ...) CCUTOOL_ASSERT("ASCENDC_DEBUG_ASSERT", condition)
#define KERNEL_LOG(...)
#include "assertion.h"

inline void trap() { ccutool::cores::fail_assertion("trap", ""); }

namespace AscendC {

template <class... Values>
void printf(const char* format, const Values&... values) {
    ccutool::cores::print_message(format, values...);
}
template <class... Values>
void PRINTF(const char* format, const Values&... values) {
    ccutool::cores::print_message(format, values...);
}

template <class T>
void DumpTensor(const LocalTensor<T>& tensor, uint32_t label, uint32_t count,
                const ShapeInfo& = {}) {
    dump_tensor(tensor.at(), nullptr, label, count);
}
template <class T>
void DumpTensor(const GlobalTensor<T>& tensor, uint32_t label, uint32_t count,
                const ShapeInfo& = {}) {
    ccutool::cores::dump_tensor({0, {}, ccutool::cores::ELEMENT<T>}, tensor.address_, label, count);
}
template <class Tensor>
void DumpAccChkPoint(const Tensor& tensor, uint32_t label, uint32_t first, uint32_t count) {
    DumpTensor(tensor[first], label, count);
}
inline void PrintTimeStamp(uint32_t) {}
inline void Trap() { ccutool::cores::fail_assertion("Trap", ""); }
template <class T>
void OOMCheckAddrRange(T*, uint64_t) {}

}  // namespace AscendC
