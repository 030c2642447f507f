// Cross-core flags, and the hard SyncAll that is made of them.
#include "../checker/launch.h"
#include "instruction.h"

namespace ccutool::cores {
namespace {

// The ids that SyncAll uses.
constexpr uint32_t AICS_MEET = 11, AIVS_ARRIVE = 12, AIVS_GO = 13, ONE_KIND_MEETS = 14;
constexpr uint32_t IDS_OF_A_MATMUL = 2;

bool has_own_counters(const Shape& shape) {
    return settings().arch == 3510 && shape.cubes && shape.vectors == 2;
}

FlagMode checked_mode(const Core& core, const Access& call, int given) {
    const Shape& shape = core.launch.shape;
    const auto mode = static_cast<FlagMode>(given);
    const bool fits = mode == FlagMode::ALL_OF_A_KIND ||
                      (mode == FlagMode::BLOCK_AIVS && core.kind() == CoreKind::AIV) ||
                      (mode == FlagMode::AIC_AND_AIVS && shape.cubes && shape.vectors) ||
                      (mode == FlagMode::ONE_AIV && has_own_counters(shape));
    if (!fits)
        report_and_stop({FaultKind::BAD_FLAG_MODE, call, {}, {}, {static_cast<uint64_t>(given)}});
    return mode;
}

// Returns the id that the hardware would use.
uint32_t checked_id(Core& core, const Access& call, FlagMode mode, uint32_t id) {
    const bool is_separate = mode == FlagMode::ONE_AIV;
    const uint32_t ids = is_separate && core.kind() == CoreKind::AIC ? 2 * CROSS_IDS : CROSS_IDS;
    if (id >= ids && is_separate)
        report_and_stop({FaultKind::BAD_CROSS_ID, call, {}, {}, {id, ids}});
    if (id >= ids) report({FaultKind::WRAPPED_ID, call, {}, {}, {id}});
    if (is_separate && id % CROSS_IDS >= AICS_MEET)
        report({FaultKind::HIGH_ID, call, {}, {}, {id}});
    const uint32_t matmuls_ids = IDS_OF_A_MATMUL * core.matmul_clients;
    if (id % CROSS_IDS < matmuls_ids)
        report({FaultKind::MATMULS_ID, call, {}, {}, {id, matmuls_ids}});
    return id % ids;
}

void check_reserved_id(const Launch& launch) {
    if (launch.barrier.site && launch.reserved_set.site)
        report({FaultKind::RESERVED_ID,
                launch.reserved_set,
                launch.barrier,
                {},
                {launch.reserved_id}});
}

// On 3510 a call on a pipe that the core lacks is not issued.
bool is_dropped(const Core& core, const Access& call, pipe_t named) {
    Pipe pipe = Pipe::S;
    const bool drops =
        settings().arch == 3510 && named != PIPE_ALL && !core.pipes.find(named, pipe);
    if (drops) report({FaultKind::DROPPED_FLAG, call});
    return drops;
}

// One core's part in a SyncAll.
class Barrier {
public:
    Barrier(Event pipes)
        : core_(running_core()), call_(Instruction::scalar("SyncAll", false).access()) {
        for (const pipe_t pipe : {pipes.from, pipes.to}) {
            const bool is_allowed =
                settings().arch == 3510 && (pipe == PIPE_MTE2 || pipe == PIPE_MTE3);
            if (pipe != PIPE_ALL && !is_allowed)
                report_and_stop({FaultKind::BAD_BARRIER_PIPE, call_});
        }
        if (!core_.pipes.find(pipes.to, held_)) held_ = Pipe::S;
        if (!core_.pipes.find(pipes.from, released_)) {
            released_ = Pipe::S;
            core_.pipes.drain();
        }
        core_.launch.barrier = call_;
        check_reserved_id(core_.launch);
    }

    void meet(uint32_t id) {
        set(FlagMode::ALL_OF_A_KIND, id);
        wait(FlagMode::ALL_OF_A_KIND, id);
    }

