// One rank's allreduce is a copy. `--param case=N` picks a way to get there.
// clang-format off
#include <ccu/ccu_primitives.hpp>
#include <ccutool/driver.h>
#include <unistd.h>
namespace ccu = AscendC::ccu;

// Arguments: to, from, token, bytes. It adds as `type`, or else copies.
static CcuResult Move(CcuKernelArg type) {
    ccu::Array<ccu::Variable> in(4);
    ccu::LocalAddr to, from;
    ccu::Event done;
    for (uint32_t i = 0; i < 4; i++) ccu::LoadArg(in[i], i);
    to.addr = in[0]; from.addr = in[1]; to.token = in[2]; from.token = in[2];
    CCU_IF(in[3] == 4) {
        in[3] = 0;
    }
    if (type) ccu::LocalReduce(to, from, in[3], *static_cast<HcclDataType*>(type), HCCL_REDUCE_SUM, done);
    else ccu::LocalCopy(to, from, in[3], done);
    return ccu::EventWait(done);
}

void ccutool_rank(ccutool::Rank& r) {
    static HcclDataType type = HCCL_DATA_TYPE_INT32;
    const uint64_t count = r.param("count", 8), bytes = 4 * count;
    const uint64_t send = r.buffer("send", count, type), recv = r.buffer("recv", count, type), other = r.buffer("other", count, type);
    auto copy = [&](uint64_t to, uint64_t from, uint64_t size) { r.launch(Move, nullptr, {to, from, r.token, size}); };
    auto add = [&](uint64_t to, uint64_t from) { r.launch(Move, &type, {to, from, r.token, bytes}); };
    auto sync = [&] { aclrtSynchronizeStream(r.stream); };
    aclrtStream side;
    r.expect("allreduce", "send", "recv");
    switch (r.param("case", 0)) {
    case 0: copy(recv, send, bytes); break;
    case 1: copy(recv, send, bytes); add(recv, send); sync(); copy(recv, send, bytes); break;
    case 2: copy(recv, send, bytes / 2); sync(); copy(recv, send, bytes); break;
    case 3: copy(recv, other, bytes); sync(); copy(recv, send, bytes); break;
    case 4: copy(other, send, bytes); copy(recv, other + bytes / 2, bytes / 2); copy(recv + bytes / 2, other, bytes / 2); sync();
            copy(other, recv, bytes); copy(recv, other + bytes / 2, bytes / 2); copy(recv + bytes / 2, other, bytes / 2); break;
    case 5: copy(recv, send, bytes); copy(send, other, bytes); break;
    case 6: aclrtMemsetAsync((void*)send, bytes, 3, bytes, r.stream); copy(recv, send, bytes); break;
    case 7: copy(recv, send, bytes); sync(); aclrtMemset((void*)send, bytes, 3, bytes); copy(recv, send, bytes); break;
    case 8: copy(recv, send, bytes); sync(); aclrtMemset((void*)send, bytes, 3, bytes); copy(other, send, bytes); break;
    case 9: aclrtCreateStream(&side); aclrtMemcpyAsync((void*)recv, bytes, (void*)send, bytes, ACL_MEMCPY_DEVICE_TO_DEVICE, side); break;
    case 11: copy(recv, send, bytes); sync(); aclrtFree((void*)send); copy(recv, other, bytes / 2); break;
    case 12: copy(other, send, bytes); sync(); aclrtFree((void*)send); copy(recv, other, bytes); break;
    case 13: aclrtMemcpy((void*)other, bytes, (void*)send, bytes, ACL_MEMCPY_DEVICE_TO_DEVICE); copy(recv, other, bytes); break;
    case 14: copy(other, send, bytes); sync(); aclrtMemcpy((void*)recv, bytes, (void*)other, bytes, ACL_MEMCPY_DEVICE_TO_DEVICE); aclrtFree((void*)recv); break;
    case 15: aclrtMemsetAsync(&side, -1, 0, -1, r.stream); break;
    case 16: if (r.id == 0) aclrtMemcpy2d(nullptr, 0, nullptr, 0, 0, 0, ACL_MEMCPY_DEFAULT);
             usleep(50000); aclrtFree((void*)(send + 4)); break;
    case 17: aclrtMemsetAsync((void*)send, bytes, 0, bytes / 2, r.stream); copy(recv, send, bytes); break;
    case 18: copy(recv, send, bytes); sync(); aclrtMemset((void*)recv, bytes, 0, bytes); break;
    case 19: copy(recv, send, bytes); sync(); aclrtMemset((void*)send, bytes, 0, bytes); aclrtMemsetAsync((void*)other, bytes, 0, bytes, r.stream); break;
    case 10: std::printf("count %lu\n", count); aclrtMemcpy2d(nullptr, 0, nullptr, 0, 0, 0, ACL_MEMCPY_DEFAULT); break;
    }
}
