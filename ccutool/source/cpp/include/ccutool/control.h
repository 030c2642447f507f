// The kernel language's control flow, functions and loops.
#pragma once
#include <functional>
#include <utility>

#include <ccu/ccu_types.h>

#include "objects.h"

struct ccu_loop_config { uint64_t addr_offset, iter_num; };
struct ccu_loop_group_config { uint32_t clone_num, clone_loop_offset, addr_offset, ccu_buffer_offset, event_offset; };

namespace AscendC::ccu {
namespace detail {
// The body of a control macro, which runs once.
class Block {
public:
    explicit Block(const char* name) { wire::say(name); }
    Block(const char* name, CondExpr test) {
        if (test.later_sign) later(test.later_sign);
        wire::say(name, {test.variable, test.number, test.equals});
    }
    ~Block() { if (is_open) wire::say("left"); }
    void close() {
        is_open = false;
        wire::say("end");
    }
    bool is_open = true;
};
}  // namespace detail

#define CCUTOOL_BLOCK(...) \
    for (::AscendC::ccu::detail::Block ccutool_block(__VA_ARGS__); ccutool_block.is_open; ccutool_block.close())
#define CCU_IF(test) CCUTOOL_BLOCK("CCU_IF", test)
#define CCU_ELSE CCUTOOL_BLOCK("CCU_ELSE")
#define CCU_WHILE(test) CCUTOOL_BLOCK("CCU_WHILE", test)
#define CCU_DO CCUTOOL_BLOCK("CCU_DO")

class Func {
public:
    template <class Lambda> explicit Func(Lambda lambda) { hold(std::function(lambda)); }
    Func(const Func&) = delete;

    // Records the body out of line, with new Variables as its parameters.
    void record(const char* name, uint64_t id) const {
        std::vector<Variable> parameters(count_);
        ::ccutool::wire::Numbers numbers{id};
        for (const Variable& each : parameters) numbers.push_back(each.handle);
        ::ccutool::wire::say(name, numbers);
        body_(parameters.data());
        ::ccutool::wire::say("body-end");
    }

private:
    template <class... Params> void hold(std::function<void(Params...)> lambda) {
        count_ = sizeof...(Params);
        bind(lambda, std::index_sequence_for<Params...>());
    }
    template <class Lambda, size_t... at> void bind(Lambda lambda, std::index_sequence<at...>) {
        body_ = [lambda](Variable* given) { lambda(given[at]...); };
    }
    size_t count_;
    std::function<void(Variable*)> body_;
};

template <Func& function, class... Args> CcuResult CallFunc(Args... args) {
    const uint64_t id = ::ccutool::wire::word(&function);
    if (::ccutool::wire::first_use(&function)) function.record("Func", id);
    ::ccutool::wire::say("CallFunc", {id, Variable(args).handle...});
    return CCU_SUCCESS;
}

using LoopConfig = ::CcuLoopConfig;
using LoopGroupConfig = ::CcuLoopGroupConfig;
using LoopCfg = ::CcuLoopCfg;
using LoopGroupCfg = ::CcuLoopGroupCfg;

class Loop {
public:
    Loop(Variable& word, const Func& body) : Loop(0, 0, body) { word_ = &word; }
    Loop(const LoopConfig& given, const Func& body) : Loop(given.addrOffset, given.iterNum, body) {}
    Loop(Variable&, Variable&, const Func& body) : Loop(0, 0, body) { detail::later("Loop"); }
    // As templates, so that a list in braces means the first spelling.
    template <class Config, class = decltype(Config::header)>
    Loop(const Config& given, const Func& body) : Loop(given.addrOffset, given.iterNum, body) {}
    template <class Config, class = decltype(Config::iter_num), class = void>
    Loop(const Config& given, const Func& body) : Loop(given.addr_offset, given.iter_num, body) {}

    // Its body, its word or 0, and its step and iterations.
    ::ccutool::wire::Numbers numbers() const { return {id_, word_ ? word_->handle : 0, step_, iterations_}; }

private:
    Loop(uint64_t step, uint64_t iterations, const Func& body) : step_(step), iterations_(iterations) {
        body.record("Loop", id_);
    }
    uint64_t id_ = ::ccutool::wire::new_handles(1), step_, iterations_;
    const Variable* word_ = nullptr;
};

class LoopGroup {
public:
    using Loops = std::vector<Loop>;
    LoopGroup(Variable& group, Variable& offsets, uint32_t most, const Loops& loops) {
        run({most, group.handle, offsets.handle, 0, 0, 0, 0, 0}, loops);
    }
    LoopGroup(const LoopGroupConfig& c, uint32_t most, const Loops& loops) {
        run({most, 0, 0, c.cloneNum, c.cloneLoopOffset, c.addrOffset, c.ccuBufferOffset, c.eventOffset}, loops);
    }
    template <class Config, class = decltype(Config::header)>
    LoopGroup(const Config& c, uint32_t most, const Loops& loops) {
        if (c.varOffset) detail::later("varOffset");
        run({most, 0, 0, c.cloneNum, c.cloneLoopOffset, c.addrOffset, c.ccuBufferOffset, c.eventOffset}, loops);
    }
    template <class Config, class = decltype(Config::clone_num), class = void>
    LoopGroup(const Config& c, uint32_t most, const Loops& loops) {
        run({most, 0, 0, c.clone_num, c.clone_loop_offset, c.addr_offset, c.ccu_buffer_offset, c.event_offset}, loops);
    }
    LoopGroup(Variable&, Variable&, Variable&, uint32_t, const Loops&) { detail::later("LoopGroup"); }

private:
    static void run(::ccutool::wire::Numbers numbers, const Loops& loops) {
        for (const Loop& loop : loops) {
            for (uint64_t number : loop.numbers()) numbers.push_back(number);
        }
        ::ccutool::wire::say("LoopGroup", numbers);
    }
};

}  // namespace AscendC::ccu
