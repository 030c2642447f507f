// Runs every rank's launches. The first core that can move always runs, which drives ranks apart.
#pragma once
#include <deque>
#include <functional>

#include "clock.h"

namespace ccutool::cores {

struct Core;
struct Launch;

// Calls a kernel, or its copy for the cube cores, with a launch's arguments.
using KernelCall = std::function<void(const void*)>;

class Scheduler {
public:
    void add(const wire::HandedLaunch& launch);
    // Returns what is known once a rank's launch has ended.
    Clock clock_after(uint16_t rank, uint32_t launch) const;
    void forget();
    // The most cores that the queued launches can have at once.
    size_t core_count() const;

    // Runs until nothing moves. Making sure of that is slow, so it returns false early if cores
    // are parked and `host_may_go_on()`.
    bool run(bool is_reversed, const std::function<bool()>& host_may_go_on);
    bool has_drained_a_rank() const { return has_drained_a_rank_; }
    bool has_stopped_a_core() const { return has_stopped_a_core_; }
    // Whether it is trying parked cores again, with nothing new in sight.
    bool is_confirming_deadlock() const { return fruitless_rounds_ > 1 && !has_progress_; }
    // Calls `see` for each core of the launches that have not ended.
    void visit_cores(const std::function<void(const Core&)>& see) const;
    // Returns a core if its launch has not ended, or else null.
    Core* find(CoreId id) const;
    void tell_ended_launches();

    // The running core calls these.
    void yield();  // before each access to GM
    void end_turn();
    void park();   // until something that it has read is written
    void block();  // until `unblock`
    void unblock(Core& core);
    [[noreturn]] void stop_core();
    [[noreturn]] void stop_all();
    void wake(CoreId reader);
    void count_read() { fruitless_reads_++; }
    void note_progress() { has_progress_ = true; }

private:
    struct Rank {
        std::deque<wire::HandedLaunch> launches;  // the first one is running
        std::shared_ptr<Launch> running;
        Clock ended;  // what the cores that have returned knew
        std::map<uint32_t, Clock> ends;
    };

    static void run_kernel();
    void begin_launch(Rank& rank);
    void end_core(Core& core);
    void make_ready(Core& core);
    Core& take_ready_core();
    void run_ready_cores();
    std::vector<CoreId> parked_cores(size_t most_at_a_site) const;
    bool is_deadlock_certain() const;
    bool comes_later(const Core* a, const Core* b) const;

    std::deque<Rank> ranks_;
    std::vector<Core*> ready_;  // a heap
    std::vector<std::pair<uint64_t, uint64_t>> untold_ends_;
    size_t fruitless_rounds_ = 0, fruitless_reads_ = 0, turns_ = 0;
    bool is_out_of_turn_ = false;  // the running core keeps its turn until it parks
    bool is_reversed_ = false, has_progress_ = false;
    bool has_drained_a_rank_ = false, has_stopped_a_core_ = false, is_halted_ = false;
};

Scheduler& scheduler();

}  // namespace ccutool::cores
