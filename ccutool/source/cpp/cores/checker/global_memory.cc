#include "global_memory.h"

#include <cstring>

#include "core.h"
#include "sites.h"

namespace ccutool::cores {
namespace {

// An access this near to a buffer is taken for an overrun of it. Buffers are further apart.
constexpr uint64_t NEAR_BYTES = 1 << 20;

bool is_other_cores(const Accessor& by, const Write& write) {
    return !write.access.outside && !by.is_own(write.access);
}

void acquire(const Accessor& by, Range range, Write& write, Acquired& acquired) {
    acquired.knowledge.learn(write.start.others);
    acquired.knowledge.learn(write.access.core, write.start.own);
    acquired.time = std::max(acquired.time, write.start.time);
    acquired.writer_site = write.access.site;
    write.witnesses.push_back({by.access(), range.rounded_out(ARRIVING_BYTES)});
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

void GlobalMemory::add_footprint(const Accessor& by, Range range, bool writes) {
    footprints_[{writes, by.site(), by.core().id.rank}].update(
        range, [](Range, bool& is_touched) { is_touched = true; });
}

void GlobalMemory::read(const Accessor& by, Range range, uint8_t* into) {
    if (range.is_empty()) return;
    if (into) std::memcpy(into, global_pointer(range.begin), range.size());
    histories_.update(range, [&](Range part, History& history) {
        history.visit_unordered(by, part, [&](const Version& version) {
            by.race(version.write->access, false, {part});
            if (!is_other_cores(by, *version.write)) return version.write->is_atomic;
            if (into && version.replaced)
                version.replaced->copy(part, into + (part.begin - range.begin));
            return true;
        });
        history.add_read(by.access());
    });
}

void GlobalMemory::poll(const Accessor& by, Range range, uint8_t* into, Acquired& acquired) {
    if (range.is_empty()) return;
    if (into) std::memcpy(into, global_pointer(range.begin), range.size());
    histories_.update(range, [&](Range part, History& history) {
        history.visit_unordered(by, part, [&](const Version& version) {
            Write& write = *version.write;
            if (!is_other_cores(by, write)) {
                by.race(write.access, false, {part});
            } else if (write.is_atomic || !acquired.knowledge.knows(write.access)) {
                acquire(by, range, write, acquired);
                return true;
            } else {  // it was complete before a write that this poll has seen
                write.witnesses.push_back({by.access(), range.rounded_out(ARRIVING_BYTES)});
            }
            return write.is_atomic;
        });
        history.add_read(by.access());
    });
}

void GlobalMemory::peek(const Accessor& by, Range range, uint8_t* into) const {
    if (range.is_empty()) return;
    std::memcpy(into, global_pointer(range.begin), range.size());
    histories_.visit(range, [&](Range part, const History& history) {
        history.visit_unordered(by, part, [&](const Version& version) {
            if (!is_other_cores(by, *version.write)) return version.write->is_atomic;
            if (version.replaced) version.replaced->copy(part, into + (part.begin - range.begin));
            return true;
        });
    });
}

const Write* GlobalMemory::unordered_write(const Accessor& by, Range range) const {
    const Write* found = nullptr;
    if (range.is_empty()) return found;
    histories_.visit(range, [&](Range part, const History& history) {
        history.visit_unordered(by, part, [&](const Version& version) {
            if (is_other_cores(by, *version.write)) found = version.write.get();
            return !found && version.write->is_atomic;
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
    if constexpr (!RECORDS_ACCESSES) return stir_unchecked_readers(range.begin);
    const Version version{write, std::make_shared<const Replaced>(range)};
    // A loop that writes the same flag again and again is still stuck.
    bool is_news = !next || std::memcmp(next, global_pointer(range.begin), range.size()) != 0;
    histories_.update(range, [&](Range part, History& history) {
        const Write* latest = history.latest_write();
        is_news |= !latest || !by.is_own(latest->access) || latest->access.site != by.site();
        history.check_write(by, part, write->is_atomic);
        for (const Access& read : history.reads()) {
            if (is_news && read.site && !by.is_own(read)) scheduler().stir(read.core);
        }
        history.add_write(version, part);
    });
    if (is_news) scheduler().note_progress();
}

void GlobalMemory::touch_from_outside(const Accessor& by, Range range, bool writes) {
    if (!writes) return read(by, range, nullptr);
    const Version version{std::make_shared<Write>(Write{by.access(true)})};
    histories_.update(range, [&](Range part, History& history) {
        history.check_write(by, part, false);
        history.add_write(version, part);
    });
}

void GlobalMemory::tell_footprints() {
    for (const auto& [key, touched] : footprints_) {
        const auto [writes, site, rank] = key;
        wire::Numbers bounds;
        touched.visit({0, UINT64_MAX}, [&](Range part, bool is_touched) {
            if (is_touched) bounds.insert(bounds.end(), {part.begin, part.end});
        });
        tell(wire::CoreFootprint{told(Access{{rank}, 0, site, 0, Lane::MTE3, writes}), bounds});
    }
    footprints_.clear();
}

void GlobalMemory::forget() { histories_ = {}; }

}  // namespace ccutool::cores
