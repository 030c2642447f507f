// The types that CCU kernels share with their hosts.
#pragma once
#include <cstdint>

enum CcuResult {
    CCU_SUCCESS,
    CCU_E_PARA,
    CCU_E_PTR,
    CCU_E_INTERNAL = 4,
    CCU_E_NOT_SUPPORT,
    CCU_E_NOT_FOUND,
    CCU_E_UNAVAIL,
    CCU_E_RUNTIME = 15,
    CCU_E_DRV_START = 4096,
    CCU_E_DRV_INIT_FAILED,
    CCU_E_DRV_BUSY,
    CCU_E_DRV_END = 4224,
    CCU_E_RESERVED = 9216
};
enum CcuConditionType {
    CCU_CONDITION_EQ,
    CCU_CONDITION_NE,
    CCU_CONDITION_LT,
    CCU_CONDITION_LE,
    CCU_CONDITION_GT,
    CCU_CONDITION_GE
};

using CcuKernelArg = void*;
using CcuInsHandle = uint64_t;
using CcuKernelHandle = uint64_t;
using CcuVariableHandle = uint64_t;
using CcuAddressHandle = uint64_t;
using CcuEventHandle = uint64_t;
using CcuBufferHandle = uint64_t;
using CcuLocalAddrHandle = uint64_t;
using CcuRemoteAddrHandle = uint64_t;

struct CcuLoopConfig {
    uint64_t addrOffset, iterNum;
};
struct CcuLoopGroupConfig {
    uint32_t cloneNum, cloneLoopOffset, addrOffset, ccuBufferOffset, eventOffset;
};

struct CcuCfgHeader {
    uint32_t magic, version, size, reserved;
};
struct CcuLoopCfg {
    CcuCfgHeader header;
    uint64_t addrOffset, iterNum;
    uint64_t reserved[4];
};
struct CcuLoopGroupCfg {
    CcuCfgHeader header;
    uint32_t cloneNum, cloneLoopOffset, addrOffset, ccuBufferOffset, eventOffset, varOffset;
    uint32_t reserved[8];
};

constexpr uint32_t CCU_CFG_MAGIC_WORD = 0xcc0cf000, CCU_LOOP_CFG_VERSION = 1,
                   CCU_LOOPGROUP_CFG_VERSION = 1;
inline void CcuLoopCfgInit(CcuLoopCfg* config) {
    config->header = {CCU_CFG_MAGIC_WORD, CCU_LOOP_CFG_VERSION, sizeof *config, 0};
}
inline void CcuLoopGroupCfgInit(CcuLoopGroupCfg* config) {
    config->header = {CCU_CFG_MAGIC_WORD, CCU_LOOPGROUP_CFG_VERSION, sizeof *config, 0};
}
