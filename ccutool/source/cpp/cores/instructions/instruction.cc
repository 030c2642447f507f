#include "instruction.h"

#include <cstring>

#include "../checker/sites.h"
#include "../checker/timeline.h"

namespace ccutool::cores {
namespace {

Range local_range(const Local& tensor, int64_t offset, uint64_t bytes) {
    const uint64_t begin = tensor.address + static_cast<uint64_t>(offset);
    return {begin, begin + bytes};
}

}  // namespace

Instruction::Instruction(Core& core, uint32_t site, Lane lane, bool has_own_tick)
    : Accessor({core.id, has_own_tick ? core.pipes.issue() : core.pipes.next_tick(), site, 0, lane},
               core.pipes.waited(pipe_of(lane)), &core) {
    if (settings().steps_kept && !core.is_spinning)
        add_step(access(), pipe(), core.pipes.occupy(pipe()));
}

Instruction::Instruction(const char* call, Pipe pipe)
    : Instruction(running_core(), running_core().here(call).site, lane_of(pipe), true) {}

Instruction Instruction::scalar(const char* call, bool writes, bool is_global) {
    Core& core = running_core();
    return {core, core.here(call).site, writes ? Lane::SCALAR_WRITE : Lane::SCALAR_READ,
            writes && is_global};
}

Instruction Instruction::next(Lane lane) const { return {core(), site(), lane, true}; }

void Instruction::require_aligned(const Local& tensor, uint32_t unit) const {
    if (tensor.address % unit == 0 || tensor.region.site == NEVER_ALLOCATED.site) return;
    report({FaultKind::MISALIGNED,
            access(),
            {},
            {local_range(tensor, 0, 1), true, tensor.region},
            {unit}});
}

const uint8_t* Instruction::reads(const Local& tensor, int64_t offset, uint64_t bytes) const {
    return core().ub.touch(*this, local_range(tensor, offset, bytes), tensor.region, false);
}

uint8_t* Instruction::writes(const Local& tensor, int64_t offset, uint64_t bytes) const {
    return core().ub.touch(*this, local_range(tensor, offset, bytes), tensor.region, true);
}

std::shared_ptr<Write> Instruction::begin_write(bool is_atomic) const {
    scheduler().yield();
    core().is_spinning = false;
    count_write(site(), core().id.rank);
    return std::make_shared<Write>(
        Write{access(true), is_atomic, core().pipes.start_of_write(pipe())});
}

void Instruction::write_row(const std::shared_ptr<Write>& write, Range range,
                            const uint8_t* from) const {
    range = global_memory().bounded(*this, range, true);
    global_memory().write(*this, range, write, from);
    if (!range.is_empty()) std::memcpy(global_pointer(range.begin), from, range.size());
}

}  // namespace ccutool::cores
