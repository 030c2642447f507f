#include "clock.h"

#include <algorithm>

namespace ccutool::cores {
namespace {

bool covers(const std::vector<uint32_t>& a, const std::vector<uint32_t>& b) {
    return a.size() >= b.size() && std::equal(b.begin(), b.end(), a.begin(), std::less_equal<>());
}

}  // namespace

const VectorClock::RankTicks* VectorClock::part(size_t place) const {
    return ranks_ && place < ranks_->size() ? (*ranks_)[place].get() : nullptr;
}

uint32_t VectorClock::launch_of(uint16_t rank) const {
    const RankTicks* known = part(place_of(rank));
    return known ? known->launch : 0;
}

uint32_t VectorClock::tick_of(CoreId core, Lane lane) const {
    const bool is_server = lane == Lane::SERVER;
    const RankTicks* known = part(is_server ? SERVERS : place_of(core.rank));
    if (!known || known->launch < core.launch) return 0;
    if (known->launch > core.launch) return UINT32_MAX;
    const size_t index = is_server ? core.index : core.index * LANES + index_of(lane);
    return index < known->ticks.size() ? known->ticks[index] : 0;
}

bool VectorClock::happens_after(const Access& access) const {
    return tick_of(access.core, access.lane) >= access.tick;
}

// Returns one of the two, where it can.
VectorClock::RankPart VectorClock::joined(const RankPart& a, const RankPart& b) {
    if (a == b || !b) return a;
    if (!a) return b;
    if (a->launch != b->launch) return a->launch > b->launch ? a : b;
    if (covers(b->ticks, a->ticks)) return b;
    if (covers(a->ticks, b->ticks)) return a;
    auto both = std::make_shared<RankTicks>(*a);
    both->ticks.resize(std::max(a->ticks.size(), b->ticks.size()));
    for (size_t i = 0; i < b->ticks.size(); i++)
        both->ticks[i] = std::max(both->ticks[i], b->ticks[i]);
    return both;
}

void VectorClock::learn(const VectorClock& other) {
    if (is_copy_of(other) || !other.ranks_) return;
    if (!ranks_) {
        ranks_ = other.ranks_;
        return;
    }
    Parts parts = *ranks_;
    parts.resize(std::max(parts.size(), other.ranks_->size()));
    for (size_t rank = 0; rank < other.ranks_->size(); rank++) {
        if (parts[rank] != (*other.ranks_)[rank])
            parts[rank] = joined(parts[rank], (*other.ranks_)[rank]);
    }
    if (parts == *other.ranks_) {
        ranks_ = other.ranks_;
    } else if (parts != *ranks_) {
        ranks_ = std::make_shared<const Parts>(std::move(parts));
    }
}

void VectorClock::raise(size_t place, uint32_t launch, size_t first, const uint32_t* ticks,
                        size_t count) {
    const RankTicks* known = part(place);
    if (known && known->launch > launch) return;
    const bool continues = known && known->launch == launch;
    auto next = continues ? std::make_shared<RankTicks>(*known) : std::make_shared<RankTicks>();
    next->launch = launch;
    next->ticks.resize(std::max(next->ticks.size(), first + count));
    for (size_t i = 0; i < count; i++)
        next->ticks[first + i] = std::max(next->ticks[first + i], ticks[i]);

    Parts parts = ranks_ ? *ranks_ : Parts();
    parts.resize(std::max(parts.size(), place + 1));
    parts[place] = std::move(next);
    ranks_ = std::make_shared<const Parts>(std::move(parts));
}

void VectorClock::learn(CoreId core, const Ticks& ticks) {
    raise(place_of(core.rank), core.launch, core.index * LANES, ticks.data(), LANES);
}

void VectorClock::learn_server(uint16_t lane, uint32_t tick) { raise(SERVERS, 0, lane, &tick, 1); }

void Clock::learn(const Clock& other) {
    others.learn(other.others);
    time = std::max(time, other.time);
}

void Clock::join(CoreId core, const Clock& released) {
    learn(released);
    others.learn(core, released.own);
}

}  // namespace ccutool::cores
