// The main() of a program that has only a ccutool_rank.
#include <ccu/ccu_launch.h>
#include <ccu/ccu_res.h>
#include <ccutool/driver.h>
#include <hccl/hccl_comm.h>

#include <thread>

#include "memory.h"

__attribute__((weak)) void ccutool_rank(ccutool::Rank& rank);

namespace ccutool {

Rank::Rank(uint32_t own, uint32_t ranks) : id(own), size(ranks) {
    aclrtSetDevice(id);
    HcclCommInitRootInfo(size, nullptr, id, &comm);
    aclrtCreateStream(&stream);
    HcommCcuGetMemToken(0, 0, &token);
}

uint64_t Rank::param(const std::string& name, uint64_t otherwise) const {
    return wire::ask("param", {otherwise}, name.c_str()).value;
}

uint64_t Rank::buffer(const std::string& name, uint64_t count, HcclDataType type) {
    const uint64_t bytes = wire::ask("bytes-of", {count, uint64_t(type)}).value;
    return device_memory(bytes, type, name.c_str()).value;
}

std::vector<uint32_t> Rank::peers() const {
    std::vector<uint32_t> others;
    for (uint32_t rank = 0; rank < size; rank++) {
        if (rank != id) others.push_back(rank);
    }
    return others;
}

ChannelHandle Rank::channel(uint32_t peer, uint32_t nth) { return wire::ask("channel", {id, peer, nth}).value; }

void Rank::launch(CcuResult (*kernel)(CcuKernelArg), const void* arg, const std::vector<uint64_t>& words) {
    register_and_launch(reinterpret_cast<const void*>(kernel), arg, 1, words);
}

void Rank::launch(CcuResult (*kernel)(), const void*, const std::vector<uint64_t>& words) {
    register_and_launch(reinterpret_cast<const void*>(kernel), nullptr, 0, words);
}

void Rank::register_and_launch(const void* kernel, const void* arg, uint32_t arg_count, const std::vector<uint64_t>& words) {
    uint64_t& handle = registered_[{kernel, arg}];
    if (!handle) HcommCcuKernelRegister(1, 0, "", kernel, &arg, arg_count, &handle);
    if (handle) HcommCcuKernelLaunch(wire::word(stream), handle, words.data(), words.size());
}

void Rank::expect(const std::string& collective, const std::string& send, const std::string& recv, const std::string& op,
                  uint32_t root) {
    wire::ask("expect", {}, (collective + "," + send + "," + recv + "," + op + ",root=" + std::to_string(root)).c_str());
}

}  // namespace ccutool

__attribute__((weak)) int main() {
    if (!ccutool_rank) ccutool::wire::ask("no-entry");
    uint32_t ranks = 0;
    aclrtGetDeviceCount(&ranks);
    std::vector<std::thread> threads;
    for (uint32_t id = 0; id < ranks; id++) {
        threads.emplace_back([=] {
            ccutool::Rank rank(id, ranks);
            ccutool_rank(rank);
            aclrtSynchronizeStream(rank.stream);
        });
    }
    for (std::thread& thread : threads) thread.join();
}
