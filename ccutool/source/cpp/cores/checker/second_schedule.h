// A copy of the process, in which the same work runs in another order.
#pragma once
#include <sys/types.h>

#include <atomic>
#include <functional>

namespace ccutool::cores {

class SecondSchedule {
public:
    // Forks, and calls `work` in the copy. That has its own GM, and prints nothing.
    explicit SecondSchedule(const std::function<void(const SecondSchedule&)>& work);
    // Waits for the copy, and passes on what it has told.
    ~SecondSchedule();
    SecondSchedule(const SecondSchedule&) = delete;
    SecondSchedule& operator=(const SecondSchedule&) = delete;

    // The first schedule has stuck too, so the copy need not make sure of its own deadlock.
    void excuse_deadlock() { *is_excused_ = true; }
    bool is_excused() const { return *is_excused_; }

private:
    std::atomic<bool>* is_excused_;  // shared by both
    int messages_;
    pid_t copy_ = -1;
};

}  // namespace ccutool::cores
