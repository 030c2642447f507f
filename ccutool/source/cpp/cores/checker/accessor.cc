#include "accessor.h"

#include "core.h"
#include "servers.h"
#include "sites.h"

namespace ccutool::cores {
namespace {

bool is_auto_synced(Pipe first, Pipe second) {
    if (first == Pipe::FIX || second == Pipe::FIX) return false;  // that is another core's work
    return first == Pipe::S || second == Pipe::S || (first == Pipe::V && second == Pipe::V);
}

}  // namespace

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
    // A turn may work in place.
    const bool are_servers = earlier.lane == Lane::SERVER && access_.lane == Lane::SERVER;
    if (are_servers && earlier.core.index == access_.core.index && earlier.tick == access_.tick)
        return true;
    if (is_own(earlier)) {
        if (earlier.lane == Lane::SCALAR_READ || clock_.own[index_of(earlier.lane)] >= earlier.tick)
            return true;
        // S orders itself, and no instruction races with itself.
        if (pipe_of(earlier.lane) == pipe() && (pipe() == Pipe::S || earlier.tick == access_.tick))
            return true;
    }
    return clock_.others.happens_after(earlier);
}

// Finds the flag that a kernel meant to order two cores' accesses with.
void Accessor::explain_flags(Fault& fault) const {
    const Access& earlier = fault.other;
    for (size_t pipe = 0; core_ && pipe < PIPES; pipe++) {
        const Access& wait = core_->flag_waits[pipe];
        if (!wait.site ||
            !core_->pipes.waited(static_cast<Pipe>(pipe)).others.happens_after(earlier))
            continue;
        fault = {
            FaultKind::WAIT_ON_OTHER_PIPE, fault.at, earlier, fault.span, {pipe}, nullptr, wait};
        return;
    }
    const uint32_t known = clock_.others.tick_of(earlier.core, Lane::SCALAR_READ);
    if (known <= earlier.tick) return;
    fault.kind = FaultKind::EARLY_SIGNAL;
    const Core* sender = scheduler().find(earlier.core);
    if (!sender) return;
    const auto& sets = sender->flag_sets;
    const auto is_older = [&](const FlagSet& set) { return set.call.tick < known; };
    const auto heard = std::partition_point(sets.begin(), sets.end(), is_older);
    if (heard == sets.end() || heard->call.tick != known) return;
    fault = {FaultKind::SET_ON_OTHER_PIPE, fault.at, earlier,    fault.span,
             {index_of(heard->pipe)},      nullptr,  heard->call};
}

// Tells a write that is too late for a commit from one that is too early for the wait.
void Accessor::explain_commit(Fault& fault, const Clock* began) const {
    const bool is_later = fault.other.lane == Lane::SERVER;
    const Access& servers = is_later ? fault.other : fault.at;
    const Access& cores = is_later ? fault.at : fault.other;
    const Clock* const clock = is_later ? &clock_ : began;
    if (servers.writes || cores.lane == Lane::SERVER || !clock) return;
    const Access commit = release_of(servers).commit;
    const bool follows =
        cores.core == commit.core ? cores.tick > commit.tick : clock->others.happens_after(commit);
    if (follows) {
        fault.kind = FaultKind::SEND_REWRITTEN;
    } else if (!is_later) {
        explain_flags(fault);
    }
}

void Accessor::report_race(const Access& earlier, bool writes, const Span& span,
                           const Clock* began) const {
    if (earlier.is_neighbour) {
        const Span line{span.range.rounded_out(LINE_BYTES)};
        if (!access_.outside && !is_own(earlier))
            report({FaultKind::SHARED_LINE, earlier, access(true), line});
        return;
    }
    Fault fault{FaultKind::RACE, access(writes), earlier, span};
    if (is_own(earlier)) {
        if (core_->kind() == CoreKind::AIV && is_auto_synced(pipe_of(earlier.lane), pipe())) {
            fault.kind = FaultKind::AUTO_SYNC;
            if (settings().adds_auto_sync) core_->pipes.order_after(earlier, pipe());
        }
    } else if (!earlier.outside && !access_.outside) {
        const uint32_t reader = writes ? earlier.site : site();
        if (earlier.writes != writes && site_at(reader).is_poll) return;
        if (earlier.lane == Lane::SERVER || access_.lane == Lane::SERVER) {
            explain_commit(fault, began);
        } else {
            explain_flags(fault);
        }
    }
    report(fault);
}

}  // namespace ccutool::cores
