// The vendor's assert takes a message too. Like <cassert>, this defines it anew each time.
#undef assert
#define assert(condition, ...) CCUTOOL_ASSERT("assert", condition, __VA_ARGS__)
