// The parts of recording a kernel that only the runtime uses.
#pragma once
#include <ccutool/recording.h>

#include <mutex>

namespace ccutool {

// Held while a kernel is recorded. Kernels may share globals, as they may under the vendor's lock.
extern std::recursive_mutex recording;

// Returns the body of a kernel that takes no pointer, or `args[0]`.
KernelBody body_of(const void* kernel, const void* const* args, uint32_t count);

// Runs a body that ccutool has been told to expect, and returns the message that ends it.
wire::KernelRecorded run_body(const KernelBody& body);

// Asks ccutool to begin a recording and, if it agrees, records the body. The reply is the
// kernel's handle.
template <class Request>
wire::Reply<uint64_t> record(const Request& request, const KernelBody& body) {
    std::unique_lock<std::recursive_mutex> lock(recording);
    auto begun = ask(request);
    if (begun.status) return begun;
    const wire::KernelRecorded recorded = run_body(body);
    lock.unlock();  // the next kernel is recorded while ccutool lowers this one
    return ask(recorded);
}

}  // namespace ccutool
