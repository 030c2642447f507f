// A value for every byte, kept as runs of bytes that have equal values.
#pragma once
#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>

namespace ccutool::cores {

struct Range {
    uint64_t begin = 0, end = 0;

    uint64_t size() const { return end - begin; }
    bool is_empty() const { return begin >= end; }
    bool operator==(Range other) const { return begin == other.begin && end == other.end; }
    Range within(Range other) const {
        return {std::max(begin, other.begin), std::min(end, other.end)};
    }
    // Returns the aligned units that it touches.
    Range rounded_out(uint64_t unit) const {
        return {begin / unit * unit, (end + unit - 1) / unit * unit};
    }
};

template <class Value>
class IntervalMap {
public:
    // Calls `see(part, value)` for each run's part of a range.
    template <class See>
    void visit(Range range, const See& see) const {
        for (auto run = std::prev(runs_.upper_bound(range.begin)); run->first < range.end;) {
            const auto current = run++;
            see(range.within({current->first, run->first}), current->second);
        }
    }

    // Calls `change(part, value)` for each part of a range, which has a value of its own.
    template <class Change>
    void update(Range range, const Change& change) {
        auto run = split(std::prev(runs_.upper_bound(range.begin)), range.begin);
        while (run->first < range.end) {
            auto next = std::next(run);
            if (next->first > range.end) next = split(run, range.end);
            change(Range{run->first, next->first}, run->second);
            if (run != runs_.begin() && std::prev(run)->second == run->second) runs_.erase(run);
            run = next;
        }
    }

private:
    using Runs = std::map<uint64_t, Value>;  // by their first byte

    typename Runs::iterator split(typename Runs::iterator run, uint64_t at) {
        return run->first == at ? run : runs_.emplace_hint(std::next(run), at, run->second);
    }

    Runs runs_{{0, Value()}, {UINT64_MAX, Value()}};
};

}  // namespace ccutool::cores
