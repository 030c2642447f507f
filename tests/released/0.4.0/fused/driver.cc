// Launches the matmul and allreduce on every rank, and checks some rows of the result.
#include <ccutool/driver.h>

#include <cstdio>
#include <cstdlib>

#include "allreduce.h"
#include "tiling/tiling_api.h"

namespace {

constexpr int32_t PART_ROWS = 64, PART_COLUMNS = 128, ROWS_CHECKED = 8;

struct Shape {
    int64_t m, n, k;
};

// Every input is -1, 0 or 1, so the sums are exact in fp16. Any rank can work out any other's.
enum Input : uint8_t { A, B, RESIDUAL, INPUTS };
int32_t ValueOf(Input input, uint32_t rank, uint64_t index) {
    uint64_t mixed = ((index << 8 | rank) * INPUTS + input) * 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15;
    return static_cast<int32_t>((mixed >> 32) % 3) - 1;
}

aclFloat16* MakeMatrix(ccutool::Rank& r, const char* name, uint64_t count) {
    return reinterpret_cast<aclFloat16*>(r.buffer(name, count, HCCL_DATA_TYPE_FP16));
}

uint8_t* MakeInput(ccutool::Rank& r, const char* name, Input input, uint64_t count) {
    const aclFloat16 halves[] = {aclFloatToFloat16(-1), aclFloatToFloat16(0), aclFloatToFloat16(1)};
    aclFloat16* matrix = MakeMatrix(r, name, count);
    for (uint64_t i = 0; i < count; i++) matrix[i] = halves[ValueOf(input, r.id, i) + 1];
    return reinterpret_cast<uint8_t*>(matrix);
}

uint8_t* MakeTiling(ccutool::Rank& r, Shape shape, uint32_t tiles) {
    auto* tiling = reinterpret_cast<AllReduceTiling*>(
        r.buffer("tiling", sizeof(AllReduceTiling), HCCL_DATA_TYPE_UINT8));
    AscendC::Mc2CcTilingConfig config("world", HCCL_CMD_ALLREDUCE, "AllReduce=level0:fullmesh");
    config.GetTiling(tiling->init);
    config.GetTiling(tiling->allReduce);

    TCubeTiling& tile = tiling->tile;
    tile.M = static_cast<int32_t>(shape.m / tiles);
    tile.N = static_cast<int32_t>(shape.n);
    tile.Ka = tile.Kb = tile.singleCoreK = static_cast<int32_t>(shape.k);
    tile.singleCoreM = tile.baseM = PART_ROWS;
    tile.singleCoreN = tile.baseN = PART_COLUMNS;
    tiling->tiles = tiles;
    return reinterpret_cast<uint8_t*>(tiling);
}

void CheckRow(const ccutool::Rank& r, Shape shape, const aclFloat16* y, int64_t row) {
    std::vector<int32_t> sums(shape.n);
    for (uint32_t rank = 0; rank < r.size; rank++) {
        for (int64_t k = 0; k < shape.k; k++) {
            const int32_t a = ValueOf(A, rank, row * shape.k + k);
            for (int64_t column = 0; a && column < shape.n; column++)
                sums[column] += a * ValueOf(B, rank, k * shape.n + column);
        }
    }
    for (int64_t column = 0; column < shape.n; column++) {
        const int64_t index = row * shape.n + column;
        const double expected = sums[column] + ValueOf(RESIDUAL, r.id, index);
        const double found = aclFloat16ToFloat(y[index]);
        if (found == expected) continue;
        std::printf("rank %u: y[%ld][%ld] is %g, not %g\n", r.id, row, column, found, expected);
        std::exit(1);
    }
}

}  // namespace

void ccutool_rank(ccutool::Rank& r) {
    const auto size = [&](const char* name, int64_t otherwise) {
        return static_cast<int64_t>(r.param(name, otherwise));
    };
    const int64_t blocks = size("blocks", 4), tiles = size("tiles", 3);
    // `rows` are one tile's. `n` must fill whole blocks of 16.
    const Shape shape{tiles * size("rows", 80), size("n", 208), size("k", 64)};

    aclFloat16* y = MakeMatrix(r, "y", shape.m * shape.n);
    const AllReduceBuffers buffers{
        MakeInput(r, "a", A, shape.m * shape.k),
        MakeInput(r, "b", B, shape.k * shape.n),
        MakeInput(r, "residual", RESIDUAL, shape.m * shape.n),
        reinterpret_cast<uint8_t*>(y),
        reinterpret_cast<uint8_t*>(MakeMatrix(r, "product", shape.m * shape.n)),
        MakeTiling(r, shape, tiles)};
    for (int64_t launch = 0; launch < size("launches", 2); launch++)
        LaunchMatmulAllReduce(blocks, r.stream, buffers);
    aclrtSynchronizeStream(r.stream);

    for (int64_t sample = 0; sample < ROWS_CHECKED; sample++)
        CheckRow(r, shape, y, (sample * shape.m / ROWS_CHECKED + r.id + sample) % shape.m);
}
