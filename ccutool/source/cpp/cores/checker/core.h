// One core, for the length of one launch.
#pragma once
#include <deque>
#include <functional>
#include <optional>

#include "fiber.h"
#include "flags.h"
#include "local_memory.h"
#include "polls.h"
#include "raw_stores.h"
#include "scalar_cache.h"
#include "scheduler.h"
#include "shape.h"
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

// The latest read or wait of a core, at which a deadlock finds it.
struct Wait {
    wire::WaitKind kind = wire::WaitKind::POLL;
    Access access;
    Range range;
    uint64_t number = 0;     // a flag's id, or what a Query returns
    bool is_reread = false;  // the read before it was of the same bytes
};

// A CrossCoreSetFlag.
struct FlagSet {
    Access call;
    Pipe pipe;
};

struct Launch;
struct CoreHccl;
struct CoreMatmuls;

struct Core {
    enum class State : uint8_t { READY, PARKED, BLOCKED, RETURNED, STOPPED };

    Core(Launch& launch, CoreId id, const Clock& start, void (*body)());

    CoreKind kind() const;
    uint16_t number() const;
    uint16_t block() const;

    // Returns the present call, as the maker of a fault.
    Access here(const char* call) const;

    Launch& launch;
    CoreId id;
    State state = State::READY;
    size_t ready_since = 0;  // in the scheduler's turns
    Fiber fiber;
    Pipes pipes;
    LocalMemory ub;
    ScalarCache cache;
    Flags flags;
    RawStore raw_store;
    Rereads rereads;
    Wait wait;
    uint64_t clock_reads = 0;  // since its latest read of GM
    int64_t cycle = 0;
    bool is_spinning = false;  // the timeline leaves those rounds out

    // These show a race across a flag on the wrong pipe.
    std::vector<FlagSet> flag_sets;
    std::array<Access, PIPES> flag_waits;  // the latest on each pipe

    // The instructions make these when they need them.
    std::shared_ptr<CoreHccl> hccl;
    std::shared_ptr<CoreMatmuls> matmuls;
    uint32_t matmul_clients = 0;
    std::function<void()> before_end;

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
// A cube core skips vector arithmetic, and all that is in UB.
inline bool is_cube_core() { return running_core().kind() == CoreKind::AIC; }

}  // namespace ccutool::cores
