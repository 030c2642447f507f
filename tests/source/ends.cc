// Rank 1 writes to rank 0, and both end. Rank 2 stays busy until their second kernels.
// clang-format off
#include <ccu/ccu_primitives.hpp>
#include <ccutool/driver.h>
namespace ccu = AscendC::ccu;

static uint64_t target, token;

static CcuResult Tell(CcuKernelArg channel) { return ccu::NotifyRecord(*static_cast<ChannelHandle*>(channel), 0, 1); }
static CcuResult Hear(CcuKernelArg channel) { return ccu::NotifyWait(*static_cast<ChannelHandle*>(channel), 0, 1); }

static CcuResult Push(CcuKernelArg channel) {
    ccu::Array<ccu::Variable> in(2);
    ccu::Variable bytes;
    ccu::LocalAddr from;
    ccu::RemoteAddr to;
    ccu::Event done;
    ccu::LoadArg(in[0], 0); ccu::LoadArg(in[1], 1);
    from.addr = in[0]; from.token = in[1]; to.addr = target; to.token = token; bytes = 4;
    ccu::Write(*static_cast<ChannelHandle*>(channel), to, from, bytes, done);
    return ccu::EventWait(done);
}

void ccutool_rank(ccutool::Rank& r) {
    const uint64_t own = r.buffer("own", 1, HCCL_DATA_TYPE_INT32);
    if (r.id == 0) { target = own; token = r.token; }
    aclrtMemsetAsync((void*)r.buffer("busy", 1, HCCL_DATA_TYPE_INT32), 4, 0, 4, r.stream);
    ChannelHandle first = r.channel(r.id == 0 ? 1 : 0), last = r.id == 0 ? r.channel(2) : 0;
    const bool closes = r.param("closes", 0);
    if (r.id == 2) return r.launch(Hear, &first);
    r.launch(r.id == 0 ? Tell : Hear, &first);
    r.launch(r.id == 0 ? Hear : Tell, &first);
    aclrtSynchronizeStream(r.stream);  // rank 1 now knows `target`

    r.launch(r.id == 0 ? Tell : Hear, &first);
    if (r.id == 1) r.launch(Push, &first, {own, r.token});
    if (closes) r.launch(r.id == 0 ? Hear : Tell, &first);
    aclrtSynchronizeStream(r.stream);

    if (!closes) r.launch(r.id == 0 ? Hear : Tell, &first);
    if (r.id == 0) r.launch(Tell, &last);
}
