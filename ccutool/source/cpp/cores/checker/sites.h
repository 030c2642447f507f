// A site is a call of the API with its whole stack. Only ccutool turns a stack into lines.
#pragma once
#include <cstdint>
#include <vector>

namespace ccutool::cores {

struct Site {
    const char* call = "";
    std::vector<uint64_t> frames;  // an address within each call
    uint64_t hash = 0;             // the same in both schedules
    bool is_poll = false, is_told = false;
    bool spins_through_barriers = false;
    uint32_t usual_writer = 0;     // for a poll, the site of the latest write that it acquired
    std::vector<uint32_t> writes;  // how often each rank has written GM here
};

// Sites are numbered from 1.
Site& site_at(uint32_t number);
uint32_t site_of(const char* call, const uint64_t* frames, size_t count);
// Returns the site of the running core's present call.
uint32_t site_here(const char* call);

void count_write(uint32_t number, uint16_t rank);
void mark_as_poll(uint32_t number);
// Describes a site to ccutool, once, and returns the name that messages use for it.
uint64_t told_site(uint32_t number);

}  // namespace ccutool::cores
