// The kernel language's control flow, functions and loops.
#pragma once
#include <functional>
#include <utility>

#include <ccu/ccu_types.h>

#include "objects.h"

struct ccu_loop_config {
    uint64_t addr_offset, iter_num;
};
struct ccu_loop_group_config {
    uint32_t clone_num, clone_loop_offset, addr_offset, ccu_buffer_offset, event_offset;
};

namespace AscendC::ccu {
namespace detail {
// The body of a control macro, which runs once.
class Block {
public:
    template <class Head>
    explicit Block(const Head& head) {
        tell(head);
    }
    ~Block() {
        if (is_open) tell(wire::CcuBlockLeft{});
    }
    void close() {
        is_open = false;
        tell(wire::CcuBlockEnd{});
    }
    bool is_open = true;
};

template <class Head>
Head testing(CondExpr test) {
    if (test.later_sign) later(test.later_sign);
    return {test.variable, test.number, test.equals};
}
}  // namespace detail

#define CCUTOOL_BLOCK(head)                                                        \
    for (::AscendC::ccu::detail::Block ccutool_block(head); ccutool_block.is_open; \
         ccutool_block.close())
#define CCU_IF(test) CCUTOOL_BLOCK(::AscendC::ccu::detail::testing<::ccutool::wire::CcuIf>(test))
#define CCU_ELSE CCUTOOL_BLOCK(::ccutool::wire::CcuElse{})
#define CCU_WHILE(test) \
    CCUTOOL_BLOCK(::AscendC::ccu::detail::testing<::ccutool::wire::CcuWhile>(test))
#define CCU_DO CCUTOOL_BLOCK(::ccutool::wire::CcuDo{})

class Func {
public:
    template <class Lambda>
    explicit Func(Lambda lambda) {
        hold(std::function(lambda));
    }
    Func(const Func&) = delete;

    // Records the body out of line, with new Variables as its parameters.
    template <class Head>
    void record(uint64_t id) const {
        std::vector<Variable> parameters(count_);
        Head head{id, {}};
        for (const Variable& each : parameters) head.parameters.push_back(each.handle);
        tell(head);
        body_(parameters.data());
        tell(::ccutool::wire::CcuBodyEnd{});
    }

private:
    template <class... Params>
    void hold(std::function<void(Params...)> lambda) {
        count_ = sizeof...(Params);
        bind(lambda, std::index_sequence_for<Params...>());
    }
    template <class Lambda, size_t... at>
    void bind(Lambda lambda, std::index_sequence<at...>) {
        body_ = [lambda](Variable* given) { lambda(given[at]...); };
    }
    size_t count_;
    std::function<void(Variable*)> body_;
};

template <Func& function, class... Args>
CcuResult CallFunc(Args... args) {
    const uint64_t id = ::ccutool::wire::Word(&function);
    if (::ccutool::is_first_use(&function)) function.record<::ccutool::wire::CcuFuncBody>(id);
    tell(::ccutool::wire::CcuCallFunc{id, {Variable(args).handle...}});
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

    void join(::ccutool::wire::CcuLoopGroup& group) const {
        group.bodies.push_back(id_);
        group.words.push_back(word_ ? word_->handle : 0);
        group.steps.push_back(step_);
        group.iterations.push_back(iterations_);
    }

private:
    Loop(uint64_t step, uint64_t iterations, const Func& body)
        : step_(step), iterations_(iterations) {
        body.record<::ccutool::wire::CcuLoopBody>(id_);
    }
    uint64_t id_ = ::ccutool::new_handles(1), step_, iterations_;
    const Variable* word_ = nullptr;
};

class LoopGroup {
public:
    using Loops = std::vector<Loop>;
    LoopGroup(Variable& group, Variable& offsets, uint32_t most, const Loops& loops) {
        run({most, group.handle, offsets.handle, 0, 0, 0, 0, 0}, loops);
    }
    LoopGroup(const LoopGroupConfig& c, uint32_t most, const Loops& loops) {
        run({most, 0, 0, c.cloneNum, c.cloneLoopOffset, c.addrOffset, c.ccuBufferOffset,
             c.eventOffset},
            loops);
    }
    template <class Config, class = decltype(Config::header)>
    LoopGroup(const Config& c, uint32_t most, const Loops& loops) {
        if (c.varOffset) detail::later("varOffset");
        run({most, 0, 0, c.cloneNum, c.cloneLoopOffset, c.addrOffset, c.ccuBufferOffset,
             c.eventOffset},
            loops);
    }
    template <class Config, class = decltype(Config::clone_num), class = void>
    LoopGroup(const Config& c, uint32_t most, const Loops& loops) {
        run({most, 0, 0, c.clone_num, c.clone_loop_offset, c.addr_offset, c.ccu_buffer_offset,
             c.event_offset},
            loops);
    }
    LoopGroup(Variable&, Variable&, Variable&, uint32_t, const Loops&) {
        detail::later("LoopGroup");
    }

private:
    static void run(::ccutool::wire::CcuLoopGroup group, const Loops& loops) {
        for (const Loop& loop : loops) loop.join(group);
        tell(group);
    }
};

}  // namespace AscendC::ccu
