#include "unchecked.h"

#include <cstring>

#include "core.h"
#include "global_memory.h"

namespace ccutool::cores {
namespace {

auto& unchecked_readers = *new std::unordered_multimap<uint64_t, CoreId>();

}  // namespace

void read_unchecked(Core& core, const GlobalRows& rows, uint8_t* into, int64_t pitch) {
    const bool is_repeated = std::exchange(core.wait.range, rows.row(0)).begin == rows.address;
    if (is_repeated && into && !std::memcmp(into, global_pointer(rows.address), rows.bytes)) {
        unchecked_readers.emplace(rows.address, core.id);
        scheduler().park();
    }
    for (uint32_t i = 0; into && i < rows.count; i++)
        std::memcpy(into + i * pitch, global_pointer(rows.row(i).begin), rows.bytes);
}

void wake_unchecked_readers(uint64_t address) {
    const auto [first, last] = unchecked_readers.equal_range(address);
    for (auto reader = first; reader != last; ++reader) scheduler().wake(reader->second);
    unchecked_readers.erase(first, last);
    scheduler().note_progress();
}

}  // namespace ccutool::cores
