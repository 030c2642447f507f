// What Hccl<> calls.
#pragma once
#include "runtime.h"

namespace ccutool::cores {

// What Init has settled.
struct HcclState {
    int8_t group = -1;
    uint8_t version = 0;
    bool is_configured = false;       // the object's configuration names this core
    uint16_t queues = 0, blocks = 0;  // for batch writes
    uint32_t object = 0;              // it gets its number at its first queue call
};

// The arguments of a prepare.
struct Collective {
    static constexpr uint32_t LISTS = 4, MOST_RANKS = 256;  // of an alltoallv

    uint32_t type = 0;
    const void *send = nullptr, *recv = nullptr;
    uint64_t count = 0, stride = 0;
    uint32_t dtype = 0, op = 0;
    uint8_t repeat = 1;
    bool commits = false;
    uint16_t queue = 0;
    // These come from its tiling.
    uint64_t tiling = 0;
    uint8_t step = 0;
    bool skips_own = false;
};

constexpr int32_t NO_MORE_STEPS = -1, NO_STEPS = -2;

int8_t group_of(const void* context);
uint32_t rank_id(const HcclState& state);
uint32_t rank_count(const HcclState& state);
uint8_t* window_of(const HcclState& state, uint32_t rank, bool is_out);

// These return -1 if the call is refused. `lists` are an alltoallv's, one after another.
int32_t prepare(const char* name, HcclState& state, const Collective& given,
                const uint64_t* lists = nullptr);
int32_t wait_for_turn(HcclState& state, int32_t handle);
int32_t query(HcclState& state, int32_t handle);
// Returns the peer of a stepped alltoallv's next step, or one of the two values above.
int32_t next_peer(HcclState& state, int32_t handle, bool waits);

void commit(HcclState& state, int32_t handle);
void finalize(HcclState& state, bool waits);
void sync_groups(HcclState& state, int8_t other, int32_t handle);
void queue_barrier(HcclState& state, uint16_t queue);

}  // namespace ccutool::cores
