// The instructions that the timeline shows.
#pragma once
#include "clock.h"

namespace ccutool::cores {

// Keeps an instruction, unless enough are kept.
void add_step(const Access& instruction, uint32_t start);
void tell_steps();

}  // namespace ccutool::cores
