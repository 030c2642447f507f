#include "core.h"

#include "launch.h"
#include "sites.h"
#include "watchdog.h"

int64_t block_idx = 0, block_num = 0;

namespace ccutool::cores {

thread_local Core* core_on_this_thread = nullptr;

Core& running_core() {
    if (!core_on_this_thread)
        not_modelled("a call of Ascend C outside a kernel: launch it with <<<...>>>");
    if (is_overdue) stop_overdue_core();
    core_on_this_thread->raw_store.settle(*core_on_this_thread);
    return *core_on_this_thread;
}

Core::Core(Launch& launch, CoreId id, const Clock& start, void (*body)())
    : launch(launch),
      id(id),
      fiber(body),
      pipes(kind(), start),
      ub(fiber.local_bytes()),
      hccl_contexts{reinterpret_cast<uint8_t*>(launch.handed.first_context),
                    reinterpret_cast<uint8_t*>(launch.handed.second_context)},
      system_workspace(reinterpret_cast<uint8_t*>(launch.handed.system_workspace)) {}

CoreKind Core::kind() const { return launch.shape.kind(id.index); }
uint16_t Core::number() const { return launch.shape.number(id.index); }
uint16_t Core::block() const { return launch.shape.block(id.index); }

Access Core::here(const char* call) const {
    static const uint32_t ANY_SITE = site_of("", nullptr, 0);
    return {id, 0, RECORDS_ACCESSES ? site_here(call) : ANY_SITE};
}

void not_modelled(const char* what) {
    ask(wire::Unsupported{what});
    std::abort();  // ccutool never answers
}

}  // namespace ccutool::cores
