// How a host fills the tilings that Hccl reads. This is what "tiling/tiling_api.h" gives.
#pragma once
#include <string>

#include "hccl_names.h"
#include "tiling_records.h"

namespace AscendC {

// Each call returns 0 unless it refuses.
class Mc2CcTilingConfig {
    using Init = ccutool::cores::InitTilingFields;
    using Collective = ccutool::cores::CcTilingFields;

public:
    explicit Mc2CcTilingConfig(const std::string& groupName, uint32_t opType,
                               const std::string& algConfig, uint32_t reduceType = 0,
                               uint8_t dstDataType = 0, uint8_t srcDataType = 0,
                               uint8_t commEngine = 0) {
        init_.version = Init::VERSION;
        collective_.version = 1;
        SetGroupName(groupName);
        SetOpType(opType);
        SetAlgConfig(algConfig);
        SetReduceType(reduceType, dstDataType, srcDataType);
        SetCommEngine(commEngine);
    }

    uint32_t GetTiling(::Mc2InitTiling& tiling) {
        tiling = {};
        filled_ = reinterpret_cast<Init*>(&tiling);
        *filled_ = init_;
        return 0;
    }
    // The Mc2InitTiling must be filled first, since it lists these.
    uint32_t GetTiling(::Mc2CcTiling& tiling) {
        if (!filled_ || filled_->group_count >= Init::MOST_GROUPS) return 1;
        tiling = {};
        reinterpret_cast<Collective&>(tiling) = collective_;
        filled_->offsets[filled_->group_count++] =
            tiling.reserved - reinterpret_cast<uint8_t*>(filled_);
        return 0;
    }

    uint32_t SetGroupName(const std::string& name) {
        return put_text(collective_.group_name, name);
    }
    uint32_t SetAlgConfig(const std::string& algorithm) {
        return put_text(collective_.algorithm, algorithm);
    }
    uint32_t SetReduceType(uint32_t reduceType, uint8_t dstDataType = 0, uint8_t srcDataType = 0) {
        collective_.op = reduceType;
        collective_.target_dtype = dstDataType;
        collective_.source_dtype = srcDataType;
        return 0;
    }

#define CCUTOOL_TILING_SETTER(Name, field) \
    uint32_t Name(decltype(field) value) { \
        field = value;                     \
        return 0;                          \
    }

private:
    template <size_t SIZE>
    static uint32_t put_text(char (&field)[SIZE], std::string text) {
        if (text.size() >= SIZE) return 1;
        text.resize(SIZE);
        text.copy(field, SIZE);
        return 0;
    }

    Init init_{};
    Collective collective_{};
    Init* filled_ = nullptr;

public:
    CCUTOOL_TILING_SETTER(SetOpType, collective_.type)
    CCUTOOL_TILING_SETTER(SetStepSize, collective_.step)
    CCUTOOL_TILING_SETTER(SetSkipLocalRankCopy, collective_.skips_own)
    CCUTOOL_TILING_SETTER(SetSkipBufferWindowCopy, collective_.skips_window)
    CCUTOOL_TILING_SETTER(SetCommEngine, collective_.engine)
    CCUTOOL_TILING_SETTER(SetDebugMode, init_.debug_mode)
    CCUTOOL_TILING_SETTER(SetQueueNum, init_.queues)
    CCUTOOL_TILING_SETTER(SetCommBlockNum, init_.blocks)
};

}  // namespace AscendC
