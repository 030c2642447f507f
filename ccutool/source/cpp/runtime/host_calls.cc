// The fake ACL and HCCL. What needs a decision or is worth a finding goes to ccutool.
#include <acl/acl.h>
#include <ccu/ccu_launch.h>
#include <ccu/ccu_res.h>
#include <ccutool/chevron.h>
#include <hccl/hccl_ccu_res.h>
#include <hccl/hccl_comm.h>
#include <hccl/hccl_rank_graph.h>
#include <hccl/hccl_res.h>
#include <hcomm_primitives.h>
#include <sys/mman.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <string>

#include "memory.h"

using ccutool::wire::ask;
using ccutool::wire::Numbers;
using ccutool::wire::Reply;
using ccutool::wire::word;

namespace {

constexpr uint64_t TOKEN = 1ull << 52 | 1ull << 32 | 1, DEFAULT_INSTANCE = 1;

uint32_t rank_of(HcclComm comm) { return word(comm) - 1; }

// Stores a reply's value, and gives its status.
template <class Result, class T> Result deliver(Reply reply, T* to) {
    if (!reply.status) *to = (T)reply.value;
    return static_cast<Result>(reply.status);
}

std::mutex contexts_lock;
std::map<std::pair<uint32_t, std::string>, std::vector<char>> contexts;

}  // namespace

Reply ccutool::device_memory(uint64_t size, uint64_t type, const char* name) {
    const Reply reply = ask("allocate", {size, type}, name);
    if (reply.status) return reply;
    void* wanted = reinterpret_cast<void*>(reply.value);
    const int shared = std::atoi(std::getenv("CCUTOOL_MEMORY"));
    // The file is sparse, and an address is its own offset in it.
    if (mmap(wanted, size ? size : 1, PROT_READ | PROT_WRITE, MAP_SHARED, shared, reply.value) != wanted) {
        ask("unsupported", {}, "this machine's address space, in which device memory cannot be placed");
    }
    return reply;
}

namespace ccutool {
CcuResult host_launch(const void* kernel, const void* config, void* args) {
    struct Either { Schedule schedule; uint64_t instance, stream; };
    const auto* given = static_cast<const Either*>(config);
    const wire::LaunchConfig own = given ? given->schedule.on(given->instance, given->stream) : wire::LaunchConfig{};
    auto body = [&] { return reinterpret_cast<CcuResult (*)(void*)>(const_cast<void*>(kernel))(args); };
    return static_cast<CcuResult>(wire::launch(kernel, given ? &own : nullptr, args, UINT64_MAX, body));
}
}  // namespace ccutool

