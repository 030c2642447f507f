// The kernel language's objects. Each is a handle: a copy is another name for the same register.
#pragma once
#include <cstdint>
#include <vector>

#include "recording.h"

namespace AscendC::ccu {
namespace detail {
namespace wire = ::ccutool::wire;

// Values that can only be assigned.
struct VariableSum {
    uint64_t left, right;
};
struct AddressSum {
    uint64_t address, other;
};
struct LaterValue {
    const char* sign;
};  // arithmetic that only the next chip has
struct Adopt {
    uint64_t handle;
};

enum Kind : uint8_t { VARIABLE, ADDRESS, EVENT, BUFFER };

inline uint64_t new_objects(Kind kind, uint64_t count, bool is_array = false) {
    const uint64_t first = ::ccutool::new_handles(count);
    tell(wire::CcuNewObjects{kind, first, count, is_array});
    return first;
}
inline uint64_t new_pair(bool is_remote) {
    const uint64_t first = ::ccutool::new_handles(2);
    tell(wire::CcuNewPair{first, is_remote});
    return first;
}
inline void move(uint64_t to, uint64_t from) { tell(wire::CcuMove{to, from}); }
inline void assign(uint64_t to, uint64_t number) { tell(wire::CcuAssign{to, number}); }
inline void add(uint64_t to, uint64_t left, uint64_t right) { tell(wire::CcuAdd{to, left, right}); }
inline void later(const char* sign) { tell(wire::CcuLaterChip{sign}); }
inline uint64_t reserved_by_host() {
    return ask(wire::Unsupported{"an object that the host reserved"}).first();
}
}  // namespace detail

struct CondExpr {
    uint64_t variable, number;
    bool equals;
    const char* later_sign;  // null for a comparison that this chip has
};

#define CCUTOOL_LATER_OPERATOR(sign, Right)                           \
    detail::LaterValue operator sign(Right) const { return {#sign}; } \
    void operator sign## = (Right) const { detail::later(#sign "="); }
#define CCUTOOL_LATER_COMPARISON(sign, Right) \
    CondExpr operator sign(Right) { return {handle, 0, false, #sign}; }

class Variable {
public:
    static constexpr auto KIND = detail::VARIABLE;
    uint64_t handle;

    Variable() : handle(detail::new_objects(KIND, 1)) {}
    Variable(uint64_t, uint32_t) : handle(detail::reserved_by_host()) {}
    explicit Variable(detail::Adopt given) : handle(given.handle) {}
    Variable(const Variable&) = default;
    Variable(Variable&&) noexcept = default;

    void operator=(Variable&& other) noexcept { handle = other.handle; }
    void operator=(const Variable& other) const { detail::move(handle, other.handle); }
    void operator=(uint64_t number) const { detail::assign(handle, number); }
    void operator=(detail::VariableSum sum) const { detail::add(handle, sum.left, sum.right); }
    void operator=(detail::LaterValue value) const { detail::later(value.sign); }
    detail::VariableSum operator+(const Variable& other) const { return {handle, other.handle}; }
    void operator+=(const Variable& other) const { *this = *this + other; }
    CondExpr operator==(uint64_t number) { return {handle, number, true, nullptr}; }
    CondExpr operator!=(uint64_t number) { return {handle, number, false, nullptr}; }

    detail::LaterValue operator~() const { return {"~"}; }
    detail::LaterValue operator+(uint16_t) const { return {"+"}; }
    void operator+=(uint16_t) const { detail::later("+="); }
    CCUTOOL_LATER_OPERATOR(-, const Variable&)
    CCUTOOL_LATER_OPERATOR(*, const Variable&)
    CCUTOOL_LATER_OPERATOR(&, const Variable&)
    CCUTOOL_LATER_OPERATOR(|, const Variable&)
    CCUTOOL_LATER_OPERATOR(^, const Variable&)
    CCUTOOL_LATER_OPERATOR(<<, const Variable&)
    CCUTOOL_LATER_OPERATOR(>>, const Variable&)
    CCUTOOL_LATER_OPERATOR(-, uint16_t)
    CCUTOOL_LATER_OPERATOR(*, uint16_t)
    CCUTOOL_LATER_COMPARISON(<, uint64_t)
    CCUTOOL_LATER_COMPARISON(<=, uint64_t)
    CCUTOOL_LATER_COMPARISON(>, uint64_t)
    CCUTOOL_LATER_COMPARISON(>=, uint64_t)
    CCUTOOL_LATER_COMPARISON(<, const Variable&)
    CCUTOOL_LATER_COMPARISON(<=, const Variable&)
    CCUTOOL_LATER_COMPARISON(>, const Variable&)
    CCUTOOL_LATER_COMPARISON(>=, const Variable&)
    CCUTOOL_LATER_COMPARISON(==, const Variable&)
    CCUTOOL_LATER_COMPARISON(!=, const Variable&)
};

#undef CCUTOOL_LATER_OPERATOR
#undef CCUTOOL_LATER_COMPARISON

class Address {
public:
    uint64_t handle;

    Address() : handle(detail::new_objects(detail::ADDRESS, 1)) {}
    explicit Address(detail::Adopt given) : handle(given.handle) {}
    Address(const Address&) = default;
    Address(Address&&) noexcept = default;

    void operator=(Address&& other) noexcept { handle = other.handle; }
    void operator=(const Address& other) const { detail::move(handle, other.handle); }
    void operator=(const Variable& other) const { detail::move(handle, other.handle); }
    void operator=(uint64_t number) const { detail::assign(handle, number); }
    void operator=(detail::AddressSum sum) const { detail::add(handle, sum.address, sum.other); }
    void operator=(detail::LaterValue value) const { detail::later(value.sign); }
    detail::AddressSum operator+(const Address& other) const { return {handle, other.handle}; }
    detail::AddressSum operator+(const Variable& other) const { return {handle, other.handle}; }
    detail::LaterValue operator+(uint16_t) const { return {"+"}; }
    void operator+=(const Address& other) const { *this = *this + other; }
    void operator+=(const Variable& other) const { *this = *this + other; }
    void operator+=(uint16_t) const { detail::later("+="); }
};

inline detail::AddressSum operator+(const Variable& offset, const Address& address) {
    return address + offset;
}

namespace detail {
// An Event or a CcuBuffer. It can be rebound, and has no move at run time.
template <Kind kind>
class Resource {
public:
    static constexpr auto KIND = kind;
    uint64_t handle;

    Resource() : handle(new_objects(kind, 1)) {}
    Resource(uint64_t, uint32_t) : handle(reserved_by_host()) {}
    explicit Resource(Adopt given) : handle(given.handle) {}
    Resource(const Resource&) = default;
    Resource(Resource&&) noexcept = default;
    void operator=(Resource&& other) noexcept { handle = other.handle; }
    void operator=(const Resource&) = delete;
};

// An address and its token. Transfers use the two that it was made with: `handle` and the next.
template <bool is_remote>
class Pair {
public:
    uint64_t handle = new_pair(is_remote);
    Address addr{Adopt{handle}};
    Variable token{Adopt{handle + 1}};
    Address& addr_ = addr;

    Pair() {}
    Pair(const Pair& other) noexcept : handle(other.handle), addr(other.addr), token(other.token) {}
    void operator=(const Pair& other) {
        addr = other.addr;
        token = other.token;
    }
    void operator=(Pair&& other) noexcept {
        addr.handle = other.addr.handle;
        token.handle = other.token.handle;
        handle = other.handle;
    }
};
}  // namespace detail

using Event = detail::Resource<detail::EVENT>;
using CcuBuffer = detail::Resource<detail::BUFFER>;
using LocalAddr = detail::Pair<false>;
using RemoteAddr = detail::Pair<true>;

template <class T>
class Array {
public:
    explicit Array(uint32_t count) {
        const uint64_t first = count ? detail::new_objects(T::KIND, count, true) : 0;
        items_.reserve(count);
        for (uint32_t i = 0; i < count; i++) items_.emplace_back(detail::Adopt{first + i});
    }
    Array(uint64_t, uint32_t) { detail::reserved_by_host(); }
    Array(Array&&) noexcept = default;
    Array& operator=(Array&&) noexcept = default;

    T& operator[](size_t i) { return items_[checked(i)]; }
    const T& operator[](size_t i) const { return items_[checked(i)]; }
    T* data() { return items_.data(); }
    const T* data() const { return items_.data(); }
    uint32_t size() const { return items_.size(); }

private:
    size_t checked(size_t i) const {
        if (i >= items_.size())
            ask(::ccutool::wire::IndexOutsideArray{i, items_.size()});  // ends the run
        return i;
    }
    std::vector<T> items_;
};

}  // namespace AscendC::ccu
