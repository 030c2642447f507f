// The calls of Hccl. ccutool runs the protocol; this keeps the clocks, and blocks the cores.
#include <set>

#include "../../host/transport.h"
#include "../checker/launch.h"
#include "../checker/watchdog.h"
#include "batch_writes.h"
#include "instruction.h"
#include "turns.h"

namespace ccutool::cores {

// What a core has done in one group.
struct GroupCalls {
    struct Answer {
        wire::HcclEvent event{};
        uint64_t changes = UINT64_MAX;  // of the counters, when it was given
        uint32_t times = 0;
    };

    HcclState state;  // of its latest object
    bool is_working = false, awaits_finalize = false;
    Access latest_wait;
    std::map<int32_t, Answer> queries;  // by handle
};

struct CoreHccl {
    std::array<GroupCalls, GROUPS> groups;
};

namespace {

using wire::HcclVerb;

constexpr int32_t FAILED = -1;
constexpr uint32_t QUERIES_TO_PARK = 3, BATCH_WRITE = 18;

struct BlockedCall {
    Core* core;
    std::optional<wire::HcclEvent>* answer;
};

uint64_t latest_call = 0, counter_changes = 0;
auto& blocked_calls = *new std::map<uint64_t, BlockedCall>();
auto& querying_cores = *new std::set<std::tuple<uint16_t, uint16_t, uint32_t>>();
// By group and rank.
auto& rank_windows = *new std::map<std::pair<uint64_t, uint64_t>, wire::RankWindows>();

void note_counters_changed() {
    counter_changes++;
    for (const auto& [rank, index, launch] : querying_cores)
        scheduler().wake({rank, index, launch});
    querying_cores.clear();
}

void require_init(const HcclState& state, const char* call) {
    if (state.group < 0)
        report_and_stop(
            {FaultKind::HCCL_MISUSE, running_core().here(call), {}, {}, {}, "Init or InitV2"});
}

// One queue call of the running core. It is scalar code, and waits for no pipe.
class QueueStep {
public:
    QueueStep(const char* name, GroupCalls& calls)
        : name_(name), state_(calls.state), core_(running_core()), calls_(calls) {
        scheduler().yield();
        call_.access = Instruction::scalar(name, false).access();
    }

    const QueueCall& call() const { return call_; }
    GroupCalls& calls() const { return calls_; }

    // Notes what a commit vouches for.
    void vouch() {
        if (!state_.is_configured && !state_.queues) return;
        const Clock released = core_.pipes.release(Pipe::S);
        call_.access.tick = released.own[index_of(Lane::SCALAR_READ)];
        call_.clock.join(core_.id, released);
        keep_call(number_, call_);
    }

    wire::HcclEvent prepare(const Collective& given, const wire::Numbers& lists) {
        const wire::HcclArguments arguments{given.type,
                                            given.op,
                                            wire::Word(given.send),
                                            wire::Word(given.recv),
                                            given.count,
                                            given.stride,
                                            given.dtype,
                                            given.repeat,
                                            state_.version,
                                            given.tiling,
                                            given.step,
                                            given.skips_own,
                                            given.commits,
                                            given.queue};
        return exchange(wire::HcclPrepare{caller(), name_, arguments, lists});
    }
    wire::HcclEvent send(HcclVerb verb, int32_t handle = 0, int32_t argument = 0) {
        return exchange(wire::HcclOnHandle{caller(), name_, verb, handle, argument});
    }

    // The same for a call that reads the finished counters, which Finalize must follow.
    wire::HcclEvent wait(HcclVerb verb, int32_t handle, int32_t argument = 0) {
        const Access before = std::exchange(calls_.latest_wait, call_.access);
        calls_.latest_wait.tick = UINT32_MAX;
        const wire::HcclEvent answer = send(verb, handle, argument);
        calls_.latest_wait = before;
        if (answer.result) end_wait(handle);
        return answer;
    }
    void end_wait(int32_t handle) {
        calls_.latest_wait = call_.access;
        calls_.latest_wait.tick = core_.pipes.next_tick();
        core_.pipes.wait(Pipe::S, clock_after_batch_write(state_, handle));
    }

