#include "raw_stores.h"

#include "core.h"
#include "global_memory.h"

namespace ccutool::cores {

void RawStore::begin(const std::shared_ptr<Write>& write, Range range) {
    write_ = write;
    range_ = range;
    before_.assign(global_pointer(range.begin), global_pointer(range.end));
    was_equal_ = false;
}

// A struct's copy has its store's hook and then its load's, both before it, so look twice.
void RawStore::judge(Core& core) {
    const std::shared_ptr<Write> write = std::exchange(write_, nullptr);
    uint8_t* const bytes = global_pointer(range_.begin);
    const Access latest = global_memory().latest_write(range_);
    if (std::equal(before_.begin(), before_.end(), bytes)) {
        if (std::exchange(was_equal_, true)) return;
        Access read = write->access;
        read.lane = Lane::SCALAR_READ;
        global_memory().confirm({read, write->start, &core}, range_);
        write_ = write;
        writer_ = latest;
    } else if (!was_equal_ || (latest.core == writer_.core && latest.tick == writer_.tick)) {
        std::swap_ranges(before_.begin(), before_.end(), bytes);
        global_memory().write({write->access, write->start, &core}, range_, write, before_.data());
        std::copy(before_.begin(), before_.end(), bytes);
    }
}

}  // namespace ccutool::cores
