// The fakes of CANN's logging, which let errors through to stderr, and of its profiling.
#include <hccl/hccl_types.h>

#include <cstdarg>
#include <cstdio>
#include <string>
#include <vector>

#include "fakes.h"

namespace {

constexpr int32_t ERROR_LEVEL = 3;

using Texts = std::vector<std::string>;

void report(const std::string& code, const Texts& keys, const Texts& values) {
    std::string line = "[ERROR] " + code;
    for (size_t i = 0; i < keys.size() && i < values.size(); i++)
        line += " " + keys[i] + "=" + values[i];
    std::fprintf(stderr, "%s\n", line.c_str());
}

}  // namespace

FAKE void RptInputErr(std::string code, Texts keys, Texts values) { report(code, keys, values); }
FAKE void RptEnvErr(std::string code, Texts keys, Texts values) { report(code, keys, values); }

extern "C" {

FAKE int32_t acllogCheckDebugLevel(int32_t, int32_t level) { return level == ERROR_LEVEL; }

FAKE void DlogRecord(int32_t, int32_t level, const char* format, ...) {
    if (level != ERROR_LEVEL || !format) return;
    char line[2048];
    va_list values;
    va_start(values, format);
    std::vsnprintf(line, sizeof line, format, values);
    va_end(values);
    std::fprintf(stderr, "[ERROR] %s\n", line);
}

FAKE HcclResult HcclDfxRegOpInfoByCommId(char*, void*) { return HCCL_SUCCESS; }
FAKE HcclResult HcclProfilingReportOp(HcclComm, uint64_t) { return HCCL_SUCCESS; }
FAKE uint64_t HcommGetProfilingSysCycleTime() { return 0; }

}  // extern "C"
