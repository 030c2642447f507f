// The Ascend C API. This is what "kernel_operator.h" gives.
#ifndef CCUTOOL_ASCENDC_H
#define CCUTOOL_ASCENDC_H
#include "ascendc/arithmetic.h"
#include "ascendc/copies.h"
#include "ascendc/debugging.h"
#include "ascendc/hccl.h"
#include "ascendc/internals.h"
#include "ascendc/left_out.h"
#include "ascendc/matmul.h"
#include "ascendc/queues.h"
#include "ascendc/rearranging.h"
#include "ascendc/records.h"
#include "ascendc/reductions.h"
#include "ascendc/scalars.h"
#include "ascendc/sync.h"
#include "ascendc/tiling.h"

namespace ccutool {
struct EndOfAscendC;  // the build looks for this
}
#endif
