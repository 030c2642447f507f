// Arithmetic on elements of any type. Floats are worked on as doubles, and integers as 64 bits.
#pragma once
#include <ccutool/ascendc/runtime.h>

#include <array>

namespace ccutool::cores {

// The elements of one repeat, side by side.
using Repeat = std::array<uint8_t, REPEAT_BYTES>;

struct Elements {
    Element type;
    const uint8_t* bytes;
};

inline bool is_float(Element type) {
    return type.number >= Number::HALF && type.number <= Number::FLOAT;
}
inline bool operator==(Element a, Element b) { return a.number == b.number && a.bytes == b.bytes; }

// Refuses a type that can only be moved.
void require_arithmetic(Element type);

double real_at(Elements elements, uint32_t index);
void put_real(double value, Element type, uint8_t* to, Rounding rounding = Rounding::NONE);

// Applies an operation to at most one repeat. An absent source has null bytes.
void calculate(Op op, uint32_t count, Element type, uint8_t* to, Elements a, Elements b,
               Rounding rounding = Rounding::NONE);
// Sets `to[i] = op(to[i], from[i])`, for any number of elements.
void accumulate(Op op, Element type, uint8_t* to, const uint8_t* from, uint64_t bytes);
bool holds(Comparison comparison, Elements a, Elements b, uint32_t index);

}  // namespace ccutool::cores
