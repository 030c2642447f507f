// The stack on which a core runs, and the memory of its UB.
#pragma once
#include <ucontext.h>

#include "interval_map.h"

namespace ccutool::cores {

class Fiber {
public:
    // `body` must not return. It ends with a `suspend` that nothing resumes.
    explicit Fiber(void (*body)());
    ~Fiber();
    Fiber(const Fiber&) = delete;
    Fiber& operator=(const Fiber&) = delete;

    // Runs it until it suspends itself.
    void resume();
    void suspend();

    Range stack() const;
    uint8_t* local_bytes() const;

private:
    uint64_t base_;  // of its UB, which its stack follows
    ucontext_t context_{};
};

}  // namespace ccutool::cores
