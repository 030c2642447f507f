#include "matrices.h"

#include <cstring>

#include "../checker/watchdog.h"
#include "values.h"

namespace ccutool::cores {
namespace {

// NZ pads a matrix's rows to a multiple of this.
constexpr int64_t FRACTAL_ROWS = 16;

// The sums of a tile of this many rows and vectors stay in registers.
using Vector = float __attribute__((vector_size(16)));
constexpr int64_t TILE_ROWS = 4, TILE_VECTORS = 2,
                  TILE_COLUMNS = TILE_VECTORS * sizeof(Vector) / sizeof(float);
using TileRow = std::array<Vector, TILE_VECTORS>;

template <class Format>
const std::vector<float>& every_value() {
    static const auto& table = *[] {
        auto* values = new std::vector<float>(UINT16_MAX + 1);
        for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) (*values)[bits] = Format::decode(bits);
        return values;
    }();
    return table;
}

void widen(const uint8_t* from, Element type, int64_t count, float* to) {
    if (type.number == Number::FLOAT) {
        std::memcpy(to, from, count * sizeof(float));
        return;
    }
    const auto& table =
        type.number == Number::HALF ? every_value<HalfFormat>() : every_value<BfloatFormat>();
    for (int64_t i = 0; i < count; i++) {
        uint16_t bits = 0;
        std::memcpy(&bits, from + i * sizeof bits, sizeof bits);
        to[i] = table[bits];
    }
}

// Reads elements that lie side by side. Such a read is never a poll.
void read_run(const Instruction& by, const Matrix& matrix, int64_t first, int64_t count,
              float* to) {
    static auto& bytes = *new std::vector<uint8_t>();
    const int64_t size = matrix.element.bytes;
    const Range range =
        global_memory().bounded(by, range_at(matrix.address + first * size, count * size), false);
    if (range.is_empty()) return;
    if constexpr (!RECORDS_ACCESSES)
        return widen(global_pointer(range.begin), matrix.element,
                     static_cast<int64_t>(range.size()) / size, to);
    bytes.resize(range.size());
    global_memory().read(by, range, bytes.data());
    check_for_dirty_bytes(by, range, false);
    widen(bytes.data(), matrix.element, static_cast<int64_t>(range.size()) / size, to);
}

void read_rows_of(const Instruction& by, const Matrix& matrix, int64_t pitch, Window window,
                  Floats& into) {
    const int64_t first = window.row * pitch + window.column;
    if (window.columns == pitch)
        return read_run(by, matrix, first, window.rows * pitch, into.row(0));
    for (int64_t row = 0; row < window.rows; row++)
        read_run(by, matrix, first + row * pitch, window.columns, into.row(row));
}

// NZ stores strips that are 32 bytes wide, each with all the rows.
void read_strips(const Instruction& by, const Matrix& matrix, int64_t rows, Window window,
                 Floats& into) {
    const int64_t width = BLOCK_BYTES / matrix.element.bytes, end = window.column + window.columns;
    const int64_t padded_rows = (rows + FRACTAL_ROWS - 1) / FRACTAL_ROWS * FRACTAL_ROWS;
    Floats strip(window.rows, width);
    for (int64_t left = window.column / width * width; left < end; left += width) {
        read_run(by, matrix, left * padded_rows + window.row * width, window.rows * width,
                 strip.row(0));
        const int64_t first = std::max(left, window.column), last = std::min(left + width, end);
        for (int64_t row = 0; row < window.rows; row++)
            std::copy(strip.row(row) + (first - left), strip.row(row) + (last - left),
                      into.row(row) + (first - window.column));
    }
}

Floats transposed(const Floats& given) {
    Floats result(given.columns, given.rows);
    for (int64_t row = 0; row < given.rows; row++) {
        for (int64_t column = 0; column < given.columns; column++)
            result.row(column)[row] = given.row(row)[column];
    }
    return result;
}

// Adds the product of some rows of `a` and a panel, which is some columns of the other matrix.
void add_tile(const Floats& a, const std::vector<TileRow>& panel, Window tile, Floats& sum) {
    std::array<const float*, TILE_ROWS> rows{};
    for (int64_t i = 0; i < TILE_ROWS; i++) rows[i] = a.row(tile.row + std::min(i, tile.rows - 1));
    std::array<TileRow, TILE_ROWS> sums{};
    for (int64_t k = 0; k < a.columns; k++) {
#pragma GCC unroll 4
        for (int64_t i = 0; i < TILE_ROWS; i++) {
#pragma GCC unroll 2
            for (int64_t j = 0; j < TILE_VECTORS; j++) sums[i][j] += rows[i][k] * panel[k][j];
        }
    }
    const std::array<TileRow, TILE_ROWS> finished = sums;
    for (int64_t i = 0; i < tile.rows; i++) {
        std::array<float, TILE_COLUMNS> values{};
        std::memcpy(values.data(), &finished[i], sizeof values);
        for (int64_t j = 0; j < tile.columns; j++)
            sum.row(tile.row + i)[tile.column + j] += values[j];
    }
}

}  // namespace

Floats read_matrix(const Instruction& by, const Matrix& matrix, int64_t rows, int64_t columns,
                   Window window) {
    if (matrix.is_transposed) {
        std::swap(rows, columns);
        window = {window.column, window.row, window.columns, window.rows};
    }
    Floats stored(window.rows, window.columns);
    if (!stored.values.empty() && matrix.is_nz) read_strips(by, matrix, rows, window, stored);
    if (!stored.values.empty() && !matrix.is_nz) read_rows_of(by, matrix, columns, window, stored);
    if (matrix.is_transposed) return transposed(stored);
    return stored;
}

void add_product(const Floats& a, const Floats& b, Floats& sum) {
    std::vector<TileRow> panel(b.rows);
    for (int64_t column = 0; column < b.columns; column += TILE_COLUMNS) {
        const int64_t columns = std::min(TILE_COLUMNS, b.columns - column);
        for (int64_t k = 0; k < b.rows; k++)
            std::memcpy(&panel[k], b.row(k) + column, columns * sizeof(float));
        for (int64_t row = 0; row < a.rows; row += TILE_ROWS)
            add_tile(a, panel, {row, column, std::min(TILE_ROWS, a.rows - row), columns}, sum);
        note_activity();  // a long product is not an endless loop
    }
}

std::vector<uint8_t> rounded_row(const Floats& matrix, int64_t row, Element type) {
    std::vector<uint8_t> bytes(matrix.columns * type.bytes);
    for (int64_t column = 0; column < matrix.columns; column++)
        put_real(matrix.row(row)[column], type, &bytes[column * type.bytes]);
    return bytes;
}

}  // namespace ccutool::cores
