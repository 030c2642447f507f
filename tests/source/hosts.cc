// Many small hosts in one driver, for two ranks with `--topology mesh=2`: link 0 is on die 0, and
// link 1 on die 1. `--param case=N` picks the host whose line is N. Its comment has the code of the
// first finding, which must name that line, and then words of the message.
// clang-format off
#include <ccu/ccu_primitives.hpp>
#include <ccutool/driver.h>
#include <hccl/hccl.h>
#include <hccl/hccl_diag.h>

#include <cstdlib>

#include "helpers.h"
namespace ccu = AscendC::ccu;

constexpr auto CCU = COMM_ENGINE_CCU;
constexpr auto H2D = ACL_MEMCPY_HOST_TO_DEVICE, D2H = ACL_MEMCPY_DEVICE_TO_HOST, D2D = ACL_MEMCPY_DEVICE_TO_DEVICE;
#define CHECK(condition) if (!(condition)) std::exit(9)

static CcuResult Nothing(CcuKernelArg) { return CCU_SUCCESS; }
static CcuResult Buffers(CcuKernelArg count) { ccu::Array<ccu::CcuBuffer> held(uint64_t(count) + 0); return CCU_SUCCESS; }
static CcuResult Tell(CcuKernelArg) { return ccu::EventRecord("tag"); }
static CcuResult Hear(CcuKernelArg) { return ccu::EventWait("tag"); }
static CcuResult Meet(CcuKernelArg channel) {
    for (uint16_t bit : {1, 2}) ccu::NotifyRecord(uint64_t(channel), 0, bit), ccu::NotifyWait(uint64_t(channel), 0, bit);
    return CCU_SUCCESS;
}

// Copies 8 bytes through the last of 1,000 on-chip buffers. Arguments: to, from, token.
static CcuResult Staged(CcuKernelArg) {
    ccu::Array<ccu::Variable> in(4);
    ccu::Array<ccu::CcuBuffer> tiles(1000);
    ccu::LocalAddr to, from;
    ccu::Event done;
    for (uint32_t i = 0; i < 3; i++) ccu::LoadArg(in[i], i);
    to.addr = in[0]; from.addr = in[1]; to.token = in[2]; from.token = in[2]; in[3] = 8;
    ccu::LocalCopy(tiles[999], from, in[3], done); ccu::EventWait(done);
    ccu::LocalCopy(to, tiles[999], in[3], done); return ccu::EventWait(done);
}

// Writes 8 bytes into the peer's buffer, between two barriers. Arguments: to, from, token.
static CcuResult Push(CcuKernelArg arg) {
    const ChannelHandle peer = uint64_t(arg);
    ccu::Array<ccu::Variable> in(4);
    ccu::LocalAddr from; ccu::RemoteAddr to; ccu::Event done;
    for (uint32_t i = 0; i < 3; i++) ccu::LoadArg(in[i], i);
    ccu::WriteVariableWithNotify(peer, in[0], 0, 0, 1); ccu::WriteVariableWithNotify(peer, in[2], 1, 0, 2); ccu::NotifyWait(peer, 0, 3);
    const auto address = ccu::GetResByChannel<ccu::Variable>(peer, 0), token = ccu::GetResByChannel<ccu::Variable>(peer, 1);
    to.addr = address; to.token = token; from.addr = in[1]; from.token = token; in[3] = 8;  // the peer's token serves both ends
    ccu::Write(peer, to, from, in[3], done); ccu::EventWait(done);
    ccu::NotifyRecord(peer, 0, 4); return ccu::NotifyWait(peer, 0, 4);
}

static CcuInsHandle Created(uint32_t die, uint32_t buffers, uint32_t missions) {
    HcommCcuResDescHandle wanted; CcuInsHandle instance = 0;
    HcommCcuInsResDescCreate(die, &wanted);
    HcommCcuInsResDescSetNum(wanted, HCOMM_CCU_RES_TYPE_CCU_BUF, buffers);
    HcommCcuInsResDescSetNum(wanted, HCOMM_CCU_RES_TYPE_CCU_THREAD, missions);
    HcommCcuInsCreate(&wanted, 1, &instance);
    return instance;
}

