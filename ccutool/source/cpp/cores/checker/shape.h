// Which cores a launch has. Their indices count the AIVs first, and then the AICs.
#pragma once
#include "clock.h"

namespace ccutool::cores {

using wire::CoreKind;

// Consecutive indices.
struct CoreRange {
    uint16_t first = 0, count = 0;

    bool has(uint16_t index) const { return index >= first && index < first + count; }
};

struct Shape {
    uint16_t blocks = 0, cubes = 0, vectors = 0;  // the last two are for each block

    uint16_t per_block(CoreKind kind) const { return kind == CoreKind::AIC ? cubes : vectors; }
    uint16_t count() const { return blocks * (cubes + vectors); }
    CoreRange all(CoreKind kind) const;
    CoreRange in_block(uint16_t block, CoreKind kind) const;

    CoreKind kind(uint16_t index) const {
        return all(CoreKind::AIV).has(index) ? CoreKind::AIV : CoreKind::AIC;
    }
    // What GetBlockIdx gives.
    uint16_t number(uint16_t index) const { return index - all(kind(index)).first; }
    uint16_t block(uint16_t index) const { return number(index) / per_block(kind(index)); }
    // Appends a core's kind and number, as messages have them.
    void add_name(uint16_t index, wire::Numbers& names) const;
};

// Keeps a launch's shape, so that its cores can be named after it has ended.
void add_shape(const wire::HandedLaunch& launch);
Shape shape_of(CoreId core);

}  // namespace ccutool::cores
