#include "timeline.h"

#include "core.h"

namespace ccutool::cores {
namespace {

auto& untold_steps = *new std::vector<std::tuple<Access, Pipe, uint32_t>>();

}  // namespace

void add_step(const Access& instruction, Pipe pipe, uint32_t start) {
    if (untold_steps.size() < settings().steps_kept)
        untold_steps.emplace_back(instruction, pipe, start);
}

void tell_steps() {
    for (const auto& [instruction, pipe, start] : untold_steps)
        tell(wire::CoreStep{to_wire(instruction), pipe, start});
    untold_steps.clear();
}

}  // namespace ccutool::cores
