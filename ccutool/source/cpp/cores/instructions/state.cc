// A core's own state, and what it says about itself.
#include <cinttypes>
#include <cstdio>

#include "../checker/launch.h"
#include "instruction.h"
#include "values.h"

namespace ccutool::cores {
namespace {

constexpr uint32_t DUMPED_PER_LINE = 16;

uint64_t field_mask(int low, int high) { return (UINT64_MAX >> (63 - high + low)) << low; }

}  // namespace

int64_t core_number() { return running_core().number(); }
int64_t cores_per_block() { return running_core().launch.shape.per_block(running_core().kind()); }

void fail_assertion(const char* call, const char* condition) {
    if (!core_on_this_thread) {
        std::fprintf(stderr, "%s(%s) has failed.\n", call, condition);
        std::abort();
    }
    report_and_stop({FaultKind::ASSERTION, running_core().here(call), {}, {}, {}, condition});
}

void reset_state() {
    Registers& registers = running_core().registers;
    registers.atomic_op = Atomic::NONE;
    registers.mask_counts = false;
    registers.mask = Registers::FULL_BITS;
}

uint8_t*& hccl_context(uint32_t group) { return running_core().hccl_contexts.at(group); }
uint8_t*& system_workspace() { return running_core().system_workspace; }
uint8_t* local_pointer(uint32_t address) { return running_core().ub.pointer(address); }

int64_t control_bits(int low, int high) {
    return static_cast<int64_t>((running_core().registers.control & field_mask(low, high)) >> low);
}

void set_control_bits(int low, int high, int64_t value) {
    uint64_t& control = running_core().registers.control;
    const uint64_t field = field_mask(low, high);
    control = (control & ~field) | (static_cast<uint64_t>(value) << low & field);
    if (control & field_mask(6, 8)) not_modelled("atomic copies that SetCtrlSpr turns on");
    if (control & (field_mask(53, 53) | field_mask(59, 59)))
        not_modelled("the integer overflow modes of SetCtrlSpr");
}

void reset_control_bits(int low, int high) {
    set_control_bits(low, high, static_cast<int64_t>(Registers::DEFAULT_CONTROL >> low));
}

void dump_tensor(const Local& local, const void* global, uint32_t label, uint32_t count) {
    if (!global && is_cube_core()) return;
    Core& core = running_core();
    const Accessor by(core.here("DumpTensor"), core.pipes.waited(Pipe::S), &core);
    Element type = local.element;
    if (type.number == Number::STORED) type = ELEMENT<uint8_t>;
    const uint64_t bytes = uint64_t{count} * type.bytes;
    Elements elements{type, static_cast<const uint8_t*>(global)};
    if (global) {
        count = global_memory().bounded(by, range_at(global, bytes), false).size() / type.bytes;
    } else {
        elements.bytes =
            core.ub.bounded(by, {local.address, local.address + bytes}, local.region, false);
    }
    std::printf("DumpTensor: desc=%" PRIu32 ", rank %d, %s%d, %s\n[", label, core.id.rank,
                core.kind() == CoreKind::AIC ? "aic" : "aiv", core.number(), global ? "GM" : "UB");
    for (uint32_t i = 0; i < count; i++) {
        if (i) std::printf(i % DUMPED_PER_LINE ? ", " : ",\n ");
        std::printf(is_float(type) ? "%g" : "%.0f", real_at(elements, i));
    }
    std::printf("]\n");
}

// Time stands still, so that no poll takes its branch for a timeout. Only a delay loop moves it.
int64_t system_cycle() {
    constexpr uint64_t READS_OF_A_DELAY = 100;
    Core& core = running_core();
    if (++core.clock_reads > READS_OF_A_DELAY) core.cycle++;
    return core.cycle;
}

}  // namespace ccutool::cores
