#include "pipes.h"

#include <algorithm>

#include "core.h"

namespace ccutool::cores {
namespace {

void raise_ticks(Clock& clock, const Clock& to) {
    for (size_t lane = 0; lane < LANES; lane++)
        clock.own[lane] = std::max(clock.own[lane], to.own[lane]);
    clock.time = std::max(clock.time, to.time);
}

const std::vector<Pipe>& pipes_of(wire::CoreKind kind) {
    static const auto& VECTOR = *new std::vector{Pipe::V, Pipe::MTE2, Pipe::MTE3};
    static const auto& CUBE = *new std::vector{Pipe::MTE2, Pipe::MTE1, Pipe::M, Pipe::FIX};
    // The vendor's kernels for 2201 use flags on an AIC's MTE3.
    static const auto& CUBE_2201 =
        *new std::vector{Pipe::MTE2, Pipe::MTE1, Pipe::M, Pipe::FIX, Pipe::MTE3};
    if (kind == wire::CoreKind::AIV) return VECTOR;
    return settings().arch == 2201 ? CUBE_2201 : CUBE;
}

}  // namespace

Pipes::Pipes(wire::CoreKind kind, const Clock& start) : issued_to_(pipes_of(kind)) {
    for (PipeState& each : states_) each.waited = start;
}

bool Pipes::find(pipe_t named, Pipe& pipe) const {
    // In the order of Pipe.
    constexpr std::array NAMES{PIPE_S, PIPE_V, PIPE_MTE2, PIPE_MTE3, PIPE_FIX, PIPE_M, PIPE_MTE1};
    pipe = static_cast<Pipe>(std::find(NAMES.begin(), NAMES.end(), named) - NAMES.begin());
    return pipe == Pipe::S ||
           std::find(issued_to_.begin(), issued_to_.end(), pipe) != issued_to_.end();
}

uint32_t Pipes::occupy(Pipe pipe) {
    PipeState& own = state(pipe);
    const uint32_t start = std::max({own.busy_until, own.waited.time, state(Pipe::S).busy_until});
    own.busy_until = start + 1;
    return start;
}

Clock Pipes::start_of_write(Pipe pipe) const {
    Clock start = waited(pipe);
    start.own[index_of(Lane::SCALAR_READ)] = issued_;
    if (pipe == Pipe::S) start.own[index_of(Lane::SCALAR_WRITE)] = issued_;
    start.time = state(pipe).busy_until;
    return start;
}

Clock Pipes::release(Pipe pipe) {
    PipeState& own = state(pipe);
    own.acquired.learn(own.waited.others);
    Clock released{own.waited.own, own.acquired, std::max(own.waited.time, own.busy_until)};
    released.own[index_of(lane_of(pipe))] = released.own[index_of(Lane::SCALAR_READ)] = issue();
    return released;
}

void Pipes::wait(Pipe pipe, const Clock& released) {
    Clock& own = state(pipe).waited;
    state(pipe).before_waits[state(pipe).waits++ % WAITS_KEPT] = {issued_, own.own};
    raise_ticks(own, released);
    const bool has_news = !own.others.is_copy_of(released.others);
    const VectorClock before = has_news ? own.others : VectorClock();
    if (has_news) own.others.learn(released.others);
    if (pipe != Pipe::S) return;
    // S issues everything, so all later instructions follow what it has waited for.
    for (const Pipe other : issued_to_) {
        Clock& theirs = state(other).waited;
        raise_ticks(theirs, own);
        if (!has_news) continue;
        if (theirs.others.is_copy_of(before)) theirs.others = own.others;
        theirs.others.learn(own.others);
    }
}

void Pipes::order_after(const Access& earlier, Pipe to) {
    const Pipe from = pipe_of(earlier.lane);
    const size_t lane = index_of(earlier.lane);
    Clock released = release(from);
    const PipeState& source = state(from);
    released.own = source.waited.own;
    for (size_t back = 1; back <= std::min(source.waits, WAITS_KEPT); back++) {
        const Earlier& before = source.before_waits[(source.waits - back) % WAITS_KEPT];
        if (before.until >= earlier.tick) released.own = before.own;
    }
    released.own[lane] = std::max(released.own[lane], earlier.tick);
    wait(to, released);
}

Clock Pipes::drain() {
    order(Pipe::S, Pipe::S);
    for (const Pipe pipe : issued_to_) order(pipe, Pipe::S);
    return waited(Pipe::S);
}

void Pipes::acquire(Pipe pipe, const VectorClock& learnt, uint32_t time) {
    PipeState& own = state(pipe);
    own.busy_until = std::max(own.busy_until, time);
    if (pipe == Pipe::S) {
        wait(pipe, {{}, learnt, time});
    } else {
        own.acquired.learn(learnt);
    }
}

}  // namespace ccutool::cores
