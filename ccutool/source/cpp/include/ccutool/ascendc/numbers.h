// The element types that the host's compiler may lack, and how the runtime is told a type.
#pragma once
#include <cstdint>
#include <type_traits>

namespace ccutool::cores {

// In the order of AscendC::RoundMode.
enum class Rounding : uint8_t {
    NONE,
    NEAREST_EVEN,
    FLOOR,
    CEIL,
    NEAREST_AWAY,
    TRUNCATE,
    ODD,
    HYBRID
};

// Returns whether a magnitude that has lost `rest` rounds up. `midpoint` is half of its last bit.
[[gnu::always_inline]] constexpr bool rounds_up(Rounding mode, bool is_negative, bool is_odd,
                                                uint64_t rest, uint64_t midpoint) {
    switch (mode) {
        case Rounding::FLOOR:
            return rest && is_negative;
        case Rounding::CEIL:
            return rest && !is_negative;
        case Rounding::NEAREST_AWAY:
            return rest >= midpoint;
        case Rounding::TRUNCATE:
            return false;
        case Rounding::ODD:
            return rest && !is_odd;
        default:
            return rest > midpoint || (rest == midpoint && is_odd);
    }
}

// An IEEE format that is narrower than double.
template <int EXPONENT_BITS, int FRACTION_BITS>
struct FloatFormat {
    static constexpr int BIAS = (1 << (EXPONENT_BITS - 1)) - 1;
    static constexpr int DOUBLE_FRACTION_BITS = 52, DOUBLE_BIAS = 1023;
    static constexpr uint32_t ONE = 1U << FRACTION_BITS, SIGN = ONE << EXPONENT_BITS;
    static constexpr uint32_t INFINITE = SIGN - ONE;

    [[gnu::always_inline]] static constexpr uint32_t encode(double value, Rounding mode) {
        constexpr uint64_t HIDDEN_BIT = uint64_t{1} << DOUBLE_FRACTION_BITS;
        const auto bits = __builtin_bit_cast(uint64_t, value);
        const uint32_t sign = bits >> 63 ? SIGN : 0;
        const int exponent =
            static_cast<int>(bits << 1 >> (DOUBLE_FRACTION_BITS + 1)) - DOUBLE_BIAS;
        const uint64_t fraction = bits % HIDDEN_BIT;
        if (exponent > DOUBLE_BIAS) return sign | INFINITE | (fraction ? ONE / 2 : 0);
        if (value == 0) return sign;
        if (exponent > BIAS) return sign | (INFINITE - 1 + rounds_up(mode, sign, true, 1, 1));
        // A denormal loses more bits. The hidden bit, or a carry, adds 1 to the exponent's field.
        const int below_normal = exponent < 1 - BIAS ? 1 - BIAS - exponent : 0;
        const int wanted = DOUBLE_FRACTION_BITS - FRACTION_BITS + below_normal;
        const int shift = wanted < 63 ? wanted : 63;
        const uint64_t whole = HIDDEN_BIT | fraction, unit = uint64_t{1} << shift;
        const auto kept = static_cast<uint32_t>(whole >> shift);
        const uint32_t field = below_normal ? 0 : (exponent + BIAS - 1) * ONE;
        return sign | (field + kept + rounds_up(mode, sign, kept % 2, whole % unit, unit / 2));
    }

    [[gnu::always_inline]] static constexpr float decode(uint32_t bits) {
        const uint32_t field = (bits & INFINITE) >> FRACTION_BITS, fraction = bits % ONE;
        const uint64_t exponent = (field ? field : 1) + DOUBLE_BIAS - BIAS - FRACTION_BITS;
        const auto unit = __builtin_bit_cast(double, exponent << DOUBLE_FRACTION_BITS);
        auto magnitude = static_cast<float>(unit * (field ? ONE + fraction : fraction));
        if ((bits & INFINITE) == INFINITE)
            magnitude = fraction ? __builtin_nanf("") : __builtin_inff();
        return bits & SIGN ? -magnitude : magnitude;
    }
};

// A float of 16 bits. Its arithmetic is that of float.
template <class Format>
class ShortFloat {
public:
    ShortFloat() = default;
    template <class T, class = std::enable_if_t<std::is_convertible_v<T, double>>>
    constexpr ShortFloat(T value) : bits_(Format::encode(value, Rounding::NEAREST_EVEN)) {}
    constexpr operator float() const { return Format::decode(bits_); }

    constexpr ShortFloat& operator+=(float other) { return *this = *this + other; }
    constexpr ShortFloat& operator-=(float other) { return *this = *this - other; }
    constexpr ShortFloat& operator*=(float other) { return *this = *this * other; }
    constexpr ShortFloat& operator/=(float other) { return *this = *this / other; }

private:
    uint16_t bits_;
};

using HalfFormat = FloatFormat<5, 10>;
using BfloatFormat = FloatFormat<8, 7>;
using SingleFormat = FloatFormat<8, 23>;

// A type that can be stored and moved. Arithmetic on it is not modelled.
template <int NUMBER>
struct StoredByte {
    StoredByte(uint8_t bits = 0) : bits(bits) {}
    uint8_t bits;
};

enum class Number : uint8_t { SIGNED, UNSIGNED, HALF, BFLOAT, FLOAT, STORED };

// A tensor's element type.
struct Element {
    Number number;
    uint8_t bytes;
};

template <class T>
constexpr Number number_of() {
    if (std::is_same_v<T, ShortFloat<HalfFormat>>) return Number::HALF;
    if (std::is_same_v<T, ShortFloat<BfloatFormat>>) return Number::BFLOAT;
    if (std::is_same_v<T, float>) return Number::FLOAT;
    if (!std::is_integral_v<T>) return Number::STORED;
    return std::is_signed_v<T> ? Number::SIGNED : Number::UNSIGNED;
}

template <class T>
constexpr Element ELEMENT{number_of<T>(), sizeof(T)};

template <class T>
uint64_t bits_of(T value) {
    static_assert(sizeof(T) <= sizeof(uint64_t));
    uint64_t bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    return bits;
}

template <class T>
T from_bits(uint64_t bits) {
    T value;
    __builtin_memcpy(static_cast<void*>(&value), &bits, sizeof value);
    return value;
}

// T, in a place from which it is not deduced.
template <class T>
using Given = typename std::enable_if<true, T>::type;

}  // namespace ccutool::cores

using half = ccutool::cores::ShortFloat<ccutool::cores::HalfFormat>;
using bfloat16_t = ccutool::cores::ShortFloat<ccutool::cores::BfloatFormat>;
using hifloat8_t = ccutool::cores::StoredByte<0>;
using fp8_e4m3fn_t = ccutool::cores::StoredByte<1>;
using fp8_e5m2_t = ccutool::cores::StoredByte<2>;
using fp8_e8m0_t = ccutool::cores::StoredByte<3>;
using fp4x2_e2m1_t = ccutool::cores::StoredByte<4>;
using fp4x2_e1m2_t = ccutool::cores::StoredByte<5>;

namespace AscendC {
using ::fp8_e8m0_t;
using int4b_t = ccutool::cores::StoredByte<6>;
}  // namespace AscendC
