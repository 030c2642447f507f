// Element-wise instructions, comparisons and selections.
#include <cstring>

#include "operands.h"

namespace ccutool::cores {
namespace {

constexpr uint32_t BYTE_BITS = 8, COMPARISON_BYTES = 16;

uint32_t bytes_of_bits(uint64_t bits) { return (bits + BYTE_BITS - 1) / BYTE_BITS; }

// Returns how many elements there are up to the last covered one.
uint64_t covered_span(const Coverage& coverage) {
    if (!coverage.repeats) return 0;
    return uint64_t{coverage.repeats - 1} * coverage.per_repeat +
           coverage.end(coverage.repeats - 1);
}

}  // namespace

void set_dequantising_scale(float scale) { running_core().registers.dequantising_scale = scale; }

void elementwise(const char* call, Op op, const Extent& extent, const Operand& to, const Operand& a,
                 const Operand& b, Rounding rounding) {
    if (is_cube_core()) return;
    if (rounding == Rounding::HYBRID) not_modelled("RoundMode::CAST_HYBRID");
    const Instruction instruction(call, Pipe::V);
    const Element type = to.tensor.element;
    const Coverage coverage(instruction, extent,
                            std::max({type.bytes, a.tensor.element.bytes, b.tensor.element.bytes}));
    Operand second = b;
    if (op == Op::CONVERT && type == ELEMENT<half> && a.tensor.element == ELEMENT<int32_t>) {
        op = Op::MUL;
        second = {Operand::SCALAR,
                  {0, {}, ELEMENT<float>},
                  0,
                  0,
                  bits_of(instruction.core().registers.dequantising_scale)};
    }
    VectorOperand first_source(instruction, coverage, a),
        second_source(instruction, coverage, second);
    VectorOperand target(instruction, coverage, to, true);
    for (uint32_t repeat = 0; repeat < coverage.repeats; repeat++) {
        if (op >= Op::MUL_ADD_TARGET) target.load(repeat);
        calculate(op, coverage.end(repeat), type, target.buffer(), first_source.load(repeat),
                  second_source.load(repeat), rounding);
        target.store(repeat);
    }
}

void copy_repeats(const Extent& extent, const Operand& to, const Operand& from) {
    if (is_cube_core()) return;
    if (!running_core().registers.mask_counts)
        return elementwise("Copy", Op::MOVE, extent, to, from);
    // Here alone a counting mask is the length of each repeat.
    auto one_repeat = [](Operand operand, uint64_t repeat) {
        operand.tensor = shifted(operand.tensor, repeat * operand.repeat_stride * BLOCK_BYTES);
        operand.repeat_stride = operand.block_stride * REPEAT_BYTES / BLOCK_BYTES;
        return operand;
    };
    for (int32_t repeat = 0; repeat < extent.repeats; repeat++)
        elementwise("Copy", Op::MOVE, extent, one_repeat(to, repeat), one_repeat(from, repeat));
}

void make_indices(const Extent& extent, const Operand& to, double first) {
    if (is_cube_core()) return;
    const Instruction start = Instruction::scalar("CreateVecIndex", true);
    const Element type = to.tensor.element;
    const Coverage coverage(start, extent, type.bytes);
    const uint64_t bytes = covered_span(coverage) * type.bytes;
    // On arch 2201 S writes the first block, and V makes the rest from it, with barriers.
    const bool begins_on_s = settings().arch == 2201 && bytes;
    Pipes& pipes = start.core().pipes;
    if (begins_on_s) {
        const ElementRun run = coverage.runs(0).front();
        start.writes(to.tensor, int64_t{run.first} * type.bytes,
                     std::min<uint64_t>(uint64_t{run.count} * type.bytes, BLOCK_BYTES));
        pipes.order(Pipe::S, Pipe::V);
    }
    const bool ends_on_s = begins_on_s && bytes <= BLOCK_BYTES;
    VectorOperand target(start.next(ends_on_s ? Lane::SCALAR_WRITE : Lane::V), coverage, to, true);
    for (uint32_t repeat = 0; repeat < coverage.repeats; repeat++) {
        coverage.visit(repeat, [&](uint32_t index) {
            put_real(first + repeat * coverage.per_repeat + index, type,
                     target.buffer() + size_t{index} * type.bytes);
        });
        target.store(repeat);
    }
    if (begins_on_s) pipes.order(ends_on_s ? Pipe::S : Pipe::V, Pipe::V);
}

void compare(const char* call, Comparison mode, const Extent& extent, const Local* bits,
             const Operand& a, const Operand& b) {
    if (is_cube_core()) return;
    const Instruction instruction(call, Pipe::V);
    const Coverage coverage(instruction, extent, a.tensor.element.bytes);
    VectorOperand first_source(instruction, coverage, a), second_source(instruction, coverage, b);
    std::vector<uint8_t> results(bytes_of_bits(covered_span(coverage)));
    for (uint32_t repeat = 0; repeat < coverage.repeats; repeat++) {
        const Elements first = first_source.load(repeat), second = second_source.load(repeat);
        coverage.visit(repeat, [&](uint32_t index) {
            const uint32_t bit = repeat * coverage.per_repeat + index;
            results[bit / BYTE_BITS] |= static_cast<int>(holds(mode, first, second, index))
                                        << bit % BYTE_BITS;
        });
    }
    if (bits) {
        instruction.require_aligned(*bits);
        std::copy(results.begin(), results.end(), instruction.writes(*bits, 0, results.size()));
    } else {
        results.resize(BLOCK_BYTES);
        std::copy(results.begin(), results.end(), instruction.core().registers.comparison.begin());
    }
}

void select(Selection mode, const Extent& extent, const Operand& to, const Local* bits,
            const Operand& a, const Operand& b) {
    if (is_cube_core()) return;
    // On arch 2201 it first loads a register, and waits for that.
    if (bits && settings().arch == 2201) barrier(PIPE_V);
    const Instruction instruction("Select", Pipe::V);
    const uint32_t size = to.tensor.element.bytes;
    const Coverage coverage(instruction, extent, size);
    if (!coverage.repeats) return;
    const uint32_t bits_per_repeat = mode == Selection::SAME_BITS ? 0 : coverage.per_repeat;
    const uint8_t* choices = instruction.core().registers.comparison.data();
    if (bits) {
        instruction.require_aligned(*bits);
        choices = instruction.reads(
            *bits, 0, bytes_of_bits(bits_per_repeat ? covered_span(coverage) : coverage.end(0)));
    }
    VectorOperand first_source(instruction, coverage, a), second_source(instruction, coverage, b);
    VectorOperand target(instruction, coverage, to, true);
    for (uint32_t repeat = 0; repeat < coverage.repeats; repeat++) {
        const Elements first = first_source.load(repeat), second = second_source.load(repeat);
        coverage.visit(repeat, [&](uint32_t index) {
            const uint32_t bit = repeat * bits_per_repeat + index, at = index * size;
            const bool takes_first = choices[bit / BYTE_BITS] >> bit % BYTE_BITS & 1;
            std::memcpy(target.buffer() + at, (takes_first ? first : second).bytes + at, size);
        });
        target.store(repeat);
    }
}

void store_comparison_register(const Local& to) {
    if (is_cube_core()) return;
    const Instruction instruction("GetCmpMask", Pipe::V);
    std::memcpy(instruction.writes(to, 0, COMPARISON_BYTES),
                instruction.core().registers.comparison.data(), COMPARISON_BYTES);
}

void load_comparison_register(const Local& from) {
    if (is_cube_core()) return;
    const Instruction instruction("SetCmpMask", Pipe::V);
    std::memcpy(instruction.core().registers.comparison.data(),
                instruction.reads(from, 0, COMPARISON_BYTES), COMPARISON_BYTES);
}

}  // namespace ccutool::cores
