// Each rank writes its piece into every rank's result. Arguments: send, recv, token, offset, bytes.
#include "allgather.h"

namespace ccu = AscendC::ccu;

CcuResult AllGather(CcuKernelArg arg) {
    const auto& channels = *static_cast<const Channels*>(arg);
    enum : uint16_t { HAS_ADDRESS = 1, HAS_TOKEN = 2, DONE = 4 };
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
        ccu::Variable their_recv = ccu::GetResByChannel<ccu::Variable>(peer, 0);
        ccu::Variable their_token = ccu::GetResByChannel<ccu::Variable>(peer, 1);
        ccu::RemoteAddr theirs;
        theirs.addr = their_recv;
        theirs.addr += offset;
        theirs.token = their_token;
        bit *= 2;
        ccu::Write(peer, theirs, from, bytes, landed, bit);
    }
    ccu::EventWait(landed, 2 * bit - 1);

    for (ChannelHandle peer : channels) ccu::NotifyRecord(peer, 0, DONE);
    for (ChannelHandle peer : channels) ccu::NotifyWait(peer, 0, DONE);
    return CCU_SUCCESS;
}
