// Instructions that move elements about.
#include <cstring>

#include "operands.h"

namespace ccutool::cores {
namespace {

constexpr uint32_t BLOCKS_PER_REPEAT = REPEAT_BYTES / BLOCK_BYTES;

// An instruction that reads all its pieces before it writes any.
class Shuffle : public Instruction {
public:
    explicit Shuffle(const char* call) : Instruction(call, Pipe::V) {}

    void move(const Local& to, uint64_t target, const Local& from, uint64_t source,
              uint32_t bytes) {
        const uint8_t* const piece = reads(from, static_cast<int64_t>(source), bytes);
        held_.insert(held_.end(), piece, piece + bytes);
        const bool continues =
            !pieces_.empty() && pieces_.back().tensor == &to && pieces_.back().range.end == target;
        if (!continues) pieces_.push_back({&to, {target, target}});
        pieces_.back().range.end += bytes;
    }
    uint32_t offset_at(const Local& offsets, uint64_t index) const {
        uint32_t offset = 0;
        std::memcpy(&offset,
                    reads(offsets, static_cast<int64_t>(index * sizeof offset), sizeof offset),
                    sizeof offset);
        return offset;
    }
    void finish() const {
        const uint8_t* next = held_.data();
        for (const auto& [tensor, range] : pieces_) {
            std::memcpy(writes(*tensor, static_cast<int64_t>(range.begin), range.size()), next,
                        range.size());
            next += range.size();
        }
    }

private:
    struct Piece {
        const Local* tensor;
        Range range;
    };
    std::vector<Piece> pieces_;
    std::vector<uint8_t> held_;
};

uint64_t block_offset(const Operand& operand, uint64_t repeat, uint64_t block) {
    return (repeat * operand.repeat_stride + block * operand.block_stride) * BLOCK_BYTES;
}

// Patterns 1 and 2 keep one element of two, 3 to 6 one of four, and 7 all.
bool is_in_pattern(uint8_t pattern, uint32_t index) {
    if (pattern <= 2) return index % 2 == pattern - 1U;
    return pattern >= 7 || index % 4 == pattern - 3U;
}

// Calls `move(shuffle, offset in the operand, offset from the table)` for each covered element.
template <class Move>
void move_by_offsets(const char* call, const Extent& extent, const Operand& ordered,
                     const Local& offsets, const Move& move) {
    Shuffle shuffle(call);
    shuffle.require_aligned(ordered.tensor);
    shuffle.require_aligned(offsets);
    const uint32_t size = ordered.tensor.element.bytes;
    const Coverage coverage(shuffle, extent, size);
    for (uint64_t repeat = 0; repeat < coverage.repeats; repeat++) {
        coverage.visit(repeat, [&](uint32_t index) {
            move(shuffle, block_offset(ordered, repeat, 0) + uint64_t{index} * size,
                 shuffle.offset_at(offsets, repeat * coverage.per_repeat + index));
        });
    }
    shuffle.finish();
}

}  // namespace

uint64_t gather_mask(const Local& to, const Operand& from, const Operand& bits, uint8_t pattern,
                     uint32_t count, uint32_t repeats) {
    if (is_cube_core()) return 0;
    constexpr uint32_t BYTE_BITS = 8;
    Shuffle shuffle("GatherMask");
    for (const Local& tensor : {to, from.tensor, bits.tensor}) shuffle.require_aligned(tensor);
    const uint32_t size = to.element.bytes;
    const Coverage coverage(count, count ? repeats : 0);
    const VectorOperand source(shuffle, coverage, from);
    uint64_t kept = 0;
    for (uint32_t repeat = 0; repeat < coverage.repeats; repeat++) {
        const auto first_bit = static_cast<int64_t>(block_offset(bits, repeat, 0));
        const uint8_t* choices =
            pattern ? nullptr
                    : shuffle.reads(bits.tensor, first_bit, (count + BYTE_BITS - 1) / BYTE_BITS);
        coverage.visit(repeat, [&](uint32_t index) {
            if (choices ? choices[index / BYTE_BITS] >> index % BYTE_BITS & 1
                        : is_in_pattern(pattern, index))
                shuffle.move(to, kept++ * size, from.tensor, source.offset(repeat, index), size);
        });
    }
    shuffle.finish();
    count_with_mask(false);
    return kept;
}

void gather(const Extent& extent, const Operand& to, const Local& from, const Local& offsets,
            uint32_t base) {
    if (is_cube_core()) return;
    move_by_offsets("Gather", extent, to, offsets,
                    [&](Shuffle& shuffle, uint64_t place, uint32_t offset) {
                        shuffle.move(to.tensor, place, from, base + offset, from.element.bytes);
                    });
}

void scatter(const Extent& extent, const Local& to, const Operand& from, const Local& offsets,
             uint32_t base) {
    if (is_cube_core()) return;
    move_by_offsets("Scatter", extent, from, offsets,
                    [&](Shuffle& shuffle, uint64_t place, uint32_t offset) {
                        shuffle.move(to, base + offset, from.tensor, place, to.element.bytes);
                    });
}

void gather_blocks(const Operand& to, const Local& from, const Local& offsets, uint32_t repeats) {
    if (is_cube_core()) return;
    Shuffle shuffle("Gatherb");
    for (const Local& tensor : {to.tensor, from, offsets}) shuffle.require_aligned(tensor);
    for (uint32_t i = 0; i < repeats * BLOCKS_PER_REPEAT; i++)
        shuffle.move(to.tensor, block_offset(to, i / BLOCKS_PER_REPEAT, i % BLOCKS_PER_REPEAT),
                     from, shuffle.offset_at(offsets, i), BLOCK_BYTES);
    shuffle.finish();
}

void broadcast_blocks(const Operand& to, const Local& from, uint32_t repeats) {
    if (is_cube_core()) return;
    Shuffle shuffle("Brcb");
    for (const Local& tensor : {to.tensor, from}) shuffle.require_aligned(tensor);
    const uint32_t size = from.element.bytes;
    for (uint64_t i = 0; i < uint64_t{repeats} * BLOCKS_PER_REPEAT; i++) {
        const uint64_t block = block_offset(to, i / BLOCKS_PER_REPEAT, i % BLOCKS_PER_REPEAT);
        for (uint32_t at = 0; at < BLOCK_BYTES; at += size)
            shuffle.move(to.tensor, block + at, from, i * size, size);
    }
    shuffle.finish();
}

void transpose(const Local& to, const Local& from, uint32_t matrices, uint32_t rows,
               uint32_t columns) {
    if (is_cube_core()) return;
    Shuffle shuffle("Transpose");
    for (const Local& tensor : {to, from}) shuffle.require_aligned(tensor);
    const uint64_t size = to.element.bytes, area = uint64_t{rows} * columns;
    for (uint64_t i = 0; i < matrices * area; i++) {
        const uint64_t row = i % rows, column = i % area / rows;
        shuffle.move(to, i * size, from, (i / area * area + row * columns + column) * size, size);
    }
    shuffle.finish();
}

void transpose_blocks(const Local* to, const Local* from, uint32_t repeats, uint32_t target_stride,
                      uint32_t source_stride) {
    if (is_cube_core()) return;
    constexpr uint32_t BLOCKS = 16;
    const uint64_t size = to->element.bytes, per_block = BLOCK_BYTES / size;
    if (size == 1) not_modelled("TransDataTo5HD on elements of one byte");
    Shuffle shuffle("TransDataTo5HD");
    for (uint64_t repeat = 0; repeat < repeats; repeat++) {
        // With one repeat, the strides are offsets.
        const uint64_t step = (repeats == 1 ? 1 : repeat) * BLOCK_BYTES;
        for (uint64_t i = 0; i < BLOCKS * per_block; i++)
            shuffle.move(to[i / per_block], step * target_stride + i % per_block * size,
                         from[i % BLOCKS], step * source_stride + i / BLOCKS * size, size);
    }
    shuffle.finish();
}

void interleave(bool is_undone, const Local (&to)[2], const Local (&from)[2], uint32_t count) {
    if (is_cube_core()) return;
    Shuffle shuffle(is_undone ? "DeInterleave" : "Interleave");
    for (const Local& tensor : {to[0], to[1], from[0], from[1]}) shuffle.require_aligned(tensor);
    const uint64_t size = to[0].element.bytes;
    for (uint64_t target = 0; target < uint64_t{2} * count; target++) {
        const uint64_t source =
            is_undone ? target % count * 2 + target / count : target % 2 * count + target / 2;
        shuffle.move(to[target / count], target % count * size, from[source / count],
                     source % count * size, size);
    }
    shuffle.finish();
}

}  // namespace ccutool::cores
