#include "scheduler.h"

#include "faults.h"
#include "launch.h"
#include "watchdog.h"

namespace ccutool::cores {
namespace {

// A finite loop that rereads one address looks like a poll. It is a deadlock only after this
// many rounds of all parked cores, and this many reads in all. Long rounds end sooner.
constexpr size_t ROUNDS_OF_A_DEADLOCK = 10'000, READS_OF_A_DEADLOCK = 200'000;
constexpr size_t MOST_FRUITLESS_READS = 4'000'000;
constexpr size_t ROUNDS_BEFORE_A_HOST = 20;
// Two cores that keep waking each other would never let a third run.
constexpr size_t TURNS_BEFORE_THE_STARVED = 100'000;
// Hundreds of cores in one loop would make that slow. After some rounds, a few stand for the rest.
constexpr size_t ROUNDS_OF_ALL_CORES = 100, CORES_TRIED_AT_A_SITE = 16;

}  // namespace

Scheduler& scheduler() {
    static auto& only = *new Scheduler();
    return only;
}

bool Scheduler::comes_later(const Core* a, const Core* b) const {
    const auto first = std::pair(a->id.rank, a->id.index),
               second = std::pair(b->id.rank, b->id.index);
    return is_reversed_ ? first < second : first > second;
}

void Scheduler::make_ready(Core& core) {
    core.state = Core::State::READY;
    core.ready_since = turns_;
    ready_.push_back(&core);
    std::push_heap(ready_.begin(), ready_.end(),
                   [this](Core* a, Core* b) { return comes_later(a, b); });
}

void Scheduler::add(const wire::HandedLaunch& launch) {
    if (launch.rank >= ranks_.size()) ranks_.resize(launch.rank + 1);
    ranks_[launch.rank].launches.push_back(launch);
    add_shape(launch);
}

size_t Scheduler::core_count() const {
    size_t count = 0;
    for (const Rank& rank : ranks_) {
        uint64_t widest = 0;
        for (const wire::HandedLaunch& launch : rank.launches)
            widest = std::max(widest, launch.blocks * (launch.cubes + launch.vectors));
        count += widest;
    }
    return count;
}

Clock Scheduler::clock_after(uint16_t rank, uint32_t launch) const {
    if (rank >= ranks_.size() || !ranks_[rank].ends.count(launch)) return {};
    return ranks_[rank].ends.at(launch);
}

void Scheduler::forget() {
    for (Rank& rank : ranks_) {
        rank.ends.clear();
        rank.ended.others = {};
    }
}

void Scheduler::begin_launch(Rank& rank) {
    const wire::HandedLaunch& handed = rank.launches.front();
    CoreId id{static_cast<uint16_t>(handed.rank), 0, static_cast<uint32_t>(handed.number)};
    rank.ended.others.learn(id, {});
    rank.running = std::make_shared<Launch>(Launch{handed, shape_of(id)});
    Launch& launch = *rank.running;
    for (; id.index < launch.shape.count(); id.index++)
        make_ready(
            *launch.cores.emplace_back(std::make_unique<Core>(launch, id, rank.ended, run_kernel)));
}

void Scheduler::run_kernel() {
    Core& core = running_core();
    const wire::HandedLaunch& handed = core.launch.handed;
    const uint64_t kernel = core.kind() == CoreKind::AIC ? handed.cube_kernel : handed.kernel;
    (*reinterpret_cast<const KernelCall*>(handed.body))(reinterpret_cast<const void*>(kernel));
    core.raw_store.settle(core);
    if (core.before_end) core.before_end();
    core.flags.report_left_set();
    core.pipes.order(Pipe::FIX, Pipe::S);  // no barrier covers the cube that serves an AIV
    core.pipes.drain();
    scheduler().yield();
    core.cache.clean(core, {0, LOCAL_BASE});
    scheduler().ranks_[core.id.rank].ended.join(core.id, core.pipes.drain());
    core.state = Core::State::RETURNED;
    core.wait.kind = wire::WaitKind::RETURNED;
    core.fiber.suspend();
}

void Scheduler::end_core(Core& core) {
    Rank& rank = ranks_[core.id.rank];
    Launch& launch = core.launch;
    note_progress();
    if (++launch.returned < launch.cores.size()) return;
    launch.flags.report_left_over();
    delete reinterpret_cast<KernelCall*>(launch.handed.body);
    untold_ends_.emplace_back(launch.handed.rank, launch.handed.number);
    rank.ends[launch.handed.number] = rank.ended;
    rank.launches.pop_front();
    rank.running = nullptr;
    if (rank.launches.empty()) {
        has_drained_a_rank_ = true;
    } else {
        begin_launch(rank);
    }
}

Core& Scheduler::take_ready_core() {
    const auto order = [this](Core* a, Core* b) { return comes_later(a, b); };
    is_out_of_turn_ = ++turns_ % TURNS_BEFORE_THE_STARVED == 0;
    if (is_out_of_turn_) {
        const auto longest = [](Core* a, Core* b) { return a->ready_since < b->ready_since; };
        std::iter_swap(std::min_element(ready_.begin(), ready_.end(), longest), ready_.end() - 1);
        std::make_heap(ready_.begin(), ready_.end() - 1, order);
    } else {
        std::pop_heap(ready_.begin(), ready_.end(), order);
    }
    Core& core = *ready_.back();
    ready_.pop_back();
    return core;
}

void Scheduler::run_ready_cores() {
    while (!ready_.empty() && !is_halted_) {
        Core& core = take_ready_core();
        block_idx = core.block();
        block_num = core.launch.shape.blocks;
        note_activity();
        core_on_this_thread = &core;
        core.fiber.resume();
        core_on_this_thread = nullptr;
        if (core.state == Core::State::RETURNED) end_core(core);
    }
}

std::vector<CoreId> Scheduler::parked_cores(size_t most_at_a_site) const {
    std::vector<CoreId> parked;
    std::map<uint32_t, size_t> counts;
    visit_cores([&](const Core& core) {
        if (core.state == Core::State::PARKED && counts[core.wait.access.site]++ < most_at_a_site)
            parked.push_back(core.id);
    });
    return parked;
}

bool Scheduler::is_deadlock_certain() const {
    if (fruitless_rounds_ >= ROUNDS_OF_A_DEADLOCK) return fruitless_reads_ >= READS_OF_A_DEADLOCK;
    return fruitless_rounds_ >= ROUNDS_OF_ALL_CORES && fruitless_reads_ >= MOST_FRUITLESS_READS;
}

bool Scheduler::run(bool is_reversed, const std::function<bool()>& host_may_go_on) {
    is_reversed_ = is_reversed;
    has_drained_a_rank_ = false;
    for (Rank& rank : ranks_) {
        if (!rank.running && !rank.launches.empty()) begin_launch(rank);
    }
    std::vector<CoreId> tried = parked_cores(SIZE_MAX);
    for (const CoreId core : tried) wake(core);
    fruitless_reads_ = 0;
    for (fruitless_rounds_ = 0;; fruitless_rounds_++) {
        run_ready_cores();
        if (std::exchange(has_progress_, false)) fruitless_rounds_ = fruitless_reads_ = 0;
        if (is_halted_ || is_deadlock_certain()) return true;
        if (fruitless_rounds_ >= ROUNDS_BEFORE_A_HOST) {
            if (has_stopped_a_core_) return true;
            if (host_may_go_on()) return false;
        }
        if (fruitless_rounds_ < ROUNDS_OF_ALL_CORES) tried = parked_cores(SIZE_MAX);
        if (fruitless_rounds_ == ROUNDS_OF_ALL_CORES) tried = parked_cores(CORES_TRIED_AT_A_SITE);
        for (const CoreId core : tried) wake(core);
        if (ready_.empty()) return true;
    }
}

void Scheduler::visit_cores(const std::function<void(const Core&)>& see) const {
    for (const Rank& rank : ranks_) {
        if (!rank.running) continue;
        for (const auto& core : rank.running->cores) see(*core);
    }
}

Core* Scheduler::find(CoreId id) const {
    const Launch* launch = id.rank < ranks_.size() ? ranks_[id.rank].running.get() : nullptr;
    return launch && launch->handed.number == id.launch ? launch->cores[id.index].get() : nullptr;
}

void Scheduler::tell_ended_launches() {
    for (const auto& [rank, number] : untold_ends_) tell(wire::LaunchEnded{rank, number});
    untold_ends_.clear();
}

void Scheduler::yield() {
    note_activity();
    Core& core = running_core();
    if (is_out_of_turn_ || ready_.empty() || !comes_later(&core, ready_.front())) return;
    end_turn();
}

void Scheduler::end_turn() {
    make_ready(*core_on_this_thread);
    core_on_this_thread->fiber.suspend();
}

void Scheduler::park() {
    core_on_this_thread->state = Core::State::PARKED;
    core_on_this_thread->fiber.suspend();
}

void Scheduler::wake(CoreId reader) {
    Core* const core = find(reader);
    if (!core) return;
    core->rereads.begin_pass();
    if (core->state == Core::State::PARKED) make_ready(*core);
}

void Scheduler::block() {
    core_on_this_thread->state = Core::State::BLOCKED;
    core_on_this_thread->fiber.suspend();
}

void Scheduler::unblock(Core& core) {
    if (core.state == Core::State::BLOCKED) make_ready(core);
}

void Scheduler::stop_core() {
    mark_latest_fault_as_fatal();
    has_stopped_a_core_ = true;
    core_on_this_thread->state = Core::State::STOPPED;
    core_on_this_thread->fiber.suspend();
    std::abort();  // nothing resumes it
}

void Scheduler::stop_all() {
    is_halted_ = true;
    stop_core();
}

}  // namespace ccutool::cores
