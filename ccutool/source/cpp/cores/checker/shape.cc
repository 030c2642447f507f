#include "shape.h"

#include <map>

namespace ccutool::cores {
namespace {

auto& shapes = *new std::map<std::pair<uint16_t, uint32_t>, Shape>();  // by rank and launch

}  // namespace

CoreRange Shape::all(CoreKind kind) const {
    const uint16_t first = kind == CoreKind::AIC ? blocks * vectors : 0;
    return {first, static_cast<uint16_t>(blocks * per_block(kind))};
}

CoreRange Shape::in_block(uint16_t block, CoreKind kind) const {
    return {static_cast<uint16_t>(all(kind).first + block * per_block(kind)), per_block(kind)};
}

void Shape::add_name(uint16_t index, wire::Numbers& names) const {
    names.insert(names.end(), {static_cast<uint64_t>(kind(index)), number(index)});
}

void add_shape(const wire::HandedLaunch& launch) {
    shapes[{launch.rank, launch.number}] = {static_cast<uint16_t>(launch.blocks),
                                            static_cast<uint16_t>(launch.cubes),
                                            static_cast<uint16_t>(launch.vectors)};
}

Shape shape_of(CoreId core) {
    const auto found = shapes.find({core.rank, core.launch});
    return found == shapes.end() ? Shape{1, 0, 1} : found->second;
}

}  // namespace ccutool::cores
