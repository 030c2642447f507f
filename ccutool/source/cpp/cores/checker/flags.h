// The flags between a core's pipes: one bit for each pair and id, judged in program order.
#pragma once
#include "accessor.h"

namespace ccutool::cores {

class Flags {
public:
    // An event on a pipe that the core lacks does nothing.
    void set(Core& core, const char* call, Event event, int32_t id);
    void wait(Core& core, const char* call, Event event, int32_t id);
    void report_left_set() const;

    // Returns the lowest id that is not reserved.
    int8_t free_id(Core& core, const char* call, Event event, bool reserves);
    void release_id(const Core& core, Event event, int32_t id);
    void release_all_ids() { reserved_ = {}; }

private:
    static constexpr int32_t IDS = 8;
    static constexpr size_t EVENTS = PIPES * PIPES;

    struct Flag {
        Access setter;  // none while it is clear
        Clock carried;
    };

    Flag* find(const Core& core, const Access& by, Event event, int32_t id);

    std::array<std::array<Flag, IDS>, EVENTS> flags_;
    std::array<uint8_t, EVENTS> reserved_{};  // a bit for each id
};

}  // namespace ccutool::cores
