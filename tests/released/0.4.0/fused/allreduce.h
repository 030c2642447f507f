// A fused matmul and allreduce: y = residual + the sum over all ranks of a * b, in fp16.
//
// The rows are cut into tiles. While the cube cores multiply one tile, the server sums the one
// before it over the ranks. The vector cores commit each tile, and add the residual to its sum.
#pragma once
#include <cstdint>

#include "kernel_tiling/kernel_tiling.h"

struct AllReduceTiling {
    Mc2InitTiling init;
    Mc2CcTiling allReduce;
    TCubeTiling tile;  // one tile's shape, and the part of it that a core multiplies at a time
    uint32_t tiles;    // at most 15: a flag counts no further, and the cube cores never wait
};

struct AllReduceBuffers {
    uint8_t *a, *b, *residual, *y;
    uint8_t* product;  // this rank's a * b
    uint8_t* tiling;
};

void LaunchMatmulAllReduce(uint32_t blocks, void* stream, const AllReduceBuffers& buffers);
