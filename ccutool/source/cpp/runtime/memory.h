#pragma once
#include <ccutool/wire.h>

namespace ccutool {
// Zeroed memory of the thread's rank, which ccutool shares. The reply's value is its address.
wire::Reply device_memory(uint64_t size, uint64_t type, const char* name);
}
