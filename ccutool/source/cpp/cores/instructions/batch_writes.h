// The data of BatchWrite. No peer takes part, so each queue moves its items as soon as it can.
#pragma once
#include <ccutool/ascendc/hccl_runtime.h>

#include "../checker/servers.h"

namespace ccutool::cores {

// These act on one of the running core's queues.
void add_batch_write(const HcclState& state, const Collective& batch, int32_t handle,
                     const QueueCall& call);
void add_queue_barrier(const HcclState& state, uint16_t queue, const QueueCall& call);

// Returns what is known once a handle of the running core's rank is done, if it is a batch write's.
Clock clock_after_batch_write(const HcclState& state, int32_t handle);
// Makes the running core's S wait until all its queues are empty.
void finish_batch_writes(const HcclState& state);

}  // namespace ccutool::cores
