#pragma once
#include <ccu/ccu_primitives.hpp>
#include <vector>

using Channels = std::vector<ChannelHandle>;  // one to each peer, and at most 15
CcuResult AllGather(CcuKernelArg channels);
