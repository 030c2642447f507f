#include "timeline.h"

#include "core.h"

namespace ccutool::cores {
namespace {

auto& untold_steps = *new std::vector<std::pair<Access, uint32_t>>();

}  // namespace

void add_step(const Access& instruction, uint32_t start) {
    if (untold_steps.size() < settings().steps_kept) untold_steps.emplace_back(instruction, start);
}

void tell_steps() {
    for (const auto& [instruction, start] : untold_steps)
        tell(wire::CoreStep{to_wire(instruction), start});
    untold_steps.clear();
}

}  // namespace ccutool::cores
