// ccutool rewrites `K<<<schedule, instance, stream>>>(words...)` to `K * Chevron(...)(words...)`.
#pragma once
#include <cstring>
#include <tuple>

#include "recording.h"

#define __ccu_host__

namespace ccutool {

// Either spelling of the vendor's schedule, or its four fields in braces.
struct Schedule {
    uint32_t num_blocks, reserved;
    uint64_t die_mask, cache_tag;

    Schedule(uint32_t blocks, uint32_t unused, uint64_t mask, uint64_t tag)
        : num_blocks(blocks), reserved(unused), die_mask(mask), cache_tag(tag) {}
    template <class T>
    Schedule(const T& given) {
        static_assert(sizeof(T) == sizeof(Schedule), "<<< takes an asccomm_ccu_schd first");
        std::memcpy(static_cast<void*>(this), &given, sizeof(Schedule));
    }
    LaunchConfig on(uint64_t instance, uint64_t stream) const {
        return {num_blocks, die_mask, cache_tag, instance, stream};
    }
};

template <class... Args>
struct ChevronCall {
    LaunchConfig config;
    std::tuple<Args...> args;
};

class Chevron {
public:
    template <class Instance>
    Chevron(Schedule schedule, Instance instance, const void* stream)
        : config_(schedule.on(wire::Word(instance), wire::Word(stream))) {}
    template <class... Args>
    ChevronCall<Args...> operator()(Args... args) const {
        return {config_, {args...}};
    }

private:
    LaunchConfig config_;
};

template <class Result, class... Params, class... Args>
void operator*(Result (*kernel)(Params...), const ChevronCall<Args...>& call) {
    auto as_words = [](Params... given) { return wire::Numbers{wire::Word(given)..., 0}; };
    const wire::Numbers words = std::apply(as_words, call.args);
    host_launch(reinterpret_cast<const void*>(kernel), &call.config, words.data(),
                sizeof...(Params), [&] {
                    if constexpr (std::is_void_v<Result>) {
                        std::apply(kernel, call.args);
                        return 0;
                    } else {
                        return static_cast<int>(std::apply(kernel, call.args));
                    }
                });
}

}  // namespace ccutool
