// Vector clocks: which work is known to have finished.
#pragma once
#include <ccutool/messages.h>

#include <array>
#include <memory>
#include <utility>
#include <vector>

namespace ccutool::cores {

using Lane = wire::CoreLane;
constexpr size_t LANES = 6;  // a core's: all but SERVER

// A core counts its instructions. For each lane, all work up to that count has finished.
using Ticks = std::array<uint32_t, LANES>;

constexpr size_t index_of(Lane lane) { return static_cast<size_t>(lane); }

// A core in one launch. A rank's launches are numbered from 1.
// For a server's access, `index` is the number of its clock lane, and `launch` is 0.
struct CoreId {
    uint16_t rank = 0, index = 0;
    uint32_t launch = 0;

    bool operator==(const CoreId& other) const {
        return rank == other.rank && index == other.index && launch == other.launch;
    }
};

// A read or a write. One whose `site` and `outside` are both 0 stands for no access.
struct Access {
    CoreId core;
    uint32_t tick = 0, site = 0;
    uint32_t outside = 0;  // the number of a host's or a copy's access
    Lane lane = Lane::SCALAR_READ;
    bool writes = false;
    bool is_neighbour = false;  // it only wrote back the cache line that holds these bytes
};

// The finished work of all cores. Copies share their parts, which `learn` replaces and never
// alters.
class VectorClock {
public:
    bool happens_after(const Access& access) const;
    // The rank's latest launch that has begun. All its earlier ones have ended.
    uint32_t launch_of(uint16_t rank) const;
    uint32_t tick_of(CoreId core, Lane lane) const;

    void learn(const VectorClock& other);
    void learn(CoreId core, const Ticks& ticks);
    void learn_server(uint16_t lane, uint32_t tick);
    bool is_copy_of(const VectorClock& other) const { return ranks_ == other.ranks_; }

private:
    struct RankTicks {
        uint32_t launch = 0;
        std::vector<uint32_t> ticks;  // by core, and then by lane
    };
    using RankPart = std::shared_ptr<const RankTicks>;
    using Parts = std::vector<RankPart>;

    // The servers' ticks are the first part, and each rank's follow.
    static constexpr size_t SERVERS = 0;
    static size_t place_of(uint16_t rank) { return rank + 1; }

    const RankTicks* part(size_t place) const;
    void raise(size_t place, uint32_t launch, size_t first, const uint32_t* ticks, size_t count);
    static RankPart joined(const RankPart& a, const RankPart& b);

    std::shared_ptr<const Parts> ranks_;
};

// What a pipe knows. Its own core's ticks are apart, since they change with every flag.
struct Clock {
    Ticks own{};
    VectorClock others;
    uint32_t time = 0;  // in the timeline

    // These are for a clock that belongs to no core.
    void learn(const Clock& other);
    void join(CoreId core, const Clock& released);
};

}  // namespace ccutool::cores
