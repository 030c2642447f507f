// The counters behind one launch's cross-core flags.
#pragma once
#include <deque>
#include <map>
#include <tuple>

#include "accessor.h"
#include "shape.h"

namespace ccutool::cores {

enum class FlagMode : uint8_t { ALL_OF_A_KIND, BLOCK_AIVS, AIC_AND_AIVS, ONE_AIV = 4 };

constexpr uint32_t CROSS_IDS = 16;

class CrossFlags {
public:
    // `carried` is what the core's pipe has released.
    void set(const Core& core, const Access& call, FlagMode mode, uint32_t id,
             const Clock& carried);
    // Blocks the running core until it has a credit, and makes a pipe wait for that.
    void wait(Core& core, wire::WaitKind kind, const Access& call, FlagMode mode, uint32_t id,
              Pipe pipe);

    // Notes that such a set is awaited, so that a deadlock can say who has not made it.
    void expect(const Shape& shape, uint16_t sender, FlagMode mode, uint32_t id);
    // Returns the names of the cores whose sets a blocked core lacks.
    wire::Numbers silent_senders(const Core& core) const;
    // Reports the sets that nothing has waited for.
    void report_left_over() const;

private:
    static constexpr uint32_t MOST_CREDITS = 15;

    // A core's index, whether it is one of mode 4's own counters, and its id.
    using CounterKey = std::tuple<uint16_t, bool, uint32_t>;

    // Once every sender has a set pending, each receiver's counter gains a credit.
    struct Channel {
        FlagMode mode;
        uint32_t id;
        CoreRange senders;
        std::vector<CounterKey> receivers;
        std::map<uint16_t, std::deque<Clock>> pending;
        Access latest_set;
    };
    struct Counter {
        std::deque<Clock> credits;
        uint64_t given = 0, taken = 0;
        std::array<Access, MOST_CREDITS + 1> waits;  // the latest, in a ring
        const Channel* feeder = nullptr;             // that of its latest credit
        Core* waiter = nullptr;
    };

    Channel& channel(const Shape& shape, uint16_t sender, FlagMode mode, uint32_t id);
    void give_credits(Channel& channel, CoreId setter);
    static void check_overflow(const Channel& channel, const Counter& counter, const Clock& credit,
                               CoreId receiver);
    bool has_credits(const Channel& channel) const;
    const Channel* likely_feeder(const CounterKey& key, const Counter& counter) const;

    // By mode, id and first sender.
    std::map<std::tuple<FlagMode, uint32_t, uint16_t>, Channel> channels_;
    std::map<CounterKey, Counter> counters_;
    std::map<std::pair<uint16_t, uint32_t>, const Channel*> latest_used_;  // by core and id
};

}  // namespace ccutool::cores
