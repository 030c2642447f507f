// asc-comm's launch of a CCU kernel in one call, in its present and its legacy spelling.
#pragma once
#include <acl/acl.h>
#include <ccu/ccu_types.h>
#include <ccutool/wire.h>

using ccu_result = CcuResult;
using ccu_kernel_arg = void*;

struct asccomm_ccu_schd {
    uint32_t num_blocks, reserved;
    uint64_t phy_die_mask, binary_cache_tag;
};
struct HcommCcuSchd {
    uint32_t numBlocks, reserved;
    uint64_t phyDieMask, binaryCacheTag;
};

// Revisions differ on whether the instance is a number or a pointer, and a Word takes either.
struct asccomm_launch_kernel_cfg {
    asccomm_ccu_schd ccu_schd;
    ccutool::wire::Word ccu_ins;
    aclrtStream stream;
    void* attrs;
};
struct HcommLaunchKernelCfg {
    HcommCcuSchd ccuSchd;
    ccutool::wire::Word ccuIns;
    aclrtStream stream;
    void* attrs;
};

extern "C" {
CcuResult asccomm_ccu_get_mem_token(uint64_t address, uint64_t size, uint64_t* token);
uint64_t asccomm_ccu_get_launch_hash_tag(const char* tag);
uint64_t HcommCcuGetLaunchHashTag(const char* tag);
}

// The calls come with and without a name. They record `kernel(args)`, and read words at `args`.
CcuResult asccomm_ccu_host_kernel_launch(const void* kernel,
                                         const asccomm_launch_kernel_cfg* config, void* args);
CcuResult asccomm_ccu_host_kernel_launch(const void* kernel, const char* name,
                                         const asccomm_launch_kernel_cfg* config, void* args);
CcuResult HcommCcuHostKernelLaunch(const void* kernel, const HcommLaunchKernelCfg* config,
                                   void* args);
CcuResult HcommCcuHostKernelLaunch(const void* kernel, const char* name,
                                   const HcommLaunchKernelCfg* config, void* args);
