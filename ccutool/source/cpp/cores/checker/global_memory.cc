#include "global_memory.h"

#include <cstring>

#include "core.h"
#include "footprints.h"
#include "sites.h"

namespace ccutool::cores {
namespace {

// An access this near to a buffer is taken for an overrun of it. Buffers are further apart.
constexpr uint64_t NEAR_BYTES = 1 << 20;

// Returns whether a poll may wait for a write: that of another core, or of a stream's copy.
bool can_be_awaited(const Accessor& by, const Write& write) {
    const Access& writer = write.access;
    return writer.outside ? !outside_accesses()[writer.outside].is_host : !by.is_own(writer);
}

// Puts back the bytes that another core's write replaced.
Walk undo(const Accessor& by, const Version& version, Range part, uint8_t* into) {
    if (!version.replaced || by.is_own(version.write->access)) return past(*version.write);
    if (into) version.replaced->copy(part, into);
    return Walk::CONTINUE;
}

void acquire(const Write& write, Acquired& acquired) {
    acquired.knowledge.learn(write.start.others);
    if (!write.access.outside && write.access.lane != Lane::SERVER)
        acquired.knowledge.learn(write.access.core, write.start.own);
    acquired.time = std::max(acquired.time, write.start.time);
    acquired.has_news = true;
    acquired.writer_site = write.access.site;
}

}  // namespace

GlobalMemory& global_memory() {
    static auto& memory = *new GlobalMemory();
    return memory;
}

void GlobalMemory::set_buffers(const std::vector<wire::GlobalBuffer>& buffers) {
    buffers_.clear();
    for (const wire::GlobalBuffer& buffer : buffers) buffers_[buffer.address] = buffer;
}

const wire::GlobalBuffer* GlobalMemory::buffer_at(uint64_t address) const {
    const auto after = buffers_.upper_bound(address);
    if (after == buffers_.begin()) return nullptr;
    const wire::GlobalBuffer& buffer = std::prev(after)->second;
    return address - buffer.address < buffer.size + NEAR_BYTES ? &buffer : nullptr;
}

Range GlobalMemory::in_buffer(Range range) const {
    const wire::GlobalBuffer* buffer = buffer_at(range.begin);
    const uint64_t end = buffer ? buffer->address + buffer->size : 0;
    return {range.begin, std::clamp(end, range.begin, range.end)};
}

Range GlobalMemory::bounded(const Accessor& by, Range range, bool writes) {
    const wire::GlobalBuffer* buffer = buffer_at(range.begin);
    if (!buffer) report_and_stop({FaultKind::UNKNOWN_ADDRESS, by.access(writes), {}, {range}});
    Range inside = range;
    if (range.end > buffer->address + buffer->size) {
        report({FaultKind::OVERRUN, by.access(writes), {}, {range}});
        inside = in_buffer(range);
    }
    if (RECORDS_ACCESSES && buffer->is_watched && !inside.is_empty())
        add_footprint(by, inside, writes);
    return inside;
}

// Say core A has written 1 and then 2, and B has heard of neither. B's plain read walks back
// through both, and gets the 0 from before them, so it spins. Its poll takes the 2 and its clock,
// in which the 1 is complete.
const Write* GlobalMemory::read(const Accessor& by, Range range, uint8_t* into) {
    const Write* missed = nullptr;
    if (range.is_empty()) return missed;
    if (into) std::memcpy(into, global_pointer(range.begin), range.size());
    histories_.update(range, [&](Range part, History& history) {
        history.walk_unordered(by, part, [&](const Version& version) {
            by.report_race(version.write->access, false, {part}, &version.write->start);
            if (!missed && can_be_awaited(by, *version.write)) missed = version.write.get();
            return undo(by, version, part, into ? into + (part.begin - range.begin) : nullptr);
        });
        history.add_read(by.access());
    });
    return missed;
}

void GlobalMemory::poll(const Accessor& by, Range range, uint8_t* into, Acquired& acquired) {
    if (range.is_empty()) return;
    if (into) std::memcpy(into, global_pointer(range.begin), range.size());
    histories_.update(range, [&](Range part, History& history) {
        history.walk_unordered(by, part, [&](const Version& version) {
            Write& write = *version.write;
            if (!can_be_awaited(by, write)) {
                by.report_race(write.access, false, {part});
                return past(write);
            }
            write.witnesses.push_back({by.access(), range.rounded_out(ARRIVING_BYTES)});
            const bool is_implied =
                !write.access.outside && acquired.knowledge.happens_after(write.access);
            if (is_implied) return past(write);
            acquire(write, acquired);
            return Walk::CONTINUE;
        });
        history.add_read(by.access());
    });
}

void GlobalMemory::confirm(const Accessor& by, Range range) {
    histories_.update(range, [&](Range part, History& history) {
        history.walk_unordered(by, part, [&](const Version& version) {
            version.write->witnesses.push_back({by.access(), range});
            return past(*version.write);
        });
        history.add_read(by.access());
    });
}

void GlobalMemory::peek(const Accessor& by, Range range, uint8_t* into) const {
    if (range.is_empty()) return;
    std::memcpy(into, global_pointer(range.begin), range.size());
    histories_.visit(range, [&](Range part, const History& history) {
        history.walk_unordered(by, part, [&](const Version& version) {
            return undo(by, version, part, into + (part.begin - range.begin));
        });
    });
}

const Write* GlobalMemory::unordered_write(const Accessor& by, Range range) const {
    const Write* found = nullptr;
    if (range.is_empty()) return found;
    histories_.visit(range, [&](Range part, const History& history) {
        history.walk_unordered(by, part, [&](const Version& version) {
            if (can_be_awaited(by, *version.write)) found = version.write.get();
            return found ? Walk::STOP : past(*version.write);
        });
    });
    return found;
}

Access GlobalMemory::latest_write(Range range) const {
    const Write* found = nullptr;
    histories_.visit(range, [&](Range, const History& history) {
        if (!found) found = history.latest_write();
    });
    return found ? found->access : Access();
}

void GlobalMemory::check_write(const Accessor& by, Range range) const {
    histories_.visit(
        range, [&](Range part, const History& history) { history.check_write(by, part, false); });
}

void GlobalMemory::write(const Accessor& by, Range range, const std::shared_ptr<Write>& write,
                         const uint8_t* next) {
    if (range.is_empty()) return;
    if constexpr (!RECORDS_ACCESSES) return wake_unchecked_readers(range.begin);
    const Version version{write, std::make_shared<const Replaced>(range)};
    check_for_dirty_bytes(by, range, true);
    // A loop that writes the same flag again and again is still stuck.
    bool is_news = !next || std::memcmp(next, global_pointer(range.begin), range.size()) != 0;
    histories_.update(range, [&](Range part, History& history) {
        const Write* latest = history.latest_write();
        is_news |= !latest || !by.is_own(latest->access) || latest->access.site != by.site();
        history.check_write(by, part, write->is_atomic);
        for (const Access& read : history.reads()) {
            if (is_news && read.site && !by.is_own(read)) scheduler().wake(read.core);
        }
        history.add_write(by, version, part);
    });
    if (is_news) scheduler().note_progress();
}

void GlobalMemory::touch_from_outside(const Accessor& by, Range range, bool writes,
                                      const Clock& start) {
    if (!writes) {
        read(by, range, nullptr);
        return;
    }
    const Version version{std::make_shared<Write>(Write{by.access(true), false, start})};
    histories_.update(range, [&](Range part, History& history) {
        history.check_write(by, part, false);
        history.add_write(by, version, part);
    });
}

void GlobalMemory::add_neighbours(const Accessor& by, Range range) {
    Access access = by.access();
    access.is_neighbour = true;
    histories_.update(range, [&](Range, History& history) { history.add_read(access); });
}

void GlobalMemory::forget() { histories_ = {}; }

}  // namespace ccutool::cores
