#include "operands.h"

#include <cstring>

namespace ccutool::cores {
namespace {

constexpr uint32_t MASK_WORD_BITS = 64;
// No operand of so many elements fits in UB, so more need not be looked at.
constexpr uint64_t MOST_COUNTED = 2 * MAPPED_LOCAL_BYTES;

}  // namespace

Coverage::Coverage(const Instruction& instruction, const Extent& extent, uint32_t widest)
    : per_repeat(REPEAT_BYTES / widest) {
    Registers& registers = instruction.core().registers;
    if (extent.form == Extent::COUNT) {
        is_dense = true;
        cover_count(extent.mask.low);
        if (settings().arch == 2201) {  // it counts with the mask register, and then resets that
            registers.mask_counts = false;
            registers.mask = Registers::FULL_BITS;
        }
        return;
    }
    if (extent.form == Extent::MASK) registers.mask = extent.mask;
    if (registers.mask_counts) {
        cover_count(registers.mask.low);
        return;
    }
    const Mask mask = extent.form == Extent::WHOLE ? Mask(per_repeat) : registers.mask;
    if (!mask.has_bits && mask.low > per_repeat)
        report({FaultKind::BAD_MASK, instruction.access(), {}, {}, {mask.low, per_repeat}});
    cover_bits(mask);
    repeats = runs_.empty() ? 0 : std::max(extent.repeats, 0);
}

void Coverage::cover_count(uint64_t count) {
    count = std::min(count, MOST_COUNTED);
    repeats = (count + per_repeat - 1) / per_repeat;
    runs_ = {{0, per_repeat}};
    last_runs_ = {{0, static_cast<uint32_t>((count + per_repeat - 1) % per_repeat + 1)}};
}

void Coverage::cover_bits(const Mask& mask) {
    for (uint32_t index = 0; index < per_repeat; index++) {
        const uint64_t word = index < MASK_WORD_BITS ? mask.low : mask.high;
        if (mask.has_bits ? !(word >> index % MASK_WORD_BITS & 1) : index >= mask.low) continue;
        if (runs_.empty() || runs_.back().first + runs_.back().count < index)
            runs_.push_back({index, 0});
        runs_.back().count++;
    }
    last_runs_ = runs_;
}

uint64_t VectorOperand::offset(uint32_t repeat, uint32_t index) const {
    const uint64_t size = operand_.tensor.element.bytes, within = index * size;
    if (coverage_.is_dense) return uint64_t{repeat} * coverage_.per_repeat * size + within;
    const uint64_t block =
        uint64_t{repeat} * operand_.repeat_stride + within / BLOCK_BYTES * operand_.block_stride;
    return block * BLOCK_BYTES + within % BLOCK_BYTES;
}

// Calls `see(offset in the tensor, offset in the repeat, bytes)` for each unbroken piece.
template <class See>
void VectorOperand::visit_pieces(uint32_t repeat, const See& see) const {
    const uint32_t size = operand_.tensor.element.bytes;
    const bool has_gaps = !coverage_.is_dense && operand_.block_stride != 1;
    for (const ElementRun& run : coverage_.runs(repeat)) {
        const uint32_t end = (run.first + run.count) * size;
        for (uint32_t at = run.first * size; at < end;) {
            const uint32_t next = has_gaps ? std::min<uint32_t>(end, whole_blocks(at + 1)) : end;
            see(offset(repeat, at / size), at, next - at);
            at = next;
        }
    }
}

VectorOperand::VectorOperand(const Instruction& instruction, const Coverage& coverage,
                             const Operand& operand, bool writes)
    : coverage_(coverage),
      operand_(operand),
      tensor_(instruction.core().ub.pointer(operand.tensor.address)) {
    const uint32_t size = operand.tensor.element.bytes;
    if (operand.form == Operand::ABSENT || !coverage.repeats) return;
    if (operand.form != Operand::TENSOR) {
        const void* value = &operand.bits;
        if (operand.form == Operand::FIRST_ELEMENT)
            value = instruction.reads(operand.tensor, 0, size);
        for (uint32_t at = 0; at + size <= REPEAT_BYTES; at += size)
            std::memcpy(&buffer_[at], value, size);
        return;
    }
    instruction.require_aligned(operand.tensor);
    Range pending;
    auto declare = [&] {
        const auto at = static_cast<int64_t>(pending.begin);
        if (writes) {
            instruction.writes(operand.tensor, at, pending.size());
        } else {
            instruction.reads(operand.tensor, at, pending.size());
        }
    };
    for (uint32_t repeat = 0; repeat < coverage.repeats; repeat++) {
        visit_pieces(repeat, [&](uint64_t at, uint32_t, uint32_t bytes) {
            if (at != pending.end) {
                declare();
                pending.begin = at;
            }
            pending.end = at + bytes;
        });
    }
    declare();
}

Elements VectorOperand::load(uint32_t repeat) {
    if (operand_.form == Operand::TENSOR)
        visit_pieces(repeat, [&](uint64_t at, uint32_t within, uint32_t bytes) {
            std::memcpy(&buffer_[within], tensor_ + at, bytes);
        });
    return {operand_.tensor.element, operand_.form == Operand::ABSENT ? nullptr : buffer_.data()};
}

void VectorOperand::store(uint32_t repeat) {
    visit_pieces(repeat, [&](uint64_t at, uint32_t within, uint32_t bytes) {
        std::memcpy(tensor_ + at, &buffer_[within], bytes);
    });
}

void count_with_mask(bool is_counter) { running_core().registers.mask_counts = is_counter; }
void set_mask(Mask mask) { running_core().registers.mask = mask; }

}  // namespace ccutool::cores
