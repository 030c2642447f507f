// Sorts, which put the highest score first.
#include <cstring>

#include "instruction.h"
#include "values.h"

namespace ccutool::cores {
namespace {

constexpr uint32_t SORTED_AT_ONCE = 32;

// What sorts read and write. A score of 16 bits is in the low half of its word.
struct Scored {
    uint32_t score, index;
};

auto by_falling_score(Element type) {
    return [type](const Scored& a, const Scored& b) {
        return holds(Comparison::GT, {type, reinterpret_cast<const uint8_t*>(&a.score)},
                     {type, reinterpret_cast<const uint8_t*>(&b.score)}, 0);
    };
}

void write_records(const Instruction& instruction, const Local& to,
                   const std::vector<Scored>& records) {
    instruction.require_aligned(to);
    const size_t bytes = records.size() * sizeof(Scored);
    if (bytes) std::memcpy(instruction.writes(to, 0, bytes), records.data(), bytes);
}

}  // namespace

void sort_32(const Local& to, const Local& scores, const Local& indices, uint32_t repeats) {
    if (is_cube_core()) return;
    const Instruction instruction("Sort32", Pipe::V);
    for (const Local& tensor : {scores, indices}) instruction.require_aligned(tensor);
    const size_t count = size_t{repeats} * SORTED_AT_ONCE, size = scores.element.bytes;
    const uint8_t* const score_bytes = instruction.reads(scores, 0, count * size);
    const uint8_t* const index_bytes = instruction.reads(indices, 0, count * sizeof(uint32_t));
    std::vector<Scored> records(count);
    for (size_t i = 0; i < count; i++) {
        std::memcpy(&records[i].score, score_bytes + i * size, size);
        std::memcpy(&records[i].index, index_bytes + i * sizeof(uint32_t), sizeof(uint32_t));
    }
    for (auto first = records.begin(); first != records.end(); first += SORTED_AT_ONCE)
        std::stable_sort(first, first + SORTED_AT_ONCE, by_falling_score(scores.element));
    write_records(instruction, to, records);
}

void merge_sorted(const Local& to, const Local* lists, const uint16_t* lengths, uint32_t count,
                  uint32_t repeats) {
    if (is_cube_core()) return;
    const Instruction instruction("MrgSort", Pipe::V);
    std::vector<Scored> records;
    for (uint32_t repeat = 0; repeat < repeats; repeat++) {
        // Each repeat's lists lie after all those of the repeat before.
        const auto done = static_cast<int64_t>(records.size());
        for (uint32_t list = 0; list < count; list++) {
            const auto merged = static_cast<int64_t>(records.size());
            const size_t bytes = lengths[list] * sizeof(Scored);
            records.resize(merged + lengths[list]);
            if (bytes)
                std::memcpy(&records[merged],
                            instruction.reads(lists[list], done * int64_t{sizeof(Scored)}, bytes),
                            bytes);
            std::inplace_merge(records.begin() + done, records.begin() + merged, records.end(),
                               by_falling_score(to.element));
        }
    }
    write_records(instruction, to, records);
}

}  // namespace ccutool::cores
