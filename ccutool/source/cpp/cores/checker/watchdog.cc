#include "watchdog.h"

#include <execinfo.h>
#include <sys/resource.h>
#include <sys/time.h>

#include "../../host/signals.h"
#include "core.h"
#include "sites.h"

namespace ccutool::cores {

volatile std::sig_atomic_t is_overdue = 0;

namespace {

constexpr uint64_t TICK_MILLISECONDS = 50, TICKS_PER_SECOND = 1000 / TICK_MILLISECONDS;
// A core may work without GM for this part of the time that all cores have.
constexpr uint64_t QUIET_SHARE = 6;
// A loop that makes no call of the API in this time is stopped from within the handler.
constexpr uint64_t TICKS_TO_NOTICE = 10;
constexpr std::chrono::milliseconds MOST_CHARGED(1);
constexpr size_t HANDLER_STACK_BYTES = 1 << 18, MOST_CRASH_FRAMES = 64;

volatile uint64_t ticks_in_all = 0, quiet_ticks = 0, overdue_ticks = 0;

bool is_endless() { return quiet_ticks * QUIET_SHARE > settings().seconds * TICKS_PER_SECOND; }

bool uses_too_much_memory() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return static_cast<uint64_t>(usage.ru_maxrss) * 1024 > settings().memory_limit;
}

// Returns the running core's place. A signal has interrupted it at `counter`, if that is not 0.
Access interrupted_call(uint64_t counter) {
    void* returns[MOST_CRASH_FRAMES];
    uint64_t frames[MOST_CRASH_FRAMES];
    const int count = backtrace(returns, MOST_CRASH_FRAMES);
    for (int i = 0; i < count; i++) {
        const auto address = reinterpret_cast<uint64_t>(returns[i]);
        frames[i] = address == counter ? address : address - 1;
    }
    return {core_on_this_thread->id, 0, site_of("", frames, count)};
}

[[noreturn]] void stop_at(uint64_t counter) {
    is_overdue = 0;
    if (uses_too_much_memory()) ask(wire::OutOfCoreMemory{});
    const uint64_t milliseconds = (is_endless() ? quiet_ticks : ticks_in_all) * TICK_MILLISECONDS;
    report({is_endless() ? FaultKind::ENDLESS : FaultKind::TIMEOUT,
            interrupted_call(counter),
            {},
            {},
            {milliseconds}});
    scheduler().stop_all();
}

void count_tick() {
    quiet_ticks = quiet_ticks + 1;
    // Making sure of a deadlock is bounded by itself, and is not the kernel's time.
    if (!scheduler().is_confirming_deadlock()) ticks_in_all = ticks_in_all + 1;
    is_overdue = is_endless() || ticks_in_all > settings().seconds * TICKS_PER_SECOND ||
                 uses_too_much_memory();
}

void on_tick(int, siginfo_t*, void* context) {
    if (!core_on_this_thread) return;
    count_tick();
    overdue_ticks = is_overdue ? overdue_ticks + 1 : 0;
    if (overdue_ticks > TICKS_TO_NOTICE) stop_at(program_counter(context));
}

void on_crash(int number, uint64_t counter) {
    if (core_on_this_thread)
        report_and_stop(
            {FaultKind::CRASH, interrupted_call(counter), {}, {}, {static_cast<uint64_t>(number)}});
}

void tick_every(suseconds_t microseconds) {
    const itimerval timer{{0, microseconds}, {0, microseconds}};
    setitimer(ITIMER_PROF, &timer, nullptr);
}

}  // namespace

Watchdog::Watchdog() {
    static char handler_stack[HANDLER_STACK_BYTES];  // the core's own may be what has run out
    const stack_t stack{handler_stack, 0, sizeof handler_stack};
    sigaltstack(&stack, nullptr);
    first_crash_handler = on_crash;

    struct sigaction action{};
    action.sa_sigaction = on_tick;
    action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
    sigaction(SIGPROF, &action, nullptr);
    ticks_in_all = quiet_ticks = overdue_ticks = 0;
    is_overdue = 0;
    tick_every(TICK_MILLISECONDS * 1000);
}

Watchdog::~Watchdog() { tick_every(0); }

void note_activity() { quiet_ticks = 0; }

void charge(std::chrono::nanoseconds waited) {
    constexpr std::chrono::milliseconds TICK(TICK_MILLISECONDS);
    static std::chrono::nanoseconds uncounted{};
    // A long wait is other work of ccutool's, or another process's.
    uncounted += std::min<std::chrono::nanoseconds>(waited, MOST_CHARGED);
    for (; uncounted >= TICK; uncounted -= TICK) count_tick();
}

void stop_overdue_core() { stop_at(0); }

}  // namespace ccutool::cores
