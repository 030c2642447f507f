// The HCCL servers, as those who touch memory. ccutool itself decides what they do, and when.
#pragma once
#include "accessor.h"

namespace ccutool::cores {

constexpr uint16_t GROUPS = 2;

// A call of Hccl, and all that its core's S had waited for.
struct QueueCall {
    Access access;
    Clock clock;
};

// What one rank's server does in a turn, or for one item of a batch write.
class ServerWork {
public:
    // A group's turns count on the clock lane with the group's number. `after` is what it follows.
    ServerWork(uint16_t lane, uint32_t tick, const Access& prepare, const QueueCall& commit,
               uint32_t turn, const Clock& after);
    ServerWork(const ServerWork&) = delete;
    ServerWork& operator=(const ServerWork&) = delete;

    // These leave out what is outside a buffer, and report it.
    void read(Range range, uint8_t* into) const;
    void write(Range range, const uint8_t* from) const;
    // Adds it to what a clock knows.
    void finish(Clock& clock) const;

private:
    Range checked(Range range, bool writes) const;

    Clock start_;
    Accessor by_;
};

// The commit that released a server's access, and the turn's number within its collective.
struct Release {
    Access commit;
    uint32_t turn = 0;
};

Release release_of(const Access& servers);
void forget_releases();

}  // namespace ccutool::cores
