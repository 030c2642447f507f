#include "servers.h"

#include <cstring>
#include <tuple>

#include "core.h"
#include "global_memory.h"
#include "timeline.h"

namespace ccutool::cores {
namespace {

// By rank, clock lane and tick.
auto& releases = *new std::map<std::tuple<uint16_t, uint16_t, uint32_t>, Release>();

}  // namespace

ServerWork::ServerWork(uint16_t lane, uint32_t tick, const Access& prepare, const QueueCall& commit,
                       uint32_t turn, const Clock& after)
    : start_(after),
      by_({{commit.access.core.rank, lane}, tick, prepare.site, 0, Lane::SERVER}, start_, nullptr) {
    start_.learn(commit.clock);
    releases[{commit.access.core.rank, lane, tick}] = {commit.access, turn};
    add_step(by_.access(), Pipe::S, start_.time);
}

Range ServerWork::checked(Range range, bool writes) const {
    if (range.is_empty()) return range;
    if (!global_memory().in_buffer(range).is_empty())
        return global_memory().bounded(by_, range, writes);
    report({FaultKind::UNKNOWN_ADDRESS, by_.access(writes), {}, {range}});
    return {};
}

void ServerWork::read(Range range, uint8_t* into) const {
    range = checked(range, false);
    if (range.is_empty()) return;
    std::memcpy(into, global_pointer(range.begin), range.size());
    if constexpr (!RECORDS_ACCESSES) return;
    global_memory().read(by_, range, nullptr);
    check_for_dirty_bytes(by_, range, false);
}

void ServerWork::write(Range range, const uint8_t* from) const {
    range = checked(range, true);
    if (range.is_empty()) return;
    global_memory().write(by_, range,
                          std::make_shared<Write>(Write{by_.access(true), false, start_}), from);
    std::memcpy(global_pointer(range.begin), from, range.size());
}

void ServerWork::finish(Clock& clock) const {
    clock.learn(start_);
    clock.others.learn_server(by_.access().core.index, by_.access().tick);
    clock.time = std::max(clock.time, start_.time + 1);
}

Release release_of(const Access& servers) {
    const auto found = releases.find({servers.core.rank, servers.core.index, servers.tick});
    return found == releases.end() ? Release() : found->second;
}

void forget_releases() { releases.clear(); }

}  // namespace ccutool::cores
