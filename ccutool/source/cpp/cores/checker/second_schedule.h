// A copy of the process, in which the same work runs in another order.
#pragma once
#include <sys/types.h>

#include <functional>
#include <optional>

namespace ccutool::cores {

class SecondSchedule {
public:
    // Forks, and calls `work` in the copy. That has its own GM, and prints nothing.
    explicit SecondSchedule(const std::function<void(SecondSchedule&)>& work);
    // Waits for the copy, and passes on what it has told.
    ~SecondSchedule();
    SecondSchedule(const SecondSchedule&) = delete;
    SecondSchedule& operator=(const SecondSchedule&) = delete;

    void set_first_stuck(bool is_stuck) const;
    // In the copy, it waits for the first schedule's outcome, so that no timing decides anything.
    bool is_first_stuck();

private:
    int outcome_[2] = {};  // a pipe to the copy
    std::optional<bool> is_first_stuck_;
    int messages_;
    pid_t copy_ = -1;
};

}  // namespace ccutool::cores