    void tell_late_waits() const {
        wire::Numbers late;
        const VectorClock& known = core_.pipes.waited(Pipe::S).others;
        for (const auto& other : core_.launch.cores) {
            if (!other->hccl || other.get() == &core_) continue;
            const Access& wait = other->hccl->groups.at(state_.group).latest_wait;
            if (wait.site && !known.happens_after(wait))
                core_.launch.shape.add_name(other->id.index, late);
        }
        const wire::DirectLine line;
        if (!late.empty()) tell(wire::LateWaits{caller(), late});
    }

private:
    wire::HcclCaller caller() const {
        return {number_,        static_cast<uint64_t>(state_.group),
                core_.id.rank,  static_cast<uint64_t>(core_.kind()),
                core_.number(), core_.id.launch,
                state_.object,  state_.is_configured,
                state_.queues,  state_.blocks};
    }

    template <class Message>
    static std::vector<wire::HcclEvent> events_after(const Message& message) {
        const wire::DirectLine line;
        const auto began = std::chrono::steady_clock::now();
        std::vector<wire::HcclEvent> events = ask(message).rows;
        charge(std::chrono::steady_clock::now() - began);
        return events;
    }

    // Returns once the call has, which another core's call may bring about.
    template <class Message>
    wire::HcclEvent exchange(const Message& message) {
        std::optional<wire::HcclEvent> answer;
        blocked_calls[number_] = {&core_, &answer};
        for (const wire::HcclEvent& event : events_after(message)) {
            if (!event.call) {
                run_turn(event.group, event.turn);
                note_counters_changed();
                continue;
            }
            const BlockedCall returned = blocked_calls.extract(event.call).mapped();
            *returned.answer = event;
            scheduler().unblock(*returned.core);
        }
        scheduler().note_progress();
        core_.wait = {wire::WaitKind::QUEUE, call_.access, {}, static_cast<uint64_t>(state_.group)};
        while (!answer) scheduler().block();
        calls_.is_working = answer->is_written;
        if (answer->turn) {
            core_.pipes.wait(Pipe::S, clock_after_turn(answer->group, answer->turn));
            core_.rereads.restart();
        }
        return *answer;
    }

