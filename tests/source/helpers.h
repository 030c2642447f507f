// Host code that the test programs share.
#pragma once
#include <ccu/ccu_launch.h>
#include <hccl/hccl_rank_graph.h>

// Describes a channel over a peer's nth link, counted through the layers.
inline HcclChannelDesc Describe(HcclComm comm, uint32_t peer, uint32_t nth = 0) {
    uint32_t rank = 0, count = 0;
    CommLink* links = nullptr;
    HcclGetRankId(comm, &rank);
    for (uint32_t layer = 0; layer < 2 && nth >= count; layer++) {
        nth -= count;
        HcclRankGraphGetLinks(comm, layer, rank, peer, &links, &count);
    }
    HcclChannelDesc wanted;
    HcclChannelDescInit(&wanted, 1);
    wanted.remoteRank = peer;
    wanted.localEndpoint = links[nth].srcEndpointDesc;
    wanted.remoteEndpoint = links[nth].dstEndpointDesc;
    return wanted;
}

inline ChannelHandle Connect(HcclComm comm, uint32_t peer, uint32_t nth = 0,
                             CommEngine engine = COMM_ENGINE_CCU) {
    const HcclChannelDesc wanted = Describe(comm, peer, nth);
    ChannelHandle channel = 0;
    HcclChannelAcquire(comm, engine, &wanted, 1, &channel);
    return channel;
}

using KernelFunction = CcuResult (*)(CcuKernelArg);

inline CcuKernelHandle Add(CcuInsHandle instance, KernelFunction kernel, const void* arg = nullptr,
                           uint32_t die = 0) {
    CcuKernelHandle handle = 0;
    HcommCcuKernelRegister(instance, die, "", reinterpret_cast<void*>(kernel), &arg, 1, &handle);
    return handle;
}

// Registers a kernel in a round of its own.
inline CcuKernelHandle Register(CcuInsHandle instance, KernelFunction kernel,
                                const void* arg = nullptr, uint32_t die = 0) {
    HcommCcuKernelRegisterStart(instance);
    const CcuKernelHandle handle = Add(instance, kernel, arg, die);
    HcommCcuKernelRegisterEnd(instance);
    return handle;
}
