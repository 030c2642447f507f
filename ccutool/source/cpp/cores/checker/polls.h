// Reading GM. Nothing marks a flag, so a read that a core repeats is taken for a poll.
#pragma once
#include <unordered_map>

#include "accessor.h"

namespace ccutool::cores {

// Rows of GM, `pitch` apart.
struct GlobalRows {
    uint64_t address = 0, bytes = 0;
    uint32_t count = 1;
    int64_t pitch = 0;

    Range row(uint32_t index) const {
        const uint64_t begin = address + static_cast<uint64_t>(index * pitch);
        return {begin, begin + bytes};
    }
};

enum class Reading : uint8_t {
    PLAIN,  // it becomes a poll if it is repeated
    POLL,   // it is one from the start
    RAW     // through a pointer that is not volatile, so it never is
};

// How often a core has read each address at each site, since it last learnt something.
class Rereads {
public:
    struct Count {
        uint32_t times = 0;
        uint64_t pass = 0;    // in which it was last read
        uint32_t primer = 0;  // the site that read the same bytes just before the first time
        const uint8_t* fetched = nullptr;  // where in UB the read before the 100th put them
        bool is_used = true;               // whether the kernel then looked at them
    };

    Count& count(uint32_t site, uint64_t address);
    void restart();
    // Returns how many reads in a row have missed this write. That count never restarts.
    uint32_t count_miss(uint32_t site, uint64_t address, const Access& write);

    // A core reads each of its flags once more after it is woken, before it parks again.
    void begin_pass() { pass_++; }
    uint64_t pass() const { return pass_; }

private:
    using Key = std::pair<uint32_t, uint64_t>;
    struct KeyHash {
        size_t operator()(const Key& key) const { return key.second ^ (uint64_t{key.first} << 48); }
    };

    std::unordered_map<Key, Count, KeyHash> counts_;
    std::unordered_map<Key, std::pair<Access, uint32_t>, KeyHash> misses_;
    uint64_t pass_ = 1;
};

// Reads rows into memory in which they are `pitch` apart. Other cores may run first.
// With a null `into`, the caller reads the newest bytes itself.
void read_rows(const Accessor& by, const GlobalRows& rows, Reading reading, uint8_t* into,
               int64_t pitch = 0);

}  // namespace ccutool::cores
