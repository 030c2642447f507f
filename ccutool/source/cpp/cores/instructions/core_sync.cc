// The barriers and hand-overs between one rank's vector cores that are made of copies.
#include <cstring>

#include "../checker/launch.h"
#include "copies.h"

namespace ccutool::cores {
namespace {

constexpr int64_t SLOT_WORDS = BLOCK_BYTES / sizeof(int32_t);

int64_t vector_cores() { return running_core().launch.shape.all(CoreKind::AIV).count; }

// A workspace of blocks that each hold one number, with its image in UB.
class Slots {
public:
    Slots(const char* call, int32_t* global, const Local& work)
        : call_(Instruction::scalar(call, false)), global_(global), work_(work) {
        pipes().drain();
    }

    Access access() const { return call_.access(); }
    Pipes& pipes() const { return call_.core().pipes; }

    int32_t get(int64_t slot) const {
        int32_t value = 0;
        std::memcpy(&value,
                    call_.next(Lane::SCALAR_READ).reads(work_, slot * BLOCK_BYTES, sizeof value),
                    sizeof value);
        return value;
    }
    void set(int64_t slot, int32_t value) const {
        std::memcpy(call_.next(Lane::SCALAR_WRITE).writes(work_, slot * BLOCK_BYTES, sizeof value),
                    &value, sizeof value);
    }
    // Copies slots from GM as a poll, and waits for them.
    void fetch(int64_t first, int64_t count) const {
        pipes().order(Pipe::S, Pipe::MTE2);
        load_rows(call_.next(Lane::MTE2), image(first), global_ + first * SLOT_WORDS, rows(count),
                  nullptr, Reading::POLL);
        pipes().order(Pipe::MTE2, Pipe::S);
    }
    // Copies slots to GM, and waits for that.
    void send(int64_t first, int64_t count) const {
        pipes().order(Pipe::S, Pipe::MTE3);
        store_rows(call_.next(Lane::MTE3), global_ + first * SLOT_WORDS, image(first), rows(count));
        pipes().order(Pipe::MTE3, Pipe::S);
    }
    void clear(int64_t count) const {
        for (int64_t slot = 0; slot < count; slot++) set(slot, 0);
        send(0, count);
    }

private:
    static Rows rows(int64_t count) {
        return {1, static_cast<uint64_t>(count) * BLOCK_BYTES, 0, 0};
    }
    Local image(int64_t slot) const { return shifted(work_, slot * BLOCK_BYTES); }

    Instruction call_;
    int32_t* global_;
    Local work_;
};

// A core's turn has come when the earlier ones hold this round's number, and the rest 0.
// The round is kept in UB, after the image.
bool is_own_turn(const Slots& slots) {
    for (int64_t slot = 0; slot < vector_cores(); slot++) {
        if (slots.get(slot) != (slot < core_number() ? slots.get(vector_cores()) : 0)) return false;
    }
    return true;
}

}  // namespace

void soft_sync_all(int32_t* global, const Local& work, int32_t used_cores) {
    if (is_cube_core()) return;
    const Slots slots("SyncAll", global, work);
    const int64_t count = used_cores ? used_cores : vector_cores();
    const wire::Numbers numbers{static_cast<uint32_t>(used_cores),
                                static_cast<uint64_t>(vector_cores())};
    if (count < 0 || count > vector_cores())
        report_and_stop({FaultKind::TOO_MANY_USED, slots.access(), {}, {}, numbers});
    if (core_number() >= count)
        report({FaultKind::NOT_AMONG_USED, slots.access(), {}, {}, numbers});
    slots.fetch(core_number(), 1);
    const int32_t round = slots.get(core_number()) + 1;
    slots.set(core_number(), round);
    slots.send(core_number(), 1);
    for (int64_t sum = INT64_MIN; sum < count * round;) {
        slots.fetch(0, count);
        sum = 0;
        for (int64_t slot = 0; slot < count; slot++) sum += slots.get(slot);
    }
    running_core().rereads.restart();
}

void hand_over(int32_t* global, const Local& work, int32_t block, int32_t event, int32_t blocks,
               int32_t value) {
    if (is_cube_core()) return;
    const Slots slot(value ? "IBSet" : "IBWait",
                     global + (int64_t{blocks} * event + block) * SLOT_WORDS, work);
    if (block < 0 || block >= blocks || event < 0) {
        const wire::Numbers numbers{static_cast<uint32_t>(block), static_cast<uint32_t>(event),
                                    static_cast<uint32_t>(blocks)};
        report_and_stop({FaultKind::BAD_SLOT, slot.access(), {}, {}, numbers});
    }
    do {
        slot.fetch(0, 1);
    } while (slot.get(0) != 1 - value);
    slot.set(0, value);
    slot.send(0, 1);
    slot.pipes().drain();
}

void begin_turns(int32_t* global, const Local& work) {
    if (is_cube_core()) return;
    const Slots slots("InitDetermineComputeWorkspace", global, work);
    if (core_number() == 0) slots.clear(vector_cores());
    slots.set(vector_cores(), 1);
    slots.pipes().drain();
}

void wait_for_turn(int32_t* global, const Local& work) {
    if (is_cube_core()) return;
    const Slots slots("WaitPreBlock", global, work);
    do {
        slots.fetch(0, vector_cores());
    } while (!is_own_turn(slots));
}

void end_turn(int32_t* global, const Local& work) {
    if (is_cube_core()) return;
    const Slots slots("NotifyNextBlock", global, work);
    const int32_t round = slots.get(vector_cores());
    if (core_number() + 1 == vector_cores()) {
        slots.clear(vector_cores());
    } else {
        slots.set(core_number(), round);
        slots.send(core_number(), 1);
    }
    slots.set(vector_cores(), round + 1);
    slots.pipes().drain();
}

}  // namespace ccutool::cores
