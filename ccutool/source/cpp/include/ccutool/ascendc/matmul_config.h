// The types and configurations that Matmul takes. Those that only tune its speed are ignored.
#pragma once
#include "tensors.h"
#include "tiling_records.h"

enum class CubeFormat {
    ND,
    NZ,
    ZN,
    ZZ,
    NN,
    ND_ALIGN,
    SCALAR,
    VECTOR,
    ROW_MAJOR = ND,
    COLUMN_MAJOR = 8
};
enum class LayoutMode { NONE, BSNGD, SBNGD, BNGS1S2, NORMAL };
enum class BatchMode { NONE, BATCH_LESS_THAN_L1, BATCH_LARGE_THAN_L1, SINGLE_LARGE_THAN_L1 };
enum BatchOutMode { SINGLE_BATCH, MULTI_BATCH, DYNAMIC };
enum class IterateOrder { ORDER_M, ORDER_N, UNDEF };
enum class ScheduleType { INNER_PRODUCT, OUTER_PRODUCT };
enum class MatmulConfigMode { CONFIG_NORM, CONFIG_MDL, CONFIG_SPECIALMDL, CONFIG_IBSHARE };
enum IterateMode : uint8_t {
    ITERATE_MODE_NORMAL = 1,
    ITERATE_MODE_ALL = 2,
    ITERATE_MODE_BATCH = 4,
    ITERATE_MODE_N_BATCH = 8,
    ITERATE_MODE_DEFAULT = UINT8_MAX
};

// Kernels name these fields in their initialisers, so they are in the vendor's order.
struct MatmulConfig {
    bool doNorm{}, doBasicBlock{}, doMultiDataLoad{};
    uint32_t basicM{}, basicN{}, basicK{};
    bool intrinsicsCheck{}, isNBatch{}, enVecND2NZ{}, doSpecialBasicBlock{};
    uint32_t doMTE2Preload{}, singleCoreM{}, singleCoreN{}, singleCoreK{}, stepM{}, stepN{},
        baseMN{}, singleCoreMN{};
    bool enUnitFlag{}, isPerTensor{}, hasAntiQuantOffset{}, doIBShareNorm{}, doSpecialMDL{},
        enableInit{};
    BatchMode batchMode{};
    bool enableEnd{}, enableGetTensorC{}, enableSetOrgShape{}, enableSetBias{}, enableSetTail{},
        enableQuantVector{}, enableSetDefineData{};
    uint8_t iterateMode{};
    bool enableReuse{}, enableUBReuse{}, enableL1CacheUB{}, intraBlockPartSum{};
    IterateOrder iterateOrder{};
    ScheduleType scheduleType{};
    bool enableDoubleCache{}, isBiasBatch{}, enableStaticPadZeros{}, isPartialOutput{},
        enableMixDualMaster{}, isA2B2Shared{}, isEnableChannelSplit{}, enableKdimReorderLoad{},
        isCO1Shared{};
    uint32_t sharedCO1BufferSize{};
    BatchOutMode bmmOutMode{};
    bool enableL1BankConflictOptimise{}, enableRelu{};
};

struct MatmulShapeParams {
    uint32_t singleCoreM, singleCoreN, singleCoreK, basicM, basicN, basicK;
};
struct MatmulQuantParams {
    bool isPerTensor, hasAntiQuantOffset;
};
struct MatmulBatchParams {
    bool isNBatch;
    BatchMode batchMode;
    bool isBiasBatch;
    BatchOutMode bmmOutMode;
};
struct MatmulFuncParams {
    bool intrinsicsCheck, enVecND2NZ, enableDoubleCache, enableL1CacheUB;
    uint32_t doMTE2Preload;
    IterateOrder iterateOrder;
    ScheduleType scheduleType;
    bool enableReuse, enableUBReuse, isPartialOutput, isA2B2Shared, isEnableChannelSplit,
        enableKdimReorderLoad, enableL1BankConflictOptimise, enableRelu;
};
struct MatmulBiasParams {
    bool enableSetBias;
};

namespace ccutool::cores {

constexpr void configure(MatmulConfig& config, const MatmulShapeParams& shape) {
    config.singleCoreM = shape.singleCoreM;
    config.singleCoreN = shape.singleCoreN;
    config.singleCoreK = shape.singleCoreK;
    config.basicM = shape.basicM;
    config.basicN = shape.basicN;
    config.basicK = shape.basicK;
}
constexpr void configure(MatmulConfig& config, const MatmulFuncParams& given) {
    config.scheduleType = given.scheduleType;
    config.isPartialOutput = given.isPartialOutput;
    config.enableRelu = given.enableRelu;
}
template <class Ignored>
constexpr void configure(MatmulConfig&, const Ignored&) {}

}  // namespace ccutool::cores

