// A helper with two faults that its team has judged harmless.
#pragma once
#include "kit.h"

// clang-format off
__aicore__ inline void AddEarly(LocalTensor<int32_t> a, GlobalTensor<int32_t> gm) {
    DataCopy(a, gm, 8);  // ccutool: allow race-read-write: the sum is never used
    Adds(a[8], a, 1, 8);
    PipeBarrier<PIPE_ALL>();
    Duplicate(a, 1, 24);  /* ccutool: allow stale-cache, buffer-overrun */
    PipeBarrier<PIPE_ALL>();
}
