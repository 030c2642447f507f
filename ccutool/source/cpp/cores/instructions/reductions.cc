// Reductions. A sum is taken in pairs, and rounded to the element's type at each step.
#include <cstring>

#include "operands.h"

namespace ccutool::cores {
namespace {

// A result, and for a maximum or a minimum the index of the first element that has it.
struct Partial {
    bool exists = false;
    uint64_t bits = 0, index = 0;

    const uint8_t* bytes() const { return reinterpret_cast<const uint8_t*>(&bits); }
};

Partial combined(Op op, Element type, Partial a, const Partial& b) {
    if (!a.exists || !b.exists) return a.exists ? a : b;
    const uint64_t before = a.bits;
    accumulate(op, type, reinterpret_cast<uint8_t*>(&a.bits), b.bytes(), type.bytes);
    if (a.bits != before) a.index = b.index;
    return a;
}

// Reduces `count` results in place, as a tree.
Partial reduced(Op op, Element type, Partial* parts, size_t count) {
    for (size_t step = 1; step < count; step *= 2) {
        for (size_t i = 0; i + step < count; i += 2 * step)
            parts[i] = combined(op, type, parts[i], parts[i + step]);
    }
    return count ? parts[0] : Partial();
}

// Returns a repeat's elements in the type of the result. Those that are not covered do not exist.
std::vector<Partial> parts_of(const Coverage& coverage, VectorOperand& source, uint32_t repeat,
                              Element type) {
    const Elements elements = source.load(repeat);
    const Op op = elements.type == type ? Op::MOVE : Op::CONVERT;
    std::vector<Partial> parts(coverage.per_repeat);
    coverage.visit(repeat, [&](uint32_t index) {
        parts[index] = {true, 0, index};
        const Elements one{elements.type, elements.bytes + size_t{index} * elements.type.bytes};
        calculate(op, 1, type, reinterpret_cast<uint8_t*>(&parts[index].bits), one, {});
    });
    return parts;
}

Partial reduced_whole(const Instruction& instruction, Op op, const Coverage& coverage,
                      const Operand& from) {
    const Element type = from.tensor.element;
    VectorOperand source(instruction, coverage, from);
    std::vector<Partial> results;
    for (uint32_t repeat = 0; repeat < coverage.repeats; repeat++) {
        std::vector<Partial> parts = parts_of(coverage, source, repeat, type);
        results.push_back(reduced(op, type, parts.data(), parts.size()));
        results.back().index = source.offset(repeat, results.back().index) / type.bytes;
    }
    return reduced(op, type, results.data(), results.size());
}

uint32_t result_bytes(Layout layout, uint32_t size) {
    if (layout == Layout::VALUE) return size;
    constexpr uint32_t INDEX_BYTES = sizeof(uint32_t);
    return layout == Layout::INDEX ? INDEX_BYTES : 2 * size;
}

void write_result(const Instruction& instruction, const Local& to, uint64_t offset, Layout layout,
                  const Partial& result) {
    const uint32_t size = to.element.bytes;
    uint8_t* const target =
        instruction.writes(to, static_cast<int64_t>(offset), result_bytes(layout, size));
    if (layout == Layout::INDEX) {
        std::memcpy(target, &result.index, sizeof(uint32_t));
        return;
    }
    std::memcpy(target + (layout == Layout::INDEX_VALUE ? size : 0), &result.bits, size);
    if (layout != Layout::VALUE)
        std::memcpy(target + (layout == Layout::VALUE_INDEX ? size : 0), &result.index, size);
}

// Returns whether the vendor's code for arch 2201 stores the result from S, between flags.
bool ends_on_s(Op op, const Coverage& coverage, bool with_index) {
    if (settings().arch != 2201) return false;
    if (op == Op::ADD) return coverage.is_dense || coverage.repeats <= coverage.per_repeat;
    return !with_index || coverage.repeats > 1;
}

}  // namespace

uint64_t reduction_register() { return running_core().registers.sum; }

void reduce_groups(const char* call, Op op, Group group, const Extent& extent, const Operand& to,
                   const Operand& from, Layout layout) {
    if (is_cube_core()) return;
    const Instruction instruction(call, Pipe::V);
    const Element type = to.tensor.element;
    const uint32_t source_size = from.tensor.element.bytes;
    const Coverage coverage(instruction, extent, source_size);
    const uint32_t members =
        group == Group::PAIR ? 2
                             : (group == Group::BLOCK ? BLOCK_BYTES : REPEAT_BYTES) / source_size;
    const uint32_t groups = coverage.per_repeat / members;
    VectorOperand source(instruction, coverage, from);
    Partial total;
    for (uint32_t repeat = 0; repeat < coverage.repeats; repeat++) {
        std::vector<Partial> parts = parts_of(coverage, source, repeat, type);
        for (uint32_t i = 0; i < groups; i++) {
            const Partial result = reduced(op, type, &parts[size_t{i} * members], members);
            const uint64_t place = uint64_t{repeat} * to.repeat_stride * groups + i;
            if (result.exists)
                write_result(instruction, to.tensor, place * result_bytes(layout, type.bytes),
                             layout, result);
            total = combined(op, type, total, result);
        }
    }
    instruction.core().registers.sum = total.bits;
}

void reduce_all(const char* call, Op op, const Extent& extent, const Local& to, const Operand& from,
                const Local& work, bool with_index) {
    if (is_cube_core()) return;
    const Instruction instruction(call, Pipe::V);
    const Coverage coverage(instruction, extent, to.element.bytes);
    const Partial result = reduced_whole(instruction, op, coverage, from);
    if (!result.exists) return;
    const Layout layout = with_index ? Layout::VALUE_INDEX : Layout::VALUE;
    const bool is_on_s = ends_on_s(op, coverage, with_index);
    const bool sums_in_a_register = is_on_s && op == Op::ADD && coverage.is_dense;
    if (!sums_in_a_register) {
        instruction.require_aligned(work);
        write_result(instruction, work, 0, Layout::VALUE, result);
    }
    Core& core = instruction.core();
    core.registers.sum = result.bits;
    if (!is_on_s) return write_result(instruction, to, 0, layout, result);
    core.pipes.order(Pipe::V, Pipe::S);
    write_result(instruction.next(Lane::SCALAR_WRITE), to, 0, layout, result);
    core.pipes.order(Pipe::S, Pipe::V);
    core.pipes.order(Pipe::S, Pipe::MTE3);
}

void sum_row(const Local& to, const Local& from, uint32_t count) {
    if (is_cube_core()) return;
    const Instruction instruction("Sum", Pipe::V);
    const Coverage coverage(instruction, count, to.element.bytes);
    const Partial result = reduced_whole(instruction, Op::ADD, coverage, {Operand::TENSOR, from});
    if (result.exists) write_result(instruction, to, 0, Layout::VALUE, result);
    if (coverage.repeats > 1 && settings().arch == 2201)
        barrier(PIPE_V);  // one follows each of its steps
}

}  // namespace ccutool::cores