constexpr MatmulConfig GetNormalConfig(bool = false, bool = false, bool = false, BatchMode = {},
                                       bool = true, IterateOrder = {},
                                       ScheduleType scheduleType = {}, bool = true,
                                       bool enableMixDualMaster = false, BatchOutMode = {}) {
    MatmulConfig config;
    config.scheduleType = scheduleType;
    config.enableMixDualMaster = enableMixDualMaster;
    return config;
}
constexpr MatmulConfig GetMDLConfig(bool = false, bool = false, uint32_t = 0, bool = false,
                                    bool = false, bool = false, bool = false, bool = true,
                                    bool = true, bool = false, bool enableMixDualMaster = false,
                                    bool = false, bool = false) {
    MatmulConfig config;
    config.enableMixDualMaster = enableMixDualMaster;
    return config;
}
template <class... Ignored>
constexpr MatmulConfig GetSpecialMDLConfig(Ignored...) {
    return {};
}
template <class... Ignored>
constexpr MatmulConfig GetIBShareNormConfig(Ignored...) {
    return {};
}
template <class... Ignored>
constexpr MatmulConfig GetBasicConfig(uint32_t basicM, uint32_t basicN, uint32_t basicK,
                                      Ignored...) {
    return {false, true, false, basicM, basicN, basicK};
}
template <MatmulConfigMode, class... Params>
constexpr MatmulConfig GetMMConfig(const Params&... params) {
    MatmulConfig config;
    (ccutool::cores::configure(config, params), ...);
    return config;
}

constexpr MatmulConfig CFG_NORM, CFG_MDL, CFG_IBSHARE_NORM, MM_CFG_BB;

// A tiling that is known when the kernel is compiled. A field of -1 is left to the real one.
struct MatmulApiStaticTiling {
    int32_t usedCoreNum = -1, M = -1, N = -1, Ka = -1, Kb = -1;
    int32_t singleCoreM = -1, singleCoreN = -1, singleCoreK = -1, baseM = -1, baseN = -1,
            baseK = -1;
    int32_t depthA1 = -1, depthB1 = -1, stepM = -1, stepN = -1, isBias = -1, transLength = -1,
            iterateOrder = -1;
    int32_t stepKa = -1, stepKb = -1, dbL0A = -1, dbL0B = -1, dbL0C = -1;
    MatmulConfig cfg;
};

namespace AscendC {

template <TPosition position, CubeFormat layoutInMemory, class Element,
          bool mayBeTransposed = false, LayoutMode batchLayout = LayoutMode::NONE,
          bool isShared = false, TPosition source = TPosition::GM>
struct MatmulType {
    using T = Element;
    static constexpr TPosition pos = position, srcPos = source;
    static constexpr CubeFormat format = layoutInMemory;
    static constexpr bool isTrans = mayBeTransposed, ibShare = isShared;
    static constexpr LayoutMode layout = batchLayout;
};

// For a quantised matmul, which stops the run at its SetTensorScaleA.
template <TPosition position, TPosition, CubeFormat format, class Element,
          bool mayBeTransposed = false, auto... ofTheScale>
struct MatmulTypeWithScale : MatmulType<position, format, Element, mayBeTransposed> {};

template <auto DataCopyOut = nullptr, auto CopyA1 = nullptr, auto CopyB1 = nullptr>
struct MatmulCallBackFunc {
    static constexpr bool IS_EMPTY =
        DataCopyOut == nullptr && CopyA1 == nullptr && CopyB1 == nullptr;
};

namespace Impl::Detail {
template <const auto& config, class Impl, class A, class B, class C, class Bias>
struct MatmulPolicy {};
template <const auto& config, class Impl, class A, class B, class C, class Bias>
struct MatmulWithScalePolicy {};
}  // namespace Impl::Detail

template <class A, class B, class C, class Bias>
constexpr MatmulApiStaticTiling GetMatmulApiTiling(const MatmulConfig& config, int32_t = 0) {
    const auto known = [](uint32_t size) { return size ? static_cast<int32_t>(size) : -1; };
    MatmulApiStaticTiling tiling;
    tiling.M = tiling.singleCoreM = known(config.singleCoreM);
    tiling.N = tiling.singleCoreN = known(config.singleCoreN);
    tiling.Ka = tiling.Kb = tiling.singleCoreK = known(config.singleCoreK);
    tiling.baseM = known(config.basicM);
    tiling.baseN = known(config.basicN);
    tiling.baseK = known(config.basicK);
    tiling.cfg = config;
    return tiling;
}

constexpr MatmulConfig ToMatmulConfig(const MatmulConfig& config) { return config; }
constexpr MatmulConfig ToMatmulConfig(const MatmulApiStaticTiling& tiling) { return tiling.cfg; }

}  // namespace AscendC
