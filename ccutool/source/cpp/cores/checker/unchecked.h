// For the benchmarks alone: GM with no records, to compare the checker with.
#pragma once
#include "polls.h"

namespace ccutool::cores {

#ifdef CCUTOOL_BENCHMARK_UNCHECKED
constexpr bool RECORDS_ACCESSES = false;
#else
constexpr bool RECORDS_ACCESSES = true;
#endif

// A core parks if its target already holds what it reads again.
void read_unchecked(Core& core, const GlobalRows& rows, uint8_t* into, int64_t pitch);
void wake_unchecked_readers(uint64_t address);

}  // namespace ccutool::cores
