#include "turns.h"

#include <deque>
#include <unordered_map>

#include "../../host/transport.h"
#include "values.h"

namespace ccutool::cores {
namespace {

auto& kept_calls = *new std::unordered_map<uint64_t, QueueCall>();
auto& turn_clocks = *new std::map<std::pair<uint16_t, uint32_t>, Clock>();  // by group and turn

// These are in the orders of HcclDataType and HcclReduceOp.
constexpr std::array REDUCED_TYPES{ELEMENT<int8_t>,   ELEMENT<int16_t>, ELEMENT<int32_t>,
                                   ELEMENT<half>,     ELEMENT<float>,   ELEMENT<int64_t>,
                                   ELEMENT<uint64_t>, ELEMENT<uint8_t>, ELEMENT<uint16_t>,
                                   ELEMENT<uint32_t>, ELEMENT<double>,  ELEMENT<bfloat16_t>};
constexpr std::array REDUCING_OPS{Op::ADD, Op::MUL, Op::MAX, Op::MIN};

void reduce_into(std::vector<uint8_t>& parcel, const std::vector<uint8_t>& more,
                 const wire::TurnRank& call) {
    if (call.dtype >= REDUCED_TYPES.size() || REDUCED_TYPES[call.dtype].number == Number::STORED)
        not_modelled("a collective that reduces 8-bit or 64-bit floats");
    accumulate(REDUCING_OPS.at(call.op), REDUCED_TYPES[call.dtype], parcel.data(), more.data(),
               parcel.size());
}

}  // namespace

void keep_call(uint64_t number, const QueueCall& call) { kept_calls[number] = call; }

Clock clock_after_turn(uint16_t group, uint32_t turn) {
    const auto found = turn_clocks.find({group, turn});
    return found == turn_clocks.end() ? Clock() : found->second;
}

void run_turn(uint16_t group, uint32_t turn) {
    std::vector<wire::TurnRank> ranks;
    std::vector<wire::TurnAccess> accesses;
    {
        const wire::DirectLine line;
        ranks = ask(wire::TurnRanks{group, turn}).rows;
        accesses = ask(wire::TurnAccesses{group, turn}).rows;
    }
    std::deque<ServerWork> servers;
    for (const wire::TurnRank& rank : ranks) {
        Clock after = clock_after_turn(group, turn - 1);
        after.learn(clock_after_turn(1 - group, rank.other_groups_turn));
        servers.emplace_back(group, turn, kept_calls.at(rank.prepare).access,
                             kept_calls.at(rank.commit), rank.turn, after);
    }

    std::map<uint64_t, std::vector<uint8_t>> parcels;
    for (const wire::TurnAccess& access : accesses) {
        const Range range{access.address, access.address + access.size};
        std::vector<uint8_t>& parcel = parcels[access.parcel];
        if (access.writes) {
            servers[access.rank].write(range, parcel.data());
            continue;
        }
        std::vector<uint8_t> bytes(access.size);
        servers[access.rank].read(range, bytes.data());
        if (parcel.empty()) {
            parcel = std::move(bytes);
        } else {
            reduce_into(parcel, bytes, ranks.front());
        }
    }

    Clock& joined = turn_clocks[{group, turn}];
    for (const ServerWork& server : servers) server.finish(joined);
}

}  // namespace ccutool::cores
