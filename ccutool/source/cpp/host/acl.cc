// The fakes of ACL's runtime.
#include <acl/acl.h>
#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "fakes.h"
#include "transport.h"

using namespace ccutool;

void ccutool::map_device_memory(const wire::Allocation& allocation) {
    const int shared = wire::device_memory_file();
    void* wanted = from_word<void*>(allocation.address);
    const auto offset = static_cast<off_t>(allocation.address);
    if (mmap(wanted, std::max<size_t>(allocation.size, 1), PROT_READ | PROT_WRITE, MAP_SHARED,
             shared, offset) != wanted) {
        ask(wire::Unsupported{
            "this machine's address space, in which device memory cannot be placed"});
    }
}

extern "C" {

FAKE aclError aclInit(const char*) { return ACL_SUCCESS; }
FAKE aclError aclFinalize() { return ACL_SUCCESS; }
FAKE aclError aclrtResetDevice(int32_t) { return ACL_SUCCESS; }
FAKE const char* aclrtGetSocName() { return "Ascend950 (ccutool)"; }
FAKE aclError aclrtGetDeviceCount(uint32_t* count) {
    return answer<aclError>(wire::AclrtGetDeviceCount{}, count);
}
FAKE aclError aclrtSetDevice(int32_t device) {
    return status_of<aclError>(wire::AclrtSetDevice{static_cast<uint32_t>(device)});
}
FAKE aclError aclrtGetDevice(int32_t* device) {
    return answer<aclError>(wire::AclrtGetDevice{}, device);
}

// A context is no more than its device, plus 1 so that it is not null.
FAKE aclError aclrtCreateContext(aclrtContext* context, int32_t device) {
    if (!context) return refuse_null<aclError>();
    *context = from_word<aclrtContext>(static_cast<uint32_t>(device) + 1);
    return aclrtSetDevice(device);
}
FAKE aclError aclrtSetCurrentContext(aclrtContext context) {
    return aclrtSetDevice(static_cast<int32_t>(wire::Word(context) - 1));
}
FAKE aclError aclrtDestroyContext(aclrtContext) { return ACL_SUCCESS; }

FAKE aclError aclrtMalloc(void** memory, size_t size, aclrtMemMallocPolicy) {
    if (!memory) return refuse_null<aclError>();
    const auto reply = ask(wire::AclrtMalloc{size});
    for (const wire::Allocation& allocation : reply.rows) {
        map_device_memory(allocation);
        *memory = from_word<void*>(allocation.address);
    }
    return reply.status;
}

FAKE aclError aclrtFree(void* memory) {
    const auto reply = ask(wire::AclrtFree{memory});
    for (const wire::Allocation& freed : reply.rows)
        munmap(memory, std::max<size_t>(freed.size, 1));
    return reply.status;
}

FAKE aclError aclrtMallocHost(void** memory, size_t size) {
    if (!memory) return refuse_null<aclError>();
    *memory = std::calloc(std::max<size_t>(size, 1), 1);
    return *memory ? ACL_SUCCESS : ACL_ERROR_RT_MEMORY_ALLOCATION;
}

FAKE aclError aclrtFreeHost(void* memory) {
    const auto status =
        status_of<aclError>(wire::AclrtFreeHost{memory, malloc_usable_size(memory)});
    if (status == ACL_SUCCESS) std::free(memory);
    return status;
}

FAKE aclError aclrtMemcpy(void* to, size_t room, const void* from, size_t size, aclrtMemcpyKind) {
    const auto status = status_of<aclError>(wire::AclrtMemcpy{to, room, from, size});
    if (status == ACL_SUCCESS && size) std::memmove(to, from, size);
    return status;
}

FAKE aclError aclrtMemset(void* to, size_t room, int32_t value, size_t size) {
    const auto status = status_of<aclError>(wire::AclrtMemset{to, room, size});
    if (status == ACL_SUCCESS && size) std::memset(to, value, size);
    return status;
}

FAKE aclError aclrtMemcpyAsync(void* to, size_t room, const void* from, size_t size,
                               aclrtMemcpyKind, aclrtStream stream) {
    return status_of<aclError>(wire::AclrtMemcpyAsync{to, room, from, size, stream});
}

FAKE aclError aclrtMemsetAsync(void* to, size_t room, int32_t value, size_t size,
                               aclrtStream stream) {
    return status_of<aclError>(
        wire::AclrtMemsetAsync{to, room, static_cast<uint8_t>(value), size, stream});
}

FAKE aclError aclrtCreateStream(aclrtStream* stream) {
    return answer<aclError>(wire::AclrtCreateStream{}, stream);
}
FAKE aclError aclrtCreateStreamWithConfig(aclrtStream* stream, uint32_t, uint32_t) {
    return answer<aclError>(wire::AclrtCreateStream{}, stream);
}
FAKE aclError aclrtDestroyStream(aclrtStream stream) {
    return status_of<aclError>(wire::AclrtDestroyStream{stream});
}
FAKE aclError aclrtSynchronizeStream(aclrtStream stream) {
    return status_of<aclError>(wire::AclrtSynchronizeStream{stream});
}
FAKE aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t) {
    return status_of<aclError>(wire::AclrtSynchronizeStream{stream});
}
FAKE aclError aclrtSynchronizeDevice() {
    return status_of<aclError>(wire::AclrtSynchronizeDevice{});
}

FAKE aclError aclrtCreateEvent(aclrtEvent* event) {
    return answer<aclError>(wire::AclrtCreateEvent{}, event);
}
FAKE aclError aclrtDestroyEvent(aclrtEvent event) {
    return status_of<aclError>(wire::AclrtDestroyEvent{event});
}
FAKE aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream) {
    return status_of<aclError>(wire::AclrtRecordEvent{event, stream});
}
FAKE aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event) {
    return status_of<aclError>(wire::AclrtStreamWaitEvent{stream, event});
}
FAKE aclError aclrtSynchronizeEvent(aclrtEvent event) {
    return status_of<aclError>(wire::AclrtSynchronizeEvent{event});
}

FAKE aclError aclmdlRICaptureGetInfo(aclrtStream, aclmdlRICaptureStatus* status, aclmdlRI* model) {
    if (status) *status = ACL_MODEL_RI_CAPTURE_STATUS_NONE;
    if (model) *model = nullptr;
    return ACL_SUCCESS;
}

}  // extern "C"
