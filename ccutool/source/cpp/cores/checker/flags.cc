#include "flags.h"

#include "core.h"
#include "sites.h"

namespace ccutool::cores {
namespace {

struct PipePair {
    PipePair(const Core& core, Event event)
        : exists(core.pipes.find(event.from, from) && core.pipes.find(event.to, to)) {}

    size_t index() const { return index_of(from) * PIPES + index_of(to); }
    wire::Numbers numbers(int32_t id) const {
        return {index_of(from), index_of(to), static_cast<uint32_t>(id)};
    }

    Pipe from = Pipe::S, to = Pipe::S;
    bool exists;
};

}  // namespace

Flags::Flag* Flags::find(const Core& core, const Access& by, Event event, int32_t id) {
    const PipePair pair(core, event);
    if (id >= 0 && id < IDS) return &flags_[pair.index()][id];
    report({FaultKind::BAD_FLAG_ID, by, {}, {}, pair.numbers(id)});
    return nullptr;
}

void Flags::set(Core& core, const char* call, Event event, int32_t id) {
    const PipePair pair(core, event);
    if (!pair.exists) return;
    if (pair.from == pair.to)
        return core.pipes.order(pair.from, pair.to);  // the vendor's V_V is a barrier
    const Access by = core.here(call);
    Flag* const flag = find(core, by, event, id);
    if (!flag) return;
    if (flag->setter.site)
        report({FaultKind::FLAG_SET_TWICE, by, flag->setter, {}, pair.numbers(id)});
    *flag = {by, core.pipes.release(pair.from)};
}

void Flags::wait(Core& core, const char* call, Event event, int32_t id) {
    const PipePair pair(core, event);
    if (!pair.exists || pair.from == pair.to) return;
    if (id >= 0 && id < IDS && flags_[pair.index()][id].setter.site) {
        Flag& flag = flags_[pair.index()][id];
        core.pipes.wait(pair.to, flag.carried);
        flag = {};
        return;
    }
    const Access by = core.here(call);
    if (find(core, by, event, id)) report({FaultKind::FLAG_NOT_SET, by, {}, {}, pair.numbers(id)});
    core.pipes.order(pair.from, pair.to);  // so that one mistake makes one finding
}

void Flags::report_left_set() const {
    for (size_t event = 0; event < EVENTS; event++) {
        const size_t from = event / PIPES, to = event % PIPES;
        for (uint64_t id = 0; id < IDS; id++) {
            const Access& setter = flags_[event][id].setter;
            if (setter.site) report({FaultKind::FLAG_LEFT_SET, setter, {}, {}, {from, to, id}});
        }
    }
}

int8_t Flags::free_id(Core& core, const char* call, Event event, bool reserves) {
    const PipePair pair(core, event);
    if (!pair.exists) return 0;
    uint8_t& reserved = reserved_[pair.index()];
    const int id = __builtin_ctz(~uint32_t{reserved});
    if (id == IDS)
        report_and_stop({FaultKind::NO_FLAG_ID, core.here(call), {}, {}, pair.numbers(id)});
    if (reserves) reserved |= 1U << id;
    return static_cast<int8_t>(id);
}

void Flags::release_id(const Core& core, Event event, int32_t id) {
    const PipePair pair(core, event);
    if (pair.exists && id >= 0 && id < IDS) reserved_[pair.index()] &= ~(1U << id);
}

}  // namespace ccutool::cores
