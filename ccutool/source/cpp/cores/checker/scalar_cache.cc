#include "scalar_cache.h"

#include <cstring>

#include "core.h"
#include "global_memory.h"
#include "sites.h"

namespace ccutool::cores {
namespace {

// The caches in which each line is dirty.
auto& dirty_lines = *new std::multimap<uint64_t, const ScalarCache*>();

Range line_at(uint64_t address) { return Range{address, address + 1}.rounded_out(LINE_BYTES); }

template <class See>
void visit_dirty_stores(Range range, const See& see) {
    auto entry = dirty_lines.lower_bound(line_at(range.begin).begin);
    for (; entry != dirty_lines.end() && entry->first < range.end; ++entry) {
        if (const DirtyStore* store =
                entry->second->dirty_store(range.within(line_at(entry->first))))
            see(*store);
    }
}

}  // namespace

void check_for_dirty_bytes(const Accessor& by, Range range, bool writes) {
    visit_dirty_stores(range, [&](const DirtyStore& store) {
        const Span span{range.within(store.range)};
        if (by.is_own(store.access) ? by.pipe() != Pipe::S : by.happens_after(store.access)) {
            report({FaultKind::DIRTY_LINE, by.access(writes), store.access, span});
        } else if (writes && !by.is_own(store.access)) {  // the write-back finds an unordered read
            by.report_race(store.access, true, span);
        }
    });
}

const DirtyStore* any_dirty_store(Range range) {
    const DirtyStore* found = nullptr;
    visit_dirty_stores(range, [&](const DirtyStore& store) { found = &store; });
    return found;
}

const DirtyStore* ScalarCache::dirty_store(Range range) const {
    for (const DirtyStore& store : lines_.at(line_at(range.begin).begin).stores) {
        if (!store.range.within(range).is_empty()) return &store;
    }
    return nullptr;
}

ScalarCache::Line& ScalarCache::filled_line(const Accessor& by, uint64_t address, bool& is_miss) {
    const auto [entry, is_new] = lines_.try_emplace(line_at(address).begin);
    is_miss = is_new;
    if (is_miss)
        global_memory().peek(by, global_memory().in_buffer(line_at(address)),
                             entry->second.bytes.data());
    return entry->second;
}

void ScalarCache::load_within_line(const Accessor& by, Range range, uint8_t* into) {
    std::array<uint8_t, LINE_BYTES> uncached{};
    read_rows(by, {range.begin, range.size()}, Reading::PLAIN, uncached.data());
    bool is_miss = false;
    Line& line = filled_line(by, range.begin, is_miss);
    const uint64_t first = range.begin % LINE_BYTES;
    if (is_miss) std::memcpy(&line.bytes[first], uncached.data(), range.size());
    for (uint64_t i = 0; i < range.size(); i++) {
        if (line.is_dirty[first + i] || line.bytes[first + i] == uncached[i]) continue;
        const Access writer = global_memory().latest_write({range.begin + i, range.end});
        report({FaultKind::STALE_LINE, by.access(), writer, {range}});
        break;
    }
    std::memcpy(into, &line.bytes[first], range.size());
}

void ScalarCache::load(const Accessor& by, Range range, uint8_t* into) {
    for (uint64_t at = range.begin; at < range.end; at = line_at(at).end)
        load_within_line(by, range.within(line_at(at)), into + (at - range.begin));
}

void ScalarCache::store_within_line(const Accessor& by, Range range, const uint8_t* from) {
    global_memory().check_write(by, range);
    check_for_dirty_bytes(by, range, true);
    bool is_miss = false;
    Line& line = filled_line(by, range.begin, is_miss);
    if (line.stores.empty()) dirty_lines.emplace(line_at(range.begin).begin, this);
    auto is_replaced = [&](const DirtyStore& store) {
        return range.begin <= store.range.begin && store.range.end <= range.end;
    };
    line.stores.erase(std::remove_if(line.stores.begin(), line.stores.end(), is_replaced),
                      line.stores.end());
    line.stores.push_back({by.access(true), range});
    for (uint64_t at = range.begin; at < range.end; at++) {
        line.bytes[at % LINE_BYTES] = *from++;
        line.is_dirty.set(at % LINE_BYTES);
    }
}

void ScalarCache::store(const Accessor& by, Range range, const uint8_t* from) {
    scheduler().yield();
    range = global_memory().bounded(by, range, true);
    count_write(by.site(), by.core().id.rank);
    for (uint64_t at = range.begin; at < range.end; at = line_at(at).end)
        store_within_line(by, range.within(line_at(at)), from + (at - range.begin));
}

// A device writes the whole line back, which undoes what others have written to the rest of it.
void ScalarCache::check_neighbours(const Accessor& by, uint64_t address, const Line& line) {
    const Range whole = global_memory().in_buffer(line_at(address));
    for (uint64_t at = whole.begin; at < whole.end; at++) {
        if (line.is_dirty[at - address]) continue;
        Range clean{at, at};
        while (clean.end < whole.end && !line.is_dirty[clean.end - address]) clean.end++;
        const uint8_t* const now = global_pointer(at);
        const uint64_t same =
            std::mismatch(now, now + clean.size(), &line.bytes[at - address]).first - now;
        const Write* unordered = global_memory().unordered_write(by, clean);
        if (unordered || same < clean.size()) {
            const Access other = unordered ? unordered->access
                                           : global_memory().latest_write({at + same, clean.end});
            return report({FaultKind::SHARED_LINE, by.access(true), other, {whole}});
        }
        global_memory().add_neighbours(by, clean);
        at = clean.end;
    }
}

void ScalarCache::write_back(Core& core, uint64_t address, const Line& line, uint32_t tick) {
    for (const DirtyStore& store : line.stores) {
        // Other cores must be ordered after the write-back, and not just after the store.
        Access access = store.access;
        access.tick = tick;
        const Accessor by(access, core.pipes.waited(Pipe::S), &core);
        if (&store == &line.stores.front()) check_neighbours(by, address, line);
        const uint8_t* const bytes = &line.bytes[store.range.begin - address];
        const auto write =
            std::make_shared<Write>(Write{access, false, core.pipes.start_of_write(Pipe::S)});
        write->stored_at = store.access.tick;
        global_memory().write(by, store.range, write, bytes);
        std::memcpy(global_pointer(store.range.begin), bytes, store.range.size());
    }
}

void ScalarCache::clean(Core& core, Range range) {
    auto line = lines_.lower_bound(line_at(range.begin).begin);
    uint32_t tick = 0;
    for (; line != lines_.end() && line->first < range.end; line = lines_.erase(line)) {
        if (line->second.stores.empty()) continue;
        if (!tick) tick = core.pipes.issue();
        const auto [first, last] = dirty_lines.equal_range(line->first);
        dirty_lines.erase(
            std::find_if(first, last, [&](const auto& entry) { return entry.second == this; }));
        write_back(core, line->first, line->second, tick);
    }
}

}  // namespace ccutool::cores
