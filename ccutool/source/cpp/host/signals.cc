// Start-up, crashes, and calls of functions that nobody defines.
//
// The build gives each undefined name zeroed storage between two marks. That storage cannot be
// executed, so a call of it faults, and the handler turns the fault into a report.
#include <ccutool/messages.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <csignal>
#include <cstdio>

#include "signals.h"
#include "transport.h"

extern "C" char ccutool_stand_ins_begin[] __attribute__((weak)),
    ccutool_stand_ins_end[] __attribute__((weak)),
    ccutool_stand_ins_vtables_begin[] __attribute__((weak)),
    ccutool_stand_ins_vtables_end[] __attribute__((weak));

namespace ccutool {

void (*first_crash_handler)(int, uint64_t) = nullptr;

namespace {

thread_local uint64_t reached_stand_in = 0;

// It is entered in place of the missing function, so its caller is that function's.
void report_undefined() { ask(wire::UndefinedFunction{reached_stand_in}); }

bool is_stand_in(uint64_t at) {
    auto within = [at](wire::Word begin, wire::Word end) { return at >= begin && at < end; };
    return within(ccutool_stand_ins_begin, ccutool_stand_ins_end) ||
           within(ccutool_stand_ins_vtables_begin, ccutool_stand_ins_vtables_end);
}

void on_fault(int number, siginfo_t*, void* context) {
    auto& counter = program_counter(context);
    const uint64_t at = counter;
    if (is_stand_in(at)) {
        reached_stand_in = at;
        counter = reinterpret_cast<intptr_t>(&report_undefined);
        return;
    }
    if (first_crash_handler) first_crash_handler(number, at);
    wire::tell_crash();
    std::signal(number, SIG_DFL);
    std::raise(number);
}

// It runs before any constructor of the user's.
__attribute__((constructor(101))) void start() {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    std::setvbuf(stdout, nullptr, _IOLBF, 0);  // a program that is stopped loses no output
    struct sigaction action{};
    action.sa_sigaction = on_fault;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT})
        sigaction(number, &action, nullptr);
    tell(wire::ProgramStarted{SYS_futex});
}

}  // namespace
}  // namespace ccutool
