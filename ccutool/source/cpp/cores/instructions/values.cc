#include "values.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "../../host/fakes.h"

namespace ccutool::cores {
namespace {

// Calls `use` with a value of the C++ type for an integer element.
template <class Use>
void with_integer(Element type, const Use& use) {
    const bool is_signed = type.number == Number::SIGNED;
    switch (type.bytes) {
        case 1:
            return is_signed ? use(int8_t{}) : use(uint8_t{});
        case 2:
            return is_signed ? use(int16_t{}) : use(uint16_t{});
        case 4:
            return is_signed ? use(int32_t{}) : use(uint32_t{});
        default:
            return is_signed ? use(int64_t{}) : use(uint64_t{});
    }
}

template <class T>
T load(const uint8_t* bytes, uint32_t index) {
    T value;
    std::memcpy(&value, bytes + index * sizeof value, sizeof value);
    return value;
}

template <class T>
void store(uint8_t* bytes, uint32_t index, T value) {
    std::memcpy(bytes + index * sizeof value, &value, sizeof value);
}

template <class Wide>
void widen_integers(Elements from, uint32_t count, Wide* to) {
    with_integer(from.type, [&](auto kind) {
        for (uint32_t i = 0; i < count; i++)
            to[i] = static_cast<Wide>(+load<decltype(kind)>(from.bytes, i));
    });
}

void widen(Elements from, uint32_t count, double* to) {
    if (!is_float(from.type)) return widen_integers(from, count, to);
    for (uint32_t i = 0; i < count; i++) {
        if (from.type.number == Number::FLOAT) {
            to[i] = load<float>(from.bytes, i);
        } else {
            const auto bits = load<uint16_t>(from.bytes, i);
            to[i] = from.type.number == Number::HALF ? HalfFormat::decode(bits)
                                                     : BfloatFormat::decode(bits);
        }
    }
}

template <class Wide>
void widen(Elements from, uint32_t count, Wide* to) {
    widen_integers(from, count, to);
}

double rounded(double value, Rounding mode) {
    switch (mode) {
        case Rounding::FLOOR:
            return std::floor(value);
        case Rounding::CEIL:
            return std::ceil(value);
        case Rounding::NEAREST_AWAY:
            return std::round(value);
        case Rounding::TRUNCATE:
            return std::trunc(value);
        default:
            return std::nearbyint(value);
    }
}

template <class T, class Wide>
T saturated(Wide value) {
    constexpr T LEAST = std::numeric_limits<T>::min(), MOST = std::numeric_limits<T>::max();
    const auto exact = static_cast<long double>(value);
    if (std::isnan(exact)) return 0;
    if (exact <= static_cast<long double>(LEAST)) return LEAST;
    return exact >= static_cast<long double>(MOST) ? MOST : static_cast<T>(value);
}

void narrow(const double* from, uint32_t count, Element type, uint8_t* to, Rounding mode, bool) {
    if (!is_float(type)) {
        return with_integer(type, [&](auto kind) {
            for (uint32_t i = 0; i < count; i++)
                store(to, i, saturated<decltype(kind)>(rounded(from[i], mode)));
        });
    }
    for (uint32_t i = 0; i < count; i++) {
        if (type.number == Number::HALF) {
            store<uint16_t>(to, i, HalfFormat::encode(from[i], mode));
        } else if (type.number == Number::BFLOAT) {
            store<uint16_t>(to, i, BfloatFormat::encode(from[i], mode));
        } else if (mode <= Rounding::NEAREST_EVEN) {
            store(to, i, static_cast<float>(from[i]));
        } else {
            store(to, i, SingleFormat::encode(from[i], mode));
        }
    }
}

template <class Wide>
void narrow(const Wide* from, uint32_t count, Element type, uint8_t* to, Rounding, bool saturates) {
    with_integer(type, [&](auto kind) {
        using T = decltype(kind);
        for (uint32_t i = 0; i < count; i++)
            store(to, i, saturates ? saturated<T>(from[i]) : static_cast<T>(from[i]));
    });
}

double result_of(Op op, double a, double b, double target) {
    switch (op) {
        case Op::ABS:
            return std::fabs(a);
        case Op::NEG:
            return -a;
        case Op::RELU:
            return a < 0 ? 0 : a;
        case Op::EXP:
            return std::exp(a);
        case Op::LN:
            return std::log(a);
        case Op::SQRT:
            return std::sqrt(a);
        case Op::RSQRT:
            return 1 / std::sqrt(a);
        case Op::RECIPROCAL:
            return 1 / a;
        case Op::ADD:
            return a + b;
        case Op::SUB:
            return a - b;
        case Op::MUL:
            return a * b;
        case Op::DIV:
            return a / b;
        case Op::MAX:
            return std::isnan(b) ? b : std::max(a, b);
        case Op::MIN:
            return std::isnan(b) ? b : std::min(a, b);
        case Op::LEAKY_RELU:
            return a < 0 ? a * b : a;
        case Op::ADD_RELU:
            return std::max(a + b, 0.0);
        case Op::SUB_RELU:
            return std::max(a - b, 0.0);
        case Op::ABS_SUB:
            return std::fabs(a - b);
        case Op::EXP_SUB:
            return std::exp(a - b);
        case Op::MUL_ADD_TARGET:
            return a * b + target;
        case Op::TARGET_MUL_ADD:
            return a * target + b;
        case Op::TARGET_MUL_ADD_RELU:
            return std::max(a * target + b, 0.0);
        case Op::CONVERT:
            return a;
        default:
            not_modelled("a shift of floats");
    }
}

// Integers wrap, so sums and products are taken without a sign.
template <class Wide>
Wide result_of(Op op, Wide a, Wide b, Wide target) {
    constexpr uint64_t WIDEST_SHIFT = 63;
    const uint64_t x = a, y = b;
    switch (op) {
        case Op::ABS:
            return std::max<Wide>(a, std::is_signed_v<Wide> ? -x : x);
        case Op::NEG:
            return -x;
        case Op::RELU:
            return std::max<Wide>(a, 0);
        case Op::NOT:
            return ~x;
        case Op::ADD:
            return x + y;
        case Op::SUB:
            return x - y;
        case Op::MUL:
            return x * y;
        case Op::DIV:
            if (std::is_signed_v<Wide> && y == UINT64_MAX) return -x;
            return b ? a / b : UINT64_MAX;
        case Op::MAX:
            return std::max(a, b);
        case Op::MIN:
            return std::min(a, b);
        case Op::AND:
            return x & y;
        case Op::OR:
            return x | y;
        case Op::SHIFT_LEFT:
            return y > WIDEST_SHIFT ? 0 : x << y;
        case Op::SHIFT_RIGHT:
            return a >> std::min(y, WIDEST_SHIFT);
        case Op::ADD_RELU:
            return std::max<Wide>(x + y, 0);
        case Op::SUB_RELU:
            return std::max<Wide>(x - y, 0);
        case Op::MUL_ADD_TARGET:
            return x * y + target;
        case Op::CONVERT:
            return a;
        default:
            not_modelled("this instruction on integers");
    }
}

template <class Wide>
void calculate_as(Op op, uint32_t count, Element type, uint8_t* to, Elements a, Elements b,
                  Rounding rounding) {
    Wide first[REPEAT_BYTES], second[REPEAT_BYTES], results[REPEAT_BYTES];
    widen(a, count, first);
    widen(b.bytes ? b : a, count, second);
    widen(op >= Op::MUL_ADD_TARGET ? Elements{type, to} : a, count, results);
    for (uint32_t i = 0; i < count; i++)
        results[i] = result_of(op, first[i], second[i], results[i]);
    if constexpr (std::is_floating_point_v<Wide>) {
        // A Cast within one type rounds to whole numbers.
        const bool makes_whole = op == Op::CONVERT && type == a.type && rounding != Rounding::NONE;
        for (uint32_t i = 0; makes_whole && i < count; i++)
            results[i] = rounded(results[i], rounding);
    }
    narrow(results, count, type, to, rounding, !(type == a.type));
}

template <class Wide>
bool holds_as(Comparison comparison, Elements a, Elements b, uint32_t index) {
    Wide x{}, y{};
    widen({a.type, a.bytes + size_t{index} * a.type.bytes}, 1, &x);
    widen({b.type, b.bytes + size_t{index} * b.type.bytes}, 1, &y);
    switch (comparison) {
        case Comparison::LT:
            return x < y;
        case Comparison::GT:
            return x > y;
        case Comparison::EQ:
            return x == y;
        case Comparison::LE:
            return x <= y;
        case Comparison::GE:
            return x >= y;
        default:
            return x != y;
    }
}

}  // namespace

void require_arithmetic(Element type) {
    if (type.number == Number::STORED) not_modelled("arithmetic on this element type");
}

double real_at(Elements elements, uint32_t index) {
    double value = 0;
    widen({elements.type, elements.bytes + size_t{index} * elements.type.bytes}, 1, &value);
    return value;
}

void put_real(double value, Element type, uint8_t* to, Rounding rounding) {
    narrow(&value, 1, type, to, rounding, true);
}

uint64_t converted(double value, Element to, Rounding rounding) {
    uint64_t bits = 0;
    put_real(value, to, reinterpret_cast<uint8_t*>(&bits), rounding);
    return bits;
}

void calculate(Op op, uint32_t count, Element type, uint8_t* to, Elements a, Elements b,
               Rounding rounding) {
    if (op == Op::MOVE) {
        std::memcpy(to, a.bytes, size_t{count} * type.bytes);
        return;
    }
    if (op == Op::NOT || op == Op::AND || op == Op::OR)
        type.number = a.type.number = b.type.number = Number::UNSIGNED;
    require_arithmetic(type);
    require_arithmetic(a.type);
    if (is_float(type) || is_float(a.type))
        return calculate_as<double>(op, count, type, to, a, b, rounding);
    if (a.type == ELEMENT<uint64_t>)
        return calculate_as<uint64_t>(op, count, type, to, a, b, rounding);
    calculate_as<int64_t>(op, count, type, to, a, b, rounding);
}

void accumulate(Op op, Element type, uint8_t* to, const uint8_t* from, uint64_t bytes) {
    for (uint64_t at = 0; at < bytes; at += REPEAT_BYTES) {
        const uint32_t count = std::min<uint64_t>(bytes - at, REPEAT_BYTES) / type.bytes;
        calculate(op, count, type, to + at, {type, to + at}, {type, from + at});
    }
}

bool holds(Comparison comparison, Elements a, Elements b, uint32_t index) {
    require_arithmetic(a.type);
    if (is_float(a.type)) return holds_as<double>(comparison, a, b, index);
    return a.type == ELEMENT<uint64_t> ? holds_as<uint64_t>(comparison, a, b, index)
                                       : holds_as<int64_t>(comparison, a, b, index);
}

}  // namespace ccutool::cores

// ACL's conversions, for the host of a kernel.
extern "C" FAKE float aclFloat16ToFloat(uint16_t bits) {
    return ccutool::cores::HalfFormat::decode(bits);
}
extern "C" FAKE uint16_t aclFloatToFloat16(float value) {
    return ccutool::cores::bits_of(half(value));
}
