// The main() of a program that has only a ccutool_rank.
#include <ccutool/driver.h>

#include <thread>

#include "fakes.h"
#include "recording.h"

FAKE void ccutool_rank(ccutool::Rank& rank);

namespace ccutool {

Rank::Rank(uint32_t id, uint32_t size) : id(id), size(size) {
    const wire::DriverHandles handles = ask(wire::DriverStart{id}).first();
    token = handles.token;
    comm = from_word<HcclComm>(handles.comm);
    stream = from_word<aclrtStream>(handles.stream);
}

uint64_t Rank::param(const std::string& name, uint64_t otherwise) const {
    return ask(wire::DriverParam{name.c_str(), otherwise}).first();
}

uint64_t Rank::buffer(const std::string& name, uint64_t count, HcclDataType type) {
    const wire::Allocation allocation =
        ask(wire::DriverBuffer{id, name.c_str(), count, type}).first();
    map_device_memory(allocation);
    tell(wire::DriverBufferMapped{id, name.c_str(), allocation.address});
    return allocation.address;
}

uint64_t Rank::buffer_of(uint32_t peer, const std::string& name) {
    return ask(wire::DriverPeerBuffer{peer, name.c_str()}).first();
}

void Rank::set_hccl_context(uint64_t address, uint32_t group) {
    ask(wire::DriverHcclContext{id, group, address});
}

std::vector<uint32_t> Rank::peers() const {
    std::vector<uint32_t> others;
    for (uint32_t rank = 0; rank < size; rank++) {
        if (rank != id) others.push_back(rank);
    }
    return others;
}

ChannelHandle Rank::channel(uint32_t peer, uint32_t nth) {
    return ask(wire::DriverChannel{comm, peer, nth}).first();
}

void Rank::launch(CcuResult (*kernel)(CcuKernelArg), const void* arg,
                  const std::vector<uint64_t>& words) {
    register_and_launch(reinterpret_cast<const void*>(kernel), arg, 1, words);
}

void Rank::launch(CcuResult (*kernel)(), const void*, const std::vector<uint64_t>& words) {
    register_and_launch(reinterpret_cast<const void*>(kernel), nullptr, 0, words);
}

void Rank::register_and_launch(const void* kernel, const void* arg, uint32_t arg_count,
                               const std::vector<uint64_t>& words) {
    uint64_t& handle = registered_[{kernel, arg}];
    if (!handle)
        handle =
            record(wire::DriverRecord{stream, kernel}, body_of(kernel, &arg, arg_count)).first();
    if (handle) ask(wire::DriverLaunch{stream, handle, words});
}

void Rank::expect(const std::string& collective, const std::string& send, const std::string& recv,
                  const std::string& op, uint32_t root) {
    ask(wire::DriverExpect{collective.c_str(), send.c_str(), recv.c_str(), op.c_str(), root});
}

}  // namespace ccutool

FAKE int main() {
    using namespace ccutool;
    if (!ccutool_rank) ask(wire::NoEntryPoint{});
    const auto ranks = static_cast<uint32_t>(ask(wire::AclrtGetDeviceCount{}).first());
    std::vector<std::thread> threads;
    threads.reserve(ranks);
    for (uint32_t id = 0; id < ranks; id++) {
        threads.emplace_back([=] {
            Rank rank(id, ranks);
            ccutool_rank(rank);
            ask(wire::DriverFinish{rank.stream});
        });
    }
    for (std::thread& thread : threads) thread.join();
}