extern "C" {

aclError aclInit(const char*) { return ACL_SUCCESS; }
aclError aclFinalize() { return ACL_SUCCESS; }
aclError aclrtResetDevice(int32_t) { return ACL_SUCCESS; }
const char* aclrtGetSocName() { return "Ascend950 (ccutool)"; }
aclError aclrtGetDeviceCount(uint32_t* count) { return deliver<aclError>(ask("ranks"), count); }

aclError aclrtSetDevice(int32_t device) {
    const Reply reply = ask("set-device", {uint32_t(device)});
    if (!reply.status) ccutool::wire::set_rank(device);
    return reply.status;
}

aclError aclrtCreateStream(aclrtStream* stream) { return deliver<aclError>(ask("new-stream"), stream); }
aclError aclrtSynchronizeStream(aclrtStream stream) { return ask("synchronize", {word(stream)}).status; }
aclError aclrtDestroyStream(aclrtStream stream) { return aclrtSynchronizeStream(stream); }

aclError aclrtMalloc(void** memory, size_t size, aclrtMemMallocPolicy) {
    return deliver<aclError>(ccutool::device_memory(size, HCCL_DATA_TYPE_UINT8, nullptr), memory);
}

aclError aclrtFree(void* memory) {
    const Reply size = ask("free", {word(memory)});
    if (size.value) munmap(memory, size.value);
    return size.status;
}

aclError aclrtMallocHost(void** memory, size_t size) {
    *memory = std::calloc(size ? size : 1, 1);
    return *memory ? ACL_SUCCESS : ACL_ERROR_RT_MEMORY_ALLOCATION;
}

aclError aclrtFreeHost(void* memory) {
    std::free(memory);
    return ACL_SUCCESS;
}

aclError aclrtMemcpy(void* to, size_t room, const void* from, size_t size, aclrtMemcpyKind) {
    const Reply checked = ask("host-access", {size, room, word(to), word(from)});
    if (!checked.status && size) std::memmove(to, from, size);
    return checked.status;
}

aclError aclrtMemset(void* to, size_t room, int32_t value, size_t size) {
    const Reply checked = ask("host-access", {size, room, word(to)});
    if (!checked.status && size) std::memset(to, value, size);
    return checked.status;
}

HcclResult HcclGetRootInfo(HcclRootInfo* info) {
    *info = {};
    return HCCL_SUCCESS;
}

HcclResult HcclCommInitRootInfo(uint32_t ranks, const HcclRootInfo*, uint32_t rank, HcclComm* comm) {
    return deliver<HcclResult>(ask("join-group", {ranks, rank}), comm);
}

HcclResult HcclCommDestroy(HcclComm) { return HCCL_SUCCESS; }
HcclResult HcclGetRankId(HcclComm comm, uint32_t* rank) { return deliver<HcclResult>({0, rank_of(comm)}, rank); }
HcclResult HcclGetRankSize(HcclComm, uint32_t* ranks) { return deliver<HcclResult>(ask("ranks"), ranks); }

HcclResult HcclGetCommName(HcclComm, char* name) {
    std::strcpy(name, "group_0");
    return HCCL_SUCCESS;
}

HcclResult HcclGetHcclBuffer(HcclComm, void** buffer, uint64_t* size) {
    *size = ask("hccl-buffer-size").value;
    const Reply made = ask("find-buffer", {}, "hccl_buffer");
    return deliver<HcclResult>(made.value ? made : ccutool::device_memory(*size, HCCL_DATA_TYPE_UINT8, "hccl_buffer"), buffer);
}

HcclResult HcclEngineCtxCreate(HcclComm comm, const char* tag, CommEngine, uint64_t size, void** context) {
    std::lock_guard<std::mutex> lock(contexts_lock);
    const auto [entry, is_new] = contexts.try_emplace({rank_of(comm), tag}, size);
    *context = entry->second.data();
    return is_new ? HCCL_SUCCESS : HCCL_E_PARA;
}

HcclResult HcclEngineCtxGet(HcclComm comm, const char* tag, CommEngine, void** context, uint64_t* size) {
    std::lock_guard<std::mutex> lock(contexts_lock);
    const auto entry = contexts.find({rank_of(comm), tag});
    if (entry == contexts.end()) return HCCL_E_NOT_FOUND;
    *context = entry->second.data();
    *size = entry->second.size();
    return HCCL_SUCCESS;
}

HcclResult HcclThreadAcquireWithStream(HcclComm, CommEngine, aclrtStream stream, uint32_t, ThreadHandle* thread) {
    return deliver<HcclResult>({0, word(stream)}, thread);
}

HcclResult HcclRankGraphGetLinks(HcclComm, uint32_t, uint32_t, uint32_t, CommLink** links, uint32_t* count) {
    thread_local CommLink only{};
    only.srcEndpointDesc.protocol = only.dstEndpointDesc.protocol = COMM_PROTOCOL_UB_CTP;
    only.linkAttr.linkProtocol = COMM_PROTOCOL_UB_CTP;
    *links = &only;
    *count = 1;
    return HCCL_SUCCESS;
}

HcclResult HcclRankGraphGetEndpointInfo(HcclComm, uint32_t, const EndpointDesc*, EndpointAttr, uint32_t size, void* value) {
    std::memset(value, 0, size);
    return HCCL_SUCCESS;
}

#ifdef CCUTOOL_HOST_TYPES  // the vendor's header has its own
HcclResult HcclChannelDescInit(HcclChannelDesc* wanted, uint32_t count) {
    std::fill_n(wanted, count, HcclChannelDesc{UINT32_MAX, COMM_PROTOCOL_RESERVED});
    return HCCL_SUCCESS;
}
#endif

HcclResult HcclChannelAcquire(HcclComm comm, CommEngine, const HcclChannelDesc* wanted, uint32_t count,
                              ChannelHandle* channels) {
    std::map<uint32_t, uint32_t> so_far;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t peer = wanted[i].remoteRank;
        const Reply reply = ask("channel", {rank_of(comm), peer, so_far[peer]++});
        if (deliver<HcclResult>(reply, &channels[i]) != HCCL_SUCCESS) return HCCL_E_PARA;
    }
    return HCCL_SUCCESS;
}

