#include "faults.h"

#include <set>
#include <tuple>

#include "scheduler.h"
#include "servers.h"
#include "shape.h"
#include "sites.h"

namespace ccutool::cores {
namespace {

struct RepeatedFault {
    Fault first;
    std::set<std::tuple<uint16_t, CoreKind, uint16_t>> cores;  // by rank, kind and number
    bool stops_core = false;
};

// A kind, whether it is within one core, and the site and the outside number of each access.
using FaultKey = std::tuple<FaultKind, bool, uint32_t, uint32_t, uint32_t, uint32_t>;

auto& untold_faults = *new std::vector<RepeatedFault>();
auto& fault_indices = *new std::map<FaultKey, size_t>();
size_t latest_index = 0;

Access commit_of(const Fault& fault) {
    if (fault.at.lane == Lane::SERVER) return release_of(fault.at).commit;
    return fault.other.lane == Lane::SERVER ? release_of(fault.other).commit : Access();
}

}  // namespace

void report(const Fault& fault) {
    const FaultKey key{fault.kind,       fault.at.core == fault.other.core,
                       fault.at.site,    fault.at.outside,
                       fault.other.site, fault.other.outside};
    const auto [entry, is_new] = fault_indices.try_emplace(key, untold_faults.size());
    if (is_new) untold_faults.push_back({fault});
    latest_index = entry->second;
    RepeatedFault& repeated = untold_faults[latest_index];
    for (const Access& access : {fault.at, fault.other}) {
        if (!access.site || access.lane == Lane::SERVER) continue;
        const Shape shape = shape_of(access.core);
        repeated.cores.emplace(access.core.rank, shape.kind(access.core.index),
                               shape.number(access.core.index));
    }
}

void mark_latest_fault_as_fatal() {
    if (latest_index < untold_faults.size()) untold_faults[latest_index].stops_core = true;
}

void report_and_stop(const Fault& fault) {
    report(fault);
    scheduler().stop_core();
}

wire::CoreAccess to_wire(const Access& access) {
    const CoreId core = access.core;
    const bool is_server = access.lane == Lane::SERVER;
    const CoreKind kind = is_server ? CoreKind::SERVER : shape_of(core).kind(core.index);
    const uint32_t number = is_server ? release_of(access).turn : shape_of(core).number(core.index);
    return {told_site(access.site),
            core.rank,
            static_cast<uint64_t>(kind),
            number,
            core.launch,
            index_of(access.lane),
            access.writes,
            access.outside};
}

wire::ByteSpan to_wire(const Span& span) {
    return {span.range.begin,  span.range.end, span.is_local, told_site(span.region.site),
            span.region.begin, span.region.end};
}

void tell_faults() {
    for (const auto& [fault, cores, stops_core] : untold_faults) {
        wire::Numbers flat;
        for (const auto& [rank, kind, number] : cores)
            flat.insert(flat.end(), {rank, static_cast<uint64_t>(kind), number});
        tell(wire::CoreFault{fault.kind, to_wire(fault.at), to_wire(fault.other),
                             to_wire(fault.sync), to_wire(commit_of(fault)), to_wire(fault.span),
                             fault.numbers, fault.text, flat, stops_core});
    }
    untold_faults.clear();
    fault_indices.clear();
}

}  // namespace ccutool::cores
