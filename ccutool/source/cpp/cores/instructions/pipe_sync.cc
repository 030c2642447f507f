// Flags, barriers and mutexes between the pipes of one core.
#include "instruction.h"

namespace ccutool::cores {
namespace {

constexpr uint8_t MUTEXES = 28;

// Returns a mutex that is about to be locked or unlocked, and reports one that cannot be.
Mutex& turned_mutex(Core& core, const char* call, uint8_t id, bool locks) {
    Mutex& mutex = core.mutexes[id];
    if (id >= MUTEXES || mutex.is_locked == locks)
        report({FaultKind::MUTEX_MISUSE, core.here(call), {}, {}, {id}});
    mutex.is_locked = locks;
    return mutex;
}

}  // namespace

void set_flag(Event event, int32_t id) {
    Core& core = running_core();
    core.flags.set(core, "SetFlag", event, id);
}

void wait_flag(Event event, int32_t id) {
    Core& core = running_core();
    core.flags.wait(core, "WaitFlag", event, id);
}

int8_t free_event_id(Event event, bool reserves) {
    Core& core = running_core();
    return core.flags.free_id(core, reserves ? "AllocEventID" : "FetchEventID", event, reserves);
}

void release_event_id(Event event, int32_t id) {
    Core& core = running_core();
    core.flags.release_id(core, event, id);
}

void barrier(pipe_t given) {
    Pipes& pipes = running_core().pipes;
    Pipe pipe = Pipe::S;
    if (given == PIPE_ALL) pipes.drain();
    if (pipes.find(given, pipe) && pipe != Pipe::S) pipes.order(pipe, pipe);
}

uint8_t reserve_mutex() {
    Core& core = running_core();
    uint8_t id = 0;
    while (id < MUTEXES && core.mutexes[id].is_reserved) id++;
    core.mutexes[id].is_reserved = true;
    return id;
}

void release_mutex(uint8_t id) { running_core().mutexes[id].is_reserved = false; }

void lock_mutex(pipe_t given, uint8_t id) {
    Core& core = running_core();
    Pipe pipe = Pipe::S;
    if (core.pipes.find(given, pipe))
        core.pipes.wait(pipe, turned_mutex(core, "Lock", id, true).carried);
}

void unlock_mutex(pipe_t given, uint8_t id) {
    Core& core = running_core();
    Pipe pipe = Pipe::S;
    if (core.pipes.find(given, pipe))
        turned_mutex(core, "Unlock", id, false).carried = core.pipes.release(pipe);
}

}  // namespace ccutool::cores
