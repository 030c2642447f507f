// Recording a kernel: its body runs once, and each call of the language is told to ccutool.
#pragma once
#include <ccutool/messages.h>

#include <functional>

namespace ccutool {

// Runs a kernel's own code, and returns its CcuResult.
using KernelBody = std::function<int()>;

// Returns the first of `count` new handles in a row, for the language's objects.
uint64_t new_handles(uint64_t count);
// Returns true once in each kernel for each function.
bool is_first_use(const void* function);

struct LaunchConfig {
    uint64_t num_blocks, die_mask, cache_tag, instance, stream;
};
// Records a kernel unless it is cached, and launches it with at most `room` words.
int host_launch(const void* kernel, const LaunchConfig* config, const void* words, uint64_t room,
                const KernelBody& body);

}  // namespace ccutool
