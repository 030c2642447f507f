// The writes of one run of bytes in GM, and the reads since the latest.
#pragma once
#include "accessor.h"

namespace ccutool::cores {

// A copy arrives in whole blocks of this size, so a poll that sees a part of one has all of it.
constexpr uint64_t ARRIVING_BYTES = 512;

// One instruction's write.
struct Write {
    // A poll that has seen it, in these blocks.
    struct Witness {
        Access read;
        Range blocks;
    };

    Access access;
    bool is_atomic = false;
    Clock start;
    std::vector<Witness> witnesses;
    uint32_t stored_at = 0;  // for a write-back, the tick of the store, which its own core goes by

    bool is_complete_for(const Accessor& by, Range part) const;
};

// The bytes that a write replaced.
class Replaced {
public:
    explicit Replaced(Range range);
    void copy(Range part, uint8_t* into) const;

private:
    uint64_t address_;
    std::vector<uint8_t> bytes_;  // none if they were zeros
};

struct Version {
    std::shared_ptr<Write> write;
    std::shared_ptr<const Replaced> replaced;  // null for a write from outside the cores
    bool has_raced = false;  // with the version before; kept only if races can be allowed

    bool operator==(const Version& other) const {
        return write == other.write && replaced == other.replaced;
    }
};

// What a poll has learnt from the writes that it saw.
struct Acquired {
    VectorClock knowledge;
    uint32_t time = 0;
    uint32_t writer_site = 0;
    bool has_news = false;
};

enum class Walk : uint8_t { CONTINUE, STOP };

// A plain write was itself checked against all before it. Atomics are not ordered among themselves.
inline Walk past(const Write& write) { return write.is_atomic ? Walk::CONTINUE : Walk::STOP; }

class History {
public:
    bool operator==(const History& other) const;

    const Write* latest_write() const {
        return versions_.empty() ? nullptr : versions_.back().write.get();
    }
    const std::vector<Access>& reads() const { return reads_; }

    // Calls `see(version)` for each write that is not ordered before `by`, the newest first.
    template <class See>
    void walk_unordered(const Accessor& by, Range part, const See& see) const {
        for (auto version = versions_.rbegin(); version != versions_.rend(); ++version) {
            const Write& write = *version->write;
            const Walk next = write.is_complete_for(by, part) ? past(write) : see(*version);
            if (next == Walk::STOP) return;
        }
    }

    void check_write(const Accessor& by, Range part, bool is_atomic) const;
    void add_read(const Access& read);
    void add_write(const Accessor& by, Version version, Range part);

private:
    std::vector<Version> versions_;
    size_t atomics_ = 0;  // how many atomics are at the end of `versions_`
    std::vector<Access> reads_;
};

}  // namespace ccutool::cores
