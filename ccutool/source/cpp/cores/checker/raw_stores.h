// A cube core's stores through pointers. Cube cores often each write the same table, so a store
// that changes no byte counts as a read. Its hook runs before it, so it is judged afterwards.
#pragma once
#include "history.h"

namespace ccutool::cores {

class RawStore {
public:
    // The store is about to be made.
    void begin(const std::shared_ptr<Write>& write, Range range);
    // Checks and records it. Call this before the core does anything else.
    void settle(Core& core) {
        if (write_) judge(core);
    }

private:
    void judge(Core& core);

    std::shared_ptr<Write> write_;
    Range range_;
    std::vector<uint8_t> before_;
    bool was_equal_ = false;
    Access writer_;  // the latest of those bytes, when they were found equal
};

}  // namespace ccutool::cores
