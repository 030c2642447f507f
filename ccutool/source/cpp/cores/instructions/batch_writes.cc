#include "batch_writes.h"

#include "instruction.h"

namespace ccutool::cores {
namespace {

// An item of the list, with several queues (A3) and with none (A2).
struct QueuedItem {
    uint64_t type;
    uint32_t reserved[5], bytes;
    uint64_t source, target;
    uint32_t more_reserved[4];
};
struct SingleItem {
    uint64_t source, target, count;
    uint32_t dtype, peer;
};
// In the order of HcclDataType. Those that follow have one byte.
constexpr std::array<uint8_t, 13> DTYPE_BYTES{1, 2, 4, 2, 4, 8, 8, 1, 2, 4, 8, 2, 16};

struct BatchQueue {
    struct Entry {
        QueueCall call;
        bool is_barrier = false;
        uint64_t items = 0, count = 0;
        int32_t handle = 0;
    };

    uint16_t lane = 0;
    uint32_t tick = 0;
    Clock finished;
    std::deque<Entry> entries;
};

struct RankQueues {
    std::map<uint32_t, BatchQueue> by_number;
    std::map<int32_t, Clock> after_handles;
};

auto& all_queues = *new std::map<std::pair<uint16_t, int>, RankQueues>();  // by rank and group

RankQueues& queues_of(const HcclState& state) {
    return all_queues[{running_core().id.rank, state.group}];
}

BatchQueue& own_queue(const HcclState& state, uint32_t index) {
    static uint16_t next_lane = GROUPS;
    BatchQueue& queue = queues_of(state).by_number[running_core().number() * state.queues + index];
    if (!queue.lane) queue.lane = next_lane++;
    return queue;
}

void move_item(const ServerWork& server, const HcclState& state, uint64_t list, uint64_t index) {
    Range source;
    uint64_t target = 0;
    if (state.queues) {
        QueuedItem item{};
        server.read(range_at(global_pointer(list + index * sizeof item), sizeof item),
                    reinterpret_cast<uint8_t*>(&item));
        source = {item.source, item.source + item.bytes};
        target = item.target;
    } else {
        SingleItem item{};
        server.read(range_at(global_pointer(list + index * sizeof item), sizeof item),
                    reinterpret_cast<uint8_t*>(&item));
        const uint64_t size = item.dtype < DTYPE_BYTES.size() ? DTYPE_BYTES[item.dtype] : 1;
        source = {item.source, item.source + item.count * size};
        target = item.target;
    }
    std::vector<uint8_t> bytes(source.is_empty() ? 0 : global_memory().in_buffer(source).size());
    server.read(source, bytes.data());
    server.write({target, target + bytes.size()}, bytes.data());
}

void run_to_barrier(RankQueues& queues, BatchQueue& queue, const HcclState& state) {
    for (; !queue.entries.empty() && !queue.entries.front().is_barrier; queue.entries.pop_front()) {
        const BatchQueue::Entry& batch = queue.entries.front();
        for (uint64_t index = 0; index < batch.count; index++) {
            const ServerWork server(queue.lane, ++queue.tick, batch.call.access, batch.call, 0,
                                    queue.finished);
            move_item(server, state, batch.items, index);
            server.finish(queue.finished);
            running_core();  // stops at the timeout, which a wrong count can reach
        }
        queues.after_handles[batch.handle] = queue.finished;
    }
}

// A barrier opens when every queue of the rank has reached one.
void run_queues(const HcclState& state) {
    RankQueues& queues = queues_of(state);
    for (;;) {
        size_t held = 0;
        for (auto& [_, queue] : queues.by_number) {
            run_to_barrier(queues, queue, state);
            held += !queue.entries.empty();
        }
        if (held < std::max(state.queues * state.blocks, 1)) return;
        Clock met;
        for (const auto& [_, queue] : queues.by_number) met.learn(queue.finished);
        for (auto& [_, queue] : queues.by_number) {
            queue.finished = met;
            if (!queue.entries.empty()) queue.entries.pop_front();
        }
    }
}

}  // namespace

void add_batch_write(const HcclState& state, const Collective& batch, int32_t handle,
                     const QueueCall& call) {
    own_queue(state, batch.queue)
        .entries.push_back(
            {call, false, reinterpret_cast<uint64_t>(batch.send), batch.count, handle});
    run_queues(state);
}

void add_queue_barrier(const HcclState& state, uint16_t queue, const QueueCall& call) {
    own_queue(state, queue).entries.push_back({call, true});
    run_queues(state);
}

Clock clock_after_batch_write(const HcclState& state, int32_t handle) {
    return state.queues ? Clock() : queues_of(state).after_handles[handle];
}

void finish_batch_writes(const HcclState& state) {
    Core& core = running_core();
    for (uint32_t index = 0; index < std::max<uint32_t>(state.queues, 1); index++) {
        const auto found = queues_of(state).by_number.find(core.number() * state.queues + index);
        if (found == queues_of(state).by_number.end()) continue;
        while (!found->second.entries.empty()) {
            core.wait = {wire::WaitKind::BATCH_WRITES, found->second.entries.front().call.access};
            scheduler().count_read();
            scheduler().park();
        }
        core.pipes.wait(Pipe::S, found->second.finished);
    }
}

}  // namespace ccutool::cores
