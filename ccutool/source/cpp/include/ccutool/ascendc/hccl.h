// Hccl<>. It only remembers tilings and passes calls on: the protocol runs in ccutool.
#pragma once
#include "hccl_names.h"
#include "hccl_runtime.h"
#include "scalars.h"
#include "tiling_records.h"

namespace AscendC {

using HcclHandle = int8_t;
constexpr HcclHandle INVALID_HANDLE_ID = -1;
constexpr int32_t HCCL_FAILED = -1, HCCL_MAX_HANDLE_ID = 63;

enum HcclServerType { HCCL_SERVER_TYPE_AICPU, HCCL_SERVER_TYPE_CCU = 5, HCCL_SERVER_TYPE_END };
enum class CoreType : uint8_t { DEFAULT, ON_AIV, ON_AIC };
enum class ScopeType : uint8_t { ALL, QUEUE, BLOCK, INVALID_TYPE };
enum class MC2_BUFFER_LOCATION {
    MC2_BUFFER_TYPE_DEFAULT,
    MC2_BUFFER_TYPE_OUTPUT,
    MC2_BUFFER_TYPE_WINDOW_IN,
    MC2_BUFFER_TYPE_WINDOW_OUT,
    MC2_BUFFER_TYPE_WORKSPACE,
    MC2_BUFFER_TYPE_INPUT,
    MC2_BUFFER_TYPE_COMMOUT,
    MC2_BUFFER_TYPE_END
};

// Which core writes the messages.
struct HcclServerConfig {
    CoreType type;
    int64_t blockId;
};
constexpr HcclServerConfig DEFAULT_CFG{CoreType::DEFAULT, 0};

template <HcclServerType server = HCCL_SERVER_TYPE_AICPU, const auto& config = DEFAULT_CFG>
class Hccl {
    using Collective = ccutool::cores::Collective;
    using CcTiling = ccutool::cores::CcTilingFields;

public:
    void Init(uint8_t* context, const void* initTiling = nullptr) {
        begin(context, initTiling, initTiling ? 1 : 0);
    }
    void InitV2(uint8_t* context, const void* initTiling) { begin(context, initTiling, 2); }
    int32_t SetCcTiling(const void* tiling) {
        return file(tiling, reinterpret_cast<uint64_t>(tiling));
    }
    int32_t SetCcTilingV2(uint64_t offset) { return file(init_tiling_ + offset, offset); }

    template <bool commit = false>
    HcclHandle AllReduce(uint8_t* send, uint8_t* recv, uint64_t count, HcclDataType type,
                         HcclReduceOp op, uint8_t repeat = 1) {
        return prepare("AllReduce",
                       {HCCL_CMD_ALLREDUCE, send, recv, count, 0, type, op_of(op), repeat, commit});
    }
    template <bool commit = false>
    HcclHandle ReduceScatter(uint8_t* send, uint8_t* recv, uint64_t count, HcclDataType type,
                             HcclReduceOp op, uint64_t stride, uint8_t repeat = 1) {
        return prepare("ReduceScatter", {HCCL_CMD_REDUCE_SCATTER, send, recv, count, stride, type,
                                         op_of(op), repeat, commit});
    }
    template <bool commit = false>
    HcclHandle AllGather(uint8_t* send, uint8_t* recv, uint64_t count, HcclDataType type,
                         uint64_t stride, uint8_t repeat = 1) {
        return prepare("AllGather", {HCCL_CMD_ALLGATHER, send, recv, count, stride, type, NO_OP,
                                     repeat, commit});
    }
    template <bool commit = false>
    HcclHandle AlltoAll(uint8_t* send, uint8_t* recv, uint64_t count, HcclDataType type,
                        uint64_t stride = 0, uint8_t repeat = 1) {
        return prepare("AlltoAll",
                       {HCCL_CMD_ALLTOALL, send, recv, count, stride, type, NO_OP, repeat, commit});
    }
    template <bool commit = false>
    HcclHandle AlltoAllV(uint8_t* send, const void* sendCounts, const void* sendOffsets,
                         HcclDataType type, uint8_t* recv, const void* recvCounts,
                         const void* recvOffsets, HcclDataType recvType, uint8_t repeat = 1) {
        if (type != recvType) ccutool::cores::not_modelled("an AlltoAllV with two data types");
        uint64_t lists[Collective::LISTS * Collective::MOST_RANKS];
        uint64_t* next = lists;
        for (const void* list : {sendCounts, sendOffsets, recvCounts, recvOffsets}) {
            // Only the core that sends them reads them.
            for (uint32_t rank = 0; rank < GetRankDim(); rank++)
                *next++ = state_.is_configured ? static_cast<const uint64_t*>(list)[rank] : 0;
        }
        return prepare("AlltoAllV",
                       {HCCL_CMD_ALLTOALLV, send, recv, 0, 0, type, NO_OP, repeat, commit}, lists);
    }
    // It commits itself, whatever `commit` says.
    template <bool commit = false>
    HcclHandle BatchWrite(uint8_t* items, uint32_t count, uint16_t queue = 0) {
        return prepare("BatchWrite",
                       {HCCL_CMD_BATCH_WRITE, items, items, count, 0, 0, 0, 1, true, queue});
    }
    template <bool commit = false>
    HcclHandle AlltoAllvWrite(uint8_t*, uint8_t*, uint8_t*, uint64_t, uint64_t) {
        ccutool::cores::not_modelled("AlltoAllvWrite");
    }

