// The fakes of a communicator's scratch buffer, contexts and threads, and of the threads' tasks.
#include <hccl/hccl_res.h>
#include <hcomm_primitives.h>

#include <cstdlib>

#include "fakes.h"

using namespace ccutool;

extern "C" {

FAKE HcclResult HcclGetHcclBuffer(HcclComm comm, void** buffer, uint64_t* size) {
    if (!buffer || !size) return refuse_null<HcclResult>();
    const auto reply = ask(wire::HcclGetHcclBuffer{comm});
    for (const wire::Allocation& allocation : reply.rows) {
        if (allocation.is_new) map_device_memory(allocation);
        *buffer = from_word<void*>(allocation.address);
        *size = allocation.size;
    }
    return static_cast<HcclResult>(reply.status);
}

FAKE HcclResult HcclEngineCtxCreate(HcclComm comm, const char* tag, CommEngine engine,
                                    uint64_t size, void** context) {
    if (!context) return refuse_null<HcclResult>();
    void* memory = std::calloc(size ? size : 1, 1);
    if (!memory) return HCCL_E_MEMORY;
    const auto status =
        status_of<HcclResult>(wire::HcclEngineCtxCreate{comm, engine, tag, memory, size});
    if (status != HCCL_SUCCESS) {
        std::free(memory);
        return status;
    }
    *context = memory;
    return HCCL_SUCCESS;
}

FAKE HcclResult HcclEngineCtxGet(HcclComm comm, const char* tag, CommEngine engine, void** context,
                                 uint64_t* size) {
    if (!context || !size) return HCCL_E_PTR;
    const auto reply = ask(wire::HcclEngineCtxGet{comm, engine, tag});
    for (const wire::Allocation& found : reply.rows) {
        *context = from_word<void*>(found.address);
        *size = found.size;
    }
    return static_cast<HcclResult>(reply.status);
}

FAKE HcclResult HcclEngineCtxCopy(HcclComm comm, CommEngine engine, const char* tag,
                                  const void* from, uint64_t size, uint64_t offset) {
    if (!from) return refuse_null<HcclResult>();
    const auto reply = ask(wire::HcclEngineCtxCopy{comm, engine, tag, offset, size});
    for (const uint64_t to : reply.rows) std::memmove(from_word<void*>(to), from, size);
    return static_cast<HcclResult>(reply.status);
}

FAKE HcclResult HcclEngineCtxDestroy(HcclComm comm, const char* tag, CommEngine engine) {
    const auto reply = ask(wire::HcclEngineCtxDestroy{comm, engine, tag});
    std::free(from_word<void*>(reply.first()));
    return static_cast<HcclResult>(reply.status);
}

FAKE HcclResult HcclThreadAcquire(HcclComm comm, CommEngine engine, uint32_t count,
                                  uint32_t notifies, ThreadHandle* threads) {
    return answer<HcclResult>(wire::HcclThreadAcquire{comm, engine, count, notifies}, threads);
}

FAKE HcclResult HcclThreadAcquireWithStream(HcclComm comm, CommEngine engine, aclrtStream stream,
                                            uint32_t notifies, ThreadHandle* thread) {
    return answer<HcclResult>(wire::HcclThreadAcquireWithStream{comm, engine, stream, notifies},
                              thread);
}

FAKE int32_t HcommLocalCopyOnThread(ThreadHandle thread, void* to, const void* from,
                                    uint64_t size) {
    return status_of<int32_t>(wire::HcommLocalCopyOnThread{thread, to, from, size});
}

FAKE int32_t HcommLocalReduceOnThread(ThreadHandle thread, void* to, const void* from,
                                      uint64_t count, HcommDataType type, HcommReduceOp op) {
    return status_of<int32_t>(wire::HcommLocalReduceOnThread{thread, to, from, count, type, op});
}

FAKE int32_t HcommThreadNotifyRecordOnThread(ThreadHandle thread, ThreadHandle target,
                                             uint32_t notify) {
    return status_of<int32_t>(wire::HcommThreadNotifyRecordOnThread{thread, target, notify});
}

FAKE int32_t HcommThreadNotifyWaitOnThread(ThreadHandle thread, uint32_t notify, uint32_t) {
    return status_of<int32_t>(wire::HcommThreadNotifyWaitOnThread{thread, notify});
}

FAKE int32_t HcommThreadNotifyWaitOnThreadWithDefaultTimeout(ThreadHandle thread, uint32_t notify) {
    return status_of<int32_t>(wire::HcommThreadNotifyWaitOnThread{thread, notify});
}

}  // extern "C"
