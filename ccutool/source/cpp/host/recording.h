// The parts of recording a kernel that only the runtime uses.
#pragma once
#include <ccutool/recording.h>

#include <mutex>

namespace ccutool {

// Held while a kernel is recorded. Kernels may share globals, as they may under the vendor's lock.
extern std::recursive_mutex recording;

// Returns the body of a kernel that takes no pointer, or `args[0]`.
KernelBody body_of(const void* kernel, const void* const* args, uint32_t count);

// Runs a body that ccutool has been told to expect. The reply is the kernel's handle.
wire::Reply<uint64_t> record_body(const KernelBody& body);

// Asks ccutool to begin a recording and, if it agrees, records the body.
template <class Request>
wire::Reply<uint64_t> record(const Request& request, const KernelBody& body) {
    const std::lock_guard<std::recursive_mutex> lock(recording);
    const auto begun = ask(request);
    return begun.status ? begun : record_body(body);
}

}  // namespace ccutool
