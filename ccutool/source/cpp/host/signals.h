// What the handler of crashes shares with the cores.
#pragma once
#include <ucontext.h>

#include <cstdint>

namespace ccutool {

inline auto& program_counter(void* context) {
#if defined(__x86_64__)
    return static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
    return static_cast<ucontext_t*>(context)->uc_mcontext.pc;
#else
#error "ccutool run supports x86-64 and AArch64"
#endif
}

// If it is set, it is called first with each crash's signal and address. It need not return.
extern void (*first_crash_handler)(int number, uint64_t counter);

}  // namespace ccutool
