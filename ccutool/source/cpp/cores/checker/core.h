// One vector core, for the length of one launch.
#pragma once
#include <deque>
#include <optional>

#include "fiber.h"
#include "flags.h"
#include "local_memory.h"
#include "polls.h"
#include "scalar_cache.h"
#include "scheduler.h"
#include "unchecked.h"

namespace ccutool::cores {

const wire::CoreSettings& settings();

// One buffer of a queue.
struct Slot {
    enum class State : uint8_t { FREE, HELD, QUEUED };

    Region region;
    State state = State::FREE;
    Access taker;
    Event event{};         // of the flag that its EnQue or FreeTensor set
    int8_t event_id = -1;  // or none
};

struct Queue {
    std::deque<Slot> slots;
    std::deque<Slot*> queued;
    size_t next = 0;  // the slot to try first
    uint32_t depth = 0;
    Event filled{};
    Queue* older = nullptr;  // in its pool
};

// The state that instructions set for later ones.
struct Registers {
    bool mask_counts = false;
    Mask mask = Mask(FULL_BITS);
    Atomic atomic_op = Atomic::NONE;
    Element atomic_type = ELEMENT<float>;
    std::optional<uint64_t> pad_value;
    std::array<CopyLoop, 2> inward_loops, outward_loops;  // the inner one first
    float dequantising_scale = 1;
    std::array<uint8_t, BLOCK_BYTES> comparison{};
    uint64_t sum = 0;
    uint64_t control = DEFAULT_CONTROL;

    static constexpr uint64_t FULL_BITS[] = {UINT64_MAX, UINT64_MAX};
    static constexpr uint64_t DEFAULT_CONTROL = 0x1000'0000'0000'0008;
};

struct Mutex {
    bool is_reserved = false, is_locked = false;
    Clock carried;
};

// The latest read or barrier of a core, at which a deadlock finds it.
struct Wait {
    wire::WaitKind kind = wire::WaitKind::POLL;
    Access access;
    Range range;
    bool is_reread = false;  // the read before it was of the same bytes
};

struct Core {
    enum class State : uint8_t { READY, PARKED, IN_BARRIER, RETURNED, STOPPED };

    Core(CoreId id, const Clock& start, void (*body)())
        : id(id), fiber(body), pipes(start), ub(fiber.local_bytes()) {}

    // Returns the present call, as the maker of a fault.
    Access here(const char* call) const;

    CoreId id;
    State state = State::READY;
    size_t ready_since = 0;  // in the scheduler's turns
    Fiber fiber;
    Pipes pipes;
    LocalMemory ub;
    ScalarCache cache;
    Flags flags;
    Rereads rereads;
    Wait wait;
    uint64_t clock_reads = 0;  // since its latest read of GM
    int64_t cycle = 0;
    bool is_spinning = false;  // the timeline leaves those rounds out

    Registers registers;
    std::map<uint8_t, Mutex> mutexes;
    std::deque<Queue> queues;
    std::deque<std::vector<uint8_t>> tilings;
    void* pipe = nullptr;  // its TPipe
    const Pool* pipe_pool = nullptr;
    std::array<uint8_t*, 2> hccl_contexts{};
    uint8_t* system_workspace = nullptr;
};

// Null on the host's threads, and between two cores.
extern thread_local Core* core_on_this_thread;

// Refuses a call that the host makes. It also stops a core that has run out of time.
Core& running_core();

}  // namespace ccutool::cores
