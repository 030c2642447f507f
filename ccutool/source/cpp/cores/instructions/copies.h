// The two copies between GM and UB, for the calls that are made of them.
#pragma once
#include "instruction.h"

namespace ccutool::cores {

void load_rows(const Instruction& instruction, const Local& to, const void* from, const Rows& rows,
               const Padding* padding, Reading reading);
// Writes a row of GM, or combines it with what is there.
void write_folded_row(const Instruction& instruction, const std::shared_ptr<Write>& write,
                      Range range, const uint8_t* row, Atomic atomic, Element type);
void store_rows(const Instruction& instruction, void* to, const Local& from, const Rows& rows);

}  // namespace ccutool::cores
