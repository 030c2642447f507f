#include "sites.h"

#include <deque>
#include <unordered_map>

#include "core.h"

namespace ccutool::cores {
namespace {

constexpr size_t MOST_SITE_FRAMES = 64;

// What a frame pointer points at, on x86-64 and on AArch64.
struct FrameRecord {
    const FrameRecord* caller;
    uint64_t return_address;
};

// They are never destroyed: a program's own destructors may still launch.
auto& all_sites = *new std::deque<Site>(1);
auto& sites_by_hash = *new std::unordered_map<uint64_t, uint32_t>();

}  // namespace

Site& site_at(uint32_t number) { return all_sites[number]; }

uint32_t site_of(const char* call, const uint64_t* frames, size_t count) {
    constexpr uint64_t MIXER = 0x9e3779b97f4a7c15;
    auto hash = reinterpret_cast<uint64_t>(call);
    for (size_t i = 0; i < count; i++) hash = (hash ^ (hash >> 32) ^ frames[i]) * MIXER;
    const auto [entry, is_new] = sites_by_hash.try_emplace(hash, all_sites.size());
    if (is_new) all_sites.push_back({call, {frames, frames + count}, hash});
    return entry->second;
}

[[gnu::noinline]] uint32_t site_here(const char* call) {
    const Range stack = running_core().fiber.stack();
    uint64_t frames[MOST_SITE_FRAMES];
    size_t count = 0;
    const auto* frame = static_cast<const FrameRecord*>(__builtin_frame_address(0));
    while (count < MOST_SITE_FRAMES) {
        frames[count++] = frame->return_address - 1;
        const auto caller = reinterpret_cast<uint64_t>(frame->caller);
        if (frame->caller <= frame || caller + sizeof *frame > stack.end) break;
        frame = frame->caller;
    }
    return site_of(call, frames, count);
}

void count_write(uint32_t number, uint16_t rank) {
    std::vector<uint32_t>& writes = site_at(number).writes;
    if (rank >= writes.size()) writes.resize(rank + 1);
    writes[rank]++;
}

void mark_as_poll(uint32_t number) {
    if (!std::exchange(site_at(number).is_poll, true)) tell(wire::CorePoll{told_site(number)});
}

uint64_t told_site(uint32_t number) {
    Site& site = site_at(number);
    if (number && !std::exchange(site.is_told, true))
        tell(wire::CoreSite{site.hash, site.call, site.frames});
    return site.hash;
}

}  // namespace ccutool::cores
