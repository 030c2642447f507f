#include "footprints.h"

#include <tuple>

namespace ccutool::cores {
namespace {

// By whether it is a write, the site and the rank.
auto& untold_footprints = *new std::map<std::tuple<bool, uint32_t, uint16_t>, IntervalMap<bool>>();

}  // namespace

void add_footprint(const Accessor& by, Range range, bool writes) {
    untold_footprints[{writes, by.site(), by.access().core.rank}].update(
        range, [](Range, bool& is_touched) { is_touched = true; });
}

void tell_footprints() {
    for (const auto& [key, touched] : untold_footprints) {
        const auto [writes, site, rank] = key;
        wire::Numbers bounds;
        touched.visit({0, UINT64_MAX}, [&](Range part, bool is_touched) {
            if (is_touched) bounds.insert(bounds.end(), {part.begin, part.end});
        });
        tell(wire::CoreFootprint{to_wire(Access{{rank}, 0, site, 0, Lane::MTE3, writes}), bounds});
    }
    untold_footprints.clear();
}

}  // namespace ccutool::cores
