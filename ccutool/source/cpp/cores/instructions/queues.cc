// Buffers in UB, and queues, which are only flags.
#include "instruction.h"

namespace ccutool::cores {
namespace {

void set_slot_flag(Core& core, const char* call, Slot& slot, Event event) {
    slot.event = event;
    slot.event_id = core.flags.free_id(core, call, event, true);
    core.flags.set(core, call, event, slot.event_id);
}

void wait_for_slot_flag(Core& core, const char* call, Slot& slot) {
    if (slot.event_id < 0) return;
    core.flags.wait(core, call, slot.event, slot.event_id);
    core.flags.release_id(core, slot.event, std::exchange(slot.event_id, -1));
}

Queue& initialised(Queue* queue, const char* call) {
    if (!queue) report_and_stop({FaultKind::NEVER_ALLOCATED, running_core().here(call)});
    return *queue;
}

Span span_of(const Queue& queue) {
    return {{}, true, queue.slots.empty() ? Region() : queue.slots.front().region};
}

// Returns whether the kernel holds a slot, and reports it if not.
bool require_held(const Queue& queue, const Slot* slot, const char* call) {
    const auto is_it = [slot](const Slot& each) { return &each == slot; };
    const bool is_own = std::any_of(queue.slots.begin(), queue.slots.end(), is_it);
    if (is_own && slot->state == Slot::State::HELD) return true;
    report({FaultKind::NOT_HELD, running_core().here(call), {}, span_of(queue)});
    return false;
}

}  // namespace

Region make_region(const char* call, uint32_t address, uint64_t bytes) {
    const uint32_t end = std::min<uint64_t>(address + whole_blocks(bytes), UINT32_MAX);
    return {address, end, running_core().here(call).site};
}

Region allocate(const char* call, Pool& pool, uint32_t bytes) {
    Region region = make_region(call, pool.next, bytes);
    pool.next = region.end;
    // What passes the end of its pool overruns when it is used.
    region.end = std::clamp(pool.end, region.begin, region.end);
    return region;
}

void begin_pipe(void* pipe, const Pool& pool) {
    Core& core = running_core();
    core.pipe = pipe;
    core.pipe_pool = &pool;
    core.flags.release_all_ids();
}

void* current_pipe() {
    Core& core = running_core();
    if (!core.pipe) report_and_stop({FaultKind::NO_PIPE, core.here("GetTPipePtr")});
    return core.pipe;
}

uint32_t allocated_bytes() {
    const Pool* pool = running_core().pipe_pool;
    return pool ? pool->next : 0;
}

Queue* make_queue(Pool& pool, int32_t depth, Event filled) {
    Queue& queue = running_core().queues.emplace_back();

    queue.depth = depth > 0 ? depth : UINT32_MAX;
    queue.filled = filled;
    queue.older = std::exchange(pool.newest_queue, &queue);
    return &queue;
}

void add_slot(Queue* queue, Region region) {
    initialised(queue, "InitBufHandle").slots.push_back({region});
}

void wait_for_frees(Queue* queue) {
    for (Slot& slot : initialised(queue, "FreeAllEvent").slots) {
        if (slot.state == Slot::State::FREE)
            wait_for_slot_flag(running_core(), "FreeAllEvent", slot);
    }
}

void reset_pool(Pool& pool) {
    for (Queue* queue = std::exchange(pool.newest_queue, nullptr); queue; queue = queue->older)
        wait_for_frees(queue);
    pool.next = pool.begin;
}

Held alloc_tensor(Queue* given) {
    Core& core = running_core();
    Queue& queue = initialised(given, "AllocTensor");
    const Access taker = core.here("AllocTensor");
    for (size_t tried = 0; tried < queue.slots.size(); tried++) {
        Slot& slot = queue.slots[queue.next];
        queue.next = (queue.next + 1) % queue.slots.size();
        if (slot.state != Slot::State::FREE) continue;
        wait_for_slot_flag(core, "AllocTensor", slot);
        slot.state = Slot::State::HELD;
        slot.taker = taker;
        return {&slot, slot.region};
    }
    const Access holder = queue.slots.empty() ? Access() : queue.slots[queue.next].taker;
    report_and_stop({FaultKind::NO_FREE_SLOT, taker, holder, span_of(queue), {queue.slots.size()}});
}

void enqueue(Queue* given, Slot* slot, const Event* event) {
    Core& core = running_core();
    Queue& queue = initialised(given, "EnQue");
    if (!require_held(queue, slot, "EnQue")) scheduler().stop_core();
    if (queue.queued.size() >= queue.depth)
        report({FaultKind::QUEUE_FULL, core.here("EnQue"), {}, span_of(queue), {queue.depth}});
    slot->state = Slot::State::QUEUED;
    queue.queued.push_back(slot);
    set_slot_flag(core, "EnQue", *slot, event ? *event : queue.filled);
}

Held dequeue(Queue* given, Slot* slot) {
    Core& core = running_core();
    Queue& queue = initialised(given, "DeQue");
    const auto found =
        slot ? std::find(queue.queued.begin(), queue.queued.end(), slot) : queue.queued.begin();
    if (found == queue.queued.end())
        report_and_stop({FaultKind::QUEUE_EMPTY, core.here("DeQue"), {}, span_of(queue)});
    slot = *found;
    queue.queued.erase(found);
    slot->state = Slot::State::HELD;
    wait_for_slot_flag(core, "DeQue", *slot);
    return {slot, slot->region};
}

void free_tensor(Queue* given, Slot* slot) {
    const Queue& queue = initialised(given, "FreeTensor");
    if (!require_held(queue, slot, "FreeTensor")) return;
    slot->state = Slot::State::FREE;
    set_slot_flag(running_core(), "FreeTensor", *slot, {queue.filled.to, queue.filled.from});
}

QueueCounts counts_of(Queue* given) {
    const Queue& queue = initialised(given, "a queue's query");
    const auto is_free = [](const Slot& slot) { return slot.state == Slot::State::FREE; };
    return {static_cast<uint32_t>(std::count_if(queue.slots.begin(), queue.slots.end(), is_free)),
            static_cast<uint32_t>(queue.queued.size())};
}

}  // namespace ccutool::cores
