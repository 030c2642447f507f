// HCCL's collectives. They have no fakes: they are what a user's own files define.
#pragma once
#include <acl/acl.h>
#include <hccl/hccl_comm.h>

extern "C" {
HcclResult HcclAllReduce(void* send, void* recv, uint64_t count, HcclDataType type, HcclReduceOp op,
                         HcclComm comm, aclrtStream stream);
HcclResult HcclReduce(void* send, void* recv, uint64_t count, HcclDataType type, HcclReduceOp op,
                      uint32_t root, HcclComm comm, aclrtStream stream);
HcclResult HcclReduceScatter(void* send, void* recv, uint64_t recv_count, HcclDataType type,
                             HcclReduceOp op, HcclComm comm, aclrtStream stream);
HcclResult HcclReduceScatterV(void* send, const void* send_counts, const void* send_offsets,
                              void* recv, uint64_t recv_count, HcclDataType type, HcclReduceOp op,
                              HcclComm comm, aclrtStream stream);
HcclResult HcclBroadcast(void* buffer, uint64_t count, HcclDataType type, uint32_t root,
                         HcclComm comm, aclrtStream stream);
HcclResult HcclScatter(void* send, void* recv, uint64_t recv_count, HcclDataType type,
                       uint32_t root, HcclComm comm, aclrtStream stream);
HcclResult HcclAllGather(void* send, void* recv, uint64_t send_count, HcclDataType type,
                         HcclComm comm, aclrtStream stream);
HcclResult HcclAllGatherV(void* send, uint64_t send_count, void* recv, const void* recv_counts,
                          const void* recv_offsets, HcclDataType type, HcclComm comm,
                          aclrtStream stream);
HcclResult HcclAlltoAll(const void* send, uint64_t send_count, HcclDataType send_type,
                        const void* recv, uint64_t recv_count, HcclDataType recv_type,
                        HcclComm comm, aclrtStream stream);
HcclResult HcclAlltoAllV(const void* send, const void* send_counts, const void* send_offsets,
                         HcclDataType send_type, const void* recv, const void* recv_counts,
                         const void* recv_offsets, HcclDataType recv_type, HcclComm comm,
                         aclrtStream stream);
HcclResult HcclAlltoAllVC(const void* send, const void* count_matrix, HcclDataType send_type,
                          const void* recv, HcclDataType recv_type, HcclComm comm,
                          aclrtStream stream);
HcclResult HcclSend(void* send, uint64_t count, HcclDataType type, uint32_t peer, HcclComm comm,
                    aclrtStream stream);
HcclResult HcclRecv(void* recv, uint64_t count, HcclDataType type, uint32_t peer, HcclComm comm,
                    aclrtStream stream);
HcclResult HcclBatchSendRecv(HcclSendRecvItem* items, uint32_t count, HcclComm comm,
                             aclrtStream stream);
}
