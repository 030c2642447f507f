// The checker's records. ccutool words them as findings.
#pragma once
#include <ccutool/ascendc/runtime.h>

#include "clock.h"
#include "interval_map.h"

namespace ccutool::cores {

using wire::FaultKind;

// Bytes of GM or of a core's UB.
struct Span {
    Range range;
    bool is_local = false;
    Region region;
};

struct Fault {
    FaultKind kind;
    Access at, other;
    Span span;
    wire::Numbers numbers;
    const char* text = nullptr;
    Access sync;
};

// Keeps the first fault of a kind at a pair of sites, and the cores of the rest.
void report(const Fault& fault);
// A fault that has stopped a core cannot be allowed.
void mark_latest_fault_as_fatal();
// Reports a fault after which the running core cannot go on.
[[noreturn]] void report_and_stop(const Fault& fault);
void tell_faults();

wire::CoreAccess to_wire(const Access& access);
wire::ByteSpan to_wire(const Span& span);

}  // namespace ccutool::cores
