#include "cross_flags.h"

#include "launch.h"

namespace ccutool::cores {
namespace {

CoreKind other_kind(CoreKind kind) { return kind == CoreKind::AIV ? CoreKind::AIC : CoreKind::AIV; }

CoreRange senders_with(const Shape& shape, uint16_t sender, FlagMode mode) {
    if (mode == FlagMode::ALL_OF_A_KIND) return shape.all(shape.kind(sender));
    if (mode == FlagMode::ONE_AIV) return {sender, 1};
    return shape.in_block(shape.block(sender), shape.kind(sender));
}

}  // namespace

CrossFlags::Channel& CrossFlags::channel(const Shape& shape, uint16_t sender, FlagMode mode,
                                         uint32_t id) {
    const CoreRange senders = senders_with(shape, sender, mode);
    const auto [entry, is_new] =
        channels_.try_emplace({mode, id, senders.first}, Channel{mode, id, senders});
    Channel& made = entry->second;
    if (!is_new) return made;
    const CoreRange peers = shape.in_block(shape.block(sender), other_kind(shape.kind(sender)));
    if (mode != FlagMode::ONE_AIV) {
        const CoreRange receivers = mode == FlagMode::AIC_AND_AIVS ? peers : senders;
        for (uint16_t i = 0; i < receivers.count; i++)
            made.receivers.emplace_back(receivers.first + i, false, id);
    } else if (shape.kind(sender) ==
               CoreKind::AIV) {  // the AIC has 16 counters for each of its AIVs
        made.receivers.emplace_back(peers.first, true, id + CROSS_IDS * (shape.number(sender) % 2));
    } else {
        made.receivers.emplace_back(peers.first + id / CROSS_IDS, true, id % CROSS_IDS);
    }
    return made;
}

bool CrossFlags::has_credits(const Channel& channel) const {
    return std::any_of(channel.receivers.begin(), channel.receivers.end(),
                       [&](const CounterKey& key) {
                           const auto found = counters_.find(key);
                           return found != counters_.end() && found->second.feeder == &channel &&
                                  !found->second.credits.empty();
                       });
}

void CrossFlags::set(const Core& core, const Access& call, FlagMode mode, uint32_t id,
                     const Clock& carried) {
    Channel& used = channel(core.launch.shape, core.id.index, mode, id);
    const Channel* before = std::exchange(latest_used_[{core.id.index, id}], &used);
    if (before && before != &used && (!before->pending.empty() || has_credits(*before))) {
        const wire::Numbers numbers{id, static_cast<uint64_t>(before->mode),
                                    static_cast<uint64_t>(mode)};
        report({FaultKind::MODE_CHANGED, call, before->latest_set, {}, numbers});
    }
    used.pending[core.id.index].push_back(carried);
    used.latest_set = call;
    scheduler().note_progress();
    if (used.pending.size() == used.senders.count) give_credits(used, core.id);
}

// Whatever this schedule did, a counter can overflow unless credit n + 15 follows wait n.
void CrossFlags::check_overflow(const Channel& channel, const Counter& counter, const Clock& credit,
                                CoreId receiver) {
    if (counter.given <= MOST_CREDITS) return;
    const uint64_t needed = counter.given - MOST_CREDITS;
    Access wait = counter.waits[std::min(needed, counter.taken) % counter.waits.size()];
    if (counter.taken >= needed && credit.others.happens_after(wait)) return;
    wait.core = receiver;
    report({FaultKind::COUNTER_OVERFLOW, channel.latest_set, wait, {}, {channel.id}});
}

void CrossFlags::give_credits(Channel& channel, CoreId setter) {
    Clock credit;
    for (auto entry = channel.pending.begin(); entry != channel.pending.end();) {
        auto& [sender, sets] = *entry;
        credit.join({setter.rank, sender, setter.launch}, sets.front());
        sets.pop_front();
        entry = sets.empty() ? channel.pending.erase(entry) : std::next(entry);
    }
    for (const CounterKey& key : channel.receivers) {
        Counter& counter = counters_[key];
        counter.given++;
        check_overflow(channel, counter, credit, {setter.rank, std::get<0>(key), setter.launch});
        counter.credits.push_back(credit);
        counter.feeder = &channel;
        if (counter.waiter) scheduler().unblock(*std::exchange(counter.waiter, nullptr));
    }
}

void CrossFlags::expect(const Shape& shape, uint16_t sender, FlagMode mode, uint32_t id) {
    const Channel& awaited = channel(shape, sender, mode, id);
    for (const CounterKey& key : awaited.receivers) counters_[key].feeder = &awaited;
}

void CrossFlags::wait(Core& core, wire::WaitKind kind, const Access& call, FlagMode mode,
                      uint32_t id, Pipe pipe) {
    Counter& counter = counters_[{core.id.index, mode == FlagMode::ONE_AIV, id}];
    core.wait = {kind, call, {}, id};
    if (counter.credits.empty()) {
        counter.waiter = &core;
        scheduler().block();
    } else {
        scheduler().end_turn();  // or a loop with a barrier would starve the other ranks
    }
    core.pipes.wait(pipe, counter.credits.front());
    counter.credits.pop_front();
    const Lane lane = pipe == Pipe::S ? Lane::SCALAR_READ : lane_of(pipe);
    counter.waits[++counter.taken % counter.waits.size()] = {core.id, core.pipes.next_tick(),
                                                             call.site, 0, lane};
    core.rereads.restart();
    scheduler().note_progress();
}

// That is a channel which some senders have set, or else the one that has fed the counter before.
const CrossFlags::Channel* CrossFlags::likely_feeder(const CounterKey& key,
                                                     const Counter& counter) const {
    for (const auto& [_, each] : channels_) {
        const bool feeds =
            std::find(each.receivers.begin(), each.receivers.end(), key) != each.receivers.end();
        if (feeds && !each.pending.empty()) return &each;
    }
    return counter.feeder;
}

wire::Numbers CrossFlags::silent_senders(const Core& core) const {
    wire::Numbers names;
    for (const auto& [key, counter] : counters_) {
        const Channel* feeder = counter.waiter == &core ? likely_feeder(key, counter) : nullptr;
        for (uint16_t i = 0; feeder && i < feeder->senders.count; i++) {
            const uint16_t sender = feeder->senders.first + i;
            if (!feeder->pending.count(sender)) core.launch.shape.add_name(sender, names);
        }
    }
    return names;
}

void CrossFlags::report_left_over() const {
    for (const auto& [_, each] : channels_) {
        const bool is_whole = has_credits(each);
        if (is_whole || !each.pending.empty())
            report({FaultKind::CREDIT_LEFT, each.latest_set, {}, {}, {each.id, is_whole}});
    }
}

}  // namespace ccutool::cores
