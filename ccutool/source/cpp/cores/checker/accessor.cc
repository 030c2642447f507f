#include "accessor.h"

#include "core.h"
#include "sites.h"

namespace ccutool::cores {

std::vector<uint32_t>& launches_after_outside() {
    static auto& launches = *new std::vector<uint32_t>();
    return launches;
}

bool Accessor::knows(const Access& earlier) const {
    if (earlier.outside) {
        if (access_.outside) return true;  // ccutool itself compares those
        const uint32_t launch = launches_after_outside()[earlier.outside];
        return launch && clock_.others.launch_of(earlier.core.rank) >= launch;
    }
    if (is_own(earlier)) {
        if (earlier.lane == Lane::SCALAR_READ || clock_.own[index_of(earlier.lane)] >= earlier.tick)
            return true;
        // S orders itself, and no instruction races with itself.
        if (pipe_of(earlier.lane) == pipe() && (pipe() == Pipe::S || earlier.tick == access_.tick))
            return true;
    }
    return clock_.others.knows(earlier);
}

void Accessor::race(const Access& earlier, bool writes, const Span& span) const {
    FaultKind kind = FaultKind::RACE;
    if (is_own(earlier)) {
        const Pipe first = pipe_of(earlier.lane);
        if (first == Pipe::S || pipe() == Pipe::S || (first == Pipe::V && pipe() == Pipe::V)) {
            kind = FaultKind::AUTO_SYNC;
            if (settings().adds_auto_sync) core_->pipes.order_after(earlier, pipe());
        }
    } else if (!earlier.outside && !access_.outside) {
        const uint32_t reader = writes ? earlier.site : site();
        if (earlier.writes != writes && site_at(reader).is_poll) return;
        if (clock_.others.tick_of(earlier.core, Lane::SCALAR_READ) > earlier.tick)
            kind = FaultKind::EARLY_SIGNAL;
    }
    report({kind, access(writes), earlier, span});
}

}  // namespace ccutool::cores
