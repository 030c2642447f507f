// TPipe, and the buffers and queues that it allocates.
#pragma once
#include "sync.h"

namespace ccutool::cores {

// Returns the event of an EnQue between two positions. FreeTensor's goes the other way.
constexpr Event queue_event(AscendC::TPosition from, AscendC::TPosition to) {
    if (from == AscendC::TPosition::GM) return {PIPE_MTE2, PIPE_V};
    return {to == AscendC::TPosition::GM ? PIPE_V : PIPE_MTE2, PIPE_MTE3};
}

}  // namespace ccutool::cores

namespace AscendC {

template <TPosition from, TPosition to, int32_t depth, auto mask = 0>
class TQueBind {
public:
    template <class T>
    LocalTensor<T> AllocTensor() {
        return tensor<T>(ccutool::cores::alloc_tensor(queue_));
    }
    template <class T>
    void AllocTensor(LocalTensor<T>& made) {
        made = AllocTensor<T>();
    }
    template <class T>
    bool EnQue(const LocalTensor<T>& filled) {
        ccutool::cores::enqueue(queue_, slot(filled), nullptr);
        return true;
    }
    template <TPosition source, TPosition target, class T>
    bool EnQue(const LocalTensor<T>& filled) {
        const ccutool::cores::Event event = ccutool::cores::queue_event(source, target);
        ccutool::cores::enqueue(queue_, slot(filled), &event);
        return true;
    }
    template <class T>
    LocalTensor<T> DeQue() {
        return tensor<T>(ccutool::cores::dequeue(queue_, nullptr));
    }
    template <TPosition source, TPosition target, class T>
    LocalTensor<T> DeQue() {
        return DeQue<T>();
    }
    template <class T>
    void DeQue(LocalTensor<T>& queued) {
        ccutool::cores::dequeue(queue_, slot(queued));
    }
    template <class T>
    void FreeTensor(const LocalTensor<T>& used) {
        ccutool::cores::free_tensor(queue_, slot(used));
    }

    void FreeAllEvent() { ccutool::cores::wait_for_frees(queue_); }
    int32_t GetTensorCountInQue() { return ccutool::cores::counts_of(queue_).queued; }
    bool HasTensorInQue() { return GetTensorCountInQue() > 0; }
    bool VacantInQue() { return GetTensorCountInQue() < depth; }
    bool HasIdleBuffer() { return ccutool::cores::counts_of(queue_).free > 0; }

    // A pool of the user's own calls these two.
    void InitStartBufHandle(TBufHandle, uint8_t, uint32_t) {}
    template <class Owner>
    void InitBufHandle(Owner* owner, uint32_t index, TBufHandle, uint32_t address, uint32_t bytes) {
        if (index == 0) begin(owner->ccutool_pool);
        add_slot(queue_, ccutool::cores::make_region("InitBufHandle", address, bytes));
    }

    // This is ccutool's own.
    void allocate(ccutool::cores::Pool& pool, uint32_t slots, uint32_t bytes) {
        begin(pool);
        for (uint32_t i = 0; i < slots; i++)
            add_slot(queue_, ccutool::cores::allocate("InitBuffer", pool, bytes));
    }

private:
    void begin(ccutool::cores::Pool& pool) {
        if (from != TPosition::GM) ccutool::cores::require_ub(from);
        if (to != TPosition::GM) ccutool::cores::require_ub(to);
        queue_ = make_queue(pool, depth, ccutool::cores::queue_event(from, to));
    }
    template <class T>
    static LocalTensor<T> tensor(const ccutool::cores::Held& held) {
        return {from == TPosition::GM ? to : from, held.region, held.slot};
    }
    template <class T>
    static ccutool::cores::Slot* slot(const LocalTensor<T>& tensor) {
        return reinterpret_cast<ccutool::cores::Slot*>(tensor.GetBufferHandle());
    }

    ccutool::cores::Queue* queue_ = nullptr;
};

template <TPosition position, int32_t depth, auto mask = 0>
class TQue
    : public TQueBind<position == TPosition::VECOUT ? position : TPosition::GM,
                      position == TPosition::VECOUT ? TPosition::GM : position, depth, mask> {};

template <TPosition position = TPosition::LCM>
class TBuf {
public:
    template <class T>
    LocalTensor<T> Get() {
        return {position, region_};
    }
    template <class T>
    LocalTensor<T> Get(uint32_t count) {
        return GetWithOffset<T>(count, 0);
    }
    template <class T>
    LocalTensor<T> GetWithOffset(uint32_t count, uint32_t bytes) {
        LocalTensor<T> part = Get<uint8_t>()[bytes].template ReinterpretCast<T>();
        part.SetSize(count);
        return part;
    }