    const char* name_;
    const HcclState& state_;
    Core& core_;
    GroupCalls& calls_;
    uint64_t number_ = ++latest_call;
    QueueCall call_;
};

int32_t value_of(const wire::HcclEvent& answer) { return static_cast<int32_t>(answer.result) - 1; }

// A launch ends only when its server has done all that it was given.
void finish_servers(GroupCalls& calls) {
    if (calls.is_working) finish_batch_writes(calls.state);
    if (std::exchange(calls.awaits_finalize, false))
        QueueStep("Finalize", calls).send(HcclVerb::AWAIT_FINALIZE);
}

// Returns the core's record of an object's group. A new object follows all work of the one before.
GroupCalls& calls_of(HcclState& state) {
    Core& core = running_core();
    if (!core.hccl) {
        core.hccl = std::make_shared<CoreHccl>();
        core.before_end = [&core] {
            for (GroupCalls& calls : core.hccl->groups) finish_servers(calls);
        };
    }
    GroupCalls& calls = core.hccl->groups.at(state.group);
    if (!state.object) {
        finish_servers(calls);
        state.object = calls.state.object + 1;
        calls.state = state;
        calls.queries.clear();
    }
    if (state.object != calls.state.object)
        not_modelled("two Hccl objects of one core that use one group at once");
    return calls;
}

QueueStep begin_step(const char* name, HcclState& state) {
    require_init(state, name);
    return {name, calls_of(state)};
}

}  // namespace

int8_t group_of(const void* context) {
    const auto& contexts = running_core().hccl_contexts;
    if (!context)
        report_and_stop({FaultKind::HCCL_MISUSE,
                         running_core().here("Init"),
                         {},
                         {},
                         {},
                         "GetHcclContext, for its context"});
    return static_cast<int8_t>(context == contexts[1] && context != contexts[0]);
}

uint32_t rank_id(const HcclState& state) {
    require_init(state, "GetRankId");
    return running_core().id.rank;
}

uint32_t rank_count(const HcclState& state) {
    require_init(state, "GetRankDim");
    return settings().ranks;
}

uint8_t* window_of(const HcclState& state, uint32_t rank, bool is_out) {
    require_init(state, is_out ? "GetWindowsOutAddr" : "GetWindowsInAddr");
    if (rank >= settings().ranks) return nullptr;
    if (!rank_windows.count({state.group, rank})) {
        const wire::DirectLine line;
        for (const wire::RankWindows& row : ask(wire::HcclWindows{}).rows)
            rank_windows[{row.group, row.rank}] = row;
    }
    const wire::RankWindows& windows = rank_windows[{state.group, rank}];
    return global_pointer(is_out ? windows.windows_out : windows.windows_in);
}

int32_t prepare(const char* name, HcclState& state, const Collective& given,
                const uint64_t* lists) {
    QueueStep step = begin_step(name, state);
    step.vouch();
    const size_t count = lists ? Collective::LISTS * settings().ranks : 0;
    const wire::HcclEvent answer = step.prepare(given, {lists, lists + count});
    if (given.type == BATCH_WRITE && answer.result && answer.is_written) {
        add_batch_write(state, given, value_of(answer), step.call());
        note_counters_changed();
    }
    return value_of(answer);
}

void commit(HcclState& state, int32_t handle) {
    QueueStep step = begin_step("Commit", state);
    step.vouch();
    step.send(HcclVerb::COMMIT, handle);
}

int32_t wait_for_turn(HcclState& state, int32_t handle) {
    return value_of(begin_step("Wait", state).wait(HcclVerb::WAIT, handle));
}

// Once the answers have caught up with the server, they stay the same until a counter changes.
// A core that goes on asking is parked.
int32_t query(HcclState& state, int32_t handle) {
    QueueStep step = begin_step("Query", state);
    Core& core = running_core();
    GroupCalls::Answer& latest = step.calls().queries[handle];
    if (latest.changes == counter_changes && ++latest.times >= QUERIES_TO_PARK) {
        core.wait = {wire::WaitKind::QUERY,
                     step.call().access,
                     {},
                     static_cast<uint64_t>(value_of(latest.event))};
        core.is_spinning = true;
        querying_cores.emplace(core.id.rank, core.id.index, core.id.launch);
        scheduler().count_read();
        scheduler().park();
    }
    if (latest.changes != counter_changes) {
        core.is_spinning = false;
        const CoreId server{0, static_cast<uint16_t>(state.group), 0};
        const uint32_t known = core.pipes.waited(Pipe::S).others.tick_of(server, Lane::SERVER);
        const wire::HcclEvent answer =
            step.wait(HcclVerb::QUERY, handle, static_cast<int32_t>(known));
        const bool has_caught_up = answer.result == latest.event.result;
        latest = {answer, has_caught_up ? counter_changes : UINT64_MAX, 1};
    } else if (latest.event.result) {
        step.end_wait(handle);
    }
    return value_of(latest.event);
}

int32_t next_peer(HcclState& state, int32_t handle, bool waits) {
    QueueStep step = begin_step("Iterate", state);
    const int32_t value = value_of(waits ? step.wait(HcclVerb::ITERATE, handle, true)
                                         : step.send(HcclVerb::ITERATE, handle));
    return value == FAILED ? NO_STEPS : value - 1;
}

void finalize(HcclState& state, bool waits) {
    QueueStep step = begin_step("Finalize", state);
    const wire::HcclEvent answer = step.send(HcclVerb::FINALIZE, 0, waits);
    if (!answer.is_written || !answer.result || state.queues) return;
    step.calls().awaits_finalize = !waits;
    if (!waits) return;
    finish_batch_writes(state);
    step.tell_late_waits();
    note_counters_changed();
}

void sync_groups(HcclState& state, int8_t other, int32_t handle) {
    begin_step("InterHcclGroupSync", state).send(HcclVerb::GROUP_SYNC, handle, other);
}

void queue_barrier(HcclState& state, uint16_t queue) {
    QueueStep step = begin_step("QueueBarrier", state);
    const wire::HcclEvent answer = step.send(HcclVerb::BARRIER, 0, queue);
    if (answer.result && answer.is_written) add_queue_barrier(state, queue, step.call());
}

}  // namespace ccutool::cores
