#include "core.h"

#include "sites.h"
#include "watchdog.h"

int64_t block_idx = 0, block_num = 0;

namespace ccutool::cores {

thread_local Core* core_on_this_thread = nullptr;

Core& running_core() {
    if (!core_on_this_thread)
        not_modelled("a call of Ascend C outside a kernel: launch it with <<<...>>>");
    if (is_overdue) stop_overdue_core();
    return *core_on_this_thread;
}

Access Core::here(const char* call) const {
    static const uint32_t ANY_SITE = site_of("", nullptr, 0);
    return {id, 0, RECORDS_ACCESSES ? site_here(call) : ANY_SITE};
}

void not_modelled(const char* what) {
    ask(wire::Unsupported{what});
    std::abort();  // ccutool never answers
}

}  // namespace ccutool::cores
