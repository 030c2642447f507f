// ccutool rewrites `K<<<schedule, instance, stream>>>(words...)` to `K * chevron(...)(words...)`.
// With a number of blocks first it launches on the AI Cores, and otherwise on the CCU.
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

namespace cores {

// Queues a kernel on a stream. `call` takes the kernel, or its copy for the cube cores.
void launch(int64_t blocks, const void* stream, const void* kernel,
            std::function<void(const void*)> call);

template <class... Args>
struct CoresCall {
    int64_t blocks;
    const void* stream;
    std::tuple<Args...> args;
};

struct CoresChevron {
    template <class... Args>
    CoresCall<Args...> operator()(Args... args) const {
        return {blocks, stream, {args...}};
    }

    int64_t blocks;
    const void* stream;
};

// The vendor's launch also takes a 0, or any pointer, for a pointer.
template <class Param, class Arg>
Param as_parameter(const Arg& given) {
    if constexpr (std::is_pointer_v<Param> || std::is_pointer_v<Arg>) {
        return (Param)(wire::Word(given).value);
    } else {
        return given;
    }
}

template <class... Params, class... Args>
void operator*(void (*kernel)(Params...), const CoresCall<Args...>& call) {
    static_assert(sizeof...(Params) == sizeof...(Args),
                  "a launch must give each of its kernel's arguments");
    auto converted = [](const Args&... given) {
        return std::make_tuple(as_parameter<std::decay_t<Params>>(given)...);
    };
    launch(call.blocks, call.stream, reinterpret_cast<const void*>(kernel),
           [args = std::apply(converted, call.args)](const void* copy) {
               std::apply(reinterpret_cast<decltype(kernel)>(const_cast<void*>(copy)), args);
           });
}

}  // namespace cores

// The second is a size of UB or a null pointer, which changes nothing here.
template <class Blocks, class Second = int,
          class = std::enable_if_t<std::is_convertible_v<Blocks, int64_t>>>
cores::CoresChevron chevron(Blocks blocks, Second = 0, const void* stream = nullptr) {
    return {static_cast<int64_t>(blocks), stream};
}
template <class Instance>
Chevron chevron(Schedule schedule, Instance instance, const void* stream) {
    return {schedule, instance, stream};
}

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
