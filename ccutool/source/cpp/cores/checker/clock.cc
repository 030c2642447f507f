#include "clock.h"

#include <algorithm>

namespace ccutool::cores {
namespace {

bool covers(const std::vector<uint32_t>& a, const std::vector<uint32_t>& b) {
    return a.size() >= b.size() && std::equal(b.begin(), b.end(), a.begin(), std::less_equal<>());
}

}  // namespace

const VectorClock::RankTicks* VectorClock::part(uint16_t rank) const {
    return ranks_ && rank < ranks_->size() ? (*ranks_)[rank].get() : nullptr;
}

uint32_t VectorClock::launch_of(uint16_t rank) const {
    const RankTicks* known = part(rank);
    return known ? known->launch : 0;
}

uint32_t VectorClock::tick_of(CoreId core, Lane lane) const {
    const RankTicks* known = part(core.rank);
    if (!known || known->launch < core.launch) return 0;
    if (known->launch > core.launch) return UINT32_MAX;
    const size_t index = core.block * LANES + index_of(lane);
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

void VectorClock::learn(CoreId core, const Ticks& ticks) {
    const RankTicks* known = part(core.rank);
    if (known && known->launch > core.launch) return;
    const bool continues = known && known->launch == core.launch;
    auto next = continues ? std::make_shared<RankTicks>(*known) : std::make_shared<RankTicks>();
    const size_t first = core.block * LANES;
    next->launch = core.launch;
    next->ticks.resize(std::max(next->ticks.size(), first + LANES));
    for (size_t lane = 0; lane < LANES; lane++)
        next->ticks[first + lane] = std::max(next->ticks[first + lane], ticks[lane]);

    Parts parts = ranks_ ? *ranks_ : Parts();
    parts.resize(std::max<size_t>(parts.size(), core.rank + 1));
    parts[core.rank] = std::move(next);
    ranks_ = std::make_shared<const Parts>(std::move(parts));
}

}  // namespace ccutool::cores
