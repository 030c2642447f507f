// The order among one core's pipes.
#pragma once
#include <ccutool/ascendc/runtime.h>

#include "clock.h"

namespace ccutool::cores {

using Pipe = wire::CorePipe;
constexpr size_t PIPES = 7;

constexpr size_t index_of(Pipe pipe) { return static_cast<size_t>(pipe); }

constexpr Pipe pipe_of(Lane lane) {
    if (lane == Lane::SCALAR_READ || lane == Lane::SERVER) return Pipe::S;
    return static_cast<Pipe>(index_of(lane) - 1);
}
// A scalar read is complete when it is issued, so only writes need waiting for.
// M and MTE1 touch no memory that is modelled, so their work is complete in the same way.
constexpr Lane lane_of(Pipe pipe) {
    return pipe > Pipe::FIX ? Lane::SCALAR_READ : static_cast<Lane>(index_of(pipe) + 1);
}

class Pipes {
public:
    Pipes(wire::CoreKind kind, const Clock& start);

    // Returns whether the core has a pipe that a kernel names, and then gives it.
    bool find(pipe_t named, Pipe& pipe) const;

    // Returns a new tick.
    uint32_t issue() { return ++issued_; }
    // Scalar accesses between two other instructions share a tick, so that their records merge.
    uint32_t next_tick() const { return issued_ + 1; }
    // Returns when an instruction starts in the timeline, in which it takes one unit.
    uint32_t occupy(Pipe pipe);

    // What the pipe's next instruction follows. That leaves out its own earlier work.
    const Clock& waited(Pipe pipe) const { return state(pipe).waited; }
    // The same with what S has finished, for a write to carry to whoever polls it.
    Clock start_of_write(Pipe pipe) const;

    // Returns what a flag that is set on the pipe carries.
    Clock release(Pipe pipe);
    void wait(Pipe pipe, const Clock& released);
    void order(Pipe from, Pipe to) { wait(to, release(from)); }
    // Makes `to` wait for one access of its own core, as a flag set just after that access would.
    void order_after(const Access& earlier, Pipe to);
    // Orders all the core's own pipes, and returns what is then known.
    Clock drain();
    // Takes what a poll has learnt. It reaches whoever next waits for the pipe.
    void acquire(Pipe pipe, const VectorClock& learnt, uint32_t time);

private:
    static constexpr size_t WAITS_KEPT = 16;

    struct Earlier {
        uint32_t until;  // the latest tick that was issued with these
        Ticks own;
    };
    struct PipeState {
        Clock waited;
        VectorClock acquired;
        uint32_t busy_until = 0;
        // What it had waited for before each of its latest waits, in a ring.
        std::array<Earlier, WAITS_KEPT> before_waits{};
        size_t waits = 0;
    };
    PipeState& state(Pipe pipe) { return states_[index_of(pipe)]; }
    const PipeState& state(Pipe pipe) const { return states_[index_of(pipe)]; }

    const std::vector<Pipe>& issued_to_;  // its pipes other than S
    std::array<PipeState, PIPES> states_;
    uint32_t issued_ = 0;
};

}  // namespace ccutool::cores
