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

    // This is ccutool's own.
    void allocate(ccutool::cores::Pool& pool, uint32_t slots, uint32_t bytes) {
        if (from != TPosition::GM) ccutool::cores::require_ub(from);
        if (to != TPosition::GM) ccutool::cores::require_ub(to);
        queue_ = make_queue(pool, slots, bytes, depth, ccutool::cores::queue_event(from, to));
    }

private:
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
        queue.allocate(pool_, slots, bytes);
        return true;
    }
    template <AscendC::TPosition position>
    bool InitBuffer(AscendC::TBuf<position>& buffer, uint32_t bytes) {
        buffer.allocate(pool_, bytes);
        return true;
    }
    bool InitBufPool(Allocator& inner, uint32_t bytes) {
        const Region region = allocate("InitBufPool", pool_, bytes);
        inner.pool_ = {region.begin, region.begin, region.end};
        return true;
    }
    bool InitBufPool(Allocator& inner, uint32_t, const Allocator& shared) {
        inner.pool_ = {shared.pool_.begin, shared.pool_.begin, shared.pool_.end};
        return true;
    }
    void Reset() { reset_pool(pool_); }

protected:
    Pool pool_;
};

}  // namespace ccutool::cores

namespace AscendC {

template <TPosition position, uint32_t bufIDSize = 4>
class TBufPool : public ccutool::cores::Allocator {
public:
    ~TBufPool() { Reset(); }
};

class TPipe : public ccutool::cores::Allocator {
public:
    TPipe() { Init(); }
    ~TPipe() {
        if (is_open_) Destroy();
    }

    void Init() {
        pool_ = {};
        is_open_ = true;
        ccutool::cores::begin_pipe(this, pool_);
    }
    void Reset() {
        Allocator::Reset();
        ccutool::cores::reset_state();
        Init();
    }
    void DestroyWithoutPipeAll() {
        Allocator::Reset();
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
