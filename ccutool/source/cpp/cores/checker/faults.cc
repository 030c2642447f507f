#include "faults.h"

#include <set>
#include <tuple>

#include "scheduler.h"
#include "sites.h"

namespace ccutool::cores {
namespace {

struct RepeatedFault {
    Fault first;
    std::set<std::pair<uint16_t, uint16_t>> cores;  // by rank and block
};

// A kind, whether it is within one core, and the site and the outside number of each access.
using FaultKey = std::tuple<FaultKind, bool, uint32_t, uint32_t, uint32_t, uint32_t>;

auto& untold_faults = *new std::vector<RepeatedFault>();
auto& fault_indices = *new std::map<FaultKey, size_t>();

}  // namespace

void report(const Fault& fault) {
    const FaultKey key{fault.kind,       fault.at.core == fault.other.core,
                       fault.at.site,    fault.at.outside,
                       fault.other.site, fault.other.outside};
    const auto [entry, is_new] = fault_indices.try_emplace(key, untold_faults.size());
    if (is_new) untold_faults.push_back({fault});
    RepeatedFault& repeated = untold_faults[entry->second];
    for (const Access& access : {fault.at, fault.other}) {
        if (access.site) repeated.cores.emplace(access.core.rank, access.core.block);
    }
}

void report_and_stop(const Fault& fault) {
    report(fault);
    scheduler().stop_core();
}

wire::CoreAccess to_wire(const Access& access) {
    const CoreId core = access.core;
    return {told_site(access.site), core.rank,     core.block,    core.launch,
            index_of(access.lane),  access.writes, access.outside};
}

wire::ByteSpan to_wire(const Span& span) {
    return {span.range.begin,  span.range.end, span.is_local, told_site(span.region.site),
            span.region.begin, span.region.end};
}

void tell_faults() {
    for (const auto& [fault, cores] : untold_faults) {
        wire::Numbers flat;
        for (const auto& [rank, block] : cores) flat.insert(flat.end(), {rank, block});
        tell(wire::CoreFault{fault.kind, to_wire(fault.at), to_wire(fault.other),
                             to_wire(fault.span), fault.numbers, fault.text, flat});
    }
    untold_faults.clear();
    fault_indices.clear();
}

}  // namespace ccutool::cores