#define CASE break; case __LINE__:
void ccutool_rank(ccutool::Rank& r) {
    const auto U64 = HCCL_DATA_TYPE_UINT64;
    auto *a = (uint64_t*)r.buffer("a", 2, U64), *b = (uint64_t*)r.buffer("b", 2, U64), *c = (uint64_t*)r.buffer("c", 2, U64);
    uint64_t word = 7, got = 0, n64; uint32_t n, *list, peer = 1 - r.id, reversed[] = {1, 0};
    aclrtStream s = r.stream, side; aclrtEvent event; ThreadHandle main, worker, again; CcuInsHandle ins, made; CcuKernelHandle k;
    HcommCcuResDescHandle desc; HcclComm sub; HcclCommConfig config; ChannelHandle ch[2]; void *p, *q;
    aclrtCreateStream(&side); aclrtCreateEvent(&event); HcclCommConfigInit(&config);
    HcclThreadAcquireWithStream(r.comm, CCU, s, 1, &main); HcclThreadAcquire(r.comm, CCU, 1, 1, &worker);
    HcclCommQueryCcuIns(r.comm, &ins, &n);
    auto copy = [](void* to, void* from, aclrtStream on) { aclrtMemcpyAsync(to, 8, from, 8, D2D, on); };
    auto launch = [&](ThreadHandle on, CcuKernelHandle kernel, void* to, void* from) { uint64_t w[] = {uint64_t(to), uint64_t(from), r.token}; HcommCcuKernelLaunch(on, kernel, w, 3); };
    auto channel = [&](uint32_t nth, CommEngine engine = CCU) { return (void*)Connect(r.comm, peer, nth, engine); };
    a[0] = r.id + 1;
    copy(c + 1, a + 1, s); aclrtSynchronizeStream(s);  // so that every case has done some work
    switch (r.param("case", 0)) {
    // Streams and events.
    CASE copy(b, a, s); aclrtRecordEvent(event, s); aclrtStreamWaitEvent(side, event); copy(c, b, side); aclrtSynchronizeStream(side); CHECK(c[0] == a[0]); aclrtFree(a);  // ok
    CASE aclrtMemsetAsync(b, 8, 1, 8, s); aclrtMemsetAsync(b, 8, 2, 8, side);  // race-write-write: stream1 of rank 0
    CASE aclrtStreamWaitEvent(side, event); aclrtMemsetAsync(b, 8, 1, 8, s); aclrtRecordEvent(event, s); copy(c, b, side);  // race-read-write
    CASE aclrtRecordEvent(event, s); aclrtMemsetAsync(b, 8, 1, 8, s); aclrtStreamWaitEvent(side, event); aclrtRecordEvent(event, s); copy(c, b, side);  // race-read-write
    CASE copy(b, a, side); aclrtSynchronizeStream(side); copy(c, b, s);  // ok
    CASE copy(b, a, side); aclrtRecordEvent(event, side); aclrtSynchronizeEvent(event); aclrtFree(b);  // ok
    CASE aclrtRecordEvent(event, side); copy(b, a, side); aclrtSynchronizeEvent(event); aclrtFree(b);  // host-race: frees rank 0's b[0:8]
    CASE HcommLocalCopyOnThread(worker, b, a, 8); aclrtSynchronizeDevice(); aclrtFree(b);  // ok
    CASE copy(b, a, side); aclrtDestroyStream(side); aclrtFree(b);  // ok
    CASE copy(b, a, nullptr); aclrtSynchronizeStream(nullptr); CHECK(b[0] == a[0]);  // ok
    CASE aclrtDestroyStream(s);  // ok
    CASE aclrtCreateContext(&p, r.id); aclrtSetDevice(peer); aclrtSetCurrentContext(p); aclrtGetDevice((int32_t*)&n); CHECK(n == r.id);  // ok
    CASE aclrtMallocHost(&p, 24); aclrtMemcpyAsync((char*)p + 8, 8, a, 8, D2H, s); aclrtMemcpy(b, 8, p, 8, H2D); aclrtMemcpy(b, 8, (char*)p + 16, 8, H2D); aclrtSynchronizeStream(s);  // ok
    CASE for (int i = 0; i < 9; i++) aclrtMalloc(&p, 1 << 28, ACL_MEM_MALLOC_HUGE_FIRST), aclrtFree(p);  // ok
    CASE aclrtMallocHost(&p, 8); aclrtMemcpyAsync(p, 8, a, 8, ACL_MEMCPY_DEVICE_TO_HOST, s); aclrtFreeHost(p);  // host-race: frees host memory
    CASE aclrtMemcpyAsync(&n64, 8, a, 8, ACL_MEMCPY_DEVICE_TO_HOST, side); copy(c, a, s); aclrtSynchronizeStream(s); aclrtMemcpy(b, 8, &n64, 8, ACL_MEMCPY_HOST_TO_DEVICE);  // host-race: reads host memory
    CASE aclrtMallocHost(&p, 8); aclrtMemcpyAsync(p, 8, a, 8, ACL_MEMCPY_DEVICE_TO_HOST, s); aclrtSynchronizeStream(s); aclrtFreeHost(p);  // ok
    CASE made = Created(0, 0, 1); HcommCcuKernelLaunch(main, Register(made, Nothing), nullptr, 0); HcommCcuInsDestroy(made);  // host-race: destroys a kernel
    CASE aclrtMemcpyAsync(b, 8, &word, 8, H2D, s); word = 0; aclrtMemcpyAsync(&got, 8, b, 8, D2H, s); CHECK(got == 0); aclrtMemcpyAsync(c, 8, &got, 8, H2D, s); aclrtSynchronizeStream(s); CHECK(got == 7 && c[0] == 7);  // ok
    CASE aclrtMemcpyAsync(b, 8, nullptr, 8, H2D, s);  // unmapped-memory
    CASE aclrtMemcpyAsync(b, 4, a, 8, D2D, s);  // bad-host-call: room for 4
    CASE aclrtMemsetAsync(b, 17, 0, 17, s);  // unmapped-memory

    // The host's accesses.
    CASE copy(b, a, s); aclrtMemcpy(&got, 8, a, 8, D2H); aclrtMemset(b + 1, 8, 0, 8);  // ok
    CASE copy(b, a, s); aclrtMemcpy(&got, 8, b, 8, D2H);  // host-race: reads rank 0's b[0:8]
    CASE copy(b, a, s); aclrtMemset((char*)a + 7, 1, 0, 1);  // host-race: writes rank 0's a[7:8]
    CASE copy(b, a, side); copy(c, a, s); aclrtSynchronizeStream(s); aclrtMemcpy(&got, 8, b, 8, D2H);  // host-race
    CASE launch(main, Register(ins, Push, channel(0)), b, a); aclrtMemcpy(&got, 8, b, 8, D2H);  // host-race: Write at hosts.cc
    CASE launch(worker, Register(ins, Push, channel(0)), b, a); aclrtSynchronizeStream(s); aclrtMemcpy(&got, 8, b, 8, D2H);  // host-race: Write at hosts.cc
    CASE aclrtMemset(b, 8, 1, 8); launch(main, Register(ins, Push, channel(1)), b, a); aclrtSynchronizeStream(s); CHECK(b[0] == peer + 1); aclrtFree(b);  // ok
    CASE HcommThreadNotifyWaitOnThread(worker, 0, 0); copy(b, a, s); aclrtSynchronizeStream(s); aclrtMemset(a, 8, 5, 8); copy(c, a, s); aclrtSynchronizeStream(s); aclrtFree(b); HcommThreadNotifyRecordOnThread(main, worker, 0); aclrtSynchronizeDevice();  // ok
    CASE aclrtFree(b); HcommLocalCopyOnThread(main, b, a, 8);  // unmapped-memory

    // Threads and notifies.
    CASE HcommThreadNotifyWaitOnThread(main, 0, 0); HcommLocalCopyOnThread(main, c, b, 8); HcommLocalCopyOnThread(worker, b, a, 8); HcommThreadNotifyRecordOnThread(worker, main, 0); aclrtSynchronizeStream(s); CHECK(c[0] == a[0]);  // ok
    CASE HcommThreadNotifyWaitOnThreadWithDefaultTimeout(main, 0);  // blocked: No task that is queued sets it
    CASE HcommThreadNotifyWaitOnThread(worker, 0, 0);  // blocked: notify 0 of thread2
    CASE HcommThreadNotifyWaitOnThread(main, 0, 0); HcommThreadNotifyRecordOnThread(main, main, 0);  // blocked: is queued behind
    CASE HcommThreadNotifyRecordOnThread(main, worker, 0);  // notify-left-set
    CASE for (int i : {0, 1}) HcommThreadNotifyRecordOnThread(main, worker, 0), HcommThreadNotifyWaitOnThread(worker, 0, 0);  // notify-merged
    CASE HcommThreadNotifyRecordOnThread(main, worker, 1);  // bad-host-call: notify 1 of a thread that has 1 notify
    CASE HcclThreadAcquire(r.comm, CCU, 1, 2, &again); CHECK(again == worker); HcclThreadAcquire(r.comm, CCU, 1, 0, &again); HcommThreadNotifyRecordOnThread(worker, worker, 1); HcommThreadNotifyWaitOnThread(worker, 1, 0);  // ok
    CASE HcclThreadAcquireWithStream(r.comm, COMM_ENGINE_CPU_TS, s, 0, &again); CHECK(again == main);  // ok
    CASE b[0] = 5; HcommLocalReduceOnThread(main, b, a, 2, HCOMM_DATA_TYPE_INT32, HCOMM_REDUCE_SUM); aclrtSynchronizeStream(s); CHECK(b[0] == 5 + a[0]);  // ok
    CASE HcommLocalReduceOnThread(main, b, a, 1, HCOMM_DATA_TYPE_INT64, HCOMM_REDUCE_SUM);  // bad-host-call: int64
    CASE HcommLocalReduceOnThread(main, b, a, 5, HCOMM_DATA_TYPE_INT32, HCOMM_REDUCE_MAX);  // unmapped-memory

    // Handles.
    CASE HcommLocalCopyOnThread(uint64_t(s), b, a, 8);  // bad-host-call: given a stream, and needs a thread
    CASE aclrtSynchronizeStream(&got);  // bad-host-call: not the handle of a stream
    CASE aclrtDestroyEvent(event); aclrtRecordEvent(event, s);  // bad-host-call: destroyed by aclrtDestroyEvent
    CASE HcclThreadAcquireWithStream(r.comm, CCU, side, 0, &again); aclrtDestroyStream(side); HcommLocalCopyOnThread(again, b, a, 8);  // bad-host-call: destroyed by aclrtDestroyStream
    CASE HcclCommDestroy(r.comm); HcommCcuKernelRegisterStart(ins);  // bad-host-call: destroyed by HcclCommDestroy
    CASE HcclGetHcclBuffer(r.comm, &p, &n64); HcclCommDestroy(r.comm); aclrtMemset(p, 8, 0, 8);  // unmapped-memory
    CASE HcclGetHcclBuffer(r.comm, &p, &n64); aclrtFree(p);  // bad-free
    CASE aclrtMalloc(&p, 0, ACL_MEM_MALLOC_HUGE_FIRST);  // bad-host-call: size is 0
    CASE aclrtCreateStream(nullptr);  // bad-host-call: null
    CASE HcommCcuGetMemToken(uint64_t(b + 1), 8, &got); CHECK(got == r.token && got && !(got >> 53 & 3));  // ok
    CASE HcommCcuGetMemToken(uint64_t(b), 0, &got);  // bad-host-call: empty
    CASE HcommCcuGetMemToken(uint64_t(b), 17, &got);  // bad-host-call: past the end

    // Communicators, contexts and channels.
    CASE HcclCreateSubCommConfig(&r.comm, 2, reversed, 1, peer, &config, &sub); HcclGetRankId(sub, &n); CHECK(n == peer); HcclGetHcclBuffer(sub, &p, &n64); HcclGetHcclBuffer(r.comm, &q, &n64); CHECK(p != q); r.launch(Meet, (void*)Connect(sub, r.id));  // ok
    CASE HcclCreateSubCommConfig(&r.comm, 2, reversed, r.id, peer, &config, &sub);  // blocked: of a communicator of 2
    CASE HcclCreateSubCommConfig(&r.comm, 2, reversed, 1, r.id, &config, &sub);  // bad-host-call: not item
    CASE HcclEngineCtxCreate(r.comm, nullptr, CCU, 8, &p); HcclEngineCtxCopy(r.comm, CCU, "", &word, 8, 0); HcclEngineCtxGet(r.comm, "", CCU, &q, &n64); CHECK(p == q && *(uint64_t*)q == 7 && n64 == 8);  // ok
    CASE HcclEngineCtxCreate(r.comm, "t", CCU, 8, &p); CHECK(HcclEngineCtxGet(r.comm, "t", COMM_ENGINE_CPU, &p, &n64)); HcclEngineCtxDestroy(r.comm, "t", CCU); CHECK(HcclEngineCtxGet(r.comm, "t", CCU, &p, &n64));  // ok
    CASE HcclEngineCtxCreate(r.comm, "t", CCU, 0, &p);  // bad-host-call: size is 0
    CASE HcclEngineCtxCreate(r.comm, "t", CCU, 8, &p); HcclEngineCtxCopy(r.comm, CCU, "t", &word, 8, 1);  // bad-host-call: bytes 1 to 9
    CASE CHECK(HcclRankGraphGetRanksByLayer(r.comm, 1, &list, &n) == HCCL_E_PARA && HcclCommQueryAssignedCcuIns(r.comm, &made, &n) == HCCL_E_UNAVAIL);  // ok
    CASE { HcclChannelDesc two[] = {Describe(r.comm, peer), Describe(r.comm, peer)}; HcclChannelAcquire(r.comm, CCU, two, 2, ch); CHECK(ch[0] != ch[1] && ch[0] == r.channel(peer) && (void*)ch[0] == channel(0) && channel(0) != channel(1)); }  // ok
    CASE { HcclChannelDesc wanted = Describe(r.comm, peer); wanted.header = {}; HcclChannelAcquire(r.comm, CCU, &wanted, 1, ch); }  // bad-host-call: HcclChannelDescInit
    CASE { HcclChannelDesc wanted = Describe(r.comm, peer); wanted.remoteEndpoint = wanted.localEndpoint; HcclChannelAcquire(r.comm, CCU, &wanted, 1, ch); }  // bad-host-call: not those of a link
    CASE { HcclChannelDesc wanted = Describe(r.comm, peer, r.id); HcclChannelAcquire(r.comm, CCU, &wanted, 1, ch); }  // one-sided-channel

    // Instances and rounds.
    CASE HcommCcuKernelRegisterStart(ins); HcommCcuKernelRegisterStart(ins);  // bad-host-call: has not been ended
    CASE HcommCcuKernelRegisterEnd(ins);  // bad-host-call: no round is open
    CASE HcommCcuKernelRegisterStart(ins); HcommCcuKernelLaunch(main, Add(ins, Nothing), nullptr, 0);  // bad-host-call: RegisterEnd first
    CASE HcommCcuKernelRegisterStart(ins); Add(ins, Tell); HcommCcuKernelRegisterEnd(ins);  // bad-host-call: and 0 do
    CASE HcommCcuInsCreateDefault(nullptr, 0, &made); HcommCcuKernelRegisterStart(made); Add(made, Tell), Add(made, Hear), Add(made, Hear); HcommCcuKernelRegisterEnd(made);  // bad-host-call: and 2 do
    CASE HcommCcuInsCreateDefault(nullptr, 0, &made); HcommCcuKernelRegisterStart(made); k = Add(made, Tell); got = Add(made, Hear, nullptr, 1); HcommCcuKernelRegisterEnd(made); HcommCcuKernelLaunch(worker, k, nullptr, 0); HcommCcuKernelLaunch(main, got, nullptr, 0);  // ok
    CASE for (int round = 0; round < 20; round++) launch(main, Register(ins, Staged), b, a); aclrtSynchronizeStream(s); CHECK(b[0] == a[0]);  // ok
    CASE { uint64_t w[] = {uint64_t(c), uint64_t(a), r.token}; launch(main, Register(ins, Staged), b, a); HcommCcuKernelLaunch(worker, Register(ins, Staged), w, 3); }  // rounds-overlap
    CASE HcommCcuInsCreateDefault(nullptr, 0, &made); launch(main, Register(ins, Staged), b, a); launch(worker, Register(made, Staged), c, a);  // ok
    CASE HcommCcuKernelLaunch(main, Register(ins, Meet, channel(0)), nullptr, 0); HcommCcuKernelLaunch(worker, Register(ins, Meet, channel(1)), nullptr, 0);  // ok
    CASE Register(ins, Buffers, (void*)1024); Register(Created(1, 5, 1), Buffers, (void*)5, 1); Register(Created(1, 5, 1), Nothing);  // ok
    CASE made = Created(0, 0, 1); k = Register(made, Nothing); HcommCcuInsDestroy(made); HcommCcuKernelLaunch(main, k, nullptr, 0);  // bad-host-call: a kernel that was destroyed
    CASE made = Created(0, 0, 1); HcclCommAssignCcuIns(r.comm, made); HcclCommQueryAssignedCcuIns(r.comm, &got, &n); CHECK(got == made && n == 1); HcommCcuInsDestroy(made);  // bad-host-call: belongs to a communicator
    CASE HcclCommAssignCcuIns(r.comm, Created(0, 0, 1)); HcclCommAssignCcuIns(r.comm, Created(0, 0, 1));  // bad-host-call: already been assigned
    CASE HcommCcuInsResDescCreate(2, &desc);  // bad-host-call: no die 2
    CASE HcommCcuInsResDescCreate(1, &desc); HcommCcuInsResDescQueryDieId(desc, &n); CHECK(n == 1); HcommCcuInsResDescQueryNum(desc, HCOMM_CCU_RES_TYPE_EVENT, &n); CHECK(n == 0); HcommCcuInsQueryResDesc(ins, desc); HcommCcuInsResDescQueryNum(desc, HCOMM_CCU_RES_TYPE_EVENT, &n); CHECK(n == 160);  // ok
    break;

    // These findings are at other lines.
    case 1: Register(ins, Buffers, (void*)1025); break;
    case 2: Register(Created(1, 5, 1), Buffers, (void*)1); break;
    case 3: Register(Created(0, 0, 0), Nothing); break;
    case 4: Register(Created(0, 0, 1), Meet, channel(1)); break;
    case 5: Register(ins, Meet, channel(0, COMM_ENGINE_AIV)); break;
    case 6: Register(ins, Buffers, (void*)129); break;
    case 7: HcclAllReduce(a, b, 1, U64, HCCL_REDUCE_SUM, r.comm, s); break;
    case 8: CHECK(std::string(getenv("HCCL_OP_EXPANSION_MODE")) == "CCU_SCHED"); break;
    }
}
