// Turns a core that crashes, or that never ends, into a fault at its line.
#pragma once
#include <chrono>
#include <csignal>

namespace ccutool::cores {

// Watches the calling thread's cores while it exists.
class Watchdog {
public:
    Watchdog();
    ~Watchdog();
    Watchdog(const Watchdog&) = delete;
    Watchdog& operator=(const Watchdog&) = delete;
};

// A core has reached GM or a barrier, or another has begun to run.
void note_activity();

// Counts time in which the running core waited for ccutool, which the timer does not see.
void charge(std::chrono::nanoseconds waited);

// A limit has been passed. The next call of the API acts on that, outside the signal's handler.
extern volatile std::sig_atomic_t is_overdue;
[[noreturn]] void stop_overdue_core();

}  // namespace ccutool::cores
