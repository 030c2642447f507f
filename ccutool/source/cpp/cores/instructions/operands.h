// Which elements a vector instruction works on, and where its operands have them.
#pragma once
#include "instruction.h"
#include "values.h"

namespace ccutool::cores {

// Elements of a repeat that are side by side.
struct ElementRun {
    uint32_t first, count;
};
using ElementRuns = std::vector<ElementRun>;

class Coverage {
public:
    // `widest` is the size of the largest element among the operands. It may set the mask.
    Coverage(const Instruction& instruction, const Extent& extent, uint32_t widest);
    // Whole repeats, each of `per_repeat` elements. It may be more than a repeat really has.
    Coverage(uint32_t per_repeat, uint32_t repeats)
        : per_repeat(per_repeat), repeats(repeats), runs_{{0, per_repeat}}, last_runs_(runs_) {}

    const ElementRuns& runs(uint32_t repeat) const {
        return repeat + 1 == repeats ? last_runs_ : runs_;
    }
    // The elements from here on are not covered.
    uint32_t end(uint32_t repeat) const {
        return runs(repeat).back().first + runs(repeat).back().count;
    }

    // Calls `see(index in its repeat)` for each covered element.
    template <class See>
    void visit(uint32_t repeat, const See& see) const {
        for (const ElementRun& run : runs(repeat)) {
            for (uint32_t index = run.first; index < run.first + run.count; index++) see(index);
        }
    }

    uint32_t per_repeat, repeats = 0;
    bool is_dense = false;  // operands have no gaps, whatever their strides

private:
    void cover_count(uint64_t count);
    void cover_bits(const Mask& mask);

    ElementRuns runs_, last_runs_;
};

// An operand of one instruction. Making it declares its footprint.
class VectorOperand {
public:
    VectorOperand(const Instruction& instruction, const Coverage& coverage, const Operand& operand,
                  bool writes = false);

    // Returns a repeat's elements, side by side. They last until the next `load`.
    Elements load(uint32_t repeat);
    // Writes the covered elements of `buffer()`.
    void store(uint32_t repeat);
    uint8_t* buffer() { return buffer_.data(); }
    // Returns where an element is, in bytes from the tensor's start.
    uint64_t offset(uint32_t repeat, uint32_t index) const;

private:
    template <class See>
    void visit_pieces(uint32_t repeat, const See& see) const;

    const Coverage& coverage_;
    Operand operand_;
    uint8_t* tensor_;
    Repeat buffer_{};
};

}  // namespace ccutool::cores
