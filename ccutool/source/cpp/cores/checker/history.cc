#include "history.h"

#include <cstring>

#include "core.h"
#include "sites.h"

namespace ccutool::cores {
namespace {

// A flag needs its whole history, since a reader may be far behind. Bulk data does not.

constexpr size_t FLAG_VERSIONS = 8192, DATA_VERSIONS = 4;

bool is_same_core(const Access& a, const Access& b) {
    return a.core.index == b.core.index && a.core.rank == b.core.rank;
}

bool is_same_reader(const Access& a, const Access& b) {
    return a.site == b.site && a.outside == b.outside && is_same_core(a, b);
}

}  // namespace

bool Write::is_complete_for(const Accessor& by, Range part) const {
    Access awaited = access;
    if (stored_at && by.is_own(access)) awaited.tick = stored_at;
    if (by.happens_after(awaited)) return true;
    for (uint64_t at = part.begin; at < part.end;) {
        const auto witness =
            std::find_if(witnesses.rbegin(), witnesses.rend(), [&](const Witness& each) {
                return each.blocks.begin <= at && at < each.blocks.end &&
                       (by.is_own(each.read) || by.happens_after(each.read));
            });
        if (witness == witnesses.rend()) return false;
        at = witness->blocks.end;
    }
    return true;
}

Replaced::Replaced(Range range) : address_(range.begin) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(range.begin);
    const bool is_zeros = !bytes[0] && !std::memcmp(bytes, bytes + 1, range.size() - 1);
    if (!is_zeros) bytes_.assign(bytes, bytes + range.size());
}

void Replaced::copy(Range part, uint8_t* into) const {
    if (bytes_.empty()) {
        std::memset(into, 0, part.size());
    } else {
        std::memcpy(into, &bytes_[part.begin - address_], part.size());
    }
}

bool History::operator==(const History& other) const {
    auto is_same = [](const Access& a, const Access& b) {
        return is_same_reader(a, b) && a.tick == b.tick && a.core == b.core;
    };
    return std::equal(reads_.rbegin(), reads_.rend(), other.reads_.rbegin(), other.reads_.rend(),
                      is_same) &&
           std::equal(versions_.rbegin(), versions_.rend(), other.versions_.rbegin(),
                      other.versions_.rend());
}

void History::check_write(const Accessor& by, Range part, bool is_atomic) const {
    for (size_t i = versions_.size() - (is_atomic ? atomics_ : 0); i-- > 0;) {
        const Write& earlier = *versions_[i].write;
        if (!earlier.is_complete_for(by, part)) by.report_race(earlier.access, true, {part});
        if (past(earlier) == Walk::STOP && !versions_[i].has_raced) break;
    }
    for (const Access& read : reads_) {
        if (!by.happens_after(read)) by.report_race(read, true, {part});
    }
}

void History::add_read(const Access& read) {
    const auto earlier = std::find_if(reads_.rbegin(), reads_.rend(), [&](const Access& each) {
        return is_same_reader(each, read);
    });
    if (earlier == reads_.rend()) {
        reads_.push_back(read);
    } else {
        *earlier = read;
    }
}

void History::add_write(const Accessor& by, Version version, Range part) {
    // A race that is allowed must not hide those of later accesses with its other side.
    const bool keeps_rivals = settings().has_allowances;
    if (const Write* latest = latest_write(); latest && keeps_rivals)
        version.has_raced = !latest->is_complete_for(by, part);
    const auto is_settled = [&](const Access& read) {
        return !keeps_rivals || by.happens_after(read) || site_at(read.site).is_poll;
    };
    const Access& writer = version.write->access;
    if (version.write->is_atomic) {
        // To follow a pipe's latest atomic is to follow its earlier ones, so it takes their place.
        for (size_t i = versions_.size() - atomics_; i < versions_.size(); i++) {
            const Access& earlier = versions_[i].write->access;
            if (!is_same_core(earlier, writer) || earlier.lane != writer.lane) continue;
            versions_[i].write = version.write;
            return;
        }
        atomics_++;
    } else {
        atomics_ = 0;
        reads_.erase(std::remove_if(reads_.begin(), reads_.end(), is_settled), reads_.end());
        // The oldest stays, for a reader that knows none of them.
        const auto most =
            static_cast<ptrdiff_t>(part.size() <= ARRIVING_BYTES ? FLAG_VERSIONS : DATA_VERSIONS);
        if (versions_.end() - versions_.begin() >= most)
            versions_.erase(versions_.begin() + 1, versions_.end() - most / 2);
    }
    versions_.push_back(std::move(version));
}

}  // namespace ccutool::cores
