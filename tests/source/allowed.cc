// CCU kernels in which an allowed fault comes before one that is not. `--param case=N` picks one.
#include <ccutool/driver.h>

#include <ccu/ccu_primitives.hpp>

namespace ccu = AscendC::ccu;

CcuResult Kernel(CcuKernelArg arg) {
    ccu::Variable address, token, bytes, count, one;
    ccu::LoadArg(address, 0);
    ccu::LoadArg(token, 1);
    ccu::LocalAddr from, to;
    from.addr = address;
    from.token = token;
    bytes = 32;
    to.addr = address;
    to.addr += bytes;
    to.token = token;
    ccu::Event landed;
    if (*static_cast<uint64_t*>(arg) == 1) {  // only the second launch hangs
        one = 1;
        CCU_IF(count == 1) { ccu::EventWait(landed, 8); }
        count += one;
        return CCU_SUCCESS;
    }
    ccu::LocalCopy(to, from, bytes, landed, 1);
    ccu::LocalCopy(to, from, bytes, landed, 2);  // ccutool: allow race-write-write
    ccu::EventWait(landed, 2);
    ccu::LocalCopy(from, to, bytes, landed, 4);
    ccu::EventWait(landed, 5);
    return CCU_SUCCESS;
}

void ccutool_rank(ccutool::Rank& r) {
    static uint64_t chosen = r.param("case", 0);
    const uint64_t buffer = r.buffer("a", 16, HCCL_DATA_TYPE_INT32);
    r.launch(Kernel, &chosen, {buffer, r.token});
}
