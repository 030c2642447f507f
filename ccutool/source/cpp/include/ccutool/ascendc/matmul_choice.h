// What depends on ASCENDC_CUBE_ONLY. A kernel defines that before its own #include, so this is
// the one part of the API that is not included ahead of it.
#pragma once

#ifdef ASCENDC_CUBE_ONLY
#define CCUTOOL_MATMUL_CLASS MatmulImpl
#define REGIST_CUBE_OBJ(pipe, workspace, ...) ::ccutool::cores::register_matmuls(__VA_ARGS__)
#else
#define CCUTOOL_MATMUL_CLASS MatmulClient
// The cube core serves the vector cores' requests here, and then returns from the kernel.
#define REGIST_CUBE_OBJ(pipe, workspace, ...)                                 \
    if (g_coreType == AscendC::AIC) return ::ccutool::cores::serve_clients(); \
    ::ccutool::cores::register_matmuls(__VA_ARGS__)
#endif
#define REGIST_MATMUL_OBJ REGIST_CUBE_OBJ
#define REGIST_MATMUL_OBJ_STATIC REGIST_CUBE_OBJ

namespace AscendC {
template <CCUTOOL_MATMUL_PARAMETERS>
using Matmul = CCUTOOL_MATMUL_CLASS<A, B, C, Bias, config, Callbacks, Policy>;
}
