// The parts of an operator's tiling that Matmul and Hccl read. Host code includes this too.
#pragma once
#include <cstdint>

struct TCubeTiling {
    int32_t usedCoreNum, M, N, Ka, Kb, singleCoreM, singleCoreN, singleCoreK, baseM, baseN, baseK;
    int32_t depthA1, depthB1, stepM, stepN, isBias, transLength, iterateOrder;
    int32_t shareMode, shareL1Size, shareL0CSize, shareUbSize, batchM, batchN, singleBatchM,
        singleBatchN;
    int32_t stepKa, stepKb, depthAL1CacheUB, depthBL1CacheUB, dbL0A, dbL0B, dbL0C;
    int32_t ALayoutInfoB, ALayoutInfoS, ALayoutInfoN, ALayoutInfoG, ALayoutInfoD;
    int32_t BLayoutInfoB, BLayoutInfoS, BLayoutInfoN, BLayoutInfoG, BLayoutInfoD;
    int32_t CLayoutInfoB, CLayoutInfoS1, CLayoutInfoN, CLayoutInfoG, CLayoutInfoS2, BatchNum,
        mxTypePara;
};

struct Mc2InitTiling {
    uint8_t reserved[64];
};
struct Mc2CcTiling {
    uint8_t reserved[512];
};

namespace AscendC::tiling {
using ::Mc2CcTiling, ::Mc2InitTiling, ::TCubeTiling;
}

namespace ccutool::cores {

// What those two hold. A test compares them with `decode`'s layouts.
struct [[gnu::packed, gnu::may_alias]] InitTilingFields {
    static constexpr uint32_t VERSION = 100, MOST_GROUPS = 8;

    uint32_t version, group_count, offsets[MOST_GROUPS];
    uint8_t debug_mode, prepare_position;
    uint16_t queues, blocks;
    uint8_t device_type;
};
struct [[gnu::packed, gnu::may_alias]] CcTilingFields {
    uint8_t skips_own, skips_window, step, version, reserved[9], engine, source_dtype, target_dtype;
    char group_name[128], algorithm[128];
    uint32_t type, op;
};

}  // namespace ccutool::cores
