// What each site reads and writes of the buffers that `expect` watches.
#pragma once
#include "accessor.h"

namespace ccutool::cores {

void add_footprint(const Accessor& by, Range range, bool writes);
// Tells the reads, and then the writes.
void tell_footprints();

}  // namespace ccutool::cores
