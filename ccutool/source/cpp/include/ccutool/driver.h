// Runs a kernel or an operator that has no main(): define ccutool_rank, which each rank calls.
#pragma once
#include <map>
#include <string>
#include <vector>

#include <acl/acl.h>
#include <ccu/ccu_types.h>
#include <hccl/hccl_comm.h>
#include <hccl/hccl_res.h>
#include <hccl/hccl_types.h>

namespace ccutool {

class Rank {
public:
    uint32_t id, size;
    uint64_t token;  // this device's: it serves all of its buffers, and none of a peer's
    HcclComm comm;
    aclrtStream stream;

    Rank(uint32_t id, uint32_t size);
    // The value of `--param NAME=VALUE`, or else `otherwise`.
    uint64_t param(const std::string& name, uint64_t otherwise) const;
    // The address of a new, zeroed buffer of `count` elements.
    uint64_t buffer(const std::string& name, uint64_t count, HcclDataType type);
    // The address of a peer's buffer. It waits until the peer has made it.
    uint64_t buffer_of(uint32_t peer, const std::string& name);
    // Sets what GetHcclContext<group>() returns in the kernels that this rank launches from now on.
    void set_hccl_context(uint64_t address, uint32_t group = 0);
    // The other ranks, rising.
    std::vector<uint32_t> peers() const;
    ChannelHandle channel(uint32_t peer, uint32_t nth = 0);

    // Registers a kernel once for each `arg`, and queues it on the stream.
    void launch(CcuResult (*kernel)(CcuKernelArg), const void* arg,
                const std::vector<uint64_t>& words = {});
    void launch(CcuResult (*kernel)(), const void* unused, const std::vector<uint64_t>& words);
    void launch(CcuResult (*kernel)(), const std::vector<uint64_t>& words = {}) {
        launch(kernel, nullptr, words);
    }

    // Fills `send` before any task runs, and checks `recv` after the last.
    void expect(const std::string& collective, const std::string& send, const std::string& recv,
                const std::string& op = "sum", uint32_t root = 0);

private:
    void register_and_launch(const void* kernel, const void* arg, uint32_t arg_count,
                             const std::vector<uint64_t>& words);
    std::map<std::pair<const void*, const void*>, uint64_t> registered_;
};

}  // namespace ccutool

void ccutool_rank(ccutool::Rank& rank);
