// Matrices of floats: how they are read from GM, multiplied, and rounded.
#pragma once
#include <ccutool/ascendc/matmul_runtime.h>

#include <vector>

#include "instruction.h"

namespace ccutool::cores {

// Some rows, and some columns of each.
struct Window {
    int64_t row = 0, column = 0, rows = 0, columns = 0;
};

struct Floats {
    Floats(int64_t rows, int64_t columns) : rows(rows), columns(columns), values(rows * columns) {}

    float* row(int64_t index) { return values.data() + index * columns; }
    const float* row(int64_t index) const { return values.data() + index * columns; }

    int64_t rows, columns;
    std::vector<float> values;
};

// Reads a window of a matrix whose whole shape is given. Both are as the product sees it, which
// for a transposed matrix is not as it is stored.
Floats read_matrix(const Instruction& by, const Matrix& matrix, int64_t rows, int64_t columns,
                   Window window);
void add_product(const Floats& a, const Floats& b, Floats& sum);
// Returns a row's bytes in another type.
std::vector<uint8_t> rounded_row(const Floats& matrix, int64_t row, Element type);

}  // namespace ccutool::cores
