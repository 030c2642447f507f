#pragma once
#include <ccu/ccu_primitives.hpp>
#include <vector>

using Channels = std::vector<ChannelHandle>;  // one to each peer
CcuResult AllGather(CcuKernelArg channels);
