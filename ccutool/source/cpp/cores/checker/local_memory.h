// A core's Unified Buffer: its bytes, its bounds, and the latest accesses to each byte.
#pragma once
#include "accessor.h"

namespace ccutool::cores {

// Each core's UB starts at a multiple of 4 GiB from here, just above the devices' GM.
constexpr uint64_t GLOBAL_BASE = 0x2000'0000'0000, LOCAL_BASE = 0x4000'0000'0000,
                   LOCAL_END = 0x5000'0000'0000;
// It is larger than any chip's, so that a kernel can go on after an overrun.
constexpr uint64_t MAPPED_LOCAL_BYTES = 1 << 20;

class LocalMemory {
public:
    explicit LocalMemory(uint8_t* bytes) : bytes_(bytes) {}

    uint8_t* pointer(uint64_t address) const { return bytes_ + address; }
    // Reports bytes that are outside their region or UB, and returns where they are.
    uint8_t* bounded(const Accessor& by, Range range, const Region& region, bool writes);
    // The same, and it checks and records the access.
    uint8_t* touch(const Accessor& by, Range range, const Region& region, bool writes);

    // Remembers some bytes until an instruction reads one of them.
    void watch(const uint8_t* bytes, uint64_t count);
    // Returns whether watched bytes are still unread, and forgets them.
    bool stop_watching(const uint8_t* bytes);

private:
    struct LocalAccess {
        uint32_t tick = 0, site = 0;
        Lane lane = Lane::SCALAR_READ;
        bool writes = false;

        bool operator==(const LocalAccess& other) const {
            return tick == other.tick && site == other.site;
        }
    };
    // Only V and MTE3 can still be reading when a later instruction writes.
    struct Latest {
        LocalAccess write, vector_read, copy_read;
        // An instruction that works in place reads, and must then still see the read before its
        // own.
        LocalAccess earlier_vector_read;
        // An access that `write` has raced with, in case that race is allowed.
        LocalAccess unawaited;

        bool operator==(const Latest& other) const {
            return write == other.write && vector_read == other.vector_read &&
                   copy_read == other.copy_read &&
                   earlier_vector_read == other.earlier_vector_read && unawaited == other.unawaited;
        }
    };

    // Returns the first access that this one races with, or none.
    static LocalAccess check(const Accessor& by, const Latest& latest, const Span& span,
                             bool writes);

    uint8_t* bytes_;
    uint64_t filled_ = 0;  // how far it holds the pattern of unwritten UB, or newer bytes
    IntervalMap<Latest> latest_;
    std::vector<Range> unread_;
};

}  // namespace ccutool::cores
