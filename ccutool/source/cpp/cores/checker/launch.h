// One launch of one rank, while it runs.
#pragma once
#include <set>

#include "core.h"
#include "cross_flags.h"

namespace ccutool::cores {

struct Launch {
    wire::HandedLaunch handed;
    Shape shape;
    std::vector<std::unique_ptr<Core>> cores;  // by index
    size_t returned = 0;
    CrossFlags flags;
    std::set<uint16_t> serving_blocks;  // their AICs have reached REGIST_MATMUL_OBJ
    // A SyncAll, and a set of the kernel's own with an id that SyncAll uses.
    Access barrier, reserved_set;
    uint32_t reserved_id = 0;
};

}  // namespace ccutool::cores
