#include "polls.h"

#include <cstring>

#include "core.h"
#include "global_memory.h"
#include "sites.h"

namespace ccutool::cores {
namespace {

constexpr uint32_t READS_TO_BECOME_A_POLL = 100, READS_TO_ACQUIRE = 2, READS_TO_PARK = 3;
constexpr size_t MOST_BUCKETS_KEPT = 256;

bool has_news(const Accessor& by, const GlobalRows& rows) {
    for (uint32_t i = 0; i < rows.count; i++) {
        if (global_memory().unordered_write(by, rows.row(i))) return true;
    }
    return false;
}

// Counts a read, and parks the core if it spins. Returns whether the read acquires.
bool count_and_park(const Accessor& by, const GlobalRows& rows, Reading reading) {
    Core& core = by.core();
    Rereads::Count& count = core.rereads.count(by.site(), rows.address);
    if (count.times == 1) {  // a loop that reaches new addresses is not stuck
        core.rereads.begin_pass();
        scheduler().note_progress();
    }
    const bool is_spinning = count.times >= READS_TO_BECOME_A_POLL;
    if (reading == Reading::POLL || (reading == Reading::PLAIN && is_spinning))
        mark_as_poll(by.site());
    const bool is_poll = site_at(by.site()).is_poll;

    core.wait = {wire::WaitKind::POLL, by.access(), rows.row(0)};
    core.is_spinning = count.times > 1 && is_poll;
    const bool may_park = is_poll ? count.times >= READS_TO_PARK : is_spinning;
    if (may_park && count.pass == core.rereads.pass() && !(is_poll && has_news(by, rows)))
        scheduler().park();
    count.pass = core.rereads.pass();
    return reading == Reading::POLL || (is_poll && count.times >= READS_TO_ACQUIRE);
}

}  // namespace

Rereads::Count& Rereads::count(uint32_t site, uint64_t address) {
    Count& count = counts_[{site, address}];
    count.times += count.times < UINT32_MAX;
    return count;
}

void Rereads::restart() {
    if (counts_.bucket_count() > MOST_BUCKETS_KEPT) counts_ = decltype(counts_)();
    counts_.clear();
}

void read_rows(const Accessor& by, const GlobalRows& rows, Reading reading, uint8_t* into,
               int64_t pitch) {
    scheduler().yield();
    if constexpr (!RECORDS_ACCESSES) return read_unchecked(by.core(), rows, into, pitch);
    const bool acquires = count_and_park(by, rows, reading);
    Acquired acquired;
    for (uint32_t i = 0; i < rows.count; i++) {
        const Range range = global_memory().bounded(by, rows.row(i), false);
        uint8_t* const target = into ? into + i * pitch : nullptr;
        if (acquires) {
            global_memory().poll(by, range, target, acquired);
        } else {
            global_memory().read(by, range, target);
        }
        check_for_dirty_bytes(by, range, false);
    }
    if (!acquired.has_news) return;
    Core& core = by.core();
    core.pipes.acquire(by.pipe(), acquired.knowledge, acquired.time);
    core.rereads.restart();
    core.is_spinning = false;
    site_at(by.site()).usual_writer = acquired.writer_site;
    scheduler().note_progress();
}

}  // namespace ccutool::cores
