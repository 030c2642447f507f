#include <ccutool/driver.h>

#include "allgather.h"

void ccutool_rank(ccutool::Rank& r) {
    uint64_t count = r.param("count", 100), bytes = 4 * count;
    uint64_t send = r.buffer("send", count, HCCL_DATA_TYPE_INT32);
    uint64_t recv = r.buffer("recv", count * r.size, HCCL_DATA_TYPE_INT32);
    Channels channels;
    for (uint32_t peer : r.peers()) channels.push_back(r.channel(peer));
    r.launch(AllGather, &channels, {send, recv, r.token, bytes * r.id, bytes});
    r.expect("allgather", "send", "recv");
}
