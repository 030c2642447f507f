// The CCU's kernel language. Each call tells ccutool of one statement; none acts here.
// It takes the host's types from the usual paths, so that a checkout of the vendor's can supply
// them.
#pragma once
#include <cstdio>
#include <cstring>
#include <map>
#include <memory>
#include <string>

#include <ccu/ccu_types.h>
#include <hccl/hccl_types.h>
#include <hcomm_primitives.h>

#include "control.h"

namespace AscendC::ccu {
namespace detail {
template <class Statement>
CcuResult statement(const Statement& recorded) {
    tell(recorded);
    return CCU_SUCCESS;
}

template <class Statement, class To, class From>
CcuResult transfer(uint64_t channel, To to, From from, Variable length, Event done, uint16_t mask,
                   uint64_t type = 0, uint64_t op = 0) {
    return statement(
        Statement{channel, to.handle, from.handle, length.handle, done.handle, mask, type, op});
}

// A Load or a Store, whose address is a number or is in a Variable.
template <class Statement>
CcuResult window(uint64_t address, const Variable* first, uint64_t count, uint64_t room) {
    return statement(Statement{0, address, room ? first->handle : 0, count, room});
}
template <class Statement>
CcuResult window(Variable address, const Variable* first, uint64_t count, uint64_t room) {
    return statement(Statement{address.handle, 0, room ? first->handle : 0, count, room});
}
}  // namespace detail

inline CcuResult LoadArg(Variable to, uint32_t id) {
    return detail::statement(detail::wire::CcuLoadArg{to.handle, id});
}

template <class T>
T GetResByChannel(ChannelHandle channel, uint32_t slot) {
    static_assert(std::is_same_v<T, Variable>, "a channel's resources are Variables");
    const uint64_t handle = ::ccutool::new_handles(1);
    detail::statement(detail::wire::CcuGetResByChannel{handle, channel, slot});
    return T(detail::Adopt{handle});
}

inline CcuResult EventRecord(Event event, uint16_t mask = 1) {
    return detail::statement(detail::wire::CcuEventRecord{event.handle, nullptr, mask});
}
inline CcuResult EventWait(Event event, uint16_t mask = 1) {
    return detail::statement(detail::wire::CcuEventWait{event.handle, nullptr, mask});
}
inline CcuResult EventRecord(const char* tag, uint16_t mask = 1) {
    return detail::statement(detail::wire::CcuEventRecord{0, tag, mask});
}
inline CcuResult EventWait(const char* tag, uint16_t mask = 1) {
    return detail::statement(detail::wire::CcuEventWait{0, tag, mask});
}

inline CcuResult NotifyRecord(ChannelHandle channel, uint32_t slot, uint16_t mask = 1) {
    return detail::statement(detail::wire::CcuNotifyRecord{channel, slot, mask});
}
inline CcuResult NotifyWait(ChannelHandle channel, uint32_t slot, uint16_t mask = 1) {
    return detail::statement(detail::wire::CcuNotifyWait{channel, slot, mask});
}
inline CcuResult WriteVariableWithNotify(ChannelHandle channel, Variable value,
                                         uint32_t variable_slot, uint32_t notify_slot,
                                         uint16_t mask = 1) {
    return detail::statement(detail::wire::CcuWriteVariableWithNotify{
        channel, value.handle, variable_slot, notify_slot, mask});
}

#define CCUTOOL_LOCAL_COPY(To, From)                                                               \
    inline CcuResult LocalCopy(To to, From from, Variable length, Event done, uint16_t mask = 1) { \
        return detail::transfer<detail::wire::CcuLocalCopy>(0, to, from, length, done, mask);      \
    }
#define CCUTOOL_TRANSFER(Name, To, From)                                                         \
    inline CcuResult Name(ChannelHandle channel, To to, From from, Variable length, Event done,  \
                          uint16_t mask = 1) {                                                   \
        return detail::transfer<detail::wire::Ccu##Name>(channel, to, from, length, done, mask); \
    }
#define CCUTOOL_REDUCING_TRANSFER(Name, To, From)                                               \
    inline CcuResult Name(ChannelHandle channel, To to, From from, Variable length,             \
                          HcclDataType type, HcclReduceOp op, Event done, uint16_t mask = 1) {  \
        return detail::transfer<detail::wire::Ccu##Name>(channel, to, from, length, done, mask, \
                                                         type, op);                             \
    }