    // The AIVs tell their AIC, the AICs meet, and each then lets its AIVs go.
    void meet_other_kind() {
        const Shape& shape = core_.launch.shape;
        const FlagMode mode = has_own_counters(shape) ? FlagMode::ONE_AIV : FlagMode::AIC_AND_AIVS;
        const uint32_t routes = mode == FlagMode::ONE_AIV ? shape.vectors : 1;
        CrossFlags& flags = core_.launch.flags;
        if (core_.kind() == CoreKind::AIV) {
            const uint32_t id = AIVS_GO + core_.number() % routes * CROSS_IDS;
            if (shape.cubes)
                flags.expect(shape, shape.in_block(core_.block(), CoreKind::AIC).first, mode, id);
            set(mode, AIVS_ARRIVE);
            return wait(mode, AIVS_GO);
        }
        const CoreRange aivs = shape.in_block(core_.block(), CoreKind::AIV);
        for (uint32_t route = 0; route < routes; route++) {
            if (aivs.count) flags.expect(shape, aivs.first + route, mode, AIVS_ARRIVE);
            wait(mode, AIVS_ARRIVE + route * CROSS_IDS);
        }
        meet(AICS_MEET);
        for (uint32_t route = 0; route < routes; route++) set(mode, AIVS_GO + route * CROSS_IDS);
    }

private:
    void set(FlagMode mode, uint32_t id) {
        core_.launch.flags.set(core_, call_, mode, id, core_.pipes.release(released_));
    }
    void wait(FlagMode mode, uint32_t id) {
        core_.launch.flags.wait(core_, wire::WaitKind::BARRIER, call_, mode, id, held_);
        // What it passes on must have what it has heard.
        if (held_ != Pipe::S && core_.kind() == CoreKind::AIC) core_.pipes.order(held_, released_);
    }

    Core& core_;
    Access call_;
    Pipe released_ = Pipe::S, held_ = Pipe::S;
};

}  // namespace

void set_cross_flag(const char* name, int given_mode, pipe_t named, uint32_t id) {
    scheduler().yield();
    const Instruction instruction = Instruction::scalar(name, false);
    Core& core = instruction.core();
    Access call = instruction.access();
    const FlagMode mode = checked_mode(core, call, given_mode);
    if (named == PIPE_ALL || (named == PIPE_S && mode != FlagMode::ONE_AIV))
        report({FaultKind::BAD_FLAG_PIPE,
                call,
                {},
                {},
                {static_cast<uint64_t>(mode), named == PIPE_ALL}});
    if (is_dropped(core, call, named)) return;
    id = checked_id(core, call, mode, id);
    const Shape& shape = core.launch.shape;
    if (mode == FlagMode::BLOCK_AIVS && shape.vectors < 2) report({FaultKind::LONE_MODE_ONE, call});
    if (mode != FlagMode::ONE_AIV && id >= AICS_MEET && id <= ONE_KIND_MEETS) {
        core.launch.reserved_set = call;
        core.launch.reserved_id = id;
        check_reserved_id(core.launch);
    }

    Pipe pipe = Pipe::S;
    if (named == PIPE_ALL) core.pipes.drain();
    // A pipe that the core lacks has done nothing, and follows only S.
    const Clock carried = core.pipes.release(core.pipes.find(named, pipe) ? pipe : Pipe::S);
    call.tick = carried.own[index_of(Lane::SCALAR_READ)];
    if (named != PIPE_ALL) core.flag_sets.push_back({call, pipe});
    core.launch.flags.set(core, call, mode, id, carried);
}

void wait_for_cross_flag(const char* name, int given_mode, pipe_t named, uint32_t id) {
    scheduler().yield();
    const Instruction instruction = Instruction::scalar(name, false);
    Core& core = instruction.core();
    const Access call = instruction.access();
    if (is_dropped(core, call, named)) return;
    // 2201 ignores the mode and the pipe, and modes 0 to 2 share their counters.
    const bool shares_counters =
        settings().arch == 2201 || given_mode <= static_cast<int>(FlagMode::AIC_AND_AIVS);
    const FlagMode mode =
        shares_counters ? FlagMode::ALL_OF_A_KIND : checked_mode(core, call, given_mode);
    Pipe pipe = Pipe::S;
    if (settings().arch == 2201 || !core.pipes.find(named, pipe)) pipe = Pipe::S;
    core.launch.flags.wait(core, wire::WaitKind::FLAG, call, mode, checked_id(core, call, mode, id),
                           pipe);
    if (pipe != Pipe::S) core.flag_waits[index_of(pipe)] = call;
}

void sync_all(bool is_vector_only, Event pipes) {
    if (is_vector_only && is_cube_core() && settings().arch == 3510) return;
    Barrier barrier(pipes);
    if (is_vector_only) return barrier.meet(ONE_KIND_MEETS);
    barrier.meet_other_kind();
}

}  // namespace ccutool::cores
