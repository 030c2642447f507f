// The instructions that the timeline shows.
#pragma once
#include "pipes.h"

namespace ccutool::cores {

// Keeps an instruction, unless enough are kept.
void add_step(const Access& instruction, Pipe pipe, uint32_t start);
void tell_steps();

}  // namespace ccutool::cores
