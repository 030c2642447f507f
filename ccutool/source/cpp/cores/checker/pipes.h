// The order among one core's pipes.
#pragma once
#include "clock.h"

namespace ccutool::cores {

enum class Pipe : uint8_t { S, V, MTE2, MTE3 };
constexpr std::array ALL_PIPES{Pipe::S, Pipe::V, Pipe::MTE2, Pipe::MTE3};

constexpr Pipe pipe_of(Lane lane) {
    return lane == Lane::SCALAR_READ ? Pipe::S : static_cast<Pipe>(index_of(lane) - 1);
}
// A scalar read is complete when it is issued, so only writes need waiting for.
constexpr Lane lane_of(Pipe pipe) { return static_cast<Lane>(static_cast<int>(pipe) + 1); }

class Pipes {
public:
    explicit Pipes(const Clock& start);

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
    // Orders everything, and returns what is then known.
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
    PipeState& state(Pipe pipe) { return states_[static_cast<size_t>(pipe)]; }
    const PipeState& state(Pipe pipe) const { return states_[static_cast<size_t>(pipe)]; }

    std::array<PipeState, ALL_PIPES.size()> states_;
    uint32_t issued_ = 0;
};

}  // namespace ccutool::cores
