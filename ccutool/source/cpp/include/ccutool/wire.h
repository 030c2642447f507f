// How the headers and the runtime talk to ccutool, which makes every decision.
#pragma once
#include <cstdint>
#include <functional>
#include <vector>

namespace ccutool::wire {

using Numbers = std::vector<uint64_t>;
struct Reply {
    uint64_t status, value;  // a status of 0 is success
};
enum Kind : uint64_t { VARIABLE, ADDRESS, EVENT, BUFFER };

// Each message carries the thread's rank and its call stack.
void say(const char* name, const Numbers& numbers = {}, const char* text = nullptr);
Reply ask(const char* name, const Numbers& numbers = {}, const char* text = nullptr);
void set_rank(int rank);

// The first of `count` new handles in a row.
uint64_t new_handles(uint64_t count);
uint64_t new_objects(Kind kind, uint64_t count);
// Whether the kernel that is being recorded has not yet used this function.
bool first_use(const void* function);

// Runs a kernel's body to record it. The reply's value is its handle.
Reply record(const void* kernel, uint64_t instance, const std::function<int()>& body);

struct LaunchConfig {
    uint64_t num_blocks, die_mask, cache_tag, instance, stream;
};
// The host's launch path. A null pointer stands for itself; at most `room` words are read.
int launch(const void* kernel, const LaunchConfig* config, const void* words, uint64_t room,
           const std::function<int()>& body);

template <class T> uint64_t word(T* pointer) { return reinterpret_cast<uint64_t>(pointer); }
inline uint64_t word(decltype(nullptr)) { return 0; }
inline uint64_t word(uint64_t number) { return number; }

}  // namespace ccutool::wire
