// Launches the dispatch three times on every rank, and checks what arrives.
#include <ccutool/driver.h>

#include <cstdlib>

#include "dispatch.h"

namespace {

constexpr int32_t LAUNCHES = 3;

template <class T>
T* Make(ccutool::Rank& r, const std::string& name, uint64_t count) {
    return reinterpret_cast<T*>(r.buffer(name, count * sizeof(T), HCCL_DATA_TYPE_UINT8));
}

// Gives the kernel every rank's window.
void MakeWindows(ccutool::Rank& r, uint64_t words) {
    Make<int32_t>(r, "window", words);
    auto* context = Make<DispatchContext>(r, "context", 1);
    for (uint32_t peer = 0; peer < r.size; peer++)
        context->windows[peer] = reinterpret_cast<GM_ADDR>(r.buffer_of(peer, "window"));
    r.set_hccl_context(reinterpret_cast<uint64_t>(context));
}

// A token's first word says where it is from.
int32_t Label(int32_t tag, uint32_t rank, uint64_t token) {
    return static_cast<int32_t>((token * MOST_RANKS + rank) * LAUNCHES) + tag;
}

}  // namespace

void ccutool_rank(ccutool::Rank& r) {
    const uint64_t cores = r.param("cores", 4), tokens = r.param("tokens", 21),
                   hidden = r.param("hidden", 64);
    const uint64_t slots = r.size * cores, capacity = (tokens + slots - 1) / slots;
    auto target_of = [&](int32_t tag, uint64_t token) {
        return (token / cores + token % cores + tag) % r.size;
    };

    MakeWindows(r, 2 * slots * (FLAG_WORDS + capacity * hidden));
    auto* tiling = Make<DispatchTiling>(r, "tiling", 1);
    *tiling = {r.id, r.size, static_cast<uint32_t>(tokens), static_cast<uint32_t>(hidden),
               static_cast<uint32_t>(capacity)};

    // Ranks can drift apart only if several launches are queued before the host waits.
    int32_t *received[LAUNCHES], *counts[LAUNCHES];
    for (int32_t i = 0, tag = 1; i < LAUNCHES; i++, tag++) {
        const std::string number = std::to_string(tag);
        auto* sent = Make<int32_t>(r, "tokens" + number, tokens * hidden);
        auto* targets = Make<uint32_t>(r, "targets" + number, tokens);
        for (uint64_t token = 0; token < tokens; token++) {
            sent[token * hidden] = Label(tag, r.id, token);
            targets[token] = target_of(tag, token);
        }
        received[i] = Make<int32_t>(r, "received" + number, slots * capacity * hidden);
        counts[i] = Make<int32_t>(r, "counts" + number, slots);
        dispatch<<<cores, nullptr, r.stream>>>(sent, targets, received[i], counts[i], tiling, tag);
    }
    aclrtSynchronizeStream(r.stream);

    for (int32_t i = 0, tag = 1; i < LAUNCHES; i++, tag++) {
        for (uint64_t slot = 0; slot < slots; slot++) {
            int32_t count = 0;
            for (uint64_t token = slot % cores; token < tokens; token += cores) {
                if (target_of(tag, token) != r.id) continue;
                if (received[i][(slot * capacity + count++) * hidden] !=
                    Label(tag, slot / cores, token))
                    std::exit(1);
            }
            if (counts[i][slot] != count) std::exit(1);
        }
    }
}
