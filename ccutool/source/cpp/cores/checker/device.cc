// The thread in which all cores run. It takes its work from ccutool, and tells it what happened.
#include <sys/mman.h>

#include <cstdlib>
#include <mutex>
#include <thread>

#include "../../host/fakes.h"
#include "../../host/transport.h"

#include "footprints.h"
#include "global_memory.h"
#include "launch.h"
#include "second_schedule.h"
#include "servers.h"
#include "sites.h"
#include "timeline.h"
#include "watchdog.h"

namespace ccutool::cores {
namespace {

constexpr uint64_t WORDS_SHOWN = 2;

wire::CoreSettings present_settings{};

// A launch first calls its kernel on the host. That only says which cores it has, and returns.
struct KernelQuestion {
    bool is_answered = false;
    BlockCores type;
};
thread_local KernelQuestion* kernel_question = nullptr;

BlockCores type_of(const void* kernel, const KernelCall& call) {
    KernelQuestion question;
    kernel_question = &question;
    call(kernel);
    kernel_question = nullptr;
    if (!question.is_answered) not_modelled("a launch of a function that is not __global__");
    return question.type;
}

void take_outside_accesses() {
    for (const wire::OutsideAccess& given : ask(wire::OutsideAccesses{}).rows) {
        const bool is_new = given.number >= outside_accesses().size();
        if (is_new) outside_accesses().resize(given.number + 1);
        outside_accesses()[given.number] = given;
        if (!is_new) continue;
        Access access;
        access.core.rank = given.rank;
        access.outside = given.number;
        const Clock clock = scheduler().clock_after(given.rank, given.after_launch);
        global_memory().touch_from_outside({access, clock, nullptr}, {given.start, given.end},
                                           given.writes, clock);
    }
}

void take_work() {
    if (settings().forgets) {
        global_memory().forget();
        scheduler().forget();
        forget_releases();
    }
    global_memory().set_buffers(ask(wire::CoreBuffers{}).rows);
    for (const auto& [address, buffer] : global_memory().buffers()) {
        if (!buffer.is_unmapped) continue;
        munmap(global_pointer(address), std::max<size_t>(buffer.size, 1));
        map_device_memory({address, buffer.size, true});
    }
    for (const wire::HandedLaunch& launch : ask(wire::CoreLaunches{}).rows) scheduler().add(launch);
    take_outside_accesses();
    tell_faults();
}

void tell_waiting(const Core& core) {
    Access at = core.wait.access;
    at.core = core.id;
    wire::CoreWaiting message{core.wait.kind,
                              to_wire(at),
                              to_wire(Span{core.wait.range}),
                              {},
                              to_wire(Access()),
                              false,
                              0};
    message.suppliers = core.launch.flags.silent_senders(core);
    if (core.wait.kind != wire::WaitKind::POLL) {
        message.words = {core.wait.number};
    } else {
        const Range range = global_memory().in_buffer(core.wait.range);
        for (uint64_t first = 0; first < range.size() && message.words.size() < WORDS_SHOWN;
             first += sizeof(uint32_t)) {
            uint32_t word = 0;
            std::memcpy(&word, global_pointer(range.begin + first),
                        std::min<uint64_t>(sizeof word, range.size() - first));
            message.words.push_back(word);
        }
        const DirtyStore* store = any_dirty_store(range);
        message.writer = to_wire(store ? store->access : global_memory().latest_write(range));
        message.is_dirty = store != nullptr;
        const uint32_t usual = site_at(at.site).usual_writer;
        message.usual_writer = told_site(usual);
        message.usual_writes.assign(site_at(usual).writes.begin(), site_at(usual).writes.end());
    }
    tell(message);
}

// Runs one schedule, and tells its faults. Returns whether it has made sure that nothing can move.
bool run_schedule(bool is_reversed, const std::function<bool()>& may_give_up) {
    bool is_settled = false;
    {
        const Watchdog watchdog;
        is_settled = scheduler().run(is_reversed, may_give_up);
    }
    const wire::NoticeBuffer in_blocks;
    tell_faults();
    // Cores that wait for a stopped one say nothing new.
    if (is_settled && !scheduler().has_stopped_a_core()) scheduler().visit_cores(tell_waiting);
    return is_settled;
}

bool run_both_schedules() {
    std::optional<SecondSchedule> second;
    if (scheduler().core_count() > 1) {
        // If the first is stuck, the second need not make sure of a deadlock of its own.
        second.emplace([](SecondSchedule& self) {
            run_schedule(true, [&] { return self.is_first_stuck(); });
        });
    }
    const bool is_settled = run_schedule(false, [] { return scheduler().has_drained_a_rank(); });
    if (second) second->set_first_stuck(scheduler().core_count() > 0);
    const wire::NoticeBuffer in_blocks;
    tell_footprints();
    tell_steps();
    scheduler().tell_ended_launches();
    return is_settled;
}

void serve() {
    for (bool is_settled = true;; is_settled = run_both_schedules()) {
        present_settings = ask(wire::CoresIdle{is_settled}).first();
        take_work();
    }
}

}  // namespace

const wire::CoreSettings& settings() { return present_settings; }

bool answers_launch(BlockCores type) {
    if (kernel_question) *kernel_question = {true, type};
    return kernel_question != nullptr;
}

ProgramNeeds& program_needs() {
    static ProgramNeeds needs;
    return needs;
}

void launch(int64_t blocks, const void* stream, const void* kernel, KernelCall call) {
    static std::once_flag started;
    std::call_once(started, [] {
        std::thread(serve).detach();
        on_exit([](int status, void*) { ask(wire::ProgramExiting{static_cast<uint32_t>(status)}); },
                nullptr);
    });
    const BlockCores type = type_of(kernel, call);
    wire::Numbers groups;
    for (uint16_t group = 0; group < GROUPS; group++) {
        if (program_needs().groups[group]) groups.push_back(group);
    }
    auto body = std::make_unique<KernelCall>(std::move(call));
    // The scheduler owns it from here.
    if (!ask(wire::CoreLaunch{stream, blocks, type.cubes, type.vectors, groups,
                              program_needs().workspace, kernel, body.get()})
             .status)
        std::ignore = body.release();
}

}  // namespace ccutool::cores
