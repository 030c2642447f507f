#include "dispatch.h"

using namespace AscendC;

namespace {

template <HardEvent event>
__aicore__ inline void Sync() {
    const TEventID id = GetTPipePtr()->FetchEventID(event);
    SetFlag<event>(id);
    WaitFlag<event>(id);
}

__aicore__ inline GlobalTensor<int32_t> Words(GM_ADDR address) {
    GlobalTensor<int32_t> words;
    words.SetGlobalBuffer(reinterpret_cast<__gm__ int32_t*>(address));
    return words;
}

class Dispatch {
public:
    __aicore__ inline Dispatch(TPipe& pipe, const DispatchTiling& tiling, int32_t tag)
        : tiling_(tiling), tag_(tag) {
        pipe.InitBuffer(tokenQueue_, 2, tiling.hidden * sizeof(int32_t));
        pipe.InitBuffer(flagBuffer_, FLAG_WORDS * sizeof(int32_t));
        flag_ = flagBuffer_.Get<int32_t>();
    }

    __aicore__ inline void Send(GM_ADDR tokens, GM_ADDR targets) {
        int32_t sent[MOST_RANKS] = {};
        for (uint64_t token = GetBlockIdx(); token < tiling_.tokens; token += GetBlockNum()) {
            const int32_t target = Words(targets).GetValue(token);
            Move(Slot(target, tiling_.rank)[FLAG_WORDS], sent[target]++, Words(tokens), token);
        }
        PipeBarrier<PIPE_MTE3>();  // the tokens must land before their flags
        for (uint32_t target = 0; target < tiling_.ranks; target++) {
            flag_.SetValue(0, tag_);
            flag_.SetValue(1, sent[target]);
            Sync<HardEvent::S_MTE3>();
            DataCopy(Slot(target, tiling_.rank), flag_, FLAG_WORDS);
            Sync<HardEvent::MTE3_S>();
        }
    }

    __aicore__ inline void Receive(GM_ADDR received, GM_ADDR counts) {
        for (uint32_t source = 0; source < tiling_.ranks; source++) {
            const GlobalTensor<int32_t> slot = Slot(tiling_.rank, source);
            do {
                DataCopy(flag_, slot, FLAG_WORDS);
                Sync<HardEvent::MTE2_S>();
            } while (flag_.GetValue(0) != tag_);

            const int32_t count = flag_.GetValue(1);
            const uint64_t index = source * GetBlockNum() + GetBlockIdx();
            for (int32_t i = 0; i < count; i++)
                Move(Words(received), index * tiling_.capacity + i, slot[FLAG_WORDS], i);
            flag_.SetValue(0, count);
            Sync<HardEvent::S_MTE3>();
            DataCopyPad(Words(counts)[index], flag_, DataCopyExtParams{1, sizeof count, 0, 0, 0});
            Sync<HardEvent::MTE3_S>();
        }
    }

private:
    // Returns the slot in `owner`'s window for this core of `source`.
    __aicore__ inline GlobalTensor<int32_t> Slot(uint32_t owner, uint32_t source) const {
        const auto* context = reinterpret_cast<__gm__ DispatchContext*>(GetHcclContext<0>());
        const uint64_t index = (tag_ % 2 * tiling_.ranks + source) * GetBlockNum() + GetBlockIdx();
        return Words(
            context->windows[owner])[index * (FLAG_WORDS + tiling_.capacity * tiling_.hidden)];
    }

    // Starts to copy a token, and does not wait for it.
    __aicore__ inline void Move(const GlobalTensor<int32_t>& to, uint64_t place,
                                const GlobalTensor<int32_t>& from, uint64_t token) {
        LocalTensor<int32_t> local = tokenQueue_.AllocTensor<int32_t>();
        DataCopy(local, from[token * tiling_.hidden], tiling_.hidden);
        tokenQueue_.EnQue(local);
        local = tokenQueue_.DeQue<int32_t>();
        DataCopy(to[place * tiling_.hidden], local, tiling_.hidden);
        tokenQueue_.FreeTensor(local);
    }

    DispatchTiling tiling_;
    int32_t tag_;
    TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> tokenQueue_;
    TBuf<> flagBuffer_;
    LocalTensor<int32_t> flag_;
};

}  // namespace

extern "C" __global__ __aicore__ void dispatch(GM_ADDR tokens, GM_ADDR targets, GM_ADDR received,
                                               GM_ADDR counts, GM_ADDR tiling, int32_t tag) {
    GET_TILING_DATA_WITH_STRUCT(DispatchTiling, shape, tiling);
    TPipe pipe;
    Dispatch op(pipe, shape, tag);
    op.Send(tokens, targets);
    op.Receive(received, counts);
}
