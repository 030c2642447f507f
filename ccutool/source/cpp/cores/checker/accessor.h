// One who touches memory: an instruction, or something outside the cores.
#pragma once
#include "faults.h"
#include "pipes.h"

namespace ccutool::cores {

struct Core;

class Accessor {
public:
    // `clock` must outlive it. `core` is null for hosts, copies and servers.
    Accessor(const Access& access, const Clock& clock, Core* core)
        : access_(access), clock_(clock), core_(core) {}

    Access access(bool writes = false) const {
        Access made = access_;
        made.writes = writes;
        return made;
    }
    Pipe pipe() const { return pipe_of(access_.lane); }
    uint32_t site() const { return access_.site; }
    Core& core() const { return *core_; }
    bool is_own(const Access& other) const {
        return core_ && !other.outside && other.core == access_.core;
    }

    // Returns whether an earlier access is sure to be complete.
    bool happens_after(const Access& earlier) const;
    // Reports a race with an earlier access. If auto-sync would order the two, that order is added.
    // `began` is what an earlier write followed, if that is known.
    void report_race(const Access& earlier, bool writes, const Span& span,
                     const Clock* began = nullptr) const;

private:
    void explain_flags(Fault& fault) const;
    void explain_commit(Fault& fault, const Clock* began) const;

    Access access_;
    const Clock& clock_;
    Core* core_;
};

// The accesses of hosts and copies, by their numbers.
std::vector<wire::OutsideAccess>& outside_accesses();

}  // namespace ccutool::cores
