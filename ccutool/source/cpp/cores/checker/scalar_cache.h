// The write-back cache through which a core's scalar unit reaches GM. It never evicts.
#pragma once
#include <bitset>

#include "accessor.h"

namespace ccutool::cores {

constexpr uint64_t LINE_BYTES = 64;

// Bytes that a core has stored, and that are not yet in GM.
struct DirtyStore {
    Access access;
    Range range;
};

class ScalarCache {
public:
    void load(const Accessor& by, Range range, uint8_t* into);
    void store(const Accessor& by, Range range, const uint8_t* from);
    // Writes back and drops the lines that a range touches.
    void clean(Core& core, Range range);
    // Returns a store that overlaps a range within one line, or null.
    const DirtyStore* dirty_store(Range range) const;

private:
    struct Line {
        std::array<uint8_t, LINE_BYTES> bytes{};
        std::bitset<LINE_BYTES> is_dirty;
        std::vector<DirtyStore> stores;
    };

    Line& filled_line(const Accessor& by, uint64_t address, bool& is_miss);
    void load_within_line(const Accessor& by, Range range, uint8_t* into);
    void store_within_line(const Accessor& by, Range range, const uint8_t* from);
    static void check_neighbours(const Accessor& by, uint64_t address, const Line& line);
    static void write_back(Core& core, uint64_t address, const Line& line, uint32_t tick);

    std::map<uint64_t, Line> lines_;
};

// Reports an access to bytes whose earlier store is still in a cache. A read misses that store,
// and a write is undone when it is written back.
void check_for_dirty_bytes(const Accessor& by, Range range, bool writes);
// Returns a store of these bytes that is in any core's cache, or null.
const DirtyStore* any_dirty_store(Range range);

}  // namespace ccutool::cores
