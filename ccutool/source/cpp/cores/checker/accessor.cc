#include "accessor.h"

#include "core.h"
#include "sites.h"

namespace ccutool::cores {

std::vector<wire::OutsideAccess>& outside_accesses() {
    static auto& accesses = *new std::vector<wire::OutsideAccess>();
    return accesses;
}

bool Accessor::happens_after(const Access& earlier) const {
    if (earlier.outside) {
        if (access_.outside) return true;  // ccutool itself compares those
        const uint64_t launch = outside_accesses()[earlier.outside].before_launch;
        return launch && clock_.others.launch_of(earlier.core.rank) >= launch;
    }
    if (is_own(earlier)) {
        if (earlier.lane == Lane::SCALAR_READ || clock_.own[index_of(earlier.lane)] >= earlier.tick)
            return true;
        // S orders itself, and no instruction races with itself.
        if (pipe_of(earlier.lane) == pipe() && (pipe() == Pipe::S || earlier.tick == access_.tick))
            return true;
    }
    return clock_.others.happens_after(earlier);
}

void Accessor::report_race(const Access& earlier, bool writes, const Span& span) const {
    if (earlier.is_neighbour) {
        const Span line{span.range.rounded_out(LINE_BYTES)};
        if (core_ && !is_own(earlier))
            report({FaultKind::SHARED_LINE, earlier, access(true), line});
        return;
    }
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