HcclResult HcclCommQueryCcuIns(HcclComm, CcuInsHandle* instances, uint32_t* count) {
    *count = 1;
    return deliver<HcclResult>({0, DEFAULT_INSTANCE}, instances);
}

HcclResult HcclCommAssignCcuIns(HcclComm, CcuInsHandle) { return HCCL_SUCCESS; }

int32_t HcommLocalCopyOnThread(ThreadHandle thread, void* to, const void* from, uint64_t size) {
    return ask("local-copy", {thread, word(to), word(from), size}).status;
}

CcuResult HcommCcuInsResDescCreate(uint32_t, HcommCcuResDescHandle* description) {
    return deliver<CcuResult>({0, 1}, description);
}

CcuResult HcommCcuInsResDescSetNum(HcommCcuResDescHandle, HcommCcuResType type, uint32_t count) {
    return static_cast<CcuResult>(ask("want-resources", {uint64_t(type), count}).status);
}

CcuResult HcommCcuInsResDescDestroy(HcommCcuResDescHandle) { return CCU_SUCCESS; }
CcuResult HcommCcuQueryRemainResDesc(HcommCcuResDescHandle) { return CCU_SUCCESS; }

CcuResult HcommCcuInsCreate(const HcommCcuResDescHandle*, uint32_t, CcuInsHandle* instance) {
    return deliver<CcuResult>(ask("new-instance"), instance);
}

CcuResult HcommCcuInsDestroy(CcuInsHandle) { return CCU_SUCCESS; }
CcuResult HcommCcuGetMemToken(uint64_t, uint64_t, uint64_t* token) { return deliver<CcuResult>({0, TOKEN}, token); }
CcuResult asccomm_ccu_get_mem_token(uint64_t, uint64_t, uint64_t* token) { return deliver<CcuResult>({0, TOKEN}, token); }
CcuResult HcommCcuKernelRegisterStart(CcuInsHandle) { return CCU_SUCCESS; }
CcuResult HcommCcuKernelRegisterEnd(CcuInsHandle) { return CCU_SUCCESS; }

CcuResult HcommCcuKernelRegister(CcuInsHandle instance, uint32_t, const char*, const void* kernel, const void** args,
                                 uint32_t count, CcuKernelHandle* handle) {
    if (count > 1 || !kernel || (count && !args)) return static_cast<CcuResult>(ask("bad-registration", {count}).status);
    auto body = [&] {
        void* function = const_cast<void*>(kernel);
        if (count == 0) return reinterpret_cast<CcuResult (*)()>(function)();
        return reinterpret_cast<CcuResult (*)(const void*)>(function)(args[0]);
    };
    return deliver<CcuResult>(ccutool::wire::record(kernel, word(instance), body), handle);
}

CcuResult HcommCcuGetTaskArgsNum(CcuKernelHandle kernel, uint32_t* count) {
    return deliver<CcuResult>(ask("argument-count", {kernel}), count);
}

CcuResult HcommCcuKernelLaunch(ThreadHandle thread, CcuKernelHandle kernel, const void* words, uint32_t count) {
    Numbers numbers{thread, kernel};
    numbers.insert(numbers.end(), static_cast<const uint64_t*>(words), static_cast<const uint64_t*>(words) + count);
    return static_cast<CcuResult>(ask("launch", numbers).status);
}

uint64_t asccomm_ccu_get_launch_hash_tag(const char* tag) { return ask("hash-tag", {}, tag).value; }
uint64_t HcommCcuGetLaunchHashTag(const char* tag) { return asccomm_ccu_get_launch_hash_tag(tag); }

}  // extern "C"
