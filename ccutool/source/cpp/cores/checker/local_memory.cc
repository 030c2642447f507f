#include "local_memory.h"

#include <cstring>

#include "core.h"

namespace ccutool::cores {
namespace {

// Not zeros, so that a kernel which counts on zeros gives wrong results, as on a device.
constexpr uint8_t UNWRITTEN_BYTE = 0x5a;

uint64_t local_capacity() { return (settings().arch == 2201 ? 192 : 248) * uint64_t{1024}; }

}  // namespace

uint8_t* LocalMemory::bounded(const Accessor& by, Range range, const Region& region, bool writes) {
    if (region.site == NEVER_ALLOCATED.site)
        report_and_stop({FaultKind::NEVER_ALLOCATED, by.access(writes)});
    const bool is_wild = range.end > MAPPED_LOCAL_BYTES || range.begin > range.end;
    if (region.site && (range.end > region.end || is_wild)) {
        report({FaultKind::OVERRUN, by.access(writes), {}, {range, true, region}});
    } else if (range.end > local_capacity() || is_wild) {
        report(
            {FaultKind::PAST_UB, by.access(writes), {}, {range, true, region}, {local_capacity()}});
    }
    if (is_wild) scheduler().stop_core();
    if (range.end > filled_) {
        std::memset(bytes_ + filled_, UNWRITTEN_BYTE, range.end - filled_);
        filled_ = range.end;
    }
    return bytes_ + range.begin;
}

LocalMemory::LocalAccess LocalMemory::check(const Accessor& by, const Latest& latest,
                                            const Span& span, bool writes) {
    LocalAccess rival;
    auto compare = [&](const LocalAccess& touch) {
        if (!touch.site || !(writes || touch.writes)) return;
        const Access earlier{by.core().id, touch.tick, touch.site, 0, touch.lane, touch.writes};
        if (by.happens_after(earlier)) return;
        by.report_race(earlier, writes, span);
        if (!rival.site && !by.happens_after(earlier)) rival = touch;  // unless auto-sync closes it
    };
    compare(latest.unawaited);
    compare(latest.write);
    const bool is_in_place = latest.vector_read.tick == by.access().tick;
    compare(is_in_place ? latest.earlier_vector_read : latest.vector_read);
    compare(latest.copy_read);
    return rival;
}

uint8_t* LocalMemory::touch(const Accessor& by, Range range, const Region& region, bool writes) {
    if (!range.size()) return bytes_;
    uint8_t* const bytes = bounded(by, range, region, writes);
    if constexpr (!RECORDS_ACCESSES) return bytes;
    const auto is_read = [&](Range each) { return !each.within(range).is_empty(); };
    if (!writes)
        unread_.erase(std::remove_if(unread_.begin(), unread_.end(), is_read), unread_.end());
    const Access access = by.access();
    if (access.lane == Lane::SCALAR_READ) {
        latest_.visit(range, [&](Range part, const Latest& latest) {
            check(by, latest, {part, true, region}, false);
        });
        return bytes;
    }
    const LocalAccess now{access.tick, access.site, access.lane, writes};
    latest_.update(range, [&](Range part, Latest& latest) {
        const LocalAccess rival = check(by, latest, {part, true, region}, writes);
        if (writes) {
            latest = {now};
            if (settings().has_allowances) latest.unawaited = rival;
        } else if (access.lane != Lane::V) {
            latest.copy_read = now;
        } else if (latest.vector_read.tick != now.tick) {
            latest.earlier_vector_read = std::exchange(latest.vector_read, now);
        }
    });
    return bytes;
}

void LocalMemory::watch(const uint8_t* bytes, uint64_t count) {
    const auto address = static_cast<uint64_t>(bytes - bytes_);
    unread_.push_back({address, address + count});
}

bool LocalMemory::stop_watching(const uint8_t* bytes) {
    const auto found = std::find_if(unread_.begin(), unread_.end(),
                                    [&](Range each) { return pointer(each.begin) == bytes; });
    if (found == unread_.end()) return false;
    unread_.erase(found);
    return true;
}

}  // namespace ccutool::cores
