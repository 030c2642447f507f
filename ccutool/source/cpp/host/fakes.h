// What the fakes share. They are weak, so that a user's own definition replaces one.
#pragma once
#include <ccutool/messages.h>

#define FAKE __attribute__((weak))

namespace ccutool {

// Returns a request's status, as the vendor's type for it.
template <class Result, class Request>
Result status_of(const Request& request) {
    return static_cast<Result>(ask(request).status);
}

// Reports a null pointer among a call's arguments, and returns the status for it.
template <class Result>
Result refuse_null() {
    return status_of<Result>(wire::NullPointer{});
}

template <class T>
T from_word(uint64_t word) {
    if constexpr (std::is_pointer_v<T>) {
        return reinterpret_cast<T>(word);
    } else {
        return static_cast<T>(word);
    }
}

// Stores each number of a request's reply, from `out` on, and returns its status.
template <class Result, class Request, class T>
Result answer(const Request& request, T* out) {
    if (!out) return refuse_null<Result>();
    const auto reply = ask(request);
    for (const uint64_t word : reply.rows) *out++ = from_word<T>(word);
    return static_cast<Result>(reply.status);
}

// Makes device memory, which ccutool shares, visible at its own address.
void map_device_memory(const wire::Allocation& allocation);

}  // namespace ccutool