CCUTOOL_LOCAL_COPY(LocalAddr, LocalAddr)
CCUTOOL_LOCAL_COPY(CcuBuffer, LocalAddr)
CCUTOOL_LOCAL_COPY(LocalAddr, CcuBuffer)
CCUTOOL_TRANSFER(Read, LocalAddr, RemoteAddr)
CCUTOOL_TRANSFER(Read, CcuBuffer, RemoteAddr)
CCUTOOL_TRANSFER(Write, RemoteAddr, LocalAddr)
CCUTOOL_TRANSFER(Write, RemoteAddr, CcuBuffer)
CCUTOOL_REDUCING_TRANSFER(ReadReduce, LocalAddr, RemoteAddr)
CCUTOOL_REDUCING_TRANSFER(WriteReduce, RemoteAddr, LocalAddr)

inline CcuResult LocalReduce(LocalAddr to, LocalAddr from, Variable length, HcclDataType type,
                             HcclReduceOp op, Event done, uint16_t mask = 1) {
    return detail::transfer<detail::wire::CcuLocalReduce>(0, to, from, length, done, mask, type,
                                                          op);
}

inline CcuResult LocalReduce(const CcuBuffer* buffers, uint32_t count, HcclDataType type,
                             HcclDataType result_type, HcclReduceOp op, Variable length, Event done,
                             uint16_t mask = 1) {
    constexpr uint32_t MOST = 8;  // a larger count is refused, and the buffers are not read
    detail::wire::CcuReduceBuffers reduce{count,         type,        result_type, op,
                                          length.handle, done.handle, mask,        {}};
    for (uint32_t i = 0; buffers && count <= MOST && i < count; i++)
        reduce.buffers.push_back(buffers[i].handle);
    return detail::statement(reduce);
}

// `memory` is an address, as a number or in a Variable.
template <class Memory>
CcuResult Load(Memory memory, Variable to) {
    return detail::window<detail::wire::CcuLoad>(memory, &to, 1, 1);
}
template <class Memory>
CcuResult Store(Memory memory, Variable from) {
    return detail::window<detail::wire::CcuStore>(memory, &from, 1, 1);
}
template <class Memory>
CcuResult Load(Memory memory, const Array<Variable>& to, uint32_t count) {
    return detail::window<detail::wire::CcuLoad>(memory, to.data(), count, to.size());
}
template <class Memory>
CcuResult Store(Memory memory, const Array<Variable>& from, uint32_t count) {
    return detail::window<detail::wire::CcuStore>(memory, from.data(), count, from.size());
}

// asc-comm's spelling.
using variable = Variable;
using address = Address;
using event = Event;
using ccu_buffer = CcuBuffer;
using local_addr = LocalAddr;
using remote_addr = RemoteAddr;
template <class T>
using array = Array<T>;
using func = Func;
using loop = Loop;
using loop_group = LoopGroup;
using cond_expr = CondExpr;
using loop_config = ::ccu_loop_config;
using loop_group_config = ::ccu_loop_group_config;

template <class T>
T get_res_by_channel(ChannelHandle channel, uint32_t slot) {
    return GetResByChannel<T>(channel, slot);
}
template <Func& function, class... Args>
CcuResult call_func(Args... args) {
    return CallFunc<function>(args...);
}
#define CCUTOOL_ALSO(snake, Camel)                                               \
    template <class... Args>                                                     \
    auto snake(Args&&... args) -> decltype(Camel(std::forward<Args>(args)...)) { \
        return Camel(std::forward<Args>(args)...);                               \
    }
CCUTOOL_ALSO(load_arg, LoadArg)
CCUTOOL_ALSO(event_record, EventRecord)
CCUTOOL_ALSO(event_wait, EventWait)
CCUTOOL_ALSO(notify_record, NotifyRecord)
CCUTOOL_ALSO(notify_wait, NotifyWait)
CCUTOOL_ALSO(write_variable_with_notify, WriteVariableWithNotify)
CCUTOOL_ALSO(local_copy, LocalCopy)
CCUTOOL_ALSO(read, Read)
CCUTOOL_ALSO(write, Write)
CCUTOOL_ALSO(read_reduce, ReadReduce)
CCUTOOL_ALSO(write_reduce, WriteReduce)
CCUTOOL_ALSO(local_reduce, LocalReduce)
CCUTOOL_ALSO(load, Load)
CCUTOOL_ALSO(store, Store)

}  // namespace AscendC::ccu

namespace asc {
namespace ccu = ::AscendC::ccu;
}
namespace hcomm {
namespace ccu = ::AscendC::ccu;
}
