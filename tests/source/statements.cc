// Many small kernels in one program, so that it is compiled once. `--param case=N` picks the one
// whose line is N. A comment names the code of the first finding, which must be at that line.
// clang-format off
#include <ccu/asc_ccu.h>
#include <ccutool/driver.h>
namespace ccu = asc::ccu;
using ccu::Variable;

constexpr auto F32 = HCCL_DATA_TYPE_FP32;
constexpr auto SUM = HCCL_REDUCE_SUM;
struct Given { uint64_t line, memory; ChannelHandle peer; uint64_t token; };
static ccu::Func Double([](Variable v) { v += v; });
static ccu::Func Calls([](Variable v) { ccu::CallFunc<Double>(v); });

static void Repeat(const ccu::Func& body, uint32_t most = 1) {
    ccu::Loop loop({0, 1}, body);
    ccu::LoopGroup group({0, 0, 0, 0, 0}, most, {loop});
}

#define CASE break; case __LINE__:
CcuResult Kernel(CcuKernelArg arg) {
    const auto [line, memory, peer, token] = *static_cast<Given*>(arg);
    Variable v, w, eight;
    ccu::Event e;
    ccu::LocalAddr here;
    ccu::Array<ccu::CcuBuffer> tiles(9);
    v = 2; w = 3; eight = 8; here.addr = memory; here.token = token;
    switch (line) {
    CASE v = v - w;  // v2-only
    CASE v += 1;  // v2-only
    CASE v = ~w;  // v2-only
    CASE here.addr = here.addr + 1;  // v2-only
    CASE CCU_IF(v < 3) {}  // v2-only
    CASE CCU_IF(v == w) {}  // v2-only
    CASE { ccu::Loop loop({0, 1}, ccu::Func([&] { ccu::EventRecord(e); })); }  // not-in-body
    CASE { ccu::Loop loop({0, 1}, ccu::Func([&] { CCU_IF(v == 1) { v = 1; } })); }  // not-in-body
    CASE { ccu::Loop loop({0, 1}, ccu::Func([&] { ccu::CallFunc<Double>(v); })); }  // not-in-body
    CASE CCU_IF(v == 1) {} v = 1; CCU_ELSE {}  // orphan-else
    CASE CCU_IF(v == 1) {} CCU_ELSE CCU_IF(v == 2) {} CCU_ELSE {}  // orphan-else
    CASE CCU_IF(v == 1) { return CCU_SUCCESS; }  // open-block
    CASE CCU_WHILE(v != 1) { break; }  // open-block
    CASE CCU_DO { v = 1; } v = 2;  // open-block
    CASE ccu::NotifyRecord(7, 0);  // bad-channel
    CASE ccu::NotifyRecord(peer, 4);  // bad-slot
    CASE ccu::GetResByChannel<Variable>(peer, 4);  // bad-slot
    CASE ccu::LocalReduce(tiles.data(), 9, F32, F32, SUM, eight, e);  // bad-reduce
    CASE ccu::LocalReduce(tiles.data(), 2, F32, F32, HCCL_REDUCE_PROD, eight, e);  // bad-reduce
    CASE ccu::LocalReduce(tiles.data(), 2, HCCL_DATA_TYPE_INT8, HCCL_DATA_TYPE_INT8, SUM, eight, e);  // bad-reduce
    CASE ccu::LocalReduce(here, here, eight, HCCL_DATA_TYPE_INT64, SUM, e);  // bad-reduce
    CASE ccu::CallFunc<Double>(v, w);  // parameter-count
    CASE { ccu::Loop loop({0, 1}, Double); }  // parameter-count
    CASE { ccu::Loop loop({0, 1}, ccu::Func([] {})); }  // bad-loop
    CASE { ccu::Loop loop({0, 1}, ccu::Func([&] { v = 1; })); ccu::LoopGroup g({0, 0, 0, 0, 0}, 0, {loop}); }  // bad-loop
    CASE { ccu::Loop loop({0, 1}, ccu::Func([&] { v = 1; })); ccu::LoopGroup g({0, 0, 0, 0, 0}, 1, {loop, loop}); }  // bad-loop
    CASE { ccu::Array<Variable> many(401); }  // too-many-resources
    CASE { ccu::Loop loop({0, 1}, ccu::Func([] { ccu::EventWait("tag", 0); })); ccu::LoopGroup g({1, 0, 0, 0, 0}, 1, {loop}); }  // bad-loop
    CASE { ccu::CcuBuffer two[] = {tiles[0], tiles[2]}; ccu::LocalReduce(two, 2, F32, F32, SUM, eight, e); ccu::EventWait(e); }  // scattered-buffers
    CASE here.token = 0; ccu::LocalCopy(tiles[0], here, eight, e); ccu::EventWait(e);  // bad-token
    CASE here.token = token + 1; ccu::LocalCopy(here, tiles[0], eight, e); ccu::EventWait(e);  // bad-token
    CASE here.token = 0; here.addr = 8; ccu::LocalCopy(tiles[0], here, eight, e);  // unmapped-memory
    CASE tiles[9];  // bad-argument
    CASE Repeat(ccu::Func([&] { w = 1; })); v = w;  // stale-zero
    CASE Repeat(ccu::Func([&] { v = w; }));  // stale-zero
    CASE ccu::EventWait(e);  // blocked
    CASE ccu::LocalCopy(tiles[0], here, eight, e);  // unfinished-transfer
    CASE ccu::Load(8, v);  // unmapped-memory
    CASE CCU_WHILE(v != 1) {}  // endless-loop
    CASE *static_cast<volatile int*>(nullptr) = 1;  // host-failed

    // A comment gives what `v` then holds.
    CASE v = v + w; v += w;  // = 8
    CASE { Variable alias = v; alias = 9; }  // = 9
    CASE { Variable other; other = 7; v = std::move(other); other = 6; }  // = 6
    CASE CCU_IF(v == 2) { v = 10; } CCU_ELSE { v = 20; }  // = 10
    CASE CCU_IF(v != 2) { v = 10; } CCU_ELSE { v = 20; }  // = 20
    CASE CCU_IF(v == 1) { CCU_IF(w == 3) { v = 10; } } CCU_ELSE { v = 20; }  // = 20
    CASE CCU_IF(v == 2) { v = 10; } { Variable made; } CCU_ELSE { v = 20; }  // = 10
    CASE CCU_WHILE(v != 11) { v += w; }  // = 11
    CASE CCU_WHILE(v == 2) { v += w; }  // = 5
    CASE CCU_DO { v += w; } CCU_WHILE(v == 5);  // = 8
    CASE ccu::call_func<Double>(v); ccu::CallFunc<Double>(v);  // = 2
    CASE ccu::Store(memory, w); ccu::load(memory, v);  // = 3
    CASE { ccu::loop loop(ccu::loop_config{0, 3}, ccu::func([&] { v += w; })); ccu::loop_group g(ccu::loop_group_config{}, 1, {loop}); }  // = 11
    CASE ccu::Store(memory, w); ccu::LocalReduce(here, here, eight, HCCL_DATA_TYPE_INT32, SUM, e); ccu::EventWait(e); ccu::Load(memory, v);  // = 6
    CASE { ccu::LocalAddr moved = here; moved.addr = ccu::Address(); ccu::LocalCopy(tiles[0], moved, eight, e); ccu::EventWait(e); }  // = 2
    CASE here.token = token | 3ull << 53; ccu::LocalCopy(tiles[0], here, eight, e); ccu::EventWait(e);  // = 2
    CASE { hcomm::ccu::Loop loop({0, 1}, ccu::Func([] { ccu::EventWait("tag", 0); })); ccu::LoopGroup g({1, 0, 0, 0, 0}, 2, {loop}); }  // = 2
    CASE ccu::event_record("tag", 2); ccu::EventWait("tag", 2);  // = 2
    break;
    case 1: return CCU_E_PARA;
    case 2: ccu::CallFunc<Calls>(v);
    }
    ccu::Store(memory + 8, v);
    return CCU_SUCCESS;
}

void ccutool_rank(ccutool::Rank& r) {
    Given given{r.param("case", 0), r.buffer("memory", 2, HCCL_DATA_TYPE_UINT64), r.channel(1 - r.id), r.token};
    r.launch(Kernel, &given);
    aclrtSynchronizeStream(r.stream);
    if (r.id == 0) std::printf("v = %lu\n", reinterpret_cast<uint64_t*>(given.memory)[1]);
}
