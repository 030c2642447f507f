#include "flags.h"

#include "core.h"
#include "sites.h"

namespace ccutool::cores {
namespace {

struct PipePair {
    explicit PipePair(Event event) : exists(has_pipe(event.from, from) && has_pipe(event.to, to)) {}

    size_t index() const {
        return static_cast<size_t>(from) * ALL_PIPES.size() + static_cast<size_t>(to);
    }
    wire::Numbers numbers(int32_t id) const {
        return {index_of(lane_of(from)), index_of(lane_of(to)), static_cast<uint32_t>(id)};
    }

    Pipe from = Pipe::S, to = Pipe::S;
    bool exists;
};

}  // namespace

bool has_pipe(pipe_t given, Pipe& pipe) {
    switch (given) {
        case PIPE_S:
            pipe = Pipe::S;
            return true;
        case PIPE_V:
            pipe = Pipe::V;
            return true;
        case PIPE_MTE2:
            pipe = Pipe::MTE2;
            return true;
        case PIPE_MTE3:
            pipe = Pipe::MTE3;
            return true;
        default:
            return false;
    }
}

Flags::Flag* Flags::find(const Access& by, Event event, int32_t id) {
    const PipePair pair(event);
    if (id >= 0 && id < IDS) return &flags_[pair.index()][id];
    report({FaultKind::BAD_FLAG_ID, by, {}, {}, pair.numbers(id)});
    return nullptr;
}

void Flags::set(Core& core, const char* call, Event event, int32_t id) {
    const PipePair pair(event);
    if (!pair.exists) return;
    if (pair.from == pair.to)
        return core.pipes.order(pair.from, pair.to);  // the vendor's V_V is a barrier
    const Access by = core.here(call);
    Flag* const flag = find(by, event, id);
    if (!flag) return;
    if (flag->setter.site)
        report({FaultKind::FLAG_SET_TWICE, by, flag->setter, {}, pair.numbers(id)});
    *flag = {by, core.pipes.release(pair.from)};
}

void Flags::wait(Core& core, const char* call, Event event, int32_t id) {
    const PipePair pair(event);
    if (!pair.exists || pair.from == pair.to) return;
    if (id >= 0 && id < IDS && flags_[pair.index()][id].setter.site) {
        Flag& flag = flags_[pair.index()][id];
        core.pipes.wait(pair.to, flag.carried);
        flag = {};
        return;
    }
    const Access by = core.here(call);
    if (find(by, event, id)) report({FaultKind::FLAG_NOT_SET, by, {}, {}, pair.numbers(id)});
    core.pipes.order(pair.from, pair.to);  // so that one mistake makes one finding
}

void Flags::report_left_set() const {
    for (size_t event = 0; event < EVENTS; event++) {
        const size_t from = index_of(lane_of(ALL_PIPES[event / ALL_PIPES.size()]));
        const size_t to = index_of(lane_of(ALL_PIPES[event % ALL_PIPES.size()]));
        for (uint64_t id = 0; id < IDS; id++) {
            const Access& setter = flags_[event][id].setter;
            if (setter.site) report({FaultKind::FLAG_LEFT_SET, setter, {}, {}, {from, to, id}});
        }
    }
}

int8_t Flags::free_id(Core& core, const char* call, Event event, bool reserves) {
    const PipePair pair(event);
    if (!pair.exists) return 0;
    uint8_t& reserved = reserved_[pair.index()];
    const int id = __builtin_ctz(~uint32_t{reserved});
    if (id == IDS)
        report_and_stop({FaultKind::NO_FLAG_ID, core.here(call), {}, {}, pair.numbers(id)});
    if (reserves) reserved |= 1U << id;
    return static_cast<int8_t>(id);
}

void Flags::release_id(Event event, int32_t id) {
    const PipePair pair(event);
    if (pair.exists && id >= 0 && id < IDS) reserved_[pair.index()] &= ~(1U << id);
}

}  // namespace ccutool::cores
