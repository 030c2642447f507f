// The turns of collectives. ccutool says which are due and what bytes they move.
#pragma once
#include "../checker/servers.h"

namespace ccutool::cores {

// Keeps a prepare or a commit, which a later turn names by its number.
void keep_call(uint64_t number, const QueueCall& call);
void run_turn(uint16_t group, uint32_t turn);
// Returns what is known once a turn is done.
Clock clock_after_turn(uint16_t group, uint32_t turn);

}  // namespace ccutool::cores
