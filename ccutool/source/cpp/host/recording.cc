// Records kernels, one at a time in the whole process.
#include "recording.h"

#include <algorithm>
#include <atomic>
#include <set>

#include "transport.h"

namespace ccutool {
namespace {

constexpr int INTERNAL_ERROR = 4;  // CCU_E_INTERNAL, which the vendor returns if a kernel throws

thread_local std::set<const void*>* used_functions = nullptr;

}  // namespace

std::recursive_mutex recording;

uint64_t new_handles(uint64_t count) {
    static std::atomic<uint64_t> next{1};
    return next.fetch_add(count);
}

bool is_first_use(const void* function) {
    return !used_functions || used_functions->insert(function).second;
}

KernelBody body_of(const void* kernel, const void* const* args, uint32_t count) {
    void* function = const_cast<void*>(kernel);
    if (count == 0) return reinterpret_cast<int (*)()>(function);
    return [=] { return reinterpret_cast<int (*)(const void*)>(function)(args[0]); };
}

wire::KernelRecorded run_body(const KernelBody& body) {
    const wire::NoticeBuffer buffer;
    std::set<const void*> functions;
    used_functions = &functions;
    uint32_t result = 0;
    try {
        result = body();
    } catch (const std::exception&) {
        result = INTERNAL_ERROR;
    }
    used_functions = nullptr;
    return {result};
}

int host_launch(const void* kernel, const LaunchConfig* config, const void* words, uint64_t room,
                const KernelBody& body) {
    const std::lock_guard<std::recursive_mutex> lock(recording);
    const LaunchConfig given = config ? *config : LaunchConfig{};
    auto found =
        ask(wire::BeginHostLaunch{kernel, config != nullptr, words != nullptr, given.num_blocks,
                                  given.die_mask, given.cache_tag, given.instance, given.stream});
    if (!found.status && !found.first()) found = ask(run_body(body));
    if (found.status) return found.status;
    wire::FinishHostLaunch launch{
        found.first(), wire::Numbers(ask(wire::HcommCcuGetTaskArgsNum{found.first()}).first())};
    std::copy_n(static_cast<const uint64_t*>(words), std::min<uint64_t>(launch.words.size(), room),
                launch.words.begin());
    return ask(launch).status;
}

}  // namespace ccutool
