#include "polls.h"

#include <cstring>

#include "core.h"
#include "global_memory.h"
#include "sites.h"

namespace ccutool::cores {
namespace {

constexpr uint32_t READS_TO_BECOME_A_POLL = 100, READS_TO_ACQUIRE = 2, READS_TO_PARK = 3;
// A loop with a barrier in it restarts its counts. It spins if it misses one write this often.
constexpr uint32_t MISSES_TO_BECOME_A_POLL = 10'000;
constexpr size_t MOST_BUCKETS_KEPT = 256;

bool has_news(const Accessor& by, const GlobalRows& rows) {
    for (uint32_t i = 0; i < rows.count; i++) {
        if (global_memory().unordered_write(by, rows.row(i))) return true;
    }
    return false;
}

// Returns the site of the core's latest read if it was of these bytes, as the first one in
// `v = fetch(); while (!v) v = fetch();` is. A read that follows a wait for them is of data.
uint32_t primer_of(const Core& core, const GlobalRows& rows) {
    const Wait& latest = core.wait;
    const bool is_same = latest.kind == wire::WaitKind::POLL && latest.range == rows.row(0);
    return is_same && !latest.is_reread ? latest.access.site : 0;
}

// A wait looks at what it fetches. Data that is fetched in the same loop, for later, is no poll.
void note_use(const Accessor& by, Rereads::Count& count, const GlobalRows& rows,
              const uint8_t* into, int64_t pitch) {
    if (by.pipe() != Pipe::MTE2) return;
    LocalMemory& ub = by.core().ub;
    if (count.times == READS_TO_BECOME_A_POLL) count.is_used = !ub.stop_watching(count.fetched);
    if (count.times + 1 != READS_TO_BECOME_A_POLL) return;
    count.fetched = into;
    ub.watch(into, (rows.count - 1) * pitch + rows.bytes);
}

// Parks the core if it spins. Returns whether the read acquires.
bool judge_and_park(const Accessor& by, Rereads::Count& count, const GlobalRows& rows,
                    Reading reading) {
    Core& core = by.core();
    if (count.times == 1) {  // a loop that reaches new addresses is not stuck
        count.primer = primer_of(core, rows);
        core.rereads.begin_pass();
        scheduler().note_progress();
    }
    if (site_at(by.site()).spins_through_barriers) reading = Reading::POLL;
    const bool is_spinning = count.times >= READS_TO_BECOME_A_POLL;
    if (reading == Reading::POLL || (reading == Reading::PLAIN && is_spinning && count.is_used))
        mark_as_poll(by.site());
    const bool is_poll = site_at(by.site()).is_poll;
    if (is_poll && count.primer && count.times >= READS_TO_ACQUIRE) mark_as_poll(count.primer);

    core.wait = {wire::WaitKind::POLL, by.access(), rows.row(0), 0, core.wait.range == rows.row(0)};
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

uint32_t Rereads::count_miss(uint32_t site, uint64_t address, const Access& write) {
    auto& [missed, times] = misses_[{site, address}];
    if (!(missed.core == write.core) || missed.tick != write.tick) times = 0;
    missed = write;
    return ++times;
}

void Rereads::restart() {
    if (counts_.bucket_count() > MOST_BUCKETS_KEPT) counts_ = decltype(counts_)();
    counts_.clear();
}

void read_rows(const Accessor& by, const GlobalRows& rows, Reading reading, uint8_t* into,
               int64_t pitch) {
    scheduler().yield();
    scheduler().count_read();
    if constexpr (!RECORDS_ACCESSES) return read_unchecked(by.core(), rows, into, pitch);
    Core& core = by.core();
    Rereads::Count& count = core.rereads.count(by.site(), rows.address);
    note_use(by, count, rows, into, pitch);
    core.clock_reads = 0;
    const bool is_first = count.times == 1;
    const bool acquires = judge_and_park(by, count, rows, reading);

    Acquired acquired;
    for (uint32_t i = 0; i < rows.count; i++) {
        const Range range = global_memory().bounded(by, rows.row(i), false);
        uint8_t* const target = into ? into + i * pitch : nullptr;
        if (acquires) {
            global_memory().poll(by, range, target, acquired);
        } else if (const Write* missed = global_memory().read(by, range, target)) {
            const bool may_spin = is_first && reading == Reading::PLAIN;
            if (may_spin && core.rereads.count_miss(by.site(), range.begin, missed->access) >=
                                MISSES_TO_BECOME_A_POLL)
                site_at(by.site()).spins_through_barriers = true;
        }
        check_for_dirty_bytes(by, range, false);
    }
    if (!acquired.has_news) return;
    core.pipes.acquire(by.pipe(), acquired.knowledge, acquired.time);
    core.rereads.restart();
    core.is_spinning = false;
    site_at(by.site()).usual_writer = acquired.writer_site;
    scheduler().note_progress();
}

}  // namespace ccutool::cores