    // A TBuf takes a queue's calls, and they order nothing.
    template <class T>
    LocalTensor<T> AllocTensor() {
        return Get<T>();
    }
    template <class T>
    LocalTensor<T> DeQue() {
        return Get<T>();
    }
    template <class T>
    void EnQue(const LocalTensor<T>&) {}
    template <class T>
    void FreeTensor(const LocalTensor<T>&) {}

    void InitStartBufHandle(TBufHandle, uint8_t, uint32_t) {}
    void InitBufHandle(void*, uint32_t, TBufHandle, uint32_t address, uint32_t bytes) {
        region_ = ccutool::cores::make_region("InitBufHandle", address, bytes);
    }

    // This is ccutool's own.
    void allocate(ccutool::cores::Pool& pool, uint32_t bytes) {
        ccutool::cores::require_ub(position);
        region_ = ccutool::cores::allocate("InitBuffer", pool, bytes);
    }

private:
    ccutool::cores::Region region_ = ccutool::cores::NEVER_ALLOCATED;
};

}  // namespace AscendC

namespace ccutool::cores {

// What TPipe and TBufPool share.
class Allocator {
public:
    template <class Que>
    bool InitBuffer(Que& queue, uint8_t slots, uint32_t bytes) {
        queue.allocate(ccutool_pool, slots, bytes);
        return true;
    }
    template <AscendC::TPosition position>
    bool InitBuffer(AscendC::TBuf<position>& buffer, uint32_t bytes) {
        buffer.allocate(ccutool_pool, bytes);
        return true;
    }
    template <class Inner>
    bool InitBufPool(Inner& inner, uint32_t bytes) {
        const Region region = allocate("InitBufPool", ccutool_pool, bytes);
        inner.ccutool_pool = {region.begin, region.begin, region.end};
        return true;
    }
    template <class Inner, class Shared>
    bool InitBufPool(Inner& inner, uint32_t, const Shared& shared) {
        inner.ccutool_pool = {shared.ccutool_pool.begin, shared.ccutool_pool.begin,
                              shared.ccutool_pool.end};
        return true;
    }

    Pool ccutool_pool;
};

}  // namespace ccutool::cores

// Makes a class of the user's a pool.
#define EXTERN_IMPL_BUFPOOL(Class, position, buffers)                  \
public:                                                                \
    ~Class() { Reset(); }                                              \
    void Init() { ccutool_pool = {}; }                                 \
    void Reset() { reset_pool(ccutool_pool); }                         \
    AscendC::TBufHandle GetBufHandle(uint8_t) { return nullptr; }      \
    uint32_t GetCurAddr() const { return ccutool_pool.next; }          \
    void SetCurAddr(uint32_t address) { ccutool_pool.next = address; } \
    uint8_t GetCurBufSize() const { return 0; }                        \
    void SetCurBufSize(uint8_t) {}                                     \
    ::ccutool::cores::Pool ccutool_pool

namespace AscendC {

template <TPosition position, uint32_t bufIDSize = 4>
class TBufPool : public ccutool::cores::Allocator {
public:
    ~TBufPool() { Reset(); }
    void Reset() { reset_pool(ccutool_pool); }
};

class TPipe : public ccutool::cores::Allocator {
public:
    TPipe() { Init(); }
    ~TPipe() {
        if (is_open_) Destroy();
    }

    void Init() {
        ccutool_pool = {};
        is_open_ = true;
        ccutool::cores::begin_pipe(this, ccutool_pool);
    }
    void Reset() {
        reset_pool(ccutool_pool);
        ccutool::cores::reset_state();
        Init();
    }
    void DestroyWithoutPipeAll() {
        reset_pool(ccutool_pool);
        is_open_ = false;
    }
    void Destroy() {
        DestroyWithoutPipeAll();
        PipeBarrier<PIPE_ALL>();
    }

    TEventID FetchEventID(HardEvent event) {
        return ccutool::cores::free_event_id(ccutool::cores::event_of(event), false);
    }
    template <HardEvent event>
    TEventID FetchEventID() {
        return FetchEventID(event);
    }
    template <HardEvent event>
    TEventID AllocEventID() {
        return ccutool::cores::free_event_id(ccutool::cores::event_of(event), true);
    }
    template <HardEvent event>
    void ReleaseEventID(TEventID id) {
        ccutool::cores::release_event_id(ccutool::cores::event_of(event), id);
    }

private:
    bool is_open_ = false;
};

// Gives the part of UB that the TPipe has not allocated.
template <class T, TPosition position>
bool PopStackBuffer(LocalTensor<T>& rest) {
    const uint32_t used = ccutool::cores::allocated_bytes();
    if (used >= TOTAL_VEC_LOCAL_SIZE) return false;
    rest = LocalTensor<T>(position, used, (TOTAL_VEC_LOCAL_SIZE - used) / sizeof(T));
    return true;
}

}  // namespace AscendC

inline AscendC::TPipe* GetTPipePtr() {
    return static_cast<AscendC::TPipe*>(ccutool::cores::current_pipe());
}
