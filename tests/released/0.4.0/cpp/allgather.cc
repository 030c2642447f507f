// Each rank writes its piece into every rank's result. Arguments: send, recv, token, offset, bytes.
#include "allgather.h"

namespace ccu = AscendC::ccu;

CcuResult AllGather(CcuKernelArg arg) {
    const auto& channels = *static_cast<const Channels*>(arg);
    enum : uint16_t { HAS_ADDRESS = 1, HAS_TOKEN = 2, DONE = 4, LAST_BIT = 0x8000 };
    ccu::Variable send, recv, token, offset, bytes;
    ccu::LoadArg(send, 0);
    ccu::LoadArg(recv, 1);
    ccu::LoadArg(token, 2);
    ccu::LoadArg(offset, 3);
    ccu::LoadArg(bytes, 4);

    // Telling the peers where to write also tells them that this rank has begun.
    for (ChannelHandle peer : channels) {
        ccu::WriteVariableWithNotify(peer, recv, 0, 0, HAS_ADDRESS);
        ccu::WriteVariableWithNotify(peer, token, 1, 0, HAS_TOKEN);
    }

    ccu::LocalAddr from, own;
    ccu::RemoteAddr theirs;
    from.addr = send;
    from.token = token;
    own.addr = recv;
    own.addr += offset;
    own.token = token;
    ccu::Event landed;
    uint16_t bit = 1;
    ccu::LocalCopy(own, from, bytes, landed, bit);
    for (ChannelHandle peer : channels) {
        ccu::NotifyWait(peer, 0, HAS_ADDRESS | HAS_TOKEN);
        const auto their_token = ccu::GetResByChannel<ccu::Variable>(peer, 1);
        theirs.addr = ccu::GetResByChannel<ccu::Variable>(peer, 0);
        theirs.addr += offset;
        theirs.token = their_token;
        if (bit == LAST_BIT) ccu::EventWait(landed, 0xffff);  // all 16 bits are in use
        bit = bit == LAST_BIT ? 1 : 2 * bit;
        ccu::Write(peer, theirs, from, bytes, landed, bit);
    }
    ccu::EventWait(landed, 2 * bit - 1);

    for (ChannelHandle peer : channels) ccu::NotifyRecord(peer, 0, DONE);
    for (ChannelHandle peer : channels) ccu::NotifyWait(peer, 0, DONE);
    return CCU_SUCCESS;
}
