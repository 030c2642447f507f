// A small MoE dispatch: each token goes to the rank that has its expert.
//
// Core c of every rank takes tokens c, c + cores, and so on. It has a slot of its own in each
// rank's window: a flag, and then room for `capacity` tokens. Launches use the window's two halves
// in turn, and tag their flags, so nothing needs clearing.
#pragma once
#include "kernel_operator.h"

constexpr uint32_t MOST_RANKS = 128;
constexpr uint32_t FLAG_WORDS = 8;  // a block: the launch's tag, and how many tokens there are

struct DispatchTiling {
    uint32_t rank, ranks;
    uint32_t tokens;    // of this rank
    uint32_t hidden;    // words in a token, in whole blocks
    uint32_t capacity;  // tokens in a slot
};

// What GetHcclContext gives.
struct DispatchContext {
    GM_ADDR windows[MOST_RANKS];
};

// `received` has `capacity` tokens for each source rank and core, and `counts` says how many came.
extern "C" __global__ __aicore__ void dispatch(GM_ADDR tokens, GM_ADDR targets, GM_ADDR received,
                                               GM_ADDR counts, GM_ADDR tiling, int32_t tag);
