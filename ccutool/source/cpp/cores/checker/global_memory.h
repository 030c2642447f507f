// Every rank's GM: its buffers, and who has read and written each byte.
#pragma once

#include "history.h"

namespace ccutool::cores {

class GlobalMemory {
public:
    void set_buffers(const std::vector<wire::GlobalBuffer>& buffers);
    const std::map<uint64_t, wire::GlobalBuffer>& buffers() const { return buffers_; }
    // Returns the part of a range that is in the buffer where it starts, which may be empty.
    Range in_buffer(Range range) const;
    // The same, and it reports the rest. A core whose range starts in no buffer is stopped.
    Range bounded(const Accessor& by, Range range, bool writes);

    // Reads the bytes from before all the unordered writes of other cores, and reports those.
    // Returns one of them, or null.
    const Write* read(const Accessor& by, Range range, uint8_t* into);
    // Reads the newest bytes, and adds what their writes carry to `acquired`.
    void poll(const Accessor& by, Range range, uint8_t* into, Acquired& acquired);
    // Records a store of the bytes that are there already, which are then the core's own.
    void confirm(const Accessor& by, Range range);
    // Gives the bytes that `read` would, with no check and no record.
    void peek(const Accessor& by, Range range, uint8_t* into) const;
    // Returns a write of another core that is not ordered before `by`, or null.
    const Write* unordered_write(const Accessor& by, Range range) const;
    // Returns the latest write of the first byte in a range that has one.
    Access latest_write(Range range) const;

    // Checks and records a write, which the caller then makes. `next` has its bytes, if known.
    void write(const Accessor& by, Range range, const std::shared_ptr<Write>& write,
               const uint8_t* next);
    void check_write(const Accessor& by, Range range) const;

    void touch_from_outside(const Accessor& by, Range range, bool writes, const Clock& start);
    // Records that a cache line was written back around these bytes, which it had not changed.
    void add_neighbours(const Accessor& by, Range range);

    void forget();

private:
    const wire::GlobalBuffer* buffer_at(uint64_t address) const;

    std::map<uint64_t, wire::GlobalBuffer> buffers_;
    IntervalMap<History> histories_;
};

GlobalMemory& global_memory();

inline uint8_t* global_pointer(uint64_t address) { return reinterpret_cast<uint8_t*>(address); }

}  // namespace ccutool::cores
