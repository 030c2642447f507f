#include "copies.h"

#include <cstring>

#include "values.h"

namespace ccutool::cores {
namespace {

void fill(uint8_t* to, uint64_t bytes, const void* element, uint32_t size) {
    for (uint64_t at = 0; at < bytes; at++)
        to[at] = static_cast<const uint8_t*>(element)[at % size];
}

// Fills what is before and after a row's own bytes.
void pad_row(const Core& core, uint8_t* row, uint64_t bytes, uint32_t size,
             const Padding& padding) {
    const uint64_t end = padding.left + bytes;
    uint64_t value = padding.has_value ? padding.bits : core.registers.pad_value.value_or(0);
    const bool is_chosen =
        padding.left || padding.right ||
        (settings().arch != 2201 && (padding.has_value || core.registers.pad_value));
    if (!is_chosen)
        std::memcpy(&value, row,
                    std::min<uint64_t>(size, sizeof value));  // the row's first element
    size = std::min<uint32_t>(size, sizeof value);
    fill(row, padding.left, &value, size);
    fill(row + end, whole_blocks(end + padding.right) - end, &value, size);
}

// Calls `copy(source offset, target offset)` for each turn of the loops.
template <class Copy>
void visit_loops(const std::array<CopyLoop, 2>& loops, const Copy& copy) {
    const auto& [inner, outer] = loops;
    for (uint32_t i = 0; i < outer.count; i++) {
        for (uint32_t j = 0; j < inner.count; j++)
            copy(i * outer.source_stride + j * inner.source_stride,
                 i * outer.target_stride + j * inner.target_stride);
    }
}

Op op_of(Atomic atomic) {
    if (atomic == Atomic::ADD) return Op::ADD;
    return atomic == Atomic::MAX ? Op::MAX : Op::MIN;
}

}  // namespace

void load_rows(const Instruction& instruction, const Local& to, const void* from, const Rows& rows,
               const Padding* padding, Reading reading) {
    if (!rows.count || !rows.bytes) return;
    instruction.require_aligned(to);
    const Rows padded =
        padding && padding->is_compact ? Rows{1, rows.count * rows.bytes, 0, 0} : rows;
    const uint64_t left = padding ? padding->left : 0;
    const uint64_t row_bytes =
        padding ? whole_blocks(left + padded.bytes + padding->right) : padded.bytes;
    for (uint32_t i = 0; i < padded.count; i++)
        instruction.writes(to, i * padded.target_pitch, row_bytes);
    uint8_t* const first = instruction.core().ub.pointer(to.address);
    const GlobalRows source{reinterpret_cast<uint64_t>(from), rows.bytes, rows.count,
                            rows.source_pitch};
    read_rows(instruction, source, reading, first + left, rows.target_pitch);
    for (uint32_t i = 0; padding && i < padded.count; i++)
        pad_row(instruction.core(), first + i * padded.target_pitch, padded.bytes, to.element.bytes,
                *padding);
}

void write_folded_row(const Instruction& instruction, const std::shared_ptr<Write>& write,
                      Range range, const uint8_t* row, Atomic atomic, Element type) {
    const Range inside = atomic == Atomic::NONE ? Range() : global_memory().in_buffer(range);
    if (inside.is_empty()) return instruction.write_row(write, range, row);
    std::vector<uint8_t> folded(global_pointer(inside.begin), global_pointer(inside.end));
    accumulate(op_of(atomic), type, folded.data(), row, folded.size());
    instruction.write_row(write, range, folded.data());
}

void store_rows(const Instruction& instruction, void* to, const Local& from, const Rows& rows) {
    if (!rows.count || !rows.bytes) return;
    instruction.require_aligned(from);
    for (uint32_t i = 0; i < rows.count; i++)
        instruction.reads(from, i * rows.source_pitch, rows.bytes);
    const Registers& registers = instruction.core().registers;
    const std::shared_ptr<Write> write =
        instruction.begin_write(registers.atomic_op != Atomic::NONE);
    const GlobalRows target{reinterpret_cast<uint64_t>(to), rows.bytes, rows.count,
                            rows.target_pitch};
    for (uint32_t i = 0; i < rows.count; i++) {
        const uint8_t* row = instruction.core().ub.pointer(from.address) + i * rows.source_pitch;
        write_folded_row(instruction, write, target.row(i), row, registers.atomic_op,
                         registers.atomic_type);
    }
}

void copy_in(const char* call, const Local& to, const void* from, const Rows& rows,
             const Padding* padding) {
    if (is_cube_core()) return;
    const Instruction instruction(call, Pipe::MTE2);
    visit_loops(instruction.core().registers.inward_loops, [&](uint64_t source, uint64_t target) {
        load_rows(instruction, shifted(to, target), static_cast<const uint8_t*>(from) + source,
                  rows, padding, Reading::PLAIN);
    });
}

void copy_out(const char* call, void* to, const Local& from, const Rows& rows) {
    if (is_cube_core()) return;
    const Instruction instruction(call, Pipe::MTE3);
    visit_loops(instruction.core().registers.outward_loops, [&](uint64_t source, uint64_t target) {
        store_rows(instruction, static_cast<uint8_t*>(to) + target, shifted(from, source), rows);
    });
}

void copy_within(const Local& to, const Local& from, const Rows& rows) {
    if (is_cube_core()) return;
    if (!rows.count || !rows.bytes) return;
    const Instruction instruction("DataCopy", Pipe::V);
    for (const Local& tensor : {to, from}) instruction.require_aligned(tensor);
    for (uint32_t i = 0; i < rows.count; i++) {
        const uint8_t* const source = instruction.reads(from, i * rows.source_pitch, rows.bytes);
        std::memmove(instruction.writes(to, i * rows.target_pitch, rows.bytes), source, rows.bytes);
    }
}

void fill_global(void* to, Element element, uint64_t bits, uint32_t count) {
    if (is_cube_core()) return;
    running_core().pipes.order(Pipe::V, Pipe::MTE3);  // V makes the values, in spare UB
    const Instruction instruction("InitOutput", Pipe::MTE3);
    const Range range = range_at(to, uint64_t{count} * element.bytes);
    std::vector<uint8_t> values(global_memory().in_buffer(range).size());
    fill(values.data(), values.size(), &bits, element.bytes);
    if (count) instruction.write_row(instruction.begin_write(), range, values.data());
}

void set_copy_loops(bool is_inward, CopyLoop inner, CopyLoop outer) {
    Registers& registers = running_core().registers;
    (is_inward ? registers.inward_loops : registers.outward_loops) = {inner, outer};
}

void set_atomic_op(Atomic op) { running_core().registers.atomic_op = op; }
void set_atomic_type(Element element) { running_core().registers.atomic_type = element; }
void set_pad_value(uint64_t bits) { running_core().registers.pad_value = bits; }

}  // namespace ccutool::cores
