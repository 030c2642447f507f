// An instruction states its pipe and the bytes that it touches, and the checker does the rest.
#pragma once
#include "../checker/core.h"
#include "../checker/global_memory.h"

namespace ccutool::cores {

class Instruction : public Accessor {
public:
    // It is the running core's next one, on V, MTE2 or MTE3.
    Instruction(const char* call, Pipe pipe);
    // The same on S. Only a write to GM needs a tick of its own.
    static Instruction scalar(const char* call, bool writes, bool is_global = false);
    // A further step of the same call.
    Instruction next(Lane lane) const;

    void require_aligned(const Local& tensor, uint32_t unit = BLOCK_BYTES) const;
    // These return the bytes of UB at an offset from a tensor's start.
    const uint8_t* reads(const Local& tensor, int64_t offset, uint64_t bytes) const;
    uint8_t* writes(const Local& tensor, int64_t offset, uint64_t bytes) const;

    // Lets other cores run, and returns the record that the rows of its write to GM share.
    std::shared_ptr<Write> begin_write(bool is_atomic = false) const;
    void write_row(const std::shared_ptr<Write>& write, Range range, const uint8_t* from) const;

private:
    Instruction(Core& core, uint32_t site, Lane lane, bool has_own_tick);
};

inline Local shifted(Local tensor, uint64_t bytes) {
    tensor.address += bytes;
    return tensor;
}

inline Range range_at(const void* address, uint64_t bytes) {
    const auto begin = reinterpret_cast<uint64_t>(address);
    return {begin, begin + bytes};
}

}  // namespace ccutool::cores
