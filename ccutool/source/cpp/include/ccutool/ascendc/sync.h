// Order between the pipes of a core, and between cores.
#pragma once
#include "tensors.h"

// The value of each event holds its two pipes.
#define CCUTOOL_EVENT(from, to) from##_##to = PIPE_##from << 4 | PIPE_##to
#define CCUTOOL_EVENTS(a, b) CCUTOOL_EVENT(a, b), CCUTOOL_EVENT(b, a)

namespace AscendC {

enum class HardEvent : uint8_t {
    CCUTOOL_EVENTS(S, V),
    CCUTOOL_EVENTS(S, MTE2),
    CCUTOOL_EVENTS(S, MTE3),
    CCUTOOL_EVENTS(V, MTE2),
    CCUTOOL_EVENTS(V, MTE3),
    CCUTOOL_EVENTS(MTE2, MTE3),
    CCUTOOL_EVENT(V, V),
    // A core drops an event if it lacks one of the two pipes.
    CCUTOOL_EVENTS(MTE1, MTE2),
    CCUTOOL_EVENTS(MTE1, MTE3),
    CCUTOOL_EVENTS(MTE1, M),
    CCUTOOL_EVENTS(MTE1, V),
    CCUTOOL_EVENTS(MTE1, FIX),
    CCUTOOL_EVENTS(M, V),
    CCUTOOL_EVENTS(M, MTE2),
    CCUTOOL_EVENTS(M, FIX),
    CCUTOOL_EVENTS(FIX, MTE2),
    CCUTOOL_EVENTS(FIX, V),
    CCUTOOL_EVENTS(FIX, S),
    CCUTOOL_EVENT(M, S),
    CCUTOOL_EVENTS(FIX, MTE3),
    CCUTOOL_EVENT(FIX, FIX),
    MAX = UINT8_MAX
};
enum class MemDsbT { ALL, DDR, UB, SEQ };
using TEventID = int8_t;
using MutexID = uint8_t;

}  // namespace AscendC

namespace ccutool::cores {
constexpr Event event_of(AscendC::HardEvent event) {
    return {static_cast<pipe_t>(static_cast<int>(event) >> 4),
            static_cast<pipe_t>(static_cast<int>(event) & 0xf)};
}
}  // namespace ccutool::cores

inline void pipe_barrier(pipe_t pipe) { ccutool::cores::barrier(pipe); }
inline void set_flag(pipe_t from, pipe_t to, int32_t id) {
    ccutool::cores::set_flag({from, to}, id);
}
inline void wait_flag(pipe_t from, pipe_t to, int32_t id) {
    ccutool::cores::wait_flag({from, to}, id);
}

namespace AscendC {

template <HardEvent event>
void SetFlag(int32_t id) {
    constexpr ccutool::cores::Event pipes = ccutool::cores::event_of(event);
    ccutool::cores::set_flag(pipes, id);
}
template <HardEvent event>
void WaitFlag(int32_t id) {
    constexpr ccutool::cores::Event pipes = ccutool::cores::event_of(event);
    ccutool::cores::wait_flag(pipes, id);
}
template <pipe_t pipe>
void PipeBarrier() {
    ccutool::cores::barrier(pipe);
}
// It orders scalar accesses, which are in order here anyway.
template <MemDsbT>
void DataSyncBarrier() {}
template <int count = 1>
void Nop() {
    if (count > 0) PipeBarrier<PIPE_ALL>();
}

template <pipe_t from, pipe_t to>
class TQueSync {
public:
    void SetFlag(TEventID id) { ccutool::cores::set_flag({from, to}, id); }
    void WaitFlag(TEventID id) { ccutool::cores::wait_flag({from, to}, id); }
};

inline MutexID AllocMutexID() { return ccutool::cores::reserve_mutex(); }
inline void ReleaseMutexID(MutexID id) { ccutool::cores::release_mutex(id); }

class Mutex {
public:
    template <pipe_t pipe>
    static void Lock(MutexID id) {
        ccutool::cores::lock_mutex(pipe, id);
    }
    template <pipe_t pipe>
    static void Unlock(MutexID id) {
        ccutool::cores::unlock_mutex(pipe, id);
    }
};

struct SyncAllConfig {
    pipe_t triggerPipe, waitPipe;
};
constexpr SyncAllConfig DEFAULT_SYNC_ALL_CONFIG{PIPE_ALL, PIPE_ALL};

template <bool isAIVOnly = true, const SyncAllConfig& config = DEFAULT_SYNC_ALL_CONFIG>
void SyncAll() {
    ccutool::cores::sync_all(isAIVOnly, {config.triggerPipe, config.waitPipe});
}
template <bool isAIVOnly = true>
void SyncAll(const GlobalTensor<int32_t>& slots, const LocalTensor<int32_t>& work,
             int32_t usedCores = 0) {
    ccutool::cores::soft_sync_all(slots.GetPhyAddr(), work.at(), usedCores);
}
template <bool isAIVOnly = true>
void IBSet(const GlobalTensor<int32_t>& slots, const LocalTensor<int32_t>& work, int32_t block,
           int32_t event) {
    ccutool::cores::hand_over(slots.GetPhyAddr(), work.at(), block, event,
                              block_num * (isAIVOnly ? 1 : 2), 1);
}
template <bool isAIVOnly = true>
void IBWait(const GlobalTensor<int32_t>& slots, const LocalTensor<int32_t>& work, int32_t block,
            int32_t event) {
    ccutool::cores::hand_over(slots.GetPhyAddr(), work.at(), block, event,
                              block_num * (isAIVOnly ? 1 : 2), 0);
}

inline void InitDetermineComputeWorkspace(const GlobalTensor<int32_t>& slots,
                                          const LocalTensor<int32_t>& work) {
    ccutool::cores::begin_turns(slots.GetPhyAddr(), work.at());
}
inline void WaitPreBlock(const GlobalTensor<int32_t>& slots, const LocalTensor<int32_t>& work) {
    ccutool::cores::wait_for_turn(slots.GetPhyAddr(), work.at());
}
inline void NotifyNextBlock(const GlobalTensor<int32_t>& slots, const LocalTensor<int32_t>& work) {
    ccutool::cores::end_turn(slots.GetPhyAddr(), work.at());
}

template <uint8_t mode, pipe_t pipe>
void CrossCoreSetFlag(uint16_t id) {
    ccutool::cores::set_cross_flag("CrossCoreSetFlag", mode, pipe, id);
}
template <uint8_t mode = 0, pipe_t pipe = PIPE_S>
void CrossCoreWaitFlag(uint16_t id) {
    ccutool::cores::wait_for_cross_flag("CrossCoreWaitFlag", mode, pipe, id);
}
template <pipe_t pipe, uint8_t mode = 2>
void NotifyEvent(uint16_t id) {
    ccutool::cores::set_cross_flag("NotifyEvent", mode, pipe, id);
}
template <pipe_t pipe = PIPE_S, uint8_t mode = 0>
void WaitEvent(uint16_t id) {
    ccutool::cores::wait_for_cross_flag("WaitEvent", mode, pipe, id);
}

// These act only in a SuperKernel.
template <pipe_t = PIPE_MTE3, pipe_t = PIPE_FIX, bool = false>
void SetNextTaskStart() {}
template <bool = false>
void WaitPreTaskEnd() {}

}  // namespace AscendC