    void Commit(HcclHandle handle) { ccutool::cores::commit(state_, handle); }
    int32_t Wait(HcclHandle handle) { return wait_for_turn(state_, handle); }
    int32_t Query(HcclHandle handle) { return query(state_, handle); }
    template <bool sync = true>
    int32_t Iterate(HcclHandle handle, uint16_t* peers, uint16_t count) {
        for (uint16_t i = 0; i < count; i++) {
            const int32_t peer = next_peer(state_, handle, sync);
            if (peer < 0) return peer == ccutool::cores::NO_STEPS ? HCCL_FAILED : i;
            peers[i] = peer;
        }
        return count;
    }
    template <bool sync = true>
    void Finalize() {
        finalize(state_, sync);
    }
    void InterHcclGroupSync(int8_t group, HcclHandle handle) { sync_groups(state_, group, handle); }
    template <ScopeType scope = ScopeType::ALL>
    void QueueBarrier(uint16_t queue) {
        if (scope != ScopeType::ALL)
            ccutool::cores::not_modelled("a QueueBarrier whose scope is not ALL");
        queue_barrier(state_, queue);
    }

    uint8_t* GetWindowsInAddr(uint32_t rank) { return window_of(state_, rank, false); }
    uint8_t* GetWindowsOutAddr(uint32_t rank) { return window_of(state_, rank, true); }
    uint32_t GetRankId() { return rank_id(state_); }
    uint32_t GetRankDim() { return rank_count(state_); }
    uint16_t GetQueueNum() { return state_.queues; }

private:
    // A message's HCCL_REDUCE_RESERVED, which is not the host's.
    static constexpr uint32_t NO_OP = 4;
    static constexpr uint8_t COMPUTE_ONLY = 1;

    struct FiledTiling {
        const CcTiling* fields = nullptr;
        uint64_t key = 0;  // what the message has
    };

    static uint32_t op_of(HcclReduceOp op) { return op == HCCL_REDUCE_RESERVED ? NO_OP : op; }

    void begin(const uint8_t* context, const void* tiling, uint8_t version) {
        if (server != HCCL_SERVER_TYPE_AICPU)
            ccutool::cores::not_modelled("Hccl<HCCL_SERVER_TYPE_CCU>");
        ccutool::cores::need_context<0>();
        const CoreType own = g_coreType == AIC ? CoreType::ON_AIC : CoreType::ON_AIV;
        const bool is_of_its_kind = config.type == CoreType::DEFAULT || config.type == own;
        state_ = {ccutool::cores::group_of(context), version,
                  is_of_its_kind && GetBlockIdx() == config.blockId};
        init_tiling_ = static_cast<const uint8_t*>(tiling);
        if (!version) return;
        const auto* fields = static_cast<const ccutool::cores::InitTilingFields*>(tiling);
        if (fields->debug_mode == COMPUTE_ONLY)
            ccutool::cores::not_modelled("an Mc2InitTiling with debugMode 1");
        state_.queues = fields->queues;
        state_.blocks = std::max<uint16_t>(fields->blocks, 1);
    }

    int32_t file(const void* tiling, uint64_t key) {
        const auto* fields = static_cast<const CcTiling*>(tiling);
        const uint32_t type = fields->type;
        if (type >= HCCL_CMD_ALL) return HCCL_FAILED;
        tilings_[type] = {fields, key};
        return HCCL_SUCCESS;
    }

    HcclHandle prepare(const char* name, Collective call, const uint64_t* lists = nullptr) {
        if (const FiledTiling& tiling = tilings_[call.type]; tiling.fields && state_.version) {
            call.tiling = tiling.key;
            call.step = call.type == HCCL_CMD_ALLTOALLV ? tiling.fields->step : 0;
            call.skips_own = tiling.fields->skips_own;
        }
        return static_cast<HcclHandle>(ccutool::cores::prepare(name, state_, call, lists));
    }

    ccutool::cores::HcclState state_;
    const uint8_t* init_tiling_ = nullptr;
    FiledTiling tilings_[HCCL_CMD_ALL];
};

}  // namespace AscendC
